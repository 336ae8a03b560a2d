"""Which records go back to the user, and what changes in them."""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array
from semhash_llm.runtime.columns import Ragged

Row = dict[str, Any]
ANNOTATIONS = {"dedup_cluster": pa.int64(), "dedup_cluster_size": pa.int64(), "dedup_verdict": pa.string()}


@dataclass
class Selection:
    """The records to write of one block or table."""

    rows: Array
    changes: dict[int, dict[str, str]] = field(default_factory=dict)  # New values of text fields, by row.
    added: dict[str, list[Any]] = field(default_factory=dict)  # New fields, with a value for each of `rows`.

    def updates(self) -> list[Row]:
        """For each of `rows`, the fields to set."""
        return [
            self.changes.get(row, {}) | {name: new[at] for name, new in self.added.items()}
            for at, row in enumerate(self.rows.tolist())
        ]


class Changes(NamedTuple):
    records: Array  # Sorted.
    values: Ragged  # For each, a JSON object with the new values of its text fields; or nothing.


@dataclass
class Output:
    """The records to write of a whole source."""

    records: Array
    changes: Changes | None = None
    added: dict[str, Array] = field(default_factory=dict)

    def selection(self, start: int, stop: int) -> Selection:
        """The records from `start` to `stop`, counted from `start`."""
        own, changes = slice(*self.records.searchsorted([start, stop])), {}
        if self.changes:
            changed = np.arange(*self.changes.records.searchsorted([start, stop]))
            rows = zip(
                (self.changes.records[changed] - start).tolist(), self.changes.values.texts(changed).to_pylist(), strict=True
            )
            changes = {row: json.loads(values) for row, values in rows if values}
        return Selection(self.records[own] - start, changes, {name: values[own].tolist() for name, values in self.added.items()})
