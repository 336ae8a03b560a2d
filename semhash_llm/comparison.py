"""Verdicts on pairs that the caller chooses."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from semhash_llm import cascade
from semhash_llm.arrays import strings_to_arrow
from semhash_llm.findings import Row, differences
from semhash_llm.pairs.guards import GUARDS
from semhash_llm.segments import segments_of
from semhash_llm.settings import ALL_TYPES, Settings
from semhash_llm.stages.verdicts import STAGES, Verdicts
from semhash_llm.weights import WeightsSource, load_weights
from semhash_llm.workers import Workers

RELATIONS = {(True, True): "equivalent", (True, False): "a_in_b", (False, True): "b_in_a", (False, False): "distinct"}


def compare(a: str, b: str, **options: Any) -> Row:
    """Whether either text is redundant given the other, how surely, and why."""
    return compare_pairs([(a, b)], **options)[0]


def compare_pairs(
    pairs: Iterable[tuple[str, str]], *, weights: WeightsSource = None, workers: int | None = None, **settings: Any
) -> list[Row]:
    options = Settings(**settings)
    texts = strings_to_arrow([text for a, b in pairs for text in (a, b)])
    with Workers(workers) as pool:
        decider = cascade.pair_decider(segments_of([texts]), load_weights(weights), options, pool)
        verdicts = decider.decide(np.arange(len(texts)).reshape(-1, 2), both_ways=True)
    return [describe(verdicts, at, texts[2 * at].as_py(), texts[2 * at + 1].as_py()) for at in range(len(texts) // 2)]


def describe(verdicts: Verdicts, pair: int, a: bytes, b: bytes) -> Row:
    identical = a == b and bool(a.strip())
    probability = [1.0, 1.0] if identical else verdicts.probability[pair].tolist()
    a_in_b, b_in_a = (verdicts.removable[pair] | identical).tolist()
    at = pair, int((b_in_a, probability[1]) > (a_in_b, probability[0]))
    return {
        "duplicate": a_in_b or b_in_a,
        "relation": "identical" if identical else RELATIONS[a_in_b, b_in_a],
        "probability": round(max(probability), 4),
        "type": "exact" if identical else ALL_TYPES[verdicts.type[at]] if a_in_b or b_in_a else None,
        "stage": "exact" if identical else STAGES[verdicts.stage[at]],
        "evidence": {
            name: {
                "probability": round(probability[direction], 4),
                "coverage": round(float(verdicts.coverage[pair, direction]), 4),
                "guard": None if identical else GUARDS[verdicts.guard[pair, direction]] or None,
                "differences": differences(verdicts.differences[pair, direction], own, other),
            }
            for direction, (name, own, other) in enumerate([("a_in_b", a, b), ("b_in_a", b, a)])
        },
    }
