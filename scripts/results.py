"""Run the experiments that have no results yet, then rewrite their tables and figures in docs/results.md."""

import argparse
import json
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from statistics import fmean, stdev

from data.sources import Row
from eval.figures import draw_comparison, draw_reliability, load_runs
from scripts.experiments import EXPERIMENTS, command_of, is_finished, run_experiment
from semhash_llm.weights import RELEASED

DOCS = Path(__file__).parents[1] / "docs"
Runs = dict[str, Row]
# A column is a result's key (with dots for nesting), and its format.
QUALITY = {"score": "score .1f", **{letter: f"{letter} .3f" for letter in "ABCDE"}, "false deletion": "false_deletion .2%"}
COST = {
    "aligned pairs": "funnel.triage.entered ,.0f",
    "MGFN pairs": "funnel.mgfn.entered ,.0f",
    "of candidates": "mgfn_share .1%",
}
BASELINE = {"score": "score .1f", "points on A–D": "points_a_to_d .1f", **{letter: f"{letter} .2f" for letter in "ABCDE"}}
BASELINE |= {"false deletion": "false_deletion .2%"}
STUDENT = {"rank correlation": "sph/test/rank_correlation .3f", "recall, student": "sph/test/recall_student .3f"}
STUDENT |= {
    "recall, learned codes": "sph/test/recall_learned_codes .3f",
    "recall, random codes": "sph/test/recall_random_codes .3f",
}
VERIFIER = {"pairs passed on": "mgfn/passed_on/pairs ,.0f", "triage's errors": "mgfn/passed_on/triage_errors ,.0f"}
VERIFIER |= {"MGFN's errors": "mgfn/passed_on/mgfn_errors ,.0f", "fewer": "mgfn/passed_on/fewer_errors .0%"}
RETRIEVAL = {"recall": "recall .2f", "purity": "purity .2f", "wrongly merged": "wrongly_merged ,.0f"}
RETRIEVAL |= {"distinct in top 10": "distinct_sources .2f", "hit rate": "hit_rate .2f"}


class NotRun(Exception):
    """A table needs an experiment that has no results here, so it stays as it is."""


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    names = list(header)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [names, ["---"] * len(names), *rows])


def cell(runs: list[Row], column: str) -> str:
    """With several runs, their mean and standard deviation."""
    key, style = column.split()
    values: list = runs
    for part in key.split("."):
        values = [(value or {}).get(part) for value in values]
    if None in values:
        return ""
    return f"{fmean(values):{style}}" + (f" ± {stdev(values):{style}}" if len(values) > 1 else "")


def summary(runs: Runs, columns: dict[str, str]) -> str:
    """A row for each run, or for each group of runs that differ only in their seed."""
    groups = defaultdict(list)
    for name, run in runs.items():
        groups[re.sub(r" ?seed=\d+|\S*=(\S*/)?|\.jsonl.*", "", name)].append(run)
    return table(["", *columns], ([name, *(cell(own, column) for column in columns.values())] for name, own in groups.items()))


def baselines(tuned: Runs, cascade: Row) -> str:
    rows = {"**cascade**": cascade}
    for name, run in tuned.items():
        for budget in (budget for budget in ("best", "5%", "0.5%") if budget in run):
            setting = ", ".join(
                f"{key} {value:.3g}" if key == "threshold" else f"{key} {value}" for key, value in run[budget]["setting"].items()
            )
            rows[f"{name}, {budget} ({setting})"] = run[budget]
    return summary(rows, BASELINE)


def by_kind(runs: Runs) -> str:
    shares = {name.split("=")[1]: run["kinds"] | run["look_alikes"] for name, run in runs.items()}
    return table(
        ["share removed", *shares], ([kind, *(f"{own[kind]:.1%}" for own in shares.values())] for kind in shares["default"])
    )


def retrieval(run: Row, part: str) -> str:
    seeds = {key.split("/")[1]: methods for key, methods in run.items() if key.startswith(part)}
    return summary({f"{name} seed={seed}": row for seed, methods in seeds.items() for name, row in methods.items()}, RETRIEVAL)


def stage_seconds(runs: Runs) -> str:
    stages = ["read", "exact", "encode", "block", "screen", "triage", "mgfn", "fragments", "write"]
    return summary(runs, {stage: f"funnel.{stage}.seconds .1f" for stage in stages})


def blocks(load: Callable[[str], Runs], trained: Runs) -> dict[str, Callable[[], str]]:
    """What goes between each pair of markers in the page. A name before a colon is the experiment that it comes from."""

    def only(name: str) -> Row:
        return next(iter(load(name).values()))

    def default() -> Row:
        return load("depths")["cascade=depth4"]

    harm = {"look-alikes deleted": "look_alikes_deleted .2%", "own text cut": "own_text_cut .2%", "purity": "purity .3f"}
    judge = {name.replace("_", " "): f"judge.{name} ,.0f" for name in ("pairs", "calls", "errors_fixed", "errors_made")}
    judge |= {"of MGFN's pairs": "judge_share .1%", "calibration AUC": "judge.calibration_auc .2f"}
    scorer = {"content AUC": "content_auc", "AUC at edges": "edge_auc", "the same, raw attention": "edge_auc_raw_attention"}
    scorer |= {
        "rank correlation": "rank_correlation",
        "type A, weighted": "type_a_auc_weighted",
        "type A, uniform": "type_a_auc_uniform",
    }
    size = {"MB of text": "megabytes ,.1f", "records": "records ,.0f", "seconds": "seconds .1f"}
    beside = size | {"the other's seconds": "other_seconds .1f", "times as fast": "times_faster .2f"}
    beside |= {"MGFN's share of candidates": "mgfn_share .2%", "its pairs per 1,000 records": "mgfn_pairs_per_1000 .0f"}
    room = {"peak memory, MB": "peak_memory_mb ,.0f", "work folder, MB": "work_folder_mb ,.0f"}
    growth = size | {"a tenth of it": "tenth_seconds .1f", "times as long": "growth .1f"} | room
    indexed = {"records": "records ,.0f", "seconds to build": "seconds .1f", "index, MB": "index_mb ,.0f"}
    indexed |= {"adding 1% by command": "command_seconds .1f", "in Python": "python_seconds .1f"}
    indexed |= {"query of a new text, ms": "new_query_ms .1f", "of an excerpt": "excerpt_query_ms .1f"}

    def cases(*names: str) -> Runs:
        return {name: only("speed")[name] for name in names}

    return {
        "depths:default": lambda: summary({"default": default()}, {"records": "records ,.0f"} | QUALITY | harm),
        "depths": lambda: summary(load("depths"), QUALITY | COST | {"seconds": "seconds .1f"}),
        "depths:judge": lambda: summary({"flan-t5-base": load("depths")["cascade=depth5"]}, judge),
        "stages": lambda: summary(
            load("stages"), QUALITY | {"B-rewrite": "kinds.B-rewrite .3f", "candidates": "funnel.block.passed ,.0f"}
        ),
        "presets": lambda: by_kind(load("presets")),
        "paws": lambda: summary(load("paws"), {"pairs": "by_label.false.pairs ,.0f", "called duplicates": "wrongly_called .1%"}),
        "webis": lambda: table(
            ["grade", "pairs", "called duplicates"], ([grade, *row.values()] for grade, row in only("webis")["by_label"].items())
        ),
        "baselines": lambda: baselines(load("baselines"), default()),
        "llm": lambda: baselines(load("llm"), only("llm_reference")),
        "mgfn": lambda: summary(load("mgfn"), VERIFIER | QUALITY),
        "sph": lambda: summary(load("sph"), STUDENT | {"score": "score .1f", "B-rewrite": "kinds.B-rewrite .2f"}),
        "full_size": lambda: summary(load("full_size"), STUDENT),
        "domains": lambda: summary(load("domains"), STUDENT),
        "retrieval:synthetic": lambda: retrieval(only("retrieval"), "synthetic"),
        "retrieval:real": lambda: retrieval(only("retrieval"), "real"),
        "speed": lambda: summary(cases("large", "small", "lines", "ten"), beside),
        ":stages": lambda: stage_seconds(cases("large", "small", "lines")),
        ":ways": lambda: summary(
            cases("large", "limited", "parquet", "zstd", "gzip", "python", "ray", "lines", "ten"),
            {"seconds": "seconds .1f", "removed": "removed ,.0f"} | room,
        ),
        ":growth": lambda: summary(cases("notices", "pages", "record"), growth),
        ":hidden": lambda: summary(cases("hidden"), size | {"score alone": "score_alone .1f", "hidden": "score_hidden .1f"}),
        ":index": lambda: summary(cases("index"), indexed),
        ":screen": lambda: summary(
            {"screen": trained["mgfn"]},
            {"copies and versions passed": "screen/test/wanted_passed .2%", "others passed": "screen/test/others_passed .0%"},
        ),
        ":sph": lambda: summary({"student": trained["sph"]}, STUDENT),
        ":attention": lambda: summary(
            {"scorer": trained["attention"]}, {name: f"attention/test/{key} .3f" for name, key in scorer.items()}
        ),
        ":mgfn": lambda: summary(
            {"MGFN": trained["mgfn"]}, VERIFIER | {"calibration error, triage and MGFN": "cascade/calibration_error .3f"}
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="EXPERIMENT", help=f"run only these: {', '.join(EXPERIMENTS)}")
    parser.add_argument("--corpora", default="corpora")
    parser.add_argument("--runs", type=Path, default=Path("multirun/results"), help="delete it to measure everything anew")
    options = parser.parse_args()
    for name in options.names or EXPERIMENTS:
        run_experiment(name, options.corpora, options.runs)

    def load(name: str) -> Runs:
        if not is_finished(name, options.runs):
            raise NotRun
        return load_runs(options.runs / name)

    trained = {part: json.loads((RELEASED / f"{part}.results.json").read_text()) for part in ("attention", "sph", "mgfn")}
    makers, page = blocks(load, trained), DOCS / "results.md"

    def filled(marker: re.Match[str]) -> str:
        name = marker[1].split(":")[0]
        command = f"```\npython {shlex.join(command_of(name, 'corpora'))}\n```\n\n" if name else ""
        try:
            return f"<!-- {marker[1]} -->\n{command}{makers[marker[1]]()}\n<!-- end -->"
        except NotRun:
            return marker[0]

    page.write_text(re.sub(r"<!-- (\S+) -->\n.*?<!-- end -->", filled, page.read_text("utf-8"), flags=re.S), "utf-8")
    with suppress(NotRun):
        draw_comparison(load("depths"), DOCS / "depths.png", load("stages"))
    draw_reliability(trained["mgfn"]["cascade/reliability"], DOCS / "reliability.png")


if __name__ == "__main__":
    main()
