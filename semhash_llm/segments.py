"""Immutable batches of records, and of what was computed from them, behind one `take`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, batches_of, bytes_of, offsets_of, strings_to_arrow, to_arrow

# The bytes of text in a segment, and in a batch of pairs. Batches depend on nothing but the input.
BATCH_BYTES = 2 << 20
RECORD_BYTES = 20  # What a record costs besides its text.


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

    def sizes(self, name: str) -> Array:
        return np.concatenate([np.diff(bytes_of(batch.column(name))[1]) for batch in self.batches])


def segments_of(arrays: Sequence[pa.Array]) -> Segments:
    """Texts as segments of about BATCH_BYTES: large arrays are cut, and small ones joined."""
    pieces, sizes = [], []
    for texts in arrays:
        costs = np.diff(bytes_of(texts)[1]) + RECORD_BYTES
        for part in batches_of(costs, 3 * BATCH_BYTES // 2):
            pieces.append(texts[part])
            sizes.append(costs[part].sum())
    runs = [pieces[part] for part in batches_of(np.array(sizes, int), BATCH_BYTES)] or [[strings_to_arrow([])]]
    return Segments([pa.record_batch({"text": pa.concat_arrays(run) if len(run) > 1 else run[0]}) for run in runs])
