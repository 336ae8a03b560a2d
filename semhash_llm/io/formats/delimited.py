"""CSV and TSV. Cells are never converted, and a row that is not changed comes out as it was written."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.io.fields import missing_field
from semhash_llm.io.formats.base import InputFile, Reading, Rejected, write_chunks
from semhash_llm.io.locations import Location
from semhash_llm.io.memory import Items
from semhash_llm.io.records import Row, Selection

DELIMITERS, TITLE_ROWS = ",;\t|", 20


class DelimitedFile(InputFile):
    def __init__(self, location: Location, reading: Reading) -> None:
        super().__init__(location)
        delimiter = (reading.delimiter or ("\t" if location.suffix == ".tsv" else ",")).replace("\\t", "\t")
        if len(delimiter) != 1 or reading.skip_rows < 0:
            raise UsageError("--delimiter must be one character, and --skip-rows at least 0.")
        self.reading = reading
        self.dialect: Row = {"delimiter": delimiter} | ({} if reading.quotes else {"quoting": csv.QUOTE_NONE, "quotechar": None})
        text = self.decoded(location.read(), reading.encoding)
        lines = io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        rows = self._rows(lines, reading.skip_rows)
        start, self.header, self.header_text = next(rows, (len(lines) + 1, [], ""))
        self.preamble = "\ufeff" * text.startswith("\ufeff") + "".join(lines[: start - 1])
        self.names = [name.strip() for name in self.header]
        self._check(lines)
        self.rows = []
        for line, cells, raw in rows:
            if any(cells[len(self.names) :]):
                cause = f"it has {len(cells)} cells, and the header {len(self.names)}"
                self.rejected.append(Rejected(line, cause, raw.encode(reading.encoding)))
            else:
                self.rows.append((line, cells + [""] * (len(self.names) - len(cells)), raw))
        self.blocks = [Items([dict(zip(self.names, cells, strict=False)) for _, cells, _ in self.rows], reading.fields)]

    def places(self, block: int, rows: Array) -> list[Row]:
        return [{"line": self.rows[row][0]} for row in rows.tolist()]

    def write(self, path: Path, selections: list[Selection]) -> None:
        [selection] = selections
        pieces = [self.preamble, self._written([*self.header, *selection.added]) if selection.added else self.header_text]
        for row, update in zip(selection.rows.tolist(), selection.updates(), strict=True):
            _, cells, raw = self.rows[row]
            old = [update.get(name, cell) for name, cell in zip(self.names, cells, strict=False)]
            pieces.append(self._written([*old, *(update[name] for name in selection.added)]) if update else raw)
        write_chunks(path, ["".join(pieces).encode(self.reading.encoding)])

    def _rows(self, lines: list[str], skip: int) -> Iterator[tuple[int, list[str], str]]:
        """Each row's first line, its cells and its text."""
        reader, done = csv.reader(lines[skip:], strict=True, **self.dialect), skip
        try:
            for cells in reader:
                if len(cells) > 1 or "".join(cells).strip():
                    yield done + 1, cells, "".join(lines[done : skip + reader.line_num])
                done = skip + reader.line_num
        except csv.Error as error:
            cure = (done <= TITLE_ROWS and self._cure(lines)) or "Mend its quotes, or pass --no-quotes if they are plain text."
            raise UsageError(f"Cannot read the row at line {done + 1} of {self.location.shown}: {error}. {cure}") from error

    def _written(self, cells: list[Any]) -> str:
        out = io.StringIO()
        csv.writer(out, **self.dialect).writerow(cells)  # With its own line ending, so that it quotes both CR and LF.
        return out.getvalue()[:-2] + ("\r\n" if self.header_text.endswith("\r\n") else "\n")

    def _check(self, lines: list[str]) -> None:
        for name in self.reading.fields.text if self.header else ():
            if name not in self.names:
                raise missing_field(name, self.location.shown, self.names, *filter(None, [self._cure(lines)]))
            if self.names.count(name) > 1:
                raise UsageError(f"{self.location.shown} has two columns named {name!r}. Rename one.")

    def _cure(self, lines: list[str]) -> str | None:
        """Look for the header, only to name the options that would find it."""
        for skip, line in enumerate(lines[:TITLE_ROWS]):
            for delimiter in dict.fromkeys(self.dialect["delimiter"] + DELIMITERS):
                if set(self.reading.fields.text) <= {cell.strip().strip('"') for cell in line.split(delimiter)}:
                    options = [f"--skip-rows {skip}"] * (skip != self.reading.skip_rows)
                    options += [f"--delimiter {delimiter!r}"] * (delimiter != self.dialect["delimiter"])
                    return (
                        f"The header seems to be line {skip + 1}, split at {delimiter!r}: pass {' '.join(options)}."
                        if options
                        else None
                    )
        return None
