"""Draw the dashboard's comparison from run folders, with no W&B account: `python eval/figures.py multirun/NAME`."""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from omegaconf import OmegaConf

from data.sources import Row

STAGES = {
    "candidates": ("block", "passed"),
    "aligned": ("triage", "entered"),
    "MGFN": ("mgfn", "entered"),
    "judge": ("judge", "entered"),
}


def load_runs(*folders: Path) -> dict[str, Row]:
    """The results under these folders, each named by the overrides that not all of them share."""
    paths = [path for folder in folders for path in sorted(folder.rglob("results.json"), key=lambda path: (len(str(path)), path))]
    overrides = [list(OmegaConf.load(path.parent / ".hydra/overrides.yaml")) for path in paths]
    names = [" ".join(str(item) for item in own if not all(item in other for other in overrides)) for own in overrides]
    return {name or path.parent.name: json.loads(path.read_text()) for name, path in zip(names, paths, strict=True)}


def cost(axes: Axes, runs: dict[str, Row]) -> None:
    for name, run in runs.items():
        axes.scatter(100 * run["mgfn_share"], run["score"], label=name)
    axes.set(title="Score against verification cost", xlabel="% of candidate pairs sent to MGFN", ylabel="score")
    axes.legend(fontsize="small")


def grouped_bars(axes: Axes, groups: list[str], values: dict[str, list[float]]) -> None:
    for place, heights in enumerate(values.values()):
        axes.bar(np.arange(len(groups)) + (place + 0.5) * 0.8 / len(values) - 0.4, heights, 0.8 / len(values))
    axes.set_xticks(range(len(groups)), groups)


def scores(axes: Axes, runs: dict[str, Row]) -> None:
    axes.bar_label(axes.barh(list(runs), [run["score"] for run in runs.values()], color="grey"), fmt="%.1f", padding=2)
    axes.set(title="Score", xlim=(0, 110))
    axes.invert_yaxis()


def draw_comparison(runs: dict[str, Row], path: Path, ablations: dict[str, Row] | None = None) -> None:
    figure = Figure(figsize=(12, 8), layout="constrained")
    (top_left, top_right), (bottom_left, bottom_right) = figure.subplots(2, 2)
    cascades = {name: run for name, run in runs.items() if "funnel" in run}
    cost(top_left, cascades)
    pairs = {
        name: [run["funnel"].get(stage, {}).get(side, 0) for stage, side in STAGES.values()] for name, run in cascades.items()
    }
    grouped_bars(top_right, list(STAGES), pairs)
    top_right.set(title="Funnel", ylabel="pairs", yscale="log")
    grouped_bars(bottom_left, list("ABCDE"), {name: [run[letter] for letter in "ABCDE"] for name, run in runs.items()})
    bottom_left.set(title="Types", ylim=(0, 1))
    scores(bottom_right, ablations or runs)
    figure.savefig(path, dpi=80)


def draw_reliability(bins: list[Row], path: Path) -> None:
    figure = Figure(figsize=(4.5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot([row["predicted"] for row in bins], [row["observed"] for row in bins], "o-")
    for row in bins:
        axes.annotate(
            f"{row['pairs']:,}", (row["predicted"], row["observed"]), (4, -10), textcoords="offset points", fontsize="x-small"
        )
    axes.set(title="Reliability, with pairs per bin", xlabel="probability given", ylabel="share that is redundant")
    figure.savefig(path, dpi=90)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="default: comparison.png in the first folder")
    options = parser.parse_args(arguments)
    if not (runs := {name: run for name, run in load_runs(*options.folders).items() if "score" in run}):
        parser.error("these folders hold no results of eval/suite.py")
    draw_comparison(runs, output := options.output or options.folders[0] / "comparison.png")
    print(output)


if __name__ == "__main__":
    main()
