"""The output folder, which appears complete or not at all, and the work folder, which outlives an interrupted run."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import xxhash

from semhash_llm.arrays import Array
from semhash_llm.errors import Interrupted, UsageError
from semhash_llm.io.formats.base import write_chunks
from semhash_llm.io.json_text import json_line
from semhash_llm.io.locations import Location
from semhash_llm.io.records import Output, Row
from semhash_llm.io.sources import Files
from semhash_llm.runtime.shelf import delete
from semhash_llm.runtime.workers import Workers

OUR_FILES = {"kept", "removed.jsonl", "similar.jsonl", "rejected.jsonl", "fragments.jsonl", "report.html", "summary.json"}


class Staged(NamedTuple):
    draft: Path  # Becomes the output.
    work: Path


@contextmanager
def staged(
    output: Path, inputs: Sequence[Location], overwrite: bool, index: str | Path | None = None, work_dir: str | Path | None = None
) -> Iterator[Staged]:
    """Check the destination before any work is done. After a user's mistake nothing is left, unless an earlier run left it."""
    if ":/" in output.as_posix()[2:]:
        raise UsageError("The output must be a local folder. Name one, and upload it afterwards.")
    target = output.resolve()
    _check_apart(output, target, inputs, index)
    # An existing folder may be a mount point or the working directory, so it is filled and not replaced.
    beside = target.with_name(f".{target.name}.partial") if target.name else target / ".partial"
    home = target / ".partial" if target.exists() and not beside.exists() else beside
    work = (
        Path(work_dir).resolve() / f"semhash-llm-{xxhash.xxh3_64_hexdigest(os.fsencode(target))}" if work_dir else home / "work"
    )
    try:
        with _locked(home, output):
            resuming = work.exists()
            try:
                _check_free(output, target, overwrite, (home / "publishing").exists())
                shutil.rmtree(home / "draft", ignore_errors=True)
                (home / "draft").mkdir()
                work.mkdir(0o700, parents=True, exist_ok=True)  # It holds the users' text.
                yield Staged(home / "draft", work)
            except UsageError as error:
                if not resuming and not isinstance(error, Interrupted):
                    _clear(home, work)
                raise
            finally:
                for litter in work.glob("*.tmp"):
                    litter.unlink(missing_ok=True)
            _publish(home, target)
            _clear(home, work)
    except OSError as error:
        shutil.rmtree(home / "draft", ignore_errors=True)
        cause = os.strerror(error.errno) if error.errno else error
        raise Interrupted(
            f"Cannot write {output}: {cause}. Free some space and run the command again, or choose another folder."
        ) from error
    except Interrupted as error:
        raise Interrupted(f"{error} Run the command again, and it will resume.") from error


def write_results(folder: Path, **files: Iterable[Row]) -> None:
    for name, rows in files.items():
        write_chunks(folder / f"{name}.jsonl", map(json_line, rows))


def write_summary(folder: Path, summary: Row) -> Row:
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def write_subset(folder: Path, files: Files, kept: Array, workers: Workers, more: Row, dry_run: bool = False) -> Row:
    """The output of a command that only picks records. Gives its summary."""
    if not dry_run:
        files.write(folder / "kept", Output(kept), workers)
    write_results(folder, rejected=files.rejections())
    counts = {
        "read": len(files) + files.rejected,
        "kept": len(kept),
        "removed": len(files) - len(kept),
        "rejected": files.rejected,
    }
    return write_summary(folder, counts | more)


def _check_apart(output: Path, target: Path, inputs: Sequence[Location], index: str | Path | None) -> None:
    paths = [location.real_path for location in inputs if not location.filesystem or "file" in location.filesystem.protocol]
    if any((path + os.sep).startswith(os.path.join(target, "")) for path in paths + ([os.path.realpath(index)] if index else [])):
        raise UsageError(f"The output {output} holds an input or the index, which are never overwritten. Choose another folder.")


def _check_free(output: Path, target: Path, overwrite: bool, unfinished: bool) -> None:
    """What a run had published when it was stopped is no earlier result."""
    present = set(os.listdir(target)) - {".partial"} if target.exists() else set()
    if not present <= OUR_FILES or (present and "summary.json" not in present and not unfinished):
        raise UsageError(f"{output} holds files that semhash-llm did not write. Choose a new or empty folder.")
    if present and not overwrite and not unfinished:
        raise UsageError(f"{output} holds an earlier result. Choose another folder, or pass --overwrite.")


@contextmanager
def _locked(home: Path, output: Path) -> Iterator[None]:
    """The system lets go of the lock when the process dies."""
    import fcntl

    home.mkdir(parents=True, exist_ok=True)
    with open(home / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"Another run is writing {output}. Wait for it, or choose another folder.") from None
        yield


def _publish(home: Path, target: Path) -> None:
    draft = home / "draft"
    (home / "publishing").touch()
    if not target.exists():
        draft.rename(target)
        return
    # The summary marks a whole result, so the old one goes first and the new one comes last.
    names, old = sorted(OUR_FILES, key=lambda name: name == "summary.json"), draft / "old"
    old.mkdir()
    for name in reversed(names):
        with suppress(FileNotFoundError):
            (target / name).rename(old / name)
    for name in names:
        with suppress(FileNotFoundError):
            (draft / name).rename(target / name)


def _clear(home: Path, work: Path) -> None:
    delete(work.glob("*"))
    for folder in (work, home / "draft", home):  # The mark of an unfinished publication goes last.
        shutil.rmtree(folder, ignore_errors=True)
