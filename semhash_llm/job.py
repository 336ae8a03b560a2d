"""One deduplication from source to findings, whether the records came from files or from memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semhash_llm import cascade
from semhash_llm.arrays import Array, strings_to_arrow
from semhash_llm.cascade import Outcome, Standing
from semhash_llm.errors import UsageError
from semhash_llm.findings import Findings, Row, findings_of, summary_of
from semhash_llm.io.fields import as_text
from semhash_llm.io.records import Selection
from semhash_llm.io.sources import Identity, InMemory, Source
from semhash_llm.preference import preference_of
from semhash_llm.segments import segments_of
from semhash_llm.settings import Settings
from semhash_llm.stages.exact import fingerprints
from semhash_llm.weights import Weights
from semhash_llm.workers import Workers

ANNOTATIONS = ("dedup_cluster", "dedup_cluster_size", "dedup_verdict")


@dataclass
class Result:
    kept: Any = field(repr=False)
    """The kept records in their order, in the type of table that came in, or as a list. With `annotate`, all records."""
    kept_indices: list[int] = field(repr=False)
    removed: list[Row] = field(repr=False)
    similar: list[Row] = field(repr=False)
    fragments: list[Row] = field(repr=False)
    summary: Row


@dataclass
class Job:
    """The source's records come first in the corpus, and those of the references, which are never removed, after them."""

    source: Source
    references: list[Source]
    settings: Settings
    weights: Weights
    workers: Workers

    def run(
        self, settled: Array | None = None, stored_counts: Callable[[Array, Array], Array] | None = None
    ) -> tuple[Outcome, Findings]:
        """An index names the source's records that it already holds, which stay."""
        sources = [self.source, *self.references]
        corpus = segments_of([texts for source in sources for texts in source.texts])
        own = slice(len(self.source))
        protected, preference = np.ones(len(corpus), bool), np.zeros(len(corpus))
        protected[own] = False if settled is None else settled
        preference[own] = preference_of(self.settings, corpus.sizes("text")[own], self.source.values)
        groups = np.concatenate([groups_of(self.categories(source)) for source in sources])
        standing = Standing(np.where(protected, -np.inf, preference), protected, groups, stored_counts)
        outcome = cascade.run(corpus, self.weights, self.settings, self.workers, standing)
        return outcome, findings_of(outcome, self.identify, self.source.fields, self.settings)

    def identify(self, records: Array) -> list[Identity]:
        found, start = [], 0
        for source in (self.source, *self.references):
            own = source.identify(records[(records >= start) & (records < start + len(source))] - start)
            found += own if source is self.source else [(name, {**place, "reference": True}) for name, place in own]
            start += len(source)
        return found

    def selection(self, outcome: Outcome, findings: Findings) -> Selection:
        """What goes back to the user: the kept records, or all of them with their verdicts."""
        if not self.settings.annotate:
            return Selection(np.flatnonzero(outcome.kept[: len(self.source)]), findings.changes)
        for name in ANNOTATIONS:
            if any(value is not None for value in self.source.values(name)):
                raise UsageError(f"The records already have a field {name!r}, which --annotate would overwrite. Rename it.")
        keeper, verdicts = outcome.keeper[: len(self.source)], ["kept"] * len(self.source)
        for record, removal in zip(np.flatnonzero(~outcome.kept).tolist(), findings.removed, strict=True):
            verdicts[record] = removal["type"]
        columns = keeper.tolist(), np.bincount(outcome.keeper, minlength=1)[keeper].tolist(), verdicts
        return Selection(np.arange(len(keeper)), findings.changes, dict(zip(ANNOTATIONS, columns, strict=True)))

    def summary(self, outcome: Outcome, findings: Findings, rejected: int) -> Row:
        return summary_of(
            outcome, findings, len(self.source), rejected, self.workers.funnel, self.settings, self.weights.fingerprint
        )

    def result(self, source: InMemory, outcome: Outcome, findings: Findings) -> Result:
        kept = source.records.select(self.selection(outcome, findings))
        rows = np.flatnonzero(outcome.kept[: len(source)]).tolist()
        return Result(kept, rows, findings.removed, findings.similar, findings.fragments, self.summary(outcome, findings, 0))

    def categories(self, source: Source) -> list[str]:
        if (name := self.settings.group_by) is None:
            return [""] * len(source)
        values = source.values(name)
        if values and all(value is None for value in values):
            raise UsageError(f"No record of an input has a value in the field {name!r}. Name another field in --group-by.")
        return list(map(as_text, values))


def groups_of(categories: list[str]) -> Array:
    """A number for each category that is the same in every run, as an index needs."""
    return fingerprints(strings_to_arrow(categories)) if any(categories) else np.zeros(len(categories), np.int64)
