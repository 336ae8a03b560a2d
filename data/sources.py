"""Source text for training and evaluation: a corpus folder, a JSON Lines or Parquet file, or a Hugging Face data set."""

import hashlib
import io
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from semhash_llm.errors import UsageError

Row = dict[str, Any]
SAMPLE = Path(__file__).parent / "sample" / "sources"
HUB_PREFIX = "hf://"


@dataclass
class Sources:
    """One split. A file's name starts with the kind of its rows, and each row's `origin` is that name."""

    docs: list[Row]  # text
    pages: list[Row]  # site, header, content, footer
    rewrites: list[Row]  # texts
    pairs: list[Row]  # a, b, same
    events: list[Row]  # text, event

    @cached_property
    def docs_by_origin(self) -> dict[str, list[Row]]:
        groups = defaultdict(list)
        for row in self.docs:
            groups[row["origin"]].append(row)
        return dict(groups)

    def random_doc(self, rng: random.Random) -> str:
        return str(self.random_row(rng)["text"])

    def random_row(self, rng: random.Random) -> Row:
        """Small corpora are drawn more often than their size would have it, so that no one domain dominates."""
        groups = list(self.docs_by_origin.values())
        return rng.choice(rng.choices(groups, [len(group) ** 0.5 for group in groups])[0])


KINDS = [field.name for field in fields(Sources)]


@dataclass(frozen=True)
class Corpus:
    """The `data` config group. Kinds of rows that the source lacks come from the sample."""

    source: str | None = None
    text_field: str = "text"
    subset: str | None = None
    max_records: int = 200_000

    def split(self, name: str) -> Sources:
        rows = {kind: [row for row in self._rows()[kind] if row["split"] == name] for kind in KINDS}
        if self.source is not None and not all(rows.values()):
            sample = Corpus().split(name)
            rows = {kind: found or getattr(sample, kind) for kind, found in rows.items()}
        return Sources(**rows)

    @lru_cache(2)  # noqa: B019  The jobs of a multirun share a process, and mostly a corpus.
    def _rows(self) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {kind: [] for kind in KINDS}
        for origin, rows in self._files():
            kind = origin.split("-")[0]
            for row in islice(rows, self.max_records):
                if kind == "docs":
                    row["text"] = row.get(self.text_field)
                    if not isinstance(row["text"], str) or not row["text"].strip():
                        continue
                if row.get("split") not in ("train", "dev", "test"):
                    row["split"] = split_of(row.get("site") or row.get("event") or row.get("text") or repr(row))
                found[kind].append({**row, "origin": origin})
        if not found["docs"]:
            raise UsageError(f"{self.source} has no documents with a `{self.text_field}` field. Set data.text_field.")
        return found

    def _files(self) -> Iterator[tuple[str, Iterator[Row]]]:
        if self.source is not None and self.source.startswith(HUB_PREFIX):
            from datasets import load_dataset  # Slow to import.

            yield "docs", iter(load_dataset(self.source.removeprefix(HUB_PREFIX), self.subset, split="train", streaming=True))
            return
        root = Path(self.source or SAMPLE).expanduser()
        if not root.exists():
            raise UsageError(f"{root} does not exist. Set data.source to a folder, a file or {HUB_PREFIX}OWNER/NAME.")
        paths = [path for path in sorted(root.glob("*")) if {".jsonl", ".parquet"} & set(path.suffixes)]
        named = [path for path in paths if path.name.split("-")[0] in KINDS]
        # In a corpus folder, other files (such as judged pairs) are for evaluation and are never read here.
        for path in named or paths or [root]:
            yield ("" if named else "docs-") + path.name.split(".")[0], read_rows(path)


def read_rows(path: Path) -> Iterator[Row]:
    if path.suffix == ".parquet":
        for batch in pq.ParquetFile(path).iter_batches():
            yield from batch.to_pylist()
    else:
        with io.TextIOWrapper(pa.input_stream(path), encoding="utf-8-sig", newline="\n") as lines:
            yield from (orjson.loads(line) for line in lines if line.strip())


def split_of(key: str) -> str:
    """80% train, 10% dev and 10% test, by a stable hash of whatever must not straddle splits."""
    return {0: "test", 1: "dev"}.get(hashlib.sha1(key.encode()).digest()[0] % 10, "train")
