"""A run's outcome as the rows that users read. Spans count characters."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from semhash_llm import cutting
from semhash_llm.arrays import Array, decoded
from semhash_llm.cascade import Outcome
from semhash_llm.io.fields import Fields
from semhash_llm.io.records import Row
from semhash_llm.networks.mgfn import BRANCHES
from semhash_llm.pairs.edits import EDITS
from semhash_llm.pairs.guards import GUARDS
from semhash_llm.pairs.windows import PADDING
from semhash_llm.settings import ALL_TYPES, Settings
from semhash_llm.stages.resolve import KEPT
from semhash_llm.stages.verdicts import STAGES, Verdicts
from semhash_llm.workers import Flow

SHOWN_CHARS = 200


@dataclass
class Findings:
    removed: list[Row]
    similar: list[Row]
    fragments: list[Row]
    changes: dict[int, dict[str, str]]  # The new field values of each record that a fragment was cut from.


def findings_of(
    outcome: Outcome, identify: Callable[[Array], list[tuple[Any, Row]]], fields: Fields, settings: Settings
) -> Findings:
    gone, verdicts = np.flatnonzero(~outcome.kept), outcome.verdicts
    named = np.unique(
        np.concatenate([gone, outcome.keeper[gone], verdicts.pairs[outcome.similar].ravel(), outcome.fragments.record])
    )
    who = dict(zip(named.tolist(), identify(named), strict=True))
    texts = dict(zip(named.tolist(), outcome.corpus.take(named, "text").to_pylist(), strict=True))

    removed = []
    for record, keeper, reason in zip(gone.tolist(), outcome.keeper[gone].tolist(), outcome.reason[gone].tolist(), strict=True):
        row = {"id": who[record][0], "kept_id": who[keeper][0], "location": who[record][1], "kept_location": who[keeper][1]}
        if reason == KEPT:
            whole = [0, len(decoded(texts[record]))]
            removed.append({**row, "type": "exact", "stage": "exact", "probability": 1.0, "span": whole, "kept_span": whole})
            continue
        at = pair, direction = divmod(reason, 2)
        row |= {"type": ALL_TYPES[verdicts.type[at]], "stage": STAGES[verdicts.stage[at]]}
        row |= {"probability": round(float(verdicts.probability[at]), 4), "span": in_chars(texts[record], *verdicts.core[at])}
        removed.append({**row, "kept_span": in_chars(texts[keeper], *verdicts.core[pair, 1 - direction])})

    similar = []
    for pair in outcome.similar.tolist():
        a, b = verdicts.pairs[pair].tolist()
        row = {"id": who[a][0], "other_id": who[b][0], "location": who[a][1], "other_location": who[b][1]}
        row |= {
            "probability": round(float(verdicts.probability[pair].max()), 4),
            "kept_because": _why_both_stay(verdicts, pair, settings),
        }
        similar.append({**row, "differences": differences(verdicts.differences[pair, 0], texts[a], texts[b])})
    return Findings(removed, similar, *_fragments(outcome, who, texts, fields, settings))


def _why_both_stay(verdicts: Verdicts, pair: int, settings: Settings) -> str:
    if verdicts.removable[pair, 1] and not verdicts.removable[pair, 0]:
        return "contains the other"  # Which is protected, or is needed as a keeper.
    if verdicts.probability[pair].max() >= settings.threshold:
        return "settings"
    return GUARDS[verdicts.guard[pair, 0]] or "doubt"


def in_chars(text: bytes, start: int, end: int) -> list[int]:
    first = len(decoded(text[:start]))
    return [first, first + len(decoded(text[start:end]))]


def differences(windows: Array, own: bytes, other: bytes) -> list[Row]:
    return [
        {"kind": EDITS[kind], "text": decoded(own[start:end])[:SHOWN_CHARS], "other_text": decoded(other[low:high])[:SHOWN_CHARS]}
        for kind, start, end, low, high in windows.tolist()
        if kind != PADDING
    ]


def _fragments(
    outcome: Outcome, who: dict[int, tuple[Any, Row]], texts: dict[int, bytes], fields: Fields, settings: Settings
) -> tuple[list[Row], dict[int, dict[str, str]]]:
    fragments: list[Row] = []
    repeats: dict[int, dict[cutting.Span, Row]] = defaultdict(dict)
    for fragment, record, start, end in np.stack(outcome.fragments, 1).tolist():
        text = decoded(texts[record])
        span = cutting.widened(text, tuple(in_chars(texts[record], start, end)))  # type: ignore[arg-type]
        occurrence = {"id": who[record][0], "location": who[record][1], "span": list(span), "cut": False}
        if fragment == len(fragments):
            fragments.append({"text": text[span[0] : span[1]], "occurrences": [occurrence]})
        else:
            fragments[-1]["occurrences"].append(occurrence)
            repeats[record][span] = occurrence
    changes = {}
    for record, occurrences in repeats.items() if settings.cut_fragments else ():
        values, done = cutting.cut(decoded(texts[record]), occurrences, fields)
        for span in done:
            occurrences[span]["cut"], changes[record] = True, values
    return fragments, changes


def summary_of(
    outcome: Outcome, findings: Findings, records: int, rejected: int, funnel: dict[str, Flow], settings: Settings, weights: str
) -> Row:
    """The first `records` of the corpus are the input."""
    kept, sizes = outcome.kept[:records], outcome.blocked.decider.sizes[:records]
    return {
        "read": records + rejected,
        "kept": int(kept.sum()),
        "removed": len(findings.removed),
        "rejected": rejected,
        "removed_by_type": dict(sorted(Counter(row["type"] for row in findings.removed).items())),
        "bytes_read": int(sizes.sum()),
        "bytes_removed": int(sizes[~kept].sum()),
        "similar_pairs": len(findings.similar),
        "fragments": len(findings.fragments),
        "records_cut": len(findings.changes),
        **outcome.counts,
        "stages": {name: {**asdict(flow), "seconds": round(flow.seconds, 3)} for name, flow in funnel.items()},
        "gate": _gate_by_type(outcome.verdicts),
        "settings": asdict(settings),
        "weights": weights,
    }


def _gate_by_type(verdicts: Verdicts) -> dict[str, dict[str, float]]:
    """The mean weight of MGFN's branches, over the duplicates that it found."""
    gates = {
        name: verdicts.gate[verdicts.gate.any(2) & verdicts.removable & (verdicts.type == at)]
        for at, name in enumerate(ALL_TYPES)
    }
    return {
        name: dict(zip(BRANCHES, gate.mean(0, float).round(3).tolist(), strict=True)) for name, gate in gates.items() if len(gate)
    }
