"""One deduplication from source to findings, whether the records came from files or from memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from semhash_llm import cascade
from semhash_llm.arrays import Array, strings_to_arrow
from semhash_llm.cascade import FromIndex, Standing
from semhash_llm.cutting import cuts_of
from semhash_llm.errors import UsageError
from semhash_llm.findings import REMOVAL_TYPES, Findings, named_records
from semhash_llm.io.fields import as_text
from semhash_llm.io.records import ANNOTATIONS, Output, Row
from semhash_llm.io.sources import Identity, InMemory, Source
from semhash_llm.preference import preference_of
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import Settings
from semhash_llm.summary import summary_of
from semhash_llm.text.fingerprints import fingerprints
from semhash_llm.weights import Weights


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

    def run(self, settled: Array | None = None, index: FromIndex | None = None) -> Findings:
        """An index names the source's records that it already holds, which stay."""
        for name in ANNOTATIONS if self.settings.annotate else ():
            if any(value is not None for value in self.source.values(name)):
                raise UsageError(f"The records already have a field {name!r}, which --annotate would overwrite. Rename it.")
        corpus, own = self.source.corpus(*self.references), slice(len(self.source))
        protected, preference = np.ones(len(corpus), bool), np.zeros(len(corpus))
        protected[own] = False if settled is None else settled
        preference[own] = preference_of(self.settings, corpus.lengths()[own], self.source.values)
        groups = np.concatenate([groups_of(self.categories(source)) for source in (self.source, *self.references)])
        standing = Standing(np.where(protected, -np.inf, preference), protected, groups)
        outcome = cascade.run(corpus, self.weights, self.settings, self.workers, standing, index)
        with self.workers.stage("fragments", "records"):
            cuts = cuts_of(outcome.fragments, corpus, self.source.fields if self.settings.cut_fragments else None, self.workers)
        named = named_records(outcome)

        @cache
        def ids() -> list[Any]:
            """Read in one sweep, as each batch of findings names records from all over the input."""
            return [value for source, rows in self._by_source(named) for value in source.values(source.fields.id, rows)]

        return Findings(outcome, cuts, self.settings, partial(self._identify, named, ids))

    def output(self, findings: Findings) -> Output:
        """What goes back to the user: the kept records, or all of them with their verdicts."""
        outcome, own = findings.outcome, slice(len(self.source))
        if not self.settings.annotate:
            return Output(np.flatnonzero(outcome.kept[own]), findings.cuts.changes)
        keeper, types = outcome.keeper[own], np.full(len(self.source), -1)
        types[~outcome.kept[own]] = findings.removal_types()
        columns = keeper, np.bincount(outcome.keeper, minlength=1)[keeper], np.array([*REMOVAL_TYPES, "kept"], object)[types]
        return Output(np.arange(len(keeper)), findings.cuts.changes, dict(zip(ANNOTATIONS, columns, strict=True)))

    def summary(self, findings: Findings, rejected: int) -> Row:
        return summary_of(findings, len(self.source), rejected, self.workers, self.weights.fingerprint)

    def result(self, source: InMemory, findings: Findings) -> Result:
        with self.workers.stage("write", "records") as flow:
            kept, rows = source.select(self.output(findings)), np.flatnonzero(findings.outcome.kept[: len(source)]).tolist()
            found = list(findings.removed()), list(findings.similar()), list(findings.fragments())
            flow.entered = flow.passed = len(rows)
        return Result(kept, rows, *found, self.summary(findings, 0))

    def categories(self, source: Source) -> list[str]:
        if (name := self.settings.group_by) is None:
            return [""] * len(source)
        values = source.values(name)
        if values and all(value is None for value in values):
            raise UsageError(f"No record of an input has a value in the field {name!r}. Name another field in --group-by.")
        return list(map(as_text, values))

    def _identify(self, named: Array, ids: Callable[[], list[Any]], records: Array) -> list[Identity]:
        found, own_ids = list[Identity](), [ids()[at] for at in named.searchsorted(records).tolist()]
        for source, rows in self._by_source(records):
            own = source.identify(rows, own_ids[len(found) : len(found) + len(rows)])
            found += own if source is self.source else [(name, {**place, "reference": True}) for name, place in own]
        return found

    def _by_source(self, records: Array) -> Iterator[tuple[Source, Array]]:
        start = 0
        for source in (self.source, *self.references):
            yield source, records[slice(*records.searchsorted([start, start + len(source)]))] - start
            start += len(source)


def groups_of(categories: list[str]) -> Array:
    """A number for each category that is the same in every run, as an index needs."""
    return fingerprints(strings_to_arrow(categories)) if any(categories) else np.zeros(len(categories), np.int64)
