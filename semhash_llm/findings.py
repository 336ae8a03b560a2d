"""A run's outcome as the rows that users read. Spans count characters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from semhash_llm.arrays import Array, batches_of, decoded, distinct, offsets_of
from semhash_llm.cascade import Outcome
from semhash_llm.cutting import Cuts
from semhash_llm.io.records import Row
from semhash_llm.io.sources import Identity
from semhash_llm.pairs.edits import EDITS
from semhash_llm.pairs.guards import GUARDS
from semhash_llm.pairs.windows import PADDING
from semhash_llm.runtime.columns import BATCH_BYTES
from semhash_llm.settings import ALL_TYPES, Settings
from semhash_llm.stages.resolve import KEPT
from semhash_llm.stages.verdicts import STAGES, Verdicts

SHOWN_CHARS, ROW_BYTES = 200, 1000
REMOVAL_TYPES = (*ALL_TYPES, "exact")
Known = tuple[Any, Row, bytes]  # A record's id, location and text.


@dataclass
class Findings:
    """Rows are made a batch at a time, as there may be more than memory holds."""

    outcome: Outcome
    cuts: Cuts
    settings: Settings
    identify: Callable[[Array], list[Identity]]  # For the records in `named_records`.

    def removal_types(self) -> Array:
        """For each removed record, in order: a place in REMOVAL_TYPES."""
        reason = self.outcome.reason[~self.outcome.kept]
        return np.append(self.outcome.verdicts.type, REMOVAL_TYPES.index("exact"))[reason]

    def removed(self, records: Array | None = None) -> Iterator[Row]:
        outcome, verdicts = self.outcome, self.outcome.verdicts
        records = np.flatnonzero(~outcome.kept) if records is None else records
        for part, sides in self._batches(np.stack([records, outcome.keeper[records]], 1)):
            reason = outcome.reason[records[part]]
            own = verdicts.rows(reason[reason != KEPT] // 2)
            details = zip(own.type.tolist(), own.stage.tolist(), own.probability.tolist(), own.core.tolist(), strict=True)
            for why, ((name, place, text), (kept_name, kept_place, kept_text)) in zip(reason.tolist(), sides, strict=True):
                row = {"id": name, "kept_id": kept_name, "location": place, "kept_location": kept_place}
                if why == KEPT:
                    whole = [0, len(decoded(text))]
                    yield {**row, "type": "exact", "stage": "exact", "probability": 1.0, "span": whole, "kept_span": whole}
                    continue
                (kind, stage, probability, core), side = next(details), why % 2
                row |= {"type": ALL_TYPES[kind[side]], "stage": STAGES[stage[side]], "probability": round(probability[side], 4)}
                yield {**row, "span": in_chars(text, *core[side]), "kept_span": in_chars(kept_text, *core[1 - side])}

    def similar(self, rows: Array | None = None) -> Iterator[Row]:
        verdicts = self.outcome.verdicts.rows(self.outcome.similar if rows is None else rows)
        probability, why = verdicts.probability.max(1), _why_both_stay(verdicts, self.settings)
        for part, sides in self._batches(verdicts.pairs):
            windows = self.outcome.decider.differences(verdicts.serial[part])[:, 0]
            for at, ((name, place, text), (other_name, other_place, other_text)) in enumerate(sides):
                row = {"id": name, "other_id": other_name, "location": place, "other_location": other_place}
                row |= {"probability": round(float(probability[part.start + at]), 4), "kept_because": why[part.start + at]}
                yield {**row, "differences": differences(windows[at], text, other_text)}

    def fragments(self) -> Iterator[Row]:
        found = self.outcome.fragments
        counts = np.bincount(found.fragment)
        bounds = offsets_of(counts)
        for part in batches_of(counts * ROW_BYTES, BATCH_BYTES):
            own = slice(bounds[part.start], bounds[part.stop])
            hosts, place = np.unique(found.record[own], return_inverse=True)
            who, spans = self.identify(hosts), self.cuts.spans[own].tolist()
            rows = [
                {"id": who[at][0], "location": who[at][1], "span": [start, end], "cut": bool(cut)}
                for at, (start, end, cut) in zip(place.tolist(), spans, strict=True)
            ]
            for fragment in range(part.start, part.stop):
                occurrences = rows[bounds[fragment] - own.start : bounds[fragment + 1] - own.start]
                yield {"text": self.fragment_text(fragment), "occurrences": occurrences}

    def fragment_text(self, fragment: int) -> str:
        first = self.outcome.fragments.fragment.searchsorted(fragment)
        return decoded(self.outcome.corpus.text(self.outcome.fragments.record[first]))[slice(*self.cuts.spans[first, :2])]

    def _batches(self, pairs: Array) -> Iterator[tuple[slice, list[tuple[Known, Known]]]]:
        corpus = self.outcome.corpus
        for part in batches_of(corpus.lengths(pairs).sum(1) + ROW_BYTES, 2 * BATCH_BYTES):
            ids, local = np.unique(pairs[part], return_inverse=True)
            known = [(*who, text) for who, text in zip(self.identify(ids), corpus.texts(ids).to_pylist(), strict=True)]
            yield part, [(known[a], known[b]) for a, b in local.reshape(-1, 2).tolist()]


def named_records(outcome: Outcome) -> Array:
    gone = np.flatnonzero(~outcome.kept)
    return distinct(
        np.concatenate([gone, outcome.keeper[gone], outcome.verdicts.pairs[outcome.similar].ravel(), outcome.fragments.record])
    )


def _why_both_stay(verdicts: Verdicts, settings: Settings) -> Array:
    causes = np.array(["doubt", *GUARDS[1:], "settings", "contains the other"], object)
    contains = verdicts.removable[:, 1] & ~verdicts.removable[:, 0]  # The other is protected, or is needed as a keeper.
    return causes[
        np.select([contains, verdicts.probability.max(1) >= settings.threshold], [-1, -2], verdicts.guard[:, 0].astype(int))
    ]


def in_chars(text: bytes, start: int, end: int) -> list[int]:
    first = len(decoded(text[:start]))
    return [first, first + len(decoded(text[start:end]))]


def differences(windows: Array, own: bytes, other: bytes) -> list[Row]:
    return [
        {"kind": EDITS[kind], "text": decoded(own[start:end])[:SHOWN_CHARS], "other_text": decoded(other[low:high])[:SHOWN_CHARS]}
        for kind, start, end, low, high in windows.tolist()
        if kind != PADDING
    ]
