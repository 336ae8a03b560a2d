"""The index: earlier kept records, which new ones are checked against by the same cascade."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from semhash_llm import cascade
from semhash_llm.arrays import Array
from semhash_llm.cascade import FromIndex, Outcome, Standing
from semhash_llm.comparison import described
from semhash_llm.errors import UsageError
from semhash_llm.findings import Findings
from semhash_llm.index.lookup import neighbours, passage_counts
from semhash_llm.index.records import Batch, Stored, StoredSource, key_of
from semhash_llm.index.runs import Keyed
from semhash_llm.index.store import Store
from semhash_llm.io.fields import Fields, as_text, lookup
from semhash_llm.io.records import Row
from semhash_llm.job import Job, Result, groups_of
from semhash_llm.runtime import columns
from semhash_llm.runtime.corpus import Corpus, corpus_of
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import Settings
from semhash_llm.stages.encode import Encoded, encode_corpus
from semhash_llm.text.fingerprints import BLANK
from semhash_llm.weights import WeightsSource, load_weights

REBUILD_RECORDS = 50_000


class Index:
    """A folder that holds the text of every record added to it. `wait` is how many seconds to wait for another writer."""

    def __init__(
        self,
        folder: str | Path,
        *,
        text_field: str | Sequence[str] = "text",
        id_field: str = "id",
        weights: WeightsSource = None,
        device: str | None = None,
        workers: int | None = None,
        wait: float = 30,
        **settings: Any,
    ) -> None:
        self.fields = Fields.of(text_field, id_field)
        self.settings = Settings(**settings)
        self.workers = workers
        self.weights, self.store = load_weights(weights, device), Store(Path(folder), wait)

    def __len__(self) -> int:
        with self.store.transaction(write=False):
            return self.store.count()

    def __contains__(self, record_id: Any) -> bool:
        """Whether a record with this id is stored, or is known as a duplicate of one."""
        return self.store.knows(key_of(record_id))

    def add(self, records: Any) -> Result:
        """Deduplicate the records against the index and each other, and store those that stay."""
        source = Batch(records, self.fields)
        with Workers(self.workers) as pool:
            job = Job(source, [], self.settings, self.weights, pool)
            with self.adding(job) as findings:
                return job.result(source, findings)

    def query(self, record: str | Row) -> list[Row]:
        """The stored records that this one duplicates or contains, surest first, as `compare` with this one as `a` has them."""
        text = record if isinstance(record, str) else self.fields.text_of(record)
        category = as_text(lookup(record, self.settings.group_by or ""))
        with self.store.transaction(write=False), Workers(1) as pool:
            self._check(self.settings)
            found, known, _ = self._neighbours(corpus_of([text]), groups_of([category]), pool)
            if not (found := [row for row in found if json.loads(row.category) == category]):
                return []
            corpus, stored = corpus_of([text, *(row.text for row in found)]), np.arange(len(found) + 1)
            standing = Standing(stored, stored > 0, groups_of([category] * len(stored)))
            decider = cascade.pair_decider(corpus, self.weights, self.settings, pool, (known, standing))
            verdicts = described(decider, np.stack([0 * stored[1:], stored[1:]], 1))
        matches = [row.as_dict() | verdict for row, verdict in zip(found, verdicts, strict=True)]
        return sorted((match for match in matches if match["duplicate"]), key=lambda match: -match["probability"])

    def remove(self, *ids: Any) -> list[Row]:
        """Forget the records with these ids. Gives back the duplicates that they stood for, which are no longer covered."""
        with self.store.writing():
            if unknown := [name for name in ids if name not in self]:
                raise UsageError(f"No record has the id {unknown[0]!r}, so nothing was removed. Check the id and its type.")
            return [orphan.as_dict() for orphan in self.store.erase(list(map(key_of, ids)))]

    def rebuild(self) -> None:
        """Encode every stored record anew, with this object's weights. No verdict changes."""
        with self.store.writing(), Workers(self.workers) as pool:
            end = self.store.drop_runs()
            for start in range(0, end, REBUILD_RECORDS):
                numbers = range(start, min(start + REBUILD_RECORDS, end))
                # A removed record leaves a blank row, so that the others keep their numbers.
                texts, categories = [b""] * len(numbers), [""] * len(numbers)
                for row in self.store.fetch(list(numbers)):
                    texts[row.number - start], categories[row.number - start] = row.text, json.loads(row.category)
                self.store.append(self._keyed(corpus_of(texts), groups_of(categories), pool)[0])
            self.store.set("weights", self.weights.fingerprint)

    @contextmanager
    def adding(self, job: Job, dry_run: bool = False) -> Iterator[Findings]:
        """Run a job against the index. Its survivors are committed when the block ends without an error."""
        with self.store.transaction(write=False) if dry_run else self.store.writing():
            self._check(job.settings)
            corpus = job.source.corpus()
            rows = np.arange(len(job.source))
            categories = job.categories(job.source)
            with job.workers.stage("index", "records") as flow:
                found, known, keyed = self._neighbours(corpus, groups_of(categories), job.workers)
                ids = [key_of(name) for name, _ in job.source.identify(rows)]
                texts = (text for part in corpus.batches() for text in corpus.texts(columns.numbers(part)).to_pylist())
                new = [Stored(-1, *row) for row in zip(ids, map(key_of, categories), texts, strict=True)]
                # A record that is already stored under its own id is a retry, not its own duplicate.
                waiting = {row[1:]: row.number for row in found}
                numbers = np.array([waiting.pop(row[1:], -1) for row in new], np.int64)
                found = [row for row in found if row[1:] in waiting]
                flow.entered, flow.passed = len(new), len(found)
            job.references.insert(0, StoredSource(found, self.store.folder))
            findings = job.run(numbers >= 0, known)
            yield findings
            if not dry_run:
                self._store(
                    findings.outcome, new, np.concatenate([numbers, np.array([row.number for row in found], np.int64)]), keyed
                )
                self.store.set("weights", self.weights.fingerprint)
                self.store.set("group_by", job.settings.group_by)

    def _store(self, outcome: Outcome, new: list[Stored], numbers: Array, keyed: Keyed) -> None:
        """`numbers` has each record's number in the index, or -1. Those of other references come after, and have none."""
        prints, total = outcome.prints, len(outcome.keeper)
        numbers = np.pad(numbers, (0, total - len(numbers)), constant_values=-1)
        fresh = outcome.kept & (numbers < 0) & (prints != BLANK) & (np.arange(total) < len(new))
        first = self.store.append(keyed.only(fresh[: len(new)]))
        numbers[fresh] = first + np.arange(fresh.sum())
        keepers = numbers[outcome.keeper].tolist()
        self.store.insert(
            records=(new[at]._replace(number=keepers[at]) for at in np.flatnonzero(fresh)),
            duplicates=(
                (new[at]._replace(number=keepers[at]), int(prints[at]))
                for at in np.flatnonzero(~outcome.kept)
                if keepers[at] >= 0
            ),
        )

    def _neighbours(self, corpus: Corpus, groups: Array, workers: Workers) -> tuple[list[Stored], FromIndex, Keyed]:
        """Also what was computed on the way, which the cascade and the store need again."""
        (keyed, encoded, prints), runs = self._keyed(corpus, groups, workers), self.store.runs()
        found = self.store.fetch(neighbours(runs, keyed, prints, groups).tolist()) if runs else []
        return found, FromIndex(encoded, partial(passage_counts, runs, keyed)), keyed

    def _keyed(self, corpus: Corpus, groups: Array, workers: Workers) -> tuple[Keyed, Encoded, Array]:
        encoded, prints = encode_corpus(corpus, self.weights, workers), corpus.prints.whole()
        return Keyed.of(encoded, prints, groups, workers), encoded, prints

    def _check(self, settings: Settings) -> None:
        if self.store.setting("weights", self.weights.fingerprint) != self.weights.fingerprint:
            raise UsageError(
                f"The index was built with other weights. Pass those, or run `semhash-llm index rebuild {self.store.folder}`."
            )
        if (group_by := self.store.setting("group_by", settings.group_by)) != settings.group_by:
            raise UsageError(
                f"The index was built with {f'--group-by {group_by}' if group_by else 'no --group-by'}. Use the same."
            )
