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
from semhash_llm.pairs.edits import EDITS
from semhash_llm.pairs.guards import GUARDS
from semhash_llm.pairs.windows import PADDING
from semhash_llm.settings import TYPES, Settings
from semhash_llm.stages.decide import STAGES
from semhash_llm.stages.resolve import KEPT
from semhash_llm.workers import Flow

Row = dict[str, Any]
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
        row |= {"type": TYPES[verdicts.type[at]], "stage": STAGES[verdicts.stage[at]]}
        row |= {"probability": round(float(verdicts.probability[at]), 4), "span": in_chars(texts[record], *verdicts.core[at])}
        removed.append({**row, "kept_span": in_chars(texts[keeper], *verdicts.core[pair, 1 - direction])})

    similar = []
    for pair in outcome.similar.tolist():
        a, b = verdicts.pairs[pair].tolist()
        row = {"id": who[a][0], "other_id": who[b][0], "location": who[a][1], "other_location": who[b][1]}
        row |= {
            "probability": round(float(verdicts.probability[pair].max()), 4),
            "kept_because": GUARDS[verdicts.guard[pair, 0]] or "doubt",
        }
        similar.append({**row, "differences": differences(verdicts.differences[pair, 0], texts[a], texts[b])})
    return Findings(removed, similar, *_fragments(outcome, who, texts, fields, settings))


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
    outcome: Outcome, findings: Findings, rejected: int, funnel: dict[str, Flow], settings: Settings, weights: str
) -> Row:
    kept = outcome.kept
    return {
        "read": len(kept) + rejected,
        "kept": int(kept.sum()),
        "removed": len(findings.removed),
        "rejected": rejected,
        "removed_by_type": dict(sorted(Counter(row["type"] for row in findings.removed).items())),
        "bytes_read": int(outcome.sizes.sum()),
        "bytes_removed": int(outcome.sizes[~kept].sum()),
        "similar_pairs": len(findings.similar),
        "fragments": len(findings.fragments),
        "records_cut": len(findings.changes),
        **outcome.counts,
        "stages": {name: {**asdict(flow), "seconds": round(flow.seconds, 3)} for name, flow in funnel.items()},
        "settings": asdict(settings),
        "weights": weights,
    }
