"""One function per command: it calls the Python interface, and prints the result."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import semhash_llm
from semhash_llm.errors import UsageError

Row = dict[str, Any]


def dedup(**options: Any) -> None:
    _load_numba_without_scipy()
    summary = semhash_llm.dedup_files(**options, progress=True)
    _print_summary(summary, options["output"])
    if summary["resumed_tasks"]:
        print(f"Resumed an interrupted run: {summary['resumed_tasks']:,} of its tasks were finished.")
    print(f"Repeated fragments: {summary['fragments']:,}. Records cut: {summary['records_cut']:,}.")
    if failures := summary.get("judge", {}).get("failures"):
        _warn(f"the judge gave no answer for some pairs, which were kept: {failures}")


def decontaminate(**options: Any) -> None:
    summary = semhash_llm.decontaminate_files(**options, progress=True)
    _print_summary(summary, options["output"])
    if summary["items_too_short"]:
        _warn(
            f"{summary['items_too_short']:,} of the test items are too short to look for. Only their exact copies were removed."
        )


def compare(texts: list[str], pairs: Path | None = None, **options: Any) -> None:
    if len(texts) != (0 if pairs else 2):
        raise UsageError("compare takes two texts or files, or else --pairs FILE.")
    if pairs:
        _compare_pairs(pairs, options)
        return
    from semhash_llm.marking import marked
    from semhash_llm.weights import load_weights

    a, b = map(_text_or_file, texts)
    verdict = semhash_llm.compare(a, b, **options)
    lines = [
        f"{'duplicate' if verdict['duplicate'] else 'keep both'}: {verdict['relation']}, probability {verdict['probability']:.3f}"
    ]
    for name, side in zip(("A in B", "B in A"), verdict["evidence"].values(), strict=True):
        guard = f", kept because: {side['guard']}" if side["guard"] else ""
        lines.append(f"{name}: probability {side['probability']:.3f}, coverage {side['coverage']:.0%}{guard}")
        lines += [f"  {found['kind']}: {found['text']!r} against {found['other_text']!r}" for found in side["differences"]]
    for name, pieces in zip("AB", marked(a, b, load_weights(options.get("weights"))), strict=True):
        lines.append(f"\n{name}: " + "".join(f"[[{piece.text}]]" if piece.differs else piece.text for piece in pieces))
    # A control character in the text must not drive the terminal.
    print(
        "".join(
            char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in "\n".join(lines).replace("\r\n", "\n")
        )
    )


def calibrate(inputs: list[str], **options: Any) -> None:
    fitting = "labels" in options and not inputs and options.keys() <= {"labels", "budget"}
    if not fitting and not (inputs and "output" in options and not options.keys() & {"labels", "budget"}):
        raise UsageError("calibrate takes either INPUT... -o FILE, or --labels FILE with an optional --budget.")
    if fitting:
        print(json.dumps(semhash_llm.fit_threshold(**options), indent=2))
    else:
        count = semhash_llm.export_pairs(inputs, **options)
        print(
            f"Wrote {count} pairs. In each, set `redundant` to true if `b` holds all of the content of `a`, and to false if not."
        )


def select(count: int, output: str, overwrite: bool = False, **options: Any) -> None:
    summary = semhash_llm.Space.select_files(count=count, output=output, overwrite=overwrite, **options)
    _print_summary(summary, output)
    print(f"Covering radius: {summary['radius']:.3f}.")


def cluster(count: int, **options: Any) -> None:
    _print_rows({key: value for key, value in row.items() if key != "rows"} for row in _space(options).cluster(count))


def search(**options: Any) -> None:
    asked = {name: options.pop(name) for name in ("query", "like", "query_embedding", "count", "diversity") if name in options}
    _print_rows(_space(options).search(**asked))


def index_query(folder: Path, text: str, group: tuple[str, str] | None = None, **options: Any) -> None:
    record = {"text": _text_or_file(text)} | (dict([group]) if group else {})
    _print_rows(_index(folder, group_by=group[0] if group else None, **options).query(record))


def index_remove(folder: Path, ids: list[str], **options: Any) -> None:
    index = _index(folder, **options)
    # A shell cannot tell the number 7 from the string "7".
    _print_rows(index.remove(*(name if name in index or not name.lstrip("-").isdecimal() else int(name) for name in ids)))


def index_rebuild(folder: Path, **options: Any) -> None:
    index = _index(folder, **options)
    index.rebuild()
    print(f"Encoded {len(index):,} records anew.")


def _load_numba_without_scipy() -> None:
    """Numba imports SciPy, if it is there, only to see whether it has BLAS. No kernel needs that, and it takes 0.2 s."""
    if (probed := "scipy.linalg.cython_blas") not in sys.modules:
        sys.modules[probed] = None  # type: ignore[assignment]
        try:
            import numba.np.arraymath  # noqa: F401
        finally:
            del sys.modules[probed]


def _index(folder: Path, **options: Any) -> "semhash_llm.Index":
    if not folder.is_dir() or not any(folder.iterdir()):
        raise UsageError(f"There is no index at {folder}. Make one with `semhash-llm dedup --index {folder}`.")
    return semhash_llm.Index(folder, **options)


def _space(options: Row) -> "semhash_llm.Space":
    space = semhash_llm.Space.from_files(**options)
    if rejected := list(space.source.rejections()):
        _warn(f"{len(rejected):,} of the records could not be read. In {rejected[0]['file']}, {rejected[0]['cause']}.")
    return space


def _compare_pairs(path: Path, options: Row) -> None:
    from semhash_llm.io.json_text import read_objects

    rows = []
    for number, row in read_objects(path):
        if not all(isinstance(row.get(name), str) for name in "ab"):
            raise UsageError(f"Line {number} of {path} needs texts in `a` and `b`. Its fields are: {', '.join(row)}.")
        rows.append(row)
    verdicts = semhash_llm.compare_pairs(((row["a"], row["b"]) for row in rows), **options)
    _print_rows(({"id": row["id"]} if "id" in row else {}) | verdict for row, verdict in zip(rows, verdicts, strict=True))


def _text_or_file(argument: str) -> str:
    if not os.path.isfile(argument):
        if Path(argument).suffix in (".txt", ".md", ".html") and not any(map(str.isspace, argument)):
            raise UsageError(f"There is no file {argument}. Check its name.")
        return argument
    try:
        return Path(argument).read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read {argument} as UTF-8 text: {error}.") from error


def _print_rows(rows: Iterable[Row]) -> None:
    from semhash_llm.io.json_text import json_line

    sys.stdout.buffer.writelines(map(json_line, rows))


def _print_summary(summary: Row, output: str) -> None:
    types = ", ".join(f"{count:,} {name}" for name, count in summary.get("removed_by_type", {}).items())
    removed = f"removed {summary['removed']:,}" + f" ({types})" * bool(types)
    print(f"Read {summary['read']:,} records: kept {summary['kept']:,}, {removed}. The results are in {output}.")
    if summary["rejected"]:
        _warn(f"{summary['rejected']:,} of the records could not be read. See {Path(output, 'rejected.jsonl')}.")
    if summary.get("too_long"):
        _warn(f"{summary['too_long']:,} of the records were over the size limit, and were kept unexamined.")


def _warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)
