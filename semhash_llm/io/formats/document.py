"""A text or Markdown file, which is one record."""

from pathlib import Path

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.io.formats.base import InputFile, Reading, Rejected, write_chunks
from semhash_llm.io.locations import TEXT_SUFFIXES, Location
from semhash_llm.io.memory import Items
from semhash_llm.io.records import Row, Selection


class DocumentFile(InputFile):
    def __init__(self, location: Location, reading: Reading) -> None:
        super().__init__(location)
        self.encoding = reading.encoding
        if location.suffix not in TEXT_SUFFIXES:
            self.rejected.append(Rejected(None, f"only {', '.join(TEXT_SUFFIXES)} files are read from a folder", b""))
            return
        self.data = location.read()
        try:
            self.blocks = [Items([self.decoded(self.data, reading.encoding)], reading.fields)]
        except UsageError as error:
            self.rejected.append(Rejected(None, str(error), self.data))

    def places(self, block: int, rows: Array) -> list[Row]:
        return [{}] * len(rows)

    def write(self, path: Path, selections: list[Selection]) -> None:
        for selection in (selection for selection in selections if len(selection.rows)):
            cut = [text.encode(self.encoding) for change in selection.changes.values() for text in change.values()]
            write_chunks(path, cut or [self.data])
