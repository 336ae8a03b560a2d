"""A labelled corpus to score on: made by our generator, or read from a benchmark file."""

from dataclasses import dataclass
from pathlib import Path

from data.five_types import generate, without_natural_duplicates
from data.sources import Corpus, Row, read_rows
from semhash_llm.errors import UsageError
from semhash_llm.io.formats.base import write_chunks
from semhash_llm.io.json_text import json_line


@dataclass
class Benchmark:
    """The `benchmark` config group."""

    corpus: Corpus
    file: str | None = None
    split: str = "test"
    families: int = 2000
    seed: int = 0

    def rows(self) -> list[Row]:
        """Each has `id`, `text`, `group` and `kind`, and may have `own`, `child`, `fragment` and `fragment_id`."""
        if self.file:
            path = Path(self.file)
            for needed in (path, truth_of(path)):
                if not needed.is_file():
                    raise UsageError(f"There is no {needed}. A benchmark is NAME.jsonl with NAME.truth.jsonl beside it.")
            return [record | labels for record, labels in zip(read_rows(path), read_rows(truth_of(path)), strict=True)]
        rows = []
        for number, record in enumerate(
            generate(without_natural_duplicates(self.corpus.split(self.split)), self.families, f"benchmark {self.seed}")
        ):
            row = {"id": str(number), "text": record.text, "group": record.group, "kind": record.kind, "child": record.child}
            row |= {"own": record.own} if record.own else {}
            rows.append(row | ({"fragment": record.fragment, "fragment_id": record.family} if record.fragment else {}))
        return rows


def truth_of(path: Path) -> Path:
    return path.with_name(path.name.replace(".jsonl", ".truth.jsonl"))


def write_benchmark(rows: list[Row], path: Path) -> None:
    write_chunks(path, (json_line({"id": row["id"], "text": row["text"]}) for row in rows))
    write_chunks(truth_of(path), (json_line({key: value for key, value in row.items() if key != "text"}) for row in rows))
