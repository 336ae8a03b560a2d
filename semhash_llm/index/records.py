"""Records as the index stores them, and as a job reads them."""

import hashlib
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from semhash_llm.arrays import Array, decoded
from semhash_llm.io.fields import Fields
from semhash_llm.io.records import Row
from semhash_llm.io.sources import InMemory

# Names that cannot clash with the user's field for groups.
TEXT_FIELD, ID_FIELD = "\0text", "\0id"


def key_of(value: Any) -> str:
    """Ids and categories are stored as JSON, so that 7 and "7" stay apart."""
    return json.dumps(value, default=str, sort_keys=True)


class Stored(NamedTuple):
    number: int  # For a duplicate, its keeper's.
    id: str
    category: str
    text: bytes

    def as_dict(self) -> Row:
        group = json.loads(self.category)
        return {"id": json.loads(self.id), "text": decoded(self.text)} | ({"group": group} if group else {})


class StoredSource(InMemory):
    """Stored records as a job's reference."""

    def __init__(self, records: list[Stored], folder: Path, group_by: str | None) -> None:
        self.folder = folder
        rows = [
            {TEXT_FIELD: decoded(row.text), ID_FIELD: json.loads(row.id), group_by: json.loads(row.category)} for row in records
        ]
        super().__init__(rows, Fields((TEXT_FIELD,), ID_FIELD))

    def places(self, records: Array) -> list[Row]:
        return [{"index": str(self.folder)}] * len(records)


class Batch(InMemory):
    """Positions repeat from batch to batch, so a record without an id is named by its batch as well."""

    def __init__(self, data: Any, fields: Fields) -> None:
        super().__init__(data, fields)
        self.digest = hashlib.sha256(b"".join(part.tobytes() for part in self.corpus().take(np.arange(len(self))))).hexdigest()[
            :12
        ]

    def name_of(self, place: Row) -> Any:
        return f"{self.digest}:{place['row']}"
