"""Deduplicate records in memory, or files on disk."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from semhash_llm.errors import UsageError
from semhash_llm.index.index import Index
from semhash_llm.io.fields import Fields
from semhash_llm.io.formats.base import Reading
from semhash_llm.io.locations import Paths, locate
from semhash_llm.io.output import staged, write_results, write_summary
from semhash_llm.io.records import Row
from semhash_llm.io.sources import Files, InMemory, Source
from semhash_llm.job import Job, Result
from semhash_llm.report import render_report
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import Settings
from semhash_llm.weights import WeightsSource, load_weights


def dedup(
    records: Any,
    *,
    against: Any = None,
    text_field: str | Sequence[str] = "text",
    id_field: str = "id",
    weights: WeightsSource = None,
    device: str | None = None,
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Result:
    """Deduplicate strings, dicts, an Arrow table, a data frame or a Hugging Face data set. See `Settings` for the rest."""
    options, fields = Settings(**settings), Fields.of(text_field, id_field)
    source = InMemory(records, fields)
    references = [] if against is None else [InMemory(against, fields)]
    with Workers(workers, progress) as pool:
        job = Job(source, list[Source](references), options, load_weights(weights, device), pool)
        return job.result(source, job.run())


def dedup_files(
    inputs: Paths,
    output: str | Path,
    *,
    against: Paths = (),
    index: str | Path | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    weights: WeightsSource = None,
    device: str | None = None,
    workers: int | None = None,
    progress: bool = False,
    work_dir: str | Path | None = None,
    memory_limit: int | str | None = None,
    executor: str = "local",
    ray_address: str | None = None,
    **options: Any,
) -> Row:
    """Do what `semhash-llm dedup` does, and return the summary. See `Reading` and `Settings` for the other options."""
    reading, settings = Reading.taken_from(options), Settings(**options)
    locations, protected = locate(inputs), locate(against) if against else []
    if settings.annotate and any(location.is_document for location in locations):
        raise UsageError("A text file has no fields for --annotate to add to. Use --dry-run, and read removed.jsonl.")
    if index and (memory_limit is not None or executor != "local"):
        raise UsageError("An index takes a batch whole, in one process. Leave out --memory-limit and --executor, and add less.")
    loaded = load_weights(weights, device, on_driver=executor == "local")
    with (
        staged(Path(output), [*locations, *protected], overwrite, index, work_dir) as (folder, work),
        Workers(workers, progress, work, executor, ray_address, memory_limit, loaded.device != "cpu") as pool,
        ExitStack() as stack,
    ):
        files = Files(locations, reading, pool)
        # A reference that is only partly read would let through what it should catch.
        job = Job(files, [Files(protected, reading.strictly(), pool)] if protected else [], settings, loaded, pool)
        found = stack.enter_context(Index(index, weights=loaded).adding(job, dry_run)) if index else job.run()
        with pool.stage("write", "records") as flow, ThreadPoolExecutor(1) as writer:
            # The kept records need the disk, and the findings the interpreter, so the two overlap.
            written = None if dry_run else writer.submit(files.write, folder / "kept", kept := job.output(found), pool)
            flow.entered = flow.passed = len(kept.records) if written else 0
            write_results(folder, removed=found.removed(), similar=found.similar(), fragments=found.fragments())
            write_results(folder, rejected=files.rejections())
            on_cpu = loaded if loaded.device == "cpu" else load_weights(weights, "cpu")
            report = render_report(found, job.summary(found, files.rejected), on_cpu)
            (folder / "report.html").write_text(report, "utf-8", "replace")
            files.drop_texts(pool.shelf)
            if written:
                written.result()
        return write_summary(folder, job.summary(found, files.rejected))
