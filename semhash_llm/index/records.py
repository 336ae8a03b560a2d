"""Records as the index stores them, and as a job reads them."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from semhash_llm.arrays import Array, decoded, strings_to_arrow
from semhash_llm.io.fields import Fields
from semhash_llm.io.records import Row
from semhash_llm.io.sources import InMemory, Source
from semhash_llm.runtime.corpus import text_segment

ID_FIELD = "\0id"  # It cannot clash with the user's field for groups.
_KEYS = json.JSONEncoder(default=str, sort_keys=True)


def key_of(value: Any) -> str:
    """Ids and categories are stored as JSON, so that 7 and "7" stay apart."""
    return _KEYS.encode(value)


class Stored(NamedTuple):
    number: int  # For a duplicate, its keeper's.
    id: str
    category: str
    text: bytes

    def as_dict(self) -> Row:
        group = json.loads(self.category)
        return {"id": json.loads(self.id), "text": decoded(self.text)} | ({"group": group} if group else {})


class StoredSource(Source):
    """Stored records as a job's reference."""

    def __init__(self, records: list[Stored], folder: Path) -> None:
        self.records, self.folder = records, folder
        super().__init__([dict(text_segment(strings_to_arrow([row.text for row in records])))], Fields(id=ID_FIELD))

    def values(self, name: str, records: Array | None = None) -> list[Any]:
        """Besides its id, a stored record has only the field for groups."""
        chosen = self.records if records is None else [self.records[at] for at in records.tolist()]
        return [json.loads(row.id if name == ID_FIELD else row.category) for row in chosen]

    def places(self, records: Array) -> list[Row]:
        return [{"index": str(self.folder)}] * len(records)


class Batch(InMemory):
    """Positions repeat from batch to batch, so a record without an id is named by its batch as well."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(part.tobytes() for part in self.corpus().take(np.arange(len(self))))).hexdigest()[:12]

    def name_of(self, place: Row) -> Any:
        return f"{self.digest}:{place['row']}"
