"""Tune a baseline on `dev`, for its best score and for each false-deletion budget, and score those settings on `test`."""

from dataclasses import replace
from typing import Any

import hydra
import numpy as np
from omegaconf import DictConfig, OmegaConf

from data.sources import Row
from eval.methods import Baseline, cluster
from eval.scoring import Scorer
from train.runs import build, started

BUDGETS = {"best": 0.10, "5%": 0.05, "0.5%": 0.005}


def sweep(method: Baseline, rows: list[Row], settings: list[tuple[float, Any]]) -> list[Row]:
    """The score at each threshold and way of clustering."""
    texts, scorer = [row["text"] for row in rows], Scorer(rows)
    pairs, similarity = replace(method, threshold=min(threshold for threshold, _ in settings)).links(texts)
    lengths = np.array(list(map(len, texts)))
    return [scorer.score(cluster(pairs[similarity >= threshold], lengths, clustering), {}) for threshold, clustering in settings]


@hydra.main("../conf", "tune", version_base="1.3")
def main(config: DictConfig) -> None:
    with started(config, "tune") as run:
        corpus, base = build(config.data), build(config.method)
        dev, test = (
            build(config.benchmark, corpus=corpus, split=split, file=config.files[split]).rows() for split in ("dev", "test")
        )
        grid: Any = OmegaConf.to_container(config.grid)
        settings = [
            (round(value, 6), clustering)
            for value in np.linspace(*grid["thresholds"]).tolist()
            for clustering in ("components", "greedy")
        ]
        trials = [
            ({**variant, "threshold": threshold, "clustering": clustering}, scored)
            for variant in grid["variants"]
            for (threshold, clustering), scored in zip(settings, sweep(replace(base, **variant), dev, settings), strict=True)
        ]
        for name, budget in BUDGETS.items():
            if allowed := [trial for trial in trials if trial[1]["false_deletion"] <= budget]:
                chosen, on_dev = max(allowed, key=lambda trial: trial[1]["score"])
                on_test = sweep(replace(base, **chosen), test, [(chosen["threshold"], chosen["clustering"])])[0]
                summary = {key: value for key, value in on_test.items() if not isinstance(value, dict)}
                run.log({name: {"setting": chosen, "dev_score": on_dev["score"], **summary}})


if __name__ == "__main__":
    main()
