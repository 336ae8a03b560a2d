"""The output folder, which appears complete or not at all."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.io.formats.base import write_chunks
from semhash_llm.io.json_text import json_line
from semhash_llm.io.locations import Location
from semhash_llm.io.records import Row, Selection
from semhash_llm.io.sources import Files
from semhash_llm.workers import Workers

OUR_FILES = {"kept", "removed.jsonl", "similar.jsonl", "rejected.jsonl", "fragments.jsonl", "report.html", "summary.json"}


@contextmanager
def staged(output: Path, inputs: Sequence[Location], overwrite: bool, index: str | Path | None = None) -> Iterator[Path]:
    """Check the destination before any work is done, and give a folder beside it that takes its place at the end."""
    if ":/" in output.as_posix()[2:]:
        raise UsageError("The output must be a local folder. Name one, and upload it afterwards.")
    target = output.resolve()
    paths = [Path(location.path) for location in inputs if not location.filesystem or "file" in location.filesystem.protocol]
    if any(path.resolve().is_relative_to(target) for path in paths + ([Path(index)] if index else [])):
        raise UsageError(f"The output {output} holds an input or the index, which are never overwritten. Choose another folder.")
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        if target.exists() and (present := set(os.listdir(target))):
            if not present <= OUR_FILES or "summary.json" not in present:
                raise UsageError(f"{output} holds files that semhash-llm did not write. Choose a new or empty folder.")
            if not overwrite:
                raise UsageError(f"{output} holds an earlier result. Choose another folder, or pass --overwrite.")
        # An existing folder may be a mount point or the working directory, so it is filled and not replaced.
        draft = target / draft.name if target.exists() else draft
        draft.mkdir(parents=True)
        yield draft
        _publish(draft, target)
    except OSError as error:
        raise UsageError(
            f"Cannot write {output}: {error.strerror or error}. Free some space, or choose another folder."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_results(folder: Path, **files: list[Row]) -> None:
    for name, rows in files.items():
        write_chunks(folder / f"{name}.jsonl", [b"".join(map(json_line, rows))])


def write_summary(folder: Path, summary: Row) -> Row:
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def write_subset(folder: Path, files: Files, kept: Array, workers: Workers, more: Row, dry_run: bool = False) -> Row:
    """The output of a command that only picks records. Gives its summary."""
    if not dry_run:
        files.write(folder / "kept", Selection(kept), workers)
    write_results(folder, rejected=(rejected := list(files.rejections())))
    counts = {"read": len(files) + len(rejected), "kept": len(kept), "removed": len(files) - len(kept), "rejected": len(rejected)}
    return write_summary(folder, counts | more)


def _publish(draft: Path, target: Path) -> None:
    if draft.parent != target:
        draft.rename(target)
        return
    # The summary marks a whole result, so the old one goes first and the new one comes last.
    names, old = sorted(OUR_FILES, key=lambda name: name == "summary.json"), draft / "old"
    old.mkdir()
    for name in reversed(names):
        if (target / name).exists():
            (target / name).rename(old / name)
    for name in names:
        if (draft / name).exists():
            (draft / name).rename(target / name)
