"""Immutable batches of records, and of what was computed from them, behind one `take`."""

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, offsets_of, to_arrow

# The bytes of text in a segment, and in a batch of pairs. Batches depend on nothing but the input.
BATCH_BYTES = 2 << 20


class Segments:
    """Records are numbered through all segments, in order."""

    def __init__(self, batches: list[pa.RecordBatch]) -> None:
        self.batches = batches
        self.offsets = offsets_of(np.array([batch.num_rows for batch in batches], np.int64))

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def locate(self, ids: Array) -> list[tuple[int, Array]]:
        """The segments that hold the records with these sorted numbers, and the rows in each."""
        cuts = np.searchsorted(ids, self.offsets)
        return [(at, ids[cuts[at] : cuts[at + 1]] - self.offsets[at]) for at in np.flatnonzero(np.diff(cuts)).tolist()]

    def take(self, ids: Array, column: str) -> pa.Array:
        """A column of the records with these sorted numbers."""
        return pa.concat_arrays(
            [self.batches[at].column(column).take(to_arrow(rows)) for at, rows in self.locate(ids) or [(0, ids)]]
        )

    def column(self, name: str) -> pa.Array:
        return pa.concat_arrays([batch.column(name) for batch in self.batches])
