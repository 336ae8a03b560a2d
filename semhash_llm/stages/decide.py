"""The one place where pairs get their verdict: guards, triage, MGFN, and the judge if there is one."""

import time
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch

from semhash_llm.arrays import Array, batches_of, inverse
from semhash_llm.judge.judge import Judge
from semhash_llm.networks.mgfn import BRANCHES
from semhash_llm.pairs.guards import GUARDS, guard_of
from semhash_llm.pairs.windows import WINDOWS
from semhash_llm.runtime.columns import BATCH_BYTES, Column, Ragged
from semhash_llm.runtime.shelf import Piece, load
from semhash_llm.runtime.workers import Flow, Workers
from semhash_llm.settings import Settings
from semhash_llm.stages.compare import Compared, compare
from semhash_llm.stages.encode import Encoded
from semhash_llm.stages.policy import apply_policy, is_allowed, types_of
from semhash_llm.stages.verdicts import GUARD, JUDGE, MGFN, TRIAGE, Verdicts
from semhash_llm.text.anchors import PassageCounts
from semhash_llm.weights import Weights

# Triage passes a pair on if its probability lies between these.
REJECT_BELOW, ACCEPT_ABOVE = 0.12, 0.98
# A pair costs at least as much as this many bytes of text, which bounds the pairs in a batch.
PAIR_BYTES, MGFN_BATCH = 500, 256
SPLITS = 4  # A round with few pairs has smaller batches, so that it keeps several workers busy.
# The judge is asked only about a pair whose probability lies within this many of its spreads of the threshold.
DOUBT_SPREADS = 2.0


def is_unsure(probability: Array, threshold: float) -> Array:
    """The band always reaches past the threshold, so that triage alone never decides a close call."""
    return (probability > min(REJECT_BELOW, threshold / 2)) & (probability < max(ACCEPT_ABOVE, (1 + threshold) / 2))


@dataclass
class Verifier:
    """All that a task needs to decide a batch of pairs."""

    corpus: Ragged
    encoded: Encoded
    counts: PassageCounts
    weights: Weights
    settings: Settings

    @torch.inference_mode()
    def decide(self, both_ways: bool, pairs: Array) -> dict[str, Array]:
        cascade, threshold = self.settings.cascade, self.settings.threshold
        compared = compare(pairs, self.corpus, self.encoded, self.counts, self.weights)
        evidence, verdicts = compared.evidence, Verdicts.blank(pairs)
        outputs = self.weights.triage(torch.as_tensor(compared.features, device=self.weights.device))
        logits, type_logits = (output.numpy(force=True) for output in outputs)
        verdicts.guard[:] = guard_of(evidence) if cascade.guards else evidence.total("tokens") == 0
        verdicts.stage[:] = np.where(verdicts.guard, GUARD, TRIAGE)
        # The same words in another case or layout are a copy by definition, and no network needs to weigh that.
        same = evidence.differ_only_by() & (evidence.total("syntax_changed") == 0)
        probability = np.where(same, 1, outputs[0].sigmoid().numpy(force=True))
        verdicts.probability[:] = np.where(verdicts.guard, 0, probability)
        verdicts.type[:], verdicts.coverage[:] = types_of(evidence, logits, type_logits), evidence.coverage
        verdicts.core[:] = evidence.core

        started, unsure = time.perf_counter(), (verdicts.guard == 0) & cascade.mgfn
        unsure &= is_unsure(verdicts.probability, threshold) | (not cascade.triage)
        # The higher-ranked record goes only if it alone is redundant. Where it is the less likely to be, it needs no verdict.
        spared = unsure[:, 1] & (verdicts.probability[:, 1] <= verdicts.probability[:, 0]) & (cascade.triage and not both_ways)
        unsure[spared, 1] = False
        self._verify(compared, logits, np.argwhere(unsure), verdicts)
        verdicts.probability[spared, 1] = verdicts.probability[spared].min(1)
        seconds = np.array([time.perf_counter() - started])
        apply_policy(verdicts, evidence, compared.similarity, self.settings)
        return verdicts._asdict() | {"differences": compared.differences(), "mgfn_seconds": seconds}

    def _verify(self, compared: Compared, logits: Array, chosen: Array, verdicts: Verdicts) -> None:
        branches = [BRANCHES.index(name) for name in self.weights.mgfn.branches]
        for start in range(0, len(chosen), MGFN_BATCH):
            at = pair, direction = tuple(chosen[start : start + MGFN_BATCH].T)
            batch = self.weights.moved(compared.windows_for(pair, direction, logits[at], self.weights.student))
            passes, gate = (output.cpu() for output in self.weights.mgfn(batch))
            verdicts.probability[at], verdicts.doubt[at] = passes.mean(0).sigmoid().numpy(), passes.sigmoid().std(0).numpy()
            verdicts.stage[at], verdicts.gate[pair[:, None], direction[:, None], branches] = MGFN, gate.numpy()


@dataclass
class Decider:
    verifier: Verifier
    workers: Workers
    judge: Judge | None = None
    # The bulk of a verdict, which stays on the shelf.
    _differences: list[Piece] = field(default_factory=lambda: [np.zeros((0, 2, WINDOWS, 5), np.int32)])

    def __post_init__(self) -> None:
        for name in ("triage", "mgfn"):  # The funnel lists them even if no pair comes.
            self.workers.funnel.setdefault(name, Flow("pairs"))

    def decide(self, pairs: Array, both_ways: bool = False) -> Verdicts:
        """Unless for `both_ways`, the second record is verified only where that can change what is removed."""
        order = np.lexsort(pairs.T)  # Pairs with the same second record share a batch, so a keeper of many is read once.
        resumed, decided = self.workers.resumed, sum(map(len, self._differences))
        with self.workers.stage("triage", "pairs") as triage:
            segments = self.workers.keep(partial(self.verifier.decide, both_ways), self.batches(pairs[order]))
            serial = inverse(order)
            parts = [Verdicts._make(load(segment[name]) for name in Verdicts._fields) for segment in segments]
            verdicts = Verdicts.joined(parts).rows(serial)._replace(serial=decided + serial)
        self._differences += [segment["differences"] for segment in segments]
        verified = verdicts.gate.any((1, 2))
        triage.entered = triage.entered + len(pairs)
        triage.passed = triage.passed + int(verified.sum())
        with self.workers.stage("mgfn", "pairs") as mgfn:
            mgfn.entered = mgfn.entered + int(verified.sum())
            mgfn.passed = mgfn.passed + int(verdicts.removable[verified].any(1).sum())
        if segments and resumed == self.workers.resumed:
            # The two run in the same tasks, so MGFN's seconds are its share of their time.
            share = float(Column.of(segments, "mgfn_seconds").whole().sum()) / self.workers.pool.count
            mgfn.seconds, triage.seconds = mgfn.seconds + share, triage.seconds - share
        if self.judge and self.verifier.settings.preset != "strict":
            self._consult(self.judge, verdicts, mgfn.entered)
        return verdicts

    def differences(self, serial: Array) -> Array:
        """[pair, direction, window, (kind of edit, our byte span, the other's byte span)]"""
        return Column(self._differences).take(serial)

    def batches(self, pairs: Array) -> list[Array]:
        sizes, new_second = self.verifier.corpus.lengths(pairs), np.diff(pairs[:, 1], prepend=-1) != 0
        costs = PAIR_BYTES + sizes[:, 0] + sizes[:, 1] * new_second
        limit = min(max(int(costs.sum()) // SPLITS + PAIR_BYTES, BATCH_BYTES // SPLITS), BATCH_BYTES)
        return [pairs[part] for part in batches_of(costs, limit)]

    def _consult(self, judge: Judge, verdicts: Verdicts, verified: int) -> None:
        """Ask about the pairs that dropout moves the most, relative to their distance from the threshold."""
        settings, threshold = self.verifier.settings, self.verifier.settings.threshold
        distance = np.abs(verdicts.probability - threshold) / (verdicts.doubt + 1e-6)
        distance[(verdicts.stage != MGFN) | ~is_allowed(verdicts.type, settings)] = np.inf
        doubtful = np.flatnonzero(distance.min(1, initial=np.inf) < DOUBT_SPREADS)
        chosen = doubtful[np.argsort(distance[doubtful].min(1, initial=np.inf), kind="stable")][: judge.allowance(verified)]
        with self.workers.stage("judge", "pairs") as flow:
            for pair, differences in zip(chosen.tolist(), self.differences(verdicts.serial[chosen]), strict=True):
                at = _, direction = pair, int(distance[pair].argmin())
                own, other = (self.verifier.corpus.text(verdicts.pairs[pair, side]) for side in (direction, 1 - direction))
                if (fused := judge.second_opinion(float(verdicts.probability[at]), own, other, differences[direction])) is None:
                    verdicts.removable[pair], verdicts.guard[pair] = False, GUARDS.index("judge failed")
                else:
                    verdicts.probability[at], verdicts.stage[at], verdicts.removable[at] = fused, JUDGE, fused >= threshold
            flow.entered = flow.entered + len(chosen)
            flow.passed = flow.passed + int(verdicts.removable[chosen].any(1).sum())
