"""Deduplicate records in memory, or files on disk."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from semhash_llm import cascade
from semhash_llm.findings import Row, findings_of, summary_of
from semhash_llm.io.fields import Fields
from semhash_llm.io.files import Files
from semhash_llm.io.jsonl import json_line, write_chunks
from semhash_llm.io.memory import records_of
from semhash_llm.io.output import staged
from semhash_llm.settings import Settings
from semhash_llm.weights import WeightsSource, load_weights
from semhash_llm.workers import Workers


@dataclass
class Result:
    kept: Any = field(repr=False)
    """The kept records in their order, in the type of table that came in, or as a list."""
    kept_indices: list[int] = field(repr=False)
    removed: list[Row] = field(repr=False)
    similar: list[Row] = field(repr=False)
    fragments: list[Row] = field(repr=False)
    summary: Row


def dedup(
    records: Any,
    *,
    text_field: str | Sequence[str] = "text",
    id_field: str = "id",
    weights: WeightsSource = None,
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Deduplicate strings, dicts, an Arrow table, a data frame or a Hugging Face data set. See `Settings` for the rest."""
    options, fields = Settings(**settings), Fields.of(text_field, id_field)
    source, loaded = records_of(records, fields), load_weights(weights)
    with Workers(workers, progress) as pool:
        outcome = cascade.run(cascade.corpus_of(source.texts), loaded, options, pool)
    found, rows = findings_of(outcome, source.identify, fields, options), np.flatnonzero(outcome.kept)
    summary = summary_of(outcome, found, 0, pool.funnel, options, loaded.fingerprint)
    return Result(source.select(rows, found.changes), rows.tolist(), found.removed, found.similar, found.fragments, summary)


def dedup_files(
    inputs: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    text_field: str | Sequence[str] = "text",
    id_field: str = "id",
    overwrite: bool = False,
    weights: WeightsSource = None,
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Row:
    """Do what `semhash-llm dedup` does, and return the summary."""
    options, fields = Settings(**settings), Fields.of(text_field, id_field)
    paths = [Path(inputs)] if isinstance(inputs, str | Path) else list(map(Path, inputs))
    with staged(Path(output), paths, overwrite) as folder, Workers(workers, progress) as pool:
        files, loaded = Files(paths, fields, pool), load_weights(weights)
        outcome = cascade.run(files.corpus, loaded, options, pool)
        with pool.stage("write", "records") as flow:
            found, rejected = findings_of(outcome, files.identify, fields, options), list(files.rejections())
            files.write_kept(folder / "kept", outcome.kept, found.changes, pool)
            for name, rows in {
                "removed": found.removed,
                "similar": found.similar,
                "fragments": found.fragments,
                "rejected": rejected,
            }.items():
                write_chunks(folder / f"{name}.jsonl", [b"".join(map(json_line, rows))])
            flow.entered = flow.passed = int(outcome.kept.sum())
        summary = summary_of(outcome, found, len(rejected), pool.funnel, options, loaded.fingerprint)
        (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    return summary
