"""Verdicts on pairs that the caller chooses."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from semhash_llm import cascade
from semhash_llm.arrays import Array
from semhash_llm.findings import differences
from semhash_llm.io.records import Row
from semhash_llm.pairs.guards import GUARDS
from semhash_llm.runtime.corpus import corpus_of
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import ALL_TYPES, Settings
from semhash_llm.stages.decide import Decider
from semhash_llm.stages.verdicts import STAGES, Verdicts
from semhash_llm.weights import WeightsSource, load_weights

RELATIONS = {(True, True): "equivalent", (True, False): "a_in_b", (False, True): "b_in_a", (False, False): "distinct"}


def compare(a: str, b: str, **options: Any) -> Row:
    """Whether either text is redundant given the other, how surely, and why."""
    return compare_pairs([(a, b)], **options)[0]


def compare_pairs(
    pairs: Iterable[tuple[str, str]],
    *,
    weights: WeightsSource = None,
    device: str | None = None,
    workers: int | None = None,
    **settings: Any,
) -> list[Row]:
    options, corpus = Settings(**settings), corpus_of([text for a, b in pairs for text in (a, b)])
    with Workers(workers) as pool:
        return described(
            cascade.pair_decider(corpus, load_weights(weights, device), options, pool), np.arange(len(corpus)).reshape(-1, 2)
        )


def described(decider: Decider, pairs: Array) -> list[Row]:
    verdicts, texts = decider.decide(pairs, both_ways=True), decider.verifier.corpus.texts(pairs.ravel()).to_pylist()
    windows = decider.differences(verdicts.serial)
    return [_describe(verdicts, at, windows[at], texts[2 * at], texts[2 * at + 1]) for at in range(len(pairs))]


def _describe(verdicts: Verdicts, pair: int, windows: Array, a: bytes, b: bytes) -> Row:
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
                "differences": differences(windows[direction], own, other),
            }
            for direction, (name, own, other) in enumerate([("a_in_b", a, b), ("b_in_a", b, a)])
        },
    }
