"""Score a method on the five types, or on labelled pairs."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import hydra
import numpy as np
import psutil
import torch
from omegaconf import DictConfig

from data.sources import Row, read_rows
from eval.benchmark import write_benchmark
from eval.methods import Baseline, Engine
from eval.scoring import Scorer
from models.verifiers import calibration_error
from semhash_llm.errors import UsageError
from semhash_llm.weights import Weights
from train.runs import Run, build, started

MISTAKES = 25
# The order in which the parts depend on each other.
TRAINABLE = ("attention", "sph", "mgfn")


@contextmanager
def measured(results: Row) -> Iterator[None]:
    """Memory is sampled, because the system's own peak would carry over from one job of a multirun to the next."""
    process, done, start = psutil.Process(), threading.Event(), time.perf_counter()
    samples = [process.memory_info().rss]

    def sample() -> None:
        while not done.wait(0.02):
            samples.append(process.memory_info().rss)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield
    finally:
        done.set()
    results |= {"seconds": time.perf_counter() - start, "peak_memory_mb": max(samples) / 1e6}


def retrain(run: Run, overrides: dict[str, list[str] | None]) -> str | None:
    """Train each part that is given overrides, on top of the ones before it."""
    weights = Weights(run.config.weights)
    for part in (part for part in TRAINABLE if overrides[part] is not None):
        config = hydra.compose(part, [f"seed={run.config.seed}", *(overrides[part] or [])])
        config.data = config.data if config.data.source else run.config.data
        weights = import_module(f"train.{part}").train(Run(config, run.folder, run.logger, run.results), config, weights)
    return str(weights.folder)


def score_corpus(run: Run, method: Engine | Baseline, rows: list[Row]) -> Row:
    texts = [row["text"] for row in rows]
    scorer = Scorer(rows)
    results = dict[str, Any](records=len(rows))
    with measured(results):
        done = method.run(texts)
    results |= scorer.score(done.keeper, done.cut)
    mistakes = scorer.mistakes(done.keeper, MISTAKES)
    (run.folder / "mistakes.json").write_text(json.dumps(mistakes, indent=2, ensure_ascii=False), "utf-8")
    run.log_table("mistakes", mistakes)
    if stages := done.summary.get("stages"):
        run.log_table("funnel", [{"stage": name, **flow} for name, flow in stages.items()])
        verified, judged = stages["mgfn"]["entered"], stages.get("judge", {}).get("entered", 0)
        results |= {
            "funnel": stages,
            "mgfn_share": verified / max(stages["block"]["passed"], 1),
            "judge_share": judged / max(verified, 1),
        }
        results |= {
            "mgfn_pairs_per_1000": 1000 * verified / len(rows),
            "judge": done.summary.get("judge"),
            "gate": done.summary["gate"],
        }
        if isinstance(method, Engine) and results["judge"]:
            unjudged = replace(method, cascade=method.cascade | {"judge": None}).run(texts)
            results["judge"] |= scorer.changes(unjudged.keeper, done.keeper)
        run.log_table("gate", [{"type": name, **weights} for name, weights in done.summary["gate"].items()])
    return results


def score_pairs(method: Engine | Baseline, rows: list[Row]) -> Row:
    called, probability = method.judge_pairs([(row["a"], row["b"]) for row in rows])
    same = np.array([row["same"] for row in rows])
    grades = np.array([str(row.get("grade", row["same"])).lower() for row in rows])
    return {
        "pairs": len(rows),
        "found": called[same].mean() if same.any() else None,
        "wrongly_called": called[~same].mean() if not same.all() else None,
        "calibration_error": calibration_error(torch.from_numpy(probability).float(), torch.from_numpy(same)),
        "by_label": {
            grade: {"pairs": int((grades == grade).sum()), "called": int(called[grades == grade].sum())}
            for grade in sorted(set(grades))
        },
    }


@hydra.main("../conf", "suite", version_base="1.3")
def main(config: DictConfig) -> None:
    with started(config, "suite") as run:
        config.weights = retrain(run, config.retrain)
        method = build(config.method)
        if config.pairs:
            if not Path(config.pairs).is_file():
                raise UsageError(f"There is no {config.pairs}. Name a JSON Lines file with `a`, `b` and `same`.")
            split = config.benchmark.split
            if not (rows := [row for row in read_rows(Path(config.pairs)) if row.get("split", split) == split]):
                raise UsageError(f"{config.pairs} has no pairs in the {split} split. Set benchmark.split.")
            run.log(score_pairs(method, rows))
            return
        rows = build(config.benchmark, corpus=build(config.data)).rows()
        if config.save_benchmark:
            write_benchmark(rows, Path(config.save_benchmark))
        run.log(score_corpus(run, method, rows))


if __name__ == "__main__":
    main()
