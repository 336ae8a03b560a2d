"""A run's input files, as one numbered sequence of records."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, offsets_of, strings_to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.io import jsonl
from semhash_llm.io.fields import Fields
from semhash_llm.io.jsonl import Block, Row
from semhash_llm.segments import Segments
from semhash_llm.workers import Workers


@dataclass
class InputFile:
    path: Path
    name: Path  # Its place under OUT/kept.
    blocks: list[Block]

    def numbered_blocks(self) -> Iterator[tuple[Block, int]]:
        """Each block, with the number of its first line."""
        return zip(
            self.blocks, (offsets_of(np.array([len(block.lines) for block in self.blocks], int)) + 1).tolist(), strict=False
        )


class Files:
    def __init__(self, paths: Sequence[Path], fields: Fields, workers: Workers) -> None:
        self.fields, self.files = fields, []
        with workers.stage("read", "records") as flow:
            for path, name in zip(paths, _output_names(paths), strict=True):
                file = InputFile(path, name, workers.map(partial(jsonl.parse_chunk, fields=fields), jsonl.read_chunks(path)))
                self._check(file)
                self.files.append(file)
            self._blocks = [(file, block, line) for file in self.files for block, line in file.numbered_blocks()]
            texts = [block.texts for _, block, _ in self._blocks] or [strings_to_arrow([])]
            self.corpus = Segments([pa.record_batch({"text": column}) for column in texts])
            flow.entered, flow.passed = (
                len(self.corpus) + sum(len(block.rejected) for _, block, _ in self._blocks),
                len(self.corpus),
            )

    def identify(self, records: Array) -> list[tuple[Any, Row]]:
        """The id and the location of each of these records, whose numbers must be sorted."""
        found = []
        for at, rows in self.corpus.locate(records):
            file, block, first_line = self._blocks[at]
            for record, line in zip(block.records(rows), (first_line + block.record_lines[rows]).tolist(), strict=True):
                own_id = record.get(self.fields.id)
                found.append((f"{file.path}:{line}" if own_id is None else own_id, {"file": str(file.path), "line": line}))
        return found

    def rejections(self) -> Iterator[Row]:
        return ({"file": str(file.path), **row} for file, block, line in self._blocks for row in block.rejections(line))

    def write_kept(self, folder: Path, kept: Array, changes: dict[int, dict[str, str]], workers: Workers) -> None:
        by_block: list[dict[int, dict[str, str]]] = [{} for _ in self._blocks]
        offsets, first_blocks = self.corpus.offsets, offsets_of(np.array([len(file.blocks) for file in self.files]))
        for at, rows in self.corpus.locate(np.array(sorted(changes), np.int64)):
            by_block[at] = {row: changes[offsets[at] + row] for row in rows.tolist()}

        def write(number: int) -> None:
            own = range(first_blocks[number], first_blocks[number + 1])
            chunks = (self._blocks[at][1].kept_bytes(kept[offsets[at] : offsets[at + 1]], by_block[at]) for at in own)
            jsonl.write_chunks(folder / self.files[number].name, chunks)

        workers.map(write, range(len(self.files)))

    def _check(self, file: InputFile) -> None:
        """One bad line is set aside. If no line is right, the mistake is in the command or the file's format."""
        readable = [block for block in file.blocks if len(block.record_lines)]
        rejected = (row for block, line in file.numbered_blocks() for row in block.rejections(line))
        if not readable and (first := next(rejected, None)):
            raise UsageError(
                f"No record of {file.path} can be read: at line {first['line']}, {first['cause']}. "
                "Save it as UTF-8 JSON Lines, with one object on each line."
            )
        for name in self.fields.text:
            if readable and not any(name in block.filled for block in readable):
                found = list(readable[0].records(np.zeros(1, np.int64))[0])
                if name not in found:
                    raise self.fields.missing(name, str(file.path), found)


def _output_names(paths: Sequence[Path]) -> list[Path]:
    """Files keep their names, and their folders too if that is what tells them apart."""
    if not paths:
        raise UsageError("There is no input. Name at least one file.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise UsageError("An input is named twice, so it would be its own duplicate. Name each file once.")
    if len({path.name for path in paths}) == len(paths):
        return [Path(path.name) for path in paths]
    absolute = [Path(os.path.abspath(path)) for path in paths]
    return [path.relative_to(os.path.commonpath(absolute)) for path in absolute]
