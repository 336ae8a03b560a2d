"""A calibrated, cached judge with a budget."""

import hashlib
import json
import math
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.judge import examples
from semhash_llm.judge.backends import Backend, Endpoint, LocalModel
from semhash_llm.judge.prompt import JudgeFailure, fitting_prompt, prompt_of
from semhash_llm.settings import JudgeSettings

MIN_AUC = 0.75
UNLISTED = 1e-6  # The probability of an answer that was not among an endpoint's top tokens.


class Judge:
    def __init__(self, settings: JudgeSettings, backend: Backend | None = None) -> None:
        self.settings = settings
        self.backend = backend or (Endpoint if settings.url else LocalModel)(settings)
        self.asked, self.calls, self.failures = 0, 0, Counter[str]()
        self._calibrate()
        self.calibration_calls, self.calls = self.calls, 0

    def allowance(self, verified: int) -> int:
        """How many more pairs may be asked about. Cached answers count too, so that a cache never changes a result."""
        return max(0, min(math.ceil(self.settings.share * verified), self.settings.budget) - self.asked)

    def probability(self, own: bytes, other: bytes, differences: Array) -> float | None:
        """That `own` is redundant given `other`; None if the judge gave no answer."""
        self.asked += 1
        try:
            return float(
                _sigmoid(self.slope * self._score(fitting_prompt(own, other, differences, self.backend.fits)) + self.shift)
            )
        except JudgeFailure as failure:
            self.failures[str(failure)] += 1
            return None

    def second_opinion(self, network: float, own: bytes, other: bytes, differences: Array) -> float | None:
        """The network's probability, fused with the judge's."""
        judged = self.probability(own, other, differences)
        return None if judged is None else fuse(network, judged)

    def report(self) -> dict[str, Any]:
        counts = {"pairs": self.asked, "calls": self.calls, "calibration_calls": self.calibration_calls}
        return {"model": self.settings.model, **counts, "failures": dict(self.failures), "calibration_auc": round(self.auc, 3)}

    def _calibrate(self) -> None:
        """Models lean to one answer or the other, so their raw probabilities cannot be used as they are."""
        scores, labels, failures = [], [], Counter[str]()
        for pair in (pair for both in zip(examples.SAME, examples.DIFFERENT, strict=True) for pair in both):
            try:
                scores.append(self._score(prompt_of([pair])))
                labels.append(pair in examples.SAME)
            except JudgeFailure as failure:
                failures[str(failure)] += 1
                if failures.total() > 4:
                    cause = failures.most_common(1)[0][0]
                    raise UsageError(
                        f"The judge {self.settings.model} gives no usable answers ({cause}). Check it, or name another."
                    ) from None
        score, same = np.array(scores), np.array(labels)
        self.auc = float((np.sign(score[same, None] - score[~same]).mean() + 1) / 2)
        if self.auc < MIN_AUC:
            raise UsageError(
                f"The judge {self.settings.model} fails calibration (AUC {self.auc:.2f}, below {MIN_AUC}). Name another."
            )
        # Logistic regression by Newton's method, with Platt's softened targets so that a perfect judge is not infinitely sure.
        inputs, fitted = np.stack([score, np.ones(len(score))], 1), np.zeros(2)
        target = np.where(same, (same.sum() + 1) / (same.sum() + 2), 1 / ((~same).sum() + 2))
        for _ in range(25):
            p = _sigmoid(inputs @ fitted)
            fitted += np.linalg.solve((inputs.T * p * (1 - p)) @ inputs, inputs.T @ (target - p))
        self.slope, self.shift = fitted

    def _score(self, prompt: str) -> float:
        duplicate, distinct, contained = self._cached(prompt)
        return math.log((duplicate + contained + UNLISTED) / (distinct + UNLISTED))

    def _cached(self, prompt: str) -> list[float]:
        """The cache holds a hash of each prompt, never its text."""
        key = hashlib.sha256(json.dumps([self.settings.model, self.settings.url, prompt]).encode()).hexdigest()
        path = Path(self.settings.cache)
        try:
            path.expanduser().parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path.expanduser(), isolation_level=None, timeout=60)) as cache:
                cache.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT)")
                if stored := cache.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone():
                    return list(json.loads(stored[0]))
                self.calls += 1
                answer = self.backend.answer(prompt)
                cache.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", [key, json.dumps(answer)])
                return answer
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"Cannot use the judge's cache {path}: {error}. Name another with --judge-cache.") from error


def fuse(network: float, judge: float) -> float:
    """Each voice counts by its distance from even odds, so the judge cannot overturn a network that is surer than itself."""
    ours, theirs = abs(network - 0.5) + 1e-9, abs(judge - 0.5)
    return (ours * network + theirs * judge) / (ours + theirs)


def _sigmoid(logit: Any) -> Any:
    return (1 + np.tanh(logit / 2)) / 2
