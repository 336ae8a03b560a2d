"""Parquet and Arrow. The output has the input's schema, metadata and compression."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.io.formats.base import Block, InputFile, Parsed, Written, open_output
from semhash_llm.io.memory import Columns
from semhash_llm.runtime.columns import BATCH_BYTES, RECORD_BYTES
from semhash_llm.runtime.shelf import Segment, Shelf, load

READ_ROWS, LEAST_GROUP_ROWS, MOST_GROUP_BYTES = 512, 1000, 32 << 20


class ColumnarFile(InputFile):
    """A chunk is an Arrow stream."""

    def split(self, shelf: Shelf) -> Iterator[Segment]:
        with self.location.open_seekable(shelf.folder) as source:
            for table in _joined(self._slices(source), BATCH_BYTES):
                out = pa.BufferOutputStream()
                with pa.ipc.new_stream(out, table.schema) as writer:
                    writer.write_table(table)
                yield shelf.put({"raw": np.frombuffer(out.getvalue(), np.uint8)})

    def parse(self, chunk: dict[str, Array]) -> Parsed:
        texts = self._columns(chunk["raw"]).texts
        return Parsed(texts, np.arange(len(texts)), np.zeros(len(texts) + 1, np.int64))

    def values(self, block: Block, name: str, rows: Array) -> list[Any]:
        return self._columns(load(block.segment["raw"])).values(name, rows)

    def write(self, folder: Path, blocks: Written) -> None:
        tables = (self._columns(load(block.segment["raw"])).select(selection) for block, selection in blocks)
        groups = _joined(tables, MOST_GROUP_BYTES)
        first = next(groups)
        with open_output(folder / self.location.name) as out:
            if self.location.suffix == ".parquet":
                writer, rows = pq.ParquetWriter(out, first.schema, compression=self.codec), self.group_rows
                writer.add_key_value_metadata(self.footer)
            else:
                writer, rows = (pa.ipc.new_stream if self.is_stream else pa.ipc.new_file)(out, first.schema), None
            with writer:
                writer.write_table(first, rows)
                for table in groups:
                    writer.write_table(table, rows)

    def _columns(self, raw: Array) -> Columns:
        return Columns(pa.ipc.open_stream(pa.py_buffer(raw)).read_all(), self.reading.fields, self.location.shown)

    def _slices(self, source: Any) -> Iterator[pa.Table]:
        """The first has no rows, so that even an empty file has a chunk with its schema."""
        try:
            schema, batches = self._parquet(source) if self.location.suffix == ".parquet" else self._arrow(source)
            yield pa.Table.from_batches([], schema)
            for batch in batches:
                batch.validate(full=True)
                step = max(len(batch) * BATCH_BYTES // (batch.nbytes + RECORD_BYTES * len(batch) + 1), 1)
                yield from (pa.Table.from_batches([batch.slice(at, step)], schema) for at in range(0, len(batch), step))
        except (pa.ArrowException, OSError) as error:
            raise UsageError(
                f"Cannot read {self.location.shown}: {str(error).splitlines()[0]} Check that the file is whole."
            ) from error

    def _parquet(self, source: Any) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
        file = pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
        first = file.metadata.row_group(0) if file.metadata.num_row_groups else None
        self.codec = first.column(0).compression.replace("UNCOMPRESSED", "NONE").removesuffix("_RAW") if first else "NONE"
        self.group_rows = max(first.num_rows if first else 0, LEAST_GROUP_ROWS)
        # Keys that were added to the file's footer are not part of the Arrow schema.
        stored = {b"ARROW:schema", *(file.schema_arrow.metadata or {})}
        self.footer = {key: value for key, value in (file.metadata.metadata or {}).items() if key not in stored}
        groups = (file.iter_batches(READ_ROWS, [group], use_threads=False) for group in range(file.metadata.num_row_groups))
        return file.schema_arrow, (batch for group in groups for batch in group)

    def _arrow(self, source: Any) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
        self.is_stream = source.read(6) != b"ARROW1"  # Hugging Face saves Arrow as a stream.
        source.seek(0)
        reader = (pa.ipc.open_stream if self.is_stream else pa.ipc.open_file)(source)
        return reader.schema, reader if self.is_stream else map(reader.get_batch, range(reader.num_record_batches))


def _joined(tables: Iterable[pa.Table], limit: int) -> Iterator[pa.Table]:
    held, size = [], 0
    for table in tables:
        held.append(table)
        if (size := size + table.nbytes + RECORD_BYTES * len(table)) >= limit:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)
