"""Finds the threshold that suits a user's own corpus: export pairs, have them labelled, and read the labels back."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from semhash_llm import cascade
from semhash_llm.arrays import Array, decoded
from semhash_llm.errors import UsageError
from semhash_llm.findings import differences
from semhash_llm.io.formats.base import Reading
from semhash_llm.io.json_text import json_line, read_objects
from semhash_llm.io.locations import Paths, locate
from semhash_llm.io.records import Row
from semhash_llm.io.sources import Files
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import Settings
from semhash_llm.stages.verdicts import Verdicts
from semhash_llm.weights import WeightsSource, load_weights

# Pairs are drawn evenly from these bands of probability, so the doubtful ones are far over-represented; weights undo that.
BANDS = (0.05, 0.3, 0.5, 0.7, 0.9, 0.98)
LOWEST_THRESHOLD = 0.3
Z_95 = 1.96
ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def export_pairs(
    inputs: Paths,
    output: str | Path,
    *,
    count: int = 200,
    weights: WeightsSource = None,
    device: str | None = None,
    workers: int | None = None,
    **reading: Any,
) -> int:
    """Write pairs whose `redundant` field a person should fill in: does `b` hold all of the content of `a`?"""
    if Path(output).exists():
        raise UsageError(f"{output} exists, and may hold labels. Choose another file.")
    if count < 1:
        raise UsageError("The number of pairs must be at least 1.")
    with Workers(workers, progress=True) as pool:
        files = Files(locate(inputs), Reading.of(**reading), pool)
        outcome = cascade.run(files.corpus(), load_weights(weights, device), Settings(threshold=LOWEST_THRESHOLD), pool)
    verdicts, rows = outcome.verdicts, []
    for pair, direction, weight in _sample(verdicts, outcome.reason, count):
        a, b = (verdicts.pairs[pair, [side]] for side in (direction, 1 - direction))
        own, other = (outcome.corpus.text(record[0]) for record in (a, b))
        row = {"redundant": None, "a_id": files.identify(a)[0][0], "b_id": files.identify(b)[0][0]}
        row |= {
            "differences": differences(outcome.decider.differences(verdicts.serial[[pair]])[0, direction], own, other),
            "a": decoded(own),
            "b": decoded(other),
        }
        rows.append(row | {"probability": round(float(verdicts.probability[pair, direction]), 4), "weight": round(weight, 3)})
    try:
        Path(output).write_bytes(b"".join(map(json_line, rows)))
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}. Choose another file.") from error
    return len(rows)


def _sample(verdicts: Verdicts, reason: Array, count: int) -> list[tuple[int, int, float]]:
    """Each removal that the lowest threshold would make is a candidate. So are the pairs that passed the screen and were
    rejected: these are the negatives on the same topic, or from the same template."""
    removals = np.unique(reason[reason >= 0])
    best = 2 * np.arange(len(verdicts.pairs)) + verdicts.probability.argmax(1)
    candidates = np.concatenate([removals, best[~verdicts.removable.any(1)]])
    band = np.digitize(verdicts.probability.ravel()[candidates], BANDS)
    rng = np.random.default_rng(0)
    drawn = list[Any]()
    strata = sorted((candidates[band == number] for number in range(len(BANDS) + 1)), key=len)
    for done, members in enumerate(strata):
        chosen = rng.permutation(members)[: (count - len(drawn)) // (len(strata) - done)]
        drawn += [(*divmod(member, 2), len(members) / len(chosen)) for member in chosen.tolist()]
    return [drawn[at] for at in rng.permutation(len(drawn))]


def fit_threshold(labels: str | Path, budget: float = 0.01) -> Row:
    """The lowest threshold at which at most `budget` of the non-exact removals are wrong, with a 95% interval for that share."""
    if not 0 < budget < 1:
        raise UsageError(f"The budget is a share of the removals, not {budget}. Give a number such as 0.01.")
    rows = []
    for number, row in read_objects(Path(labels)):
        if (answer := row.get("redundant")) is not None:
            if str(answer).lower() not in ANSWERS or not isinstance(row.get("probability"), int | float):
                raise UsageError(f"Line {number} of {labels} needs `redundant` as true or false, and its exported `probability`.")
            rows.append((row["probability"], not ANSWERS[str(answer).lower()], row.get("weight", 1)))
    probability, wrong, weight = np.array([row for row in rows if row[0] >= LOWEST_THRESHOLD], float).reshape(-1, 3).T
    if not len(weight):
        raise UsageError(f"{labels} has no labelled pair that could be removed. Set `redundant` to true or false in its lines.")
    table = []
    for threshold in np.unique(probability).tolist():
        above = probability >= threshold
        share = float(np.average(wrong[above], weights=weight[above]))
        # Wilson's interval, on Kish's effective size of a weighted sample.
        interval = _wilson(share, weight[above].sum() ** 2 / (weight[above] ** 2).sum())
        table.append(
            {"threshold": threshold, "wrong_share": round(share, 4), "interval": interval, "removals": round(weight[above].sum())}
        )
    within = next((row for row in table if row["wrong_share"] <= budget), None)
    assured = next((row for row in table if row["interval"][1] <= budget), None)
    return {"labelled": len(rows), "budget": budget, "estimated": within, "assured": assured}


def _wilson(share: float, size: float) -> list[float]:
    centre = (share + Z_95**2 / (2 * size)) / (1 + Z_95**2 / size)
    spread = Z_95 * math.sqrt(share * (1 - share) / size + Z_95**2 / (4 * size**2)) / (1 + Z_95**2 / size)
    return [round(max(centre - spread, 0), 4), round(min(centre + spread, 1), 4)]
