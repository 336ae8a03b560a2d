"""A run's outcome as the rows that users read. Spans count characters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, batches_of, decoded, distinct, offsets_of
from semhash_llm.cascade import Outcome
from semhash_llm.cutting import Cuts
from semhash_llm.io.records import Row
from semhash_llm.io.sources import Identity
from semhash_llm.pairs.guards import GUARDS
from semhash_llm.pairs.windows import PADDING
from semhash_llm.runtime.columns import BATCH_BYTES
from semhash_llm.settings import ALL_TYPES, Settings
from semhash_llm.stages.compare import DIFFERENCES
from semhash_llm.stages.resolve import KEPT
from semhash_llm.stages.verdicts import STAGES, Verdicts
from semhash_llm.text.positions import in_chars

SHOWN_CHARS, ROW_BYTES = 200, 1000
REMOVAL_TYPES = (*ALL_TYPES, "exact")
EXACT = {"type": "exact", "stage": "exact", "probability": 1.0}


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
        pairs = np.stack([records, outcome.keeper[records]], 1)
        for part, who, texts, local in self._batches(pairs):
            judged = outcome.reason[records[part]] != KEPT
            at = row, side = np.divmod(outcome.reason[records[part]][judged], 2)
            spans = outcome.corpus.lengths(pairs[part])[..., None] * [0, 1]  # An exact copy matches as a whole.
            spans[judged] = np.stack([verdicts.core[at], verdicts.core[row, 1 - side]], 1)
            spans = in_chars(texts, local.ravel(), spans.reshape(-1, 2)).reshape(-1, 2, 2)
            details = zip(verdicts.type[at].tolist(), verdicts.stage[at].tolist(), verdicts.probability[at].tolist(), strict=True)
            for is_judged, (own, kept), (span, kept_span) in zip(judged.tolist(), local.tolist(), spans.tolist(), strict=True):
                found = {"id": who[own][0], "kept_id": who[kept][0], "location": who[own][1], "kept_location": who[kept][1]}
                found |= _grounds(*next(details)) if is_judged else EXACT
                yield {**found, "span": span, "kept_span": kept_span}

    def similar(self, rows: Array | None = None) -> Iterator[Row]:
        verdicts = self.outcome.verdicts.rows(self.outcome.similar if rows is None else rows)
        probability, why = verdicts.probability.max(1), _why_both_stay(verdicts, self.settings)
        for part, who, texts, local in self._batches(verdicts.pairs):
            windows, texts = self.outcome.decider.differences(verdicts.serial[part])[:, 0], texts.to_pylist()
            for at, (own, other) in enumerate(local.tolist()):
                row = {"id": who[own][0], "other_id": who[other][0], "location": who[own][1], "other_location": who[other][1]}
                row |= {"probability": round(float(probability[part.start + at]), 4), "kept_because": why[part.start + at]}
                yield {**row, "differences": differences(windows[at], texts[own], texts[other])}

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

    def _batches(self, pairs: Array) -> Iterator[tuple[slice, list[Identity], pa.Array, Array]]:
        """Each batch's records and their texts, and its pairs as places among those."""
        corpus = self.outcome.corpus
        for part in batches_of(corpus.lengths(pairs).sum(1) + ROW_BYTES, 2 * BATCH_BYTES):
            ids, local = np.unique(pairs[part], return_inverse=True)
            yield part, self.identify(ids), corpus.texts(ids), local.reshape(-1, 2)


def named_records(outcome: Outcome) -> Array:
    gone = np.flatnonzero(~outcome.kept)
    return distinct(
        np.concatenate([gone, outcome.keeper[gone], outcome.verdicts.pairs[outcome.similar].ravel(), outcome.fragments.record])
    )


def _grounds(kind: int, stage: int, probability: float) -> Row:
    return {"type": ALL_TYPES[kind], "stage": STAGES[stage], "probability": round(probability, 4)}


def _why_both_stay(verdicts: Verdicts, settings: Settings) -> Array:
    causes = np.array(["doubt", *GUARDS[1:], "settings", "contains the other"], object)
    contains = verdicts.removable[:, 1] & ~verdicts.removable[:, 0]  # The other is protected, or is needed as a keeper.
    return causes[
        np.select([contains, verdicts.probability.max(1) >= settings.threshold], [-1, -2], verdicts.guard[:, 0].astype(int))
    ]


def differences(windows: Array, own: bytes, other: bytes) -> list[Row]:
    return [
        {
            "kind": DIFFERENCES[kind],
            "text": decoded(own[start:end])[:SHOWN_CHARS],
            "other_text": decoded(other[low:high])[:SHOWN_CHARS],
        }
        for kind, start, end, low, high in windows.tolist()
        if kind != PADDING
    ]
