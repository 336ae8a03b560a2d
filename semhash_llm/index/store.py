"""The index on disk. SQLite holds the records and names the runs, so its transaction is the index's."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from semhash_llm.errors import UsageError
from semhash_llm.index.records import Stored
from semhash_llm.index.runs import Keyed, Run

FORMAT = 1
DATABASE = "index.sqlite"
PAGE_BYTES = 1 << 14  # With the usual 4 kB, most documents would spill over several pages.
SCHEMA = """
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT);
    CREATE TABLE runs (name TEXT, first INTEGER PRIMARY KEY, count INTEGER);
    CREATE TABLE records (number INTEGER PRIMARY KEY, id TEXT, category TEXT, text BLOB);
    CREATE INDEX records_by_id ON records (id);
    CREATE TABLE duplicates (keeper INTEGER, id TEXT, category TEXT, text BLOB, print INTEGER, UNIQUE (id, print, category));
    CREATE INDEX duplicates_by_keeper ON duplicates (keeper)
"""


class Store:
    def __init__(self, folder: Path, wait: float) -> None:
        self.folder, self._runs = folder, dict[str, Run]()
        with self._errors():
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / DATABASE).exists() and any(folder.iterdir()):
                raise UsageError(f"{folder} is not an index, and is not empty. Choose another folder.")
            self.database = sqlite3.connect(folder / DATABASE, wait, isolation_level=None, check_same_thread=False)
            self.database.execute("PRAGMA secure_delete = ON")  # Removed text must not linger in free pages.
            if not self._version():
                self.database.execute(f"PRAGMA page_size = {PAGE_BYTES}")
                with self.transaction(write=True):
                    for statement in SCHEMA.split(";") if not self._version() else ():
                        self.database.execute(statement)
                    self.database.execute(f"PRAGMA user_version = {FORMAT}")
            if self._version() != FORMAT:
                raise UsageError(
                    f"The index {folder} has format {self._version()}, and this version reads {FORMAT}. Upgrade semhash-llm."
                )

    @contextmanager
    def transaction(self, write: bool) -> Iterator[None]:
        with self._errors():
            self.database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self.database.execute("COMMIT")
            finally:
                if self.database.in_transaction:
                    self.database.execute("ROLLBACK")

    def rows(self, query: str, *arguments: Any) -> list[Any]:
        return self.database.execute(query, arguments).fetchall()

    def count(self) -> int:
        return int(self.rows("SELECT count(*) FROM records")[0][0])

    def knows(self, key: str) -> bool:
        return bool(self.rows("SELECT 1 FROM records WHERE id = ?1 UNION SELECT 1 FROM duplicates WHERE id = ?1", key))

    def fetch(self, numbers: list[int]) -> list[Stored]:
        """Those of the records that have not been erased."""
        query = "SELECT * FROM records WHERE number IN (SELECT value FROM json_each(?))"
        return list(map(Stored._make, self.rows(query, json.dumps(numbers))))

    def insert(self, records: Iterable[Stored], duplicates: Iterable[tuple[Stored, int]]) -> None:
        """A duplicate comes with its fingerprint, by which a retried one is known."""
        self.database.executemany("INSERT INTO records VALUES (?, ?, ?, ?)", records)
        rows = ((*row, fingerprint) for row, fingerprint in duplicates)
        self.database.executemany("INSERT OR REPLACE INTO duplicates VALUES (?, ?, ?, ?, ?)", rows)

    def erase(self, keys: list[str]) -> list[Stored]:
        """Delete the records with these ids. The duplicates that they stood for go too, and are given back."""
        self.database.executemany("DELETE FROM duplicates WHERE id = ?", zip(keys))
        orphans = list[Stored]()
        theirs = "FROM duplicates WHERE keeper IN (SELECT number FROM records WHERE id = ?)"
        for key in keys:
            orphans += map(Stored._make, self.rows(f"SELECT keeper, id, category, text {theirs}", key))
            self.rows(f"DELETE {theirs}", key)
            self.rows("DELETE FROM records WHERE id = ?", key)
        return orphans

    def drop_runs(self) -> int:
        """Gives the number after the last record's."""
        self.rows("DELETE FROM runs")
        return int(self.rows("SELECT coalesce(max(number) + 1, 0) FROM records")[0][0])

    def setting(self, name: str, default: Any) -> Any:
        found = self.rows("SELECT value FROM settings WHERE name = ?", name)
        return json.loads(found[0][0]) if found else default

    def set(self, name: str, value: Any) -> None:
        self.rows("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def runs(self) -> list[Run]:
        """Runs never change, so those that are already mapped stay so."""
        listed = self.rows("SELECT name, first, count FROM runs ORDER BY first")
        self._runs = {row[0]: self._runs.get(row[0]) or Run(self.folder, *row) for row in listed}
        return list(self._runs.values())

    def append(self, keyed: Keyed) -> int:
        """Store a run, and give its first record's number. It absorbs the newest runs while they are of its own size."""
        runs = self.runs()
        first = start = runs[-1].first + runs[-1].count if runs else 0
        while runs and runs[-1].count <= 2 * len(keyed.code):
            keyed, start = runs[-1].keyed.followed_by(keyed), runs.pop().first
        if len(keyed.code):
            run = Run.write(self.folder, start, keyed)
            self.rows("DELETE FROM runs WHERE first >= ?", start)
            self.rows("INSERT INTO runs VALUES (?, ?, ?)", run.name, run.first, run.count)
        return first

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that first deletes the files of runs that were merged, or never committed."""
        with self.transaction(write=True):
            for path in set(self.folder.glob("run-*.npy")) - {path for run in self.runs() for path in run.paths}:
                path.unlink()
            yield

    def _version(self) -> int:
        return int(self.rows("PRAGMA user_version")[0][0])

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                raise UsageError(
                    f"Another process is writing to the index {self.folder}. Try again when it has finished."
                ) from error
            raise UsageError(f"Cannot use the index {self.folder}: {error}. Check its folder and the free space.") from error
        except OSError as error:
            if not str(error.filename).startswith(str(self.folder)):
                raise
            raise UsageError(
                f"Cannot use {error.filename}: {error.strerror}. If it is lost, run `semhash-llm index rebuild`."
            ) from error
