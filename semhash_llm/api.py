"""Deduplicate records in memory, or files on disk."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from semhash_llm.errors import UsageError
from semhash_llm.findings import Row
from semhash_llm.index.index import Index
from semhash_llm.io.fields import Fields
from semhash_llm.io.formats.base import Reading
from semhash_llm.io.locations import Paths, locate
from semhash_llm.io.output import staged, write_results, write_summary
from semhash_llm.io.sources import Files, InMemory, Source
from semhash_llm.job import Job, Result
from semhash_llm.report import render_report
from semhash_llm.settings import Settings
from semhash_llm.weights import WeightsSource, load_weights
from semhash_llm.workers import Workers


def dedup(
    records: Any,
    *,
    against: Any = None,
    text_field: str | Sequence[str] = "text",
    id_field: str = "id",
    weights: WeightsSource = None,
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Deduplicate strings, dicts, an Arrow table, a data frame or a Hugging Face data set. See `Settings` for the rest."""
    options, fields = Settings(**settings), Fields.of(text_field, id_field)
    source = InMemory(records, fields)
    references = [] if against is None else [InMemory(against, fields)]
    with Workers(workers, progress) as pool:
        job = Job(source, list[Source](references), options, load_weights(weights), pool)
        return job.result(source, *job.run())


def dedup_files(
    inputs: Paths,
    output: str | Path,
    *,
    against: Paths = (),
    index: str | Path | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    weights: WeightsSource = None,
    workers: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Row:
    """Do what `semhash-llm dedup` does, and return the summary. See `Reading` and `Settings` for the other options."""
    reading, settings = Reading.taken_from(options), Settings(**options)
    locations, protected = locate(inputs), locate(against) if against else []
    if settings.annotate and any(location.is_document for location in locations):
        raise UsageError("A text file has no fields for --annotate to add to. Use --dry-run, and read removed.jsonl.")
    with (
        staged(Path(output), [*locations, *protected], overwrite, index) as folder,
        Workers(workers, progress) as pool,
        ExitStack() as stack,
    ):
        files, loaded = Files(locations, reading, pool), load_weights(weights)
        # A reference that is only partly read would let through what it should catch.
        job = Job(files, [Files(protected, reading.strictly(), pool)] if protected else [], settings, loaded, pool)
        outcome, found = stack.enter_context(Index(index, weights=loaded).adding(job, dry_run)) if index else job.run()
        with pool.stage("write", "records") as flow:
            if not dry_run:
                files.write(folder / "kept", selection := job.selection(outcome, found), pool)
                flow.entered = flow.passed = len(selection.rows)
            rejected = list(files.rejections())
            write_results(folder, removed=found.removed, similar=found.similar, fragments=found.fragments, rejected=rejected)
        summary = job.summary(outcome, found, len(rejected))
        (folder / "report.html").write_text(render_report(outcome, found, summary, loaded), "utf-8", "replace")
        return write_summary(folder, summary)
