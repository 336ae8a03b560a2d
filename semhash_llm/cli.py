"""The `semhash-llm` command. The engine is imported only once the arguments are known to be right."""

import argparse
import gc
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from semhash_llm.errors import UsageError
from semhash_llm.settings import Settings


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def build_parser() -> Parser:
    """An option's name is that of the Python argument that it sets, and its default is that argument's."""
    parser = Parser(prog="semhash-llm", description="Remove the records whose content another record already holds.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Any, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
        added.set_defaults(run=run)
        return added

    dedup = command("dedup", run_dedup, "Deduplicate JSON Lines files (plain, .gz or .zst).")
    dedup.add_argument("inputs", nargs="+", metavar="INPUT")
    dedup.add_argument("-o", "--output", required=True, metavar="OUT", help="a folder for the kept records and the findings")
    dedup.add_argument(
        "--text-field", action="append", metavar="F", help="the field to compare; repeat for several (default: text)"
    )
    dedup.add_argument("--id-field", metavar="F", help="the field that names a record (default: id, or else file and line)")
    dedup.add_argument("--cut-fragments", action="store_true", help="cut passages that many records share, leaving one copy")
    dedup.add_argument("--fragment-length", type=int, metavar="N", help=f"in characters (default: {Settings.fragment_length})")
    dedup.add_argument("--fragment-count", type=int, metavar="N", help=f"in records (default: {Settings.fragment_count})")
    dedup.add_argument("--overwrite", action="store_true", help="replace an earlier result in OUT")

    compare = command("compare", run_compare, "Say whether one text is redundant given another.")
    compare.add_argument("texts", nargs="*", default=[], metavar="A B", help="two texts, or two UTF-8 files")
    compare.add_argument("--pairs", type=Path, metavar="FILE", help="JSON Lines with `a` and `b`; prints a JSON line for each")

    for each in (dedup, compare):
        each.add_argument(
            "--threshold", type=float, metavar="P", help=f"the probability needed to remove (default: {Settings.threshold})"
        )
        each.add_argument(
            "--weights", metavar="DIR", help="the `weights` folder of a training run (default: the released weights)"
        )
        each.add_argument("--workers", type=int, metavar="N", help="threads (default: every core)")
    return parser


def run_dedup(**options: Any) -> None:
    from semhash_llm.api import dedup_files

    summary, output = dedup_files(**options, progress=True), options["output"]
    types = ", ".join(f"{count:,} {name}" for name, count in summary["removed_by_type"].items())
    print(
        f"Read {summary['read']:,} records: kept {summary['kept']:,}, removed {summary['removed']:,}"
        + f" ({types})" * bool(types)
        + "."
    )
    print(f"Repeated fragments: {summary['fragments']:,}. Records cut: {summary['records_cut']:,}. Results are in {output}.")
    if summary["rejected"]:
        print(
            f"warning: {summary['rejected']:,} of the lines could not be read. See {Path(output, 'rejected.jsonl')}.",
            file=sys.stderr,
        )
    if summary["too_long"]:
        print(
            f"warning: {summary['too_long']:,} of the records were over the size limit, and were kept unexamined.",
            file=sys.stderr,
        )


def run_compare(texts: list[str], pairs: Path | None = None, **options: Any) -> None:
    if len(texts) != (0 if pairs else 2):
        raise UsageError("compare takes two texts or files, or else --pairs FILE.")
    from semhash_llm.comparison import compare, compare_pairs, marked
    from semhash_llm.io.jsonl import json_line, read_pairs

    if pairs:
        rows = read_pairs(pairs)
        verdicts = compare_pairs(((row["a"], row["b"]) for row in rows), **options)
        ids = ({"id": row["id"]} if "id" in row else {} for row in rows)
        sys.stdout.buffer.writelines(json_line(own_id | verdict) for own_id, verdict in zip(ids, verdicts, strict=True))
        return
    a, b = map(_text_or_file, texts)
    verdict = compare(a, b, **options)
    lines = [
        f"{'duplicate' if verdict['duplicate'] else 'keep both'}: {verdict['relation']}, probability {verdict['probability']:.3f}"
    ]
    for name, side in zip(("A in B", "B in A"), verdict["evidence"].values(), strict=True):
        guard = f", kept because: {side['guard']}" if side["guard"] else ""
        lines.append(f"{name}: probability {side['probability']:.3f}, coverage {side['coverage']:.0%}{guard}")
        lines += [f"  {found['kind']}: {found['text']!r} against {found['other_text']!r}" for found in side["differences"]]
    lines += [f"\n{name}: {text}" for name, text in zip("AB", marked(a, b, options.get("weights")), strict=True)]
    # A control character in the text must not drive the terminal.
    print("".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in "\n".join(lines)))


def _text_or_file(argument: str) -> str:
    if not os.path.isfile(argument):
        if Path(argument).suffix in (".txt", ".md", ".html") and not any(map(str.isspace, argument)):
            raise UsageError(f"There is no file {argument}. Check its name.")
        return argument
    try:
        return Path(argument).read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read {argument} as UTF-8 text: {error}.") from error


def main(arguments: list[str] | None = None) -> int:
    try:
        options = vars(build_parser().parse_args(arguments))
        options.pop("run")(**options)
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def run_and_exit() -> NoReturn:
    """The console script. Collecting garbage while torch is imported, and tearing it down at exit, would cost about a second."""
    gc.disable()
    try:
        status = main()
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`.
        status = 141
    sys.stderr.flush()
    os._exit(status)
