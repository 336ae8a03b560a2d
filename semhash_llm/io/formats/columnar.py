"""Parquet and Arrow. The output has the input's schema, metadata and compression."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.io.formats.base import InputFile, Reading, write_chunks
from semhash_llm.io.locations import Location
from semhash_llm.io.memory import Columns
from semhash_llm.io.records import Row, Selection


class ColumnarFile(InputFile):
    blocks: list[Columns]

    def __init__(self, location: Location, reading: Reading) -> None:
        super().__init__(location)
        data = location.read()
        self.is_stream, self.parquet = not data.startswith(b"ARROW1"), None  # Hugging Face saves Arrow as a stream.
        try:
            if location.suffix == ".parquet":
                file = pq.ParquetFile(pa.BufferReader(data))
                table, self.parquet = file.read(), file.metadata
            else:
                table = (pa.ipc.open_stream if self.is_stream else pa.ipc.open_file)(data).read_all()
            table.validate(full=True)
        except (pa.ArrowException, OSError) as error:
            raise UsageError(
                f"Cannot read {location.shown}: {str(error).splitlines()[0]} Check that the file is whole."
            ) from error
        self.blocks = [Columns(table, reading.fields, location.shown)]

    def places(self, block: int, rows: Array) -> list[Row]:
        return [{"row": row + 1} for row in rows.tolist()]

    def write(self, path: Path, selections: list[Selection]) -> None:
        table, out = self.blocks[0].select(selections[0]), pa.BufferOutputStream()
        if self.parquet is None:
            with (pa.ipc.new_stream if self.is_stream else pa.ipc.new_file)(out, table.schema) as writer:
                writer.write_table(table)
        else:
            first = self.parquet.row_group(0) if self.parquet.num_row_groups else None
            codec = first.column(0).compression.replace("UNCOMPRESSED", "NONE").removesuffix("_RAW") if first else "NONE"
            with pq.ParquetWriter(out, table.schema, compression=codec) as writer:
                writer.write_table(table, max(first.num_rows if first else 0, 1000))
                # Keys that were added to the file's footer are not part of the Arrow schema.
                stored = {b"ARROW:schema", *(table.schema.metadata or {})}
                writer.add_key_value_metadata(
                    {key: value for key, value in (self.parquet.metadata or {}).items() if key not in stored}
                )
        write_chunks(path, [memoryview(out.getvalue())])
