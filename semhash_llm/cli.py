"""The `semhash-llm` command. The engine is imported only once the arguments are known to be right."""

import argparse
import gc
import json
import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from semhash_llm.errors import UsageError
from semhash_llm.settings import ALL_TYPES, PRESETS, JudgeSettings, Settings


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
    dedup.add_argument("--overwrite", action="store_true", help="replace an earlier result in OUT")
    dedup.add_argument("--keep", metavar="RULE", help="which copy stays: fullest (default), first, longest, max:FIELD or min:FIELD")
    dedup.add_argument("--cut-fragments", action="store_true", help="cut passages that many records share, leaving one copy")
    dedup.add_argument("--fragment-length", type=int, metavar="N", help=f"in characters (default: {Settings.fragment_length})")
    dedup.add_argument("--fragment-count", type=int, metavar="N", help=f"in records (default: {Settings.fragment_count})")

    compare = command("compare", run_compare, "Say whether one text is redundant given another.")
    compare.add_argument("texts", nargs="*", default=[], metavar="A B", help="two texts, or two UTF-8 files")
    compare.add_argument("--pairs", type=Path, metavar="FILE", help="JSON Lines with `a` and `b`; prints a JSON line for each")

    calibrate = command("calibrate", run_calibrate, "Export pairs to label, or find a threshold from labelled pairs.")
    calibrate.add_argument("inputs", nargs="*", default=[], metavar="INPUT")
    calibrate.add_argument("-o", "--output", metavar="FILE", help="where to write the pairs")
    calibrate.add_argument("--count", type=int, metavar="N", help="how many pairs to export (default: 200)")
    calibrate.add_argument("--labels", metavar="FILE", help="exported pairs, with `redundant` filled in")
    calibrate.add_argument("--budget", type=float, metavar="SHARE", help="the share of removals that may be wrong (default: 0.01)")

    for each in (dedup, calibrate):
        each.add_argument("--text-field", action="append", metavar="F", help="the field to compare; may be repeated (default: text)")
        each.add_argument("--id-field", metavar="F", help="the field that names a record (default: id, or else file and line)")
    for each in (dedup, compare):
        _add_decision_options(each)
    for each in (dedup, compare, calibrate):
        each.add_argument("--weights", metavar="DIR", help="the `weights` folder of a training run (default: the released weights)")
        each.add_argument("--workers", type=int, metavar="N", help="threads (default: every core)")
    return parser


def _add_decision_options(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument_group("what counts as a duplicate").add_argument
    option("--threshold", type=float, metavar="P", help=f"the probability needed to remove (default: {Settings.threshold})")
    option("--preset", choices=PRESETS, help="strict: the same wording only; aggressive: also versions and same-event reports")
    option("--skip", action="append", choices=ALL_TYPES, metavar="TYPE", help=f"keep this type: {', '.join(ALL_TYPES)}")
    option = parser.add_argument_group("the LLM judge (off by default)").add_argument
    option("--judge", dest="judge_model", metavar="MODEL", help="a transformers model, or the endpoint's name for its model")
    option("--judge-url", metavar="URL", help="an OpenAI-compatible endpoint, which is sent text; key in OPENAI_API_KEY")
    option("--judge-share", type=float, metavar="SHARE", help=f"of MGFN's pairs, at most (default: {JudgeSettings.share})")
    option("--judge-budget", type=int, metavar="N", help=f"pairs in all, at most (default: {JudgeSettings.budget})")
    option("--judge-context", type=int, metavar="N", help=f"tokens in a prompt, at most (default: {JudgeSettings.context})")
    option("--judge-timeout", type=float, metavar="SECONDS", help=f"for each call (default: {JudgeSettings.timeout:g})")
    option("--judge-cache", metavar="FILE", help=f"default: {JudgeSettings.cache}")


def _with_judge(options: dict[str, Any]) -> dict[str, Any]:
    judge = {name.removeprefix("judge_"): options.pop(name) for name in list(options) if name.startswith("judge_")}
    if judge and "model" not in judge:
        raise UsageError("The judge has no model. Name one with --judge MODEL.")
    return options | ({"judge": JudgeSettings(**judge)} if judge else {})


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
    if failures := summary.get("judge", {}).get("failures"):
        print(f"warning: the judge gave no answer for some pairs, which were kept: {failures}", file=sys.stderr)
    if summary["too_long"]:
        print(
            f"warning: {summary['too_long']:,} of the records were over the size limit, and were kept unexamined.",
            file=sys.stderr,
        )


def run_compare(texts: list[str], pairs: Path | None = None, **options: Any) -> None:
    if len(texts) != (0 if pairs else 2):
        raise UsageError("compare takes two texts or files, or else --pairs FILE.")
    from semhash_llm.comparison import compare, compare_pairs, marked
    from semhash_llm.io.jsonl import json_line, read_objects

    if pairs:
        rows = []
        for number, row in read_objects(pairs):
            if not all(isinstance(row.get(name), str) for name in "ab"):
                raise UsageError(f"Line {number} of {pairs} needs texts in `a` and `b`. Its fields are: {', '.join(row)}.")
            rows.append(row)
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


def run_calibrate(inputs: list[str], **options: Any) -> None:
    fitting = "labels" in options and not inputs and options.keys() <= {"labels", "budget"}
    if not fitting and not (inputs and "output" in options and not options.keys() & {"labels", "budget"}):
        raise UsageError("calibrate takes either INPUT... -o FILE, or --labels FILE with an optional --budget.")
    from semhash_llm.calibration import export_pairs, fit_threshold

    if fitting:
        print(json.dumps(fit_threshold(**options), indent=2))
    else:
        print(f"Wrote {export_pairs(inputs, **options)} pairs. In each, set `redundant` to true if `b` holds all of the content of `a`.")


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
        options = _with_judge(vars(build_parser().parse_args(arguments)))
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
