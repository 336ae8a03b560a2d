"""What every source of records offers, in a file or in memory."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import pyarrow as pa

from semhash_llm.arrays import Array

Row = dict[str, Any]


@dataclass
class Selection:
    """The records to write, and what changes in them."""

    rows: Array
    changes: dict[int, dict[str, str]] = field(default_factory=dict)  # New values of text fields, by row.
    added: dict[str, list[Any]] = field(default_factory=dict)  # New fields, with a value for each of `rows`.

    def part(self, start: int, stop: int) -> "Selection":
        """The rows from `start` to `stop`, counted from `start`."""
        low, high = self.rows.searchsorted([start, stop])
        rows = self.rows[low:high]
        changes = {row - start: self.changes[row] for row in rows.tolist() if row in self.changes} if self.changes else {}
        return Selection(rows - start, changes, {name: values[low:high] for name, values in self.added.items()})

    def updates(self) -> list[Row]:
        """For each of `rows`, the fields to set."""
        return [
            self.changes.get(row, {}) | {name: new[at] for name, new in self.added.items()}
            for at, row in enumerate(self.rows.tolist())
        ]


class Records(Protocol):
    texts: pa.Array

    def values(self, name: str, rows: Array) -> list[Any]:
        """None where a record lacks the field."""
        ...
