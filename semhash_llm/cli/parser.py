"""The command line. An option's name is that of the Python argument that it sets, and its default is that argument's."""

import argparse
from pathlib import Path
from typing import Any, NoReturn

from semhash_llm.errors import UsageError
from semhash_llm.settings import ALL_TYPES, PRESETS, JudgeSettings, Settings


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parse(arguments: list[str] | None) -> tuple[str, dict[str, Any]]:
    """The function in `commands` to call, and its keyword arguments."""
    options = vars(build_parser().parse_args(arguments))
    judge = {name.removeprefix("judge_"): options.pop(name) for name in list(options) if name.startswith("judge_")}
    if judge and "model" not in judge:
        raise UsageError("The judge has no model. Name one with --judge MODEL.")
    return options.pop("command"), options | ({"judge": JudgeSettings(**judge)} if judge else {})


def build_parser() -> Parser:
    parser = Parser(prog="semhash-llm", description="Remove the records whose content another record already holds.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str, *groups: Any, within: Any = commands) -> Any:
        added = within.add_parser(name.split("_")[-1], help=summary, description=summary, argument_default=argparse.SUPPRESS)
        added.set_defaults(command=name)
        for group in (*groups, _engine):
            group(added)
        return added.add_argument

    option = command("dedup", "Deduplicate files.", _inputs, _output, _decision)
    option("--against", action="append", metavar="REF", help="also remove what this protected reference holds; may be repeated")
    option("--index", metavar="DIR", help="check against this index, and add the survivors to it; it stores their text")
    option("--keep", metavar="RULE", help="which copy stays: fullest (default), first, longest, max:FIELD or min:FIELD")
    option("--group-by", metavar="F", help="match only records with the same value in this field")
    option("--annotate", action="store_true", help="keep every record, and add its cluster, cluster size and verdict")
    option("--dry-run", action="store_true", help="write the findings, but no kept/, and add nothing to an index")
    option("--cut-fragments", action="store_true", help="cut passages that many records share, leaving one copy")
    option("--fragment-length", type=int, metavar="N", help=f"in characters (default: {Settings.fragment_length})")
    option("--fragment-count", type=int, metavar="N", help=f"in records (default: {Settings.fragment_count})")
    option("--memory-limit", metavar="SIZE", help="peak resident memory, such as 1.5GB; a run that cannot fit is refused")
    option("--work-dir", metavar="DIR", help="where texts and sketches lie during a run (default: beside OUT)")
    option("--executor", choices=("local", "ray"), help="threads (default), or Ray tasks over shared storage")
    option("--ray-address", metavar="ADDRESS", help="a running Ray cluster (default: start one on this machine)")

    option = command("compare", "Say whether one text is redundant given another.", _decision)
    option("texts", nargs="*", default=[], metavar="A B", help="two texts, or two UTF-8 files")
    option("--pairs", type=Path, metavar="FILE", help="JSON Lines with `a` and `b`; prints a JSON line for each")

    option = command("decontaminate", "Remove the records that contain an item of a test set.", _inputs, _output)
    option("--against", action="append", required=True, metavar="TEST", help="the test set; may be repeated")
    option("--against-field", action="append", metavar="F", help="its text field (default: as --text-field); may be repeated")
    option("--dry-run", action="store_true", help="write the findings, but no kept/")

    option = command("calibrate", "Export pairs to label, or find a threshold from labelled pairs.", _reading)
    option("inputs", nargs="*", default=[], metavar="INPUT")
    option("-o", "--output", metavar="FILE", help="where to write the pairs")
    option("--count", type=int, metavar="N", help="how many pairs to export (default: 200)")
    option("--labels", metavar="FILE", help="exported pairs, with `redundant` filled in")
    option("--budget", type=float, metavar="SHARE", help="the share of removals that may be wrong (default: 0.01)")

    option = command("select", "Pick a subset that covers the corpus, by k-center-greedy.", _inputs, _output, _embeddings)
    option("-k", "--count", type=int, required=True, metavar="N")
    option = command(
        "cluster", "Group records by k-means, and print each cluster's size, radius and examples.", _inputs, _embeddings
    )
    option("-k", "--count", type=int, required=True, metavar="N")
    option = command("search", "Print varied records that are close to a query, or to example records.", _inputs, _embeddings)
    option("-k", "--count", type=int, metavar="N", help="default: 10")
    option("--query", metavar="TEXT")
    option("--like", action="append", metavar="ID", help="the id of an example record; may be repeated")
    option("--query-embedding", metavar="FILE", help="a .npy vector, to go with your own embeddings")
    option("--diversity", type=float, metavar="D", help="from 0, by closeness alone, to 1 (default: 0.3)")

    actions = commands.add_parser("index", help="Query or maintain an index.").add_subparsers(required=True, metavar="ACTION")
    option = command("index_query", "Print the stored records that a text duplicates.", _folder, _decision, within=actions)
    option("text", metavar="TEXT", help="a text, or a UTF-8 file")
    option("--group", nargs=2, metavar=("F", "VALUE"), help="for an index that was built with --group-by F")
    option = command("index_remove", "Forget records, and print the duplicates that they stood for.", _folder, within=actions)
    option("ids", nargs="+", metavar="ID")
    command("index_rebuild", "Encode the stored records anew, with the given weights.", _folder, within=actions)
    return parser


def _folder(parser: Parser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")


def _inputs(parser: Parser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="files, folders, globs or fsspec URLs")
    _reading(parser)


def _reading(parser: Parser) -> None:
    option = parser.add_argument_group("reading JSON Lines, JSON, Parquet, Arrow, CSV, TSV, text and Markdown").add_argument
    option(
        "--text-field", action="append", metavar="F", help="such as body, meta.title or messages; may be repeated (default: text)"
    )
    option("--id-field", metavar="F", help="the field that names a record (default: id, or else file and line)")
    option("--strict", action="store_true", help="stop at a line that cannot be read")
    option("--encoding", metavar="NAME", help="of CSV, TSV and text files (default: utf-8)")
    option("--delimiter", metavar="CHAR", help="of CSV files")
    option("--skip-rows", type=int, metavar="N", help="lines above a CSV file's header")
    option("--no-quotes", dest="quotes", action="store_false", help="in a CSV or TSV file, quotes are plain text")


def _output(parser: Parser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a folder for the kept records and the findings")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result in OUT")


def _embeddings(parser: Parser) -> None:
    option = parser.add_mutually_exclusive_group().add_argument
    option("--embeddings", metavar="FILE", help="your own: a .npy matrix with a row for each record")
    option("--embedding-field", metavar="F", help="your own: the field that holds each record's vector")


def _decision(parser: Parser) -> None:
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


def _engine(parser: Parser) -> None:
    option = parser.add_argument_group("the engine").add_argument
    option("--weights", metavar="DIR", help="the `weights` folder of a training run (default: the released weights)")
    option("--device", metavar="NAME", help="where the networks run: cpu (default), cuda or cuda:N")
    option("--workers", type=int, metavar="N", help="threads (default: every core)")
