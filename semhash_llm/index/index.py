"""The index: earlier kept records, which new ones are checked against by the same cascade."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from semhash_llm import cascade
from semhash_llm.arrays import Array, bytes_of, decoded, strings_to_arrow
from semhash_llm.cascade import Outcome, Standing
from semhash_llm.comparison import describe
from semhash_llm.errors import UsageError
from semhash_llm.findings import Findings
from semhash_llm.index.lookup import neighbours, stored_counts
from semhash_llm.index.runs import Keyed
from semhash_llm.index.store import Store
from semhash_llm.io.fields import Fields, as_text, lookup
from semhash_llm.io.records import Row
from semhash_llm.io.sources import InMemory
from semhash_llm.job import Job, Result, groups_of
from semhash_llm.segments import Segments, segments_of
from semhash_llm.settings import Settings
from semhash_llm.stages.encode import Sketches
from semhash_llm.stages.exact import BLANK, fingerprints
from semhash_llm.weights import WeightsSource, load_weights
from semhash_llm.workers import Workers

REBUILD_RECORDS = 50_000


class Stored(NamedTuple):
    """Ids and categories are kept as JSON, so that 7 and "7" stay apart."""

    number: int
    id: str
    category: str
    text: bytes

    def as_dict(self) -> Row:
        return {"id": json.loads(self.id), "text": decoded(self.text)} | (
            {"group": group} if (group := json.loads(self.category)) else {}
        )


class StoredSource(InMemory):
    """Stored records as a job's reference."""

    def __init__(self, records: list[Stored], folder: Path, group_by: str | None) -> None:
        self.folder = folder
        rows = [{"\0text": decoded(row.text), "\0id": json.loads(row.id), group_by: json.loads(row.category)} for row in records]
        super().__init__(rows, Fields(("\0text",), "\0id"))

    def places(self, block: int, rows: Array) -> list[Row]:
        return [{"index": str(self.folder)}] * len(rows)


class Batch(InMemory):
    """Positions repeat from batch to batch, so a record without an id is named by its batch as well."""

    def __init__(self, data: Any, fields: Fields) -> None:
        super().__init__(data, fields)
        self.digest = hashlib.sha256(b"".join(part.tobytes() for part in bytes_of(self.records.texts))).hexdigest()[:12]

    def name_of(self, place: Row) -> Any:
        return f"{self.digest}:{place['row']}"


class Index:
    """A folder that holds the text of every record added to it. `wait` is how many seconds to wait for another writer."""

    def __init__(
        self,
        folder: str | Path,
        *,
        text_field: str | Sequence[str] = "text",
        id_field: str = "id",
        weights: WeightsSource = None,
        workers: int | None = None,
        wait: float = 30,
        **settings: Any,
    ) -> None:
        self.fields, self.settings, self.workers = Fields.of(text_field, id_field), Settings(**settings), workers
        self.weights, self.store = load_weights(weights), Store(Path(folder), wait)

    def __len__(self) -> int:
        with self.store.transaction(write=False):
            return int(self.store.rows("SELECT count(*) FROM records")[0][0])

    def __contains__(self, record_id: Any) -> bool:
        """Whether a record with this id is stored, or is known as a duplicate of one."""
        return bool(
            self.store.rows("SELECT 1 FROM records WHERE id = ?1 UNION SELECT 1 FROM duplicates WHERE id = ?1", _key(record_id))
        )

    def add(self, records: Any) -> Result:
        """Deduplicate the records against the index and each other, and store those that stay."""
        source = Batch(records, self.fields)
        with (
            Workers(self.workers) as pool,
            self.adding(job := Job(source, [], self.settings, self.weights, pool)) as (outcome, findings),
        ):
            return job.result(source, outcome, findings)

    def query(self, record: str | Row) -> list[Row]:
        """The stored records that this one duplicates or contains, surest first, as `compare` with this one as `a` has them."""
        text = record if isinstance(record, str) else self.fields.text_of(record)
        category = as_text(lookup(record, self.settings.group_by or ""))
        with self.store.transaction(write=False), Workers(1) as pool:
            self._check(self.settings)
            found = self._neighbours(segments_of([strings_to_arrow([text])]), groups_of([category]), pool)
            if not (found := [row for row in found if json.loads(row.category) == category]):
                return []
            corpus, stored = (
                segments_of([strings_to_arrow([text, *(decoded(row.text) for row in found)])]),
                np.arange(len(found) + 1),
            )
            standing = Standing(
                stored, stored > 0, groups_of([category] * len(stored)), partial(stored_counts, self.store.runs())
            )
            decider = cascade.pair_decider(corpus, self.weights, self.settings, pool, standing)
            verdicts = decider.decide(np.stack([0 * stored[1:], stored[1:]], 1), both_ways=True)
        own = text.encode(errors="surrogatepass")
        matches = [row.as_dict() | describe(verdicts, at, own, row.text) for at, row in enumerate(found)]
        return sorted((match for match in matches if match["duplicate"]), key=lambda match: -match["probability"])

    def remove(self, *ids: Any) -> list[Row]:
        """Forget the records with these ids. Gives back the duplicates that they stood for, which are no longer covered."""
        keys, orphans = list(map(_key, ids)), []
        with self.store.writing():
            if unknown := [name for name in ids if name not in self]:
                raise UsageError(
                    f"The index has no record with the id {unknown[0]!r}, so nothing was removed. Check the id and its type."
                )
            self.store.database.executemany("DELETE FROM duplicates WHERE id = ?", zip(keys))
            for key in keys:
                of_these = "FROM duplicates WHERE keeper IN (SELECT number FROM records WHERE id = ?)"
                orphans += [
                    Stored(*row).as_dict() for row in self.store.rows(f"SELECT keeper, id, category, text {of_these}", key)
                ]
                self.store.rows(f"DELETE {of_these}", key)
                self.store.rows("DELETE FROM records WHERE id = ?", key)
        return orphans

    def rebuild(self) -> None:
        """Encode every stored record anew, with this object's weights. No verdict changes."""
        with self.store.writing(), Workers(self.workers) as pool:
            self.store.rows("DELETE FROM runs")
            for start in range(0, (self.store.rows("SELECT max(number) FROM records")[0][0] or 0) + 1, REBUILD_RECORDS):
                found = self.store.rows(
                    "SELECT number, category, text FROM records WHERE number BETWEEN ? AND ?", start, start + REBUILD_RECORDS - 1
                )
                # A removed record leaves a blank row, so that the others keep their numbers.
                rows = (
                    REBUILD_RECORDS
                    if self.store.rows("SELECT 1 FROM records WHERE number >= ? LIMIT 1", start + REBUILD_RECORDS)
                    else 0
                )
                texts = [""] * max(rows, found[-1][0] - start + 1 if found else 0)
                categories = texts.copy()
                for number, category, text in found:
                    texts[number - start], categories[number - start] = decoded(text), json.loads(category)
                self.store.append(self._keyed(segments_of([strings_to_arrow(texts)]), groups_of(categories), pool)[0])
            self.store.set("weights", self.weights.fingerprint)

    @contextmanager
    def adding(self, job: Job, dry_run: bool = False) -> Iterator[tuple[Outcome, Findings]]:
        """Run a job against the index. Its survivors are committed when the block ends without an error."""
        with self.store.transaction(write=False) if dry_run else self.store.writing():
            self._check(job.settings)
            corpus, rows, categories = segments_of(job.source.texts), np.arange(len(job.source)), job.categories(job.source)
            with job.workers.stage("index", "records") as flow:
                found = self._neighbours(corpus, groups := groups_of(categories), job.workers)
                ids, texts = [_key(name) for name, _ in job.source.identify(rows)], corpus.column("text").to_pylist()
                new = [Stored(-1, *row) for row in zip(ids, map(_key, categories), texts, strict=True)]
                # A record that is already stored under its own id is a retry, not its own duplicate.
                waiting = {row[1:]: row.number for row in found}
                numbers = np.array([waiting.pop(row[1:], -1) for row in new], np.int64)
                found = [row for row in found if row[1:] in waiting]
                flow.entered, flow.passed = len(new), len(found)
            job.references.insert(0, StoredSource(found, self.store.folder, job.settings.group_by))
            outcome, findings = job.run(numbers >= 0, partial(stored_counts, self.store.runs()))
            yield outcome, findings
            if not dry_run:
                self._store(outcome, new, np.concatenate([numbers, np.array([row.number for row in found], np.int64)]), groups)
                self.store.set("weights", self.weights.fingerprint)
                self.store.set("group_by", job.settings.group_by)

    def _store(self, outcome: Outcome, new: list[Stored], numbers: Array, groups: Array) -> None:
        """`numbers` has each record's number in the index, or -1. Those of other references come after, and have none."""
        prints, fresh = outcome.blocked.prints, np.zeros(len(outcome.keeper), bool)
        fresh[: len(new)] = outcome.kept[: len(new)] & (numbers[: len(new)] < 0) & (prints[: len(new)] != BLANK)
        groups, numbers = (
            np.pad(groups, (0, len(fresh) - len(groups))),
            np.pad(numbers, (0, len(fresh) - len(numbers)), constant_values=-1),
        )
        numbers[fresh] = self.store.append(Keyed.of(outcome.blocked.sketches, prints, groups).only(fresh)) + np.arange(
            fresh.sum()
        )
        keepers, insert = numbers[outcome.keeper].tolist(), self.store.database.executemany
        insert("INSERT INTO records VALUES (?, ?, ?, ?)", ((keepers[at], *new[at][1:]) for at in np.flatnonzero(fresh)))
        gone = (at for at in np.flatnonzero(~outcome.kept) if keepers[at] >= 0)
        insert(
            "INSERT OR REPLACE INTO duplicates VALUES (?, ?, ?, ?, ?)",
            ((keepers[at], new[at].id, int(prints[at]), *new[at][2:]) for at in gone),
        )

    def _neighbours(self, corpus: Segments, groups: Array, workers: Workers) -> list[Stored]:
        if not (runs := self.store.runs()):
            return []
        keyed, sketches, prints = self._keyed(corpus, groups, workers)
        numbers = json.dumps(neighbours(runs, sketches, keyed, prints, groups).tolist())
        return list(
            map(Stored._make, self.store.rows("SELECT * FROM records WHERE number IN (SELECT value FROM json_each(?))", numbers))
        )

    def _keyed(self, corpus: Segments, groups: Array, workers: Workers) -> tuple[Keyed, Sketches, Array]:
        sketches, prints = Sketches.of(cascade.encode_corpus(corpus, self.weights, workers)), fingerprints(corpus.column("text"))
        return Keyed.of(sketches, prints, groups), sketches, prints

    def _check(self, settings: Settings) -> None:
        if self.store.setting("weights", self.weights.fingerprint) != self.weights.fingerprint:
            raise UsageError(
                f"The index was built with other weights. Pass those, or run `semhash-llm index rebuild {self.store.folder}`."
            )
        if (group_by := self.store.setting("group_by", settings.group_by)) != settings.group_by:
            raise UsageError(
                f"The index was built with {f'--group-by {group_by}' if group_by else 'no --group-by'}. Use the same."
            )


def _key(value: Any) -> str:
    return json.dumps(value, default=str, sort_keys=True)
