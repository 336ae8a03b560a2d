"""The one place where pairs get their verdict: guards, then triage, then MGFN."""

import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from semhash_llm.arrays import Array, batches_of
from semhash_llm.pairs import edits as e
from semhash_llm.pairs.guards import guard_of
from semhash_llm.pairs.windows import PADDING, WINDOWS
from semhash_llm.segments import BATCH_BYTES, Segments
from semhash_llm.settings import Settings
from semhash_llm.stages.compare import Compared, compare
from semhash_llm.text.anchors import PassageCounts
from semhash_llm.weights import Weights
from semhash_llm.workers import Workers

STAGES = ("guard", "triage", "mgfn")
GUARD, TRIAGE, MGFN = range(3)
# Triage passes a pair on if its probability lies between these.
REJECT_BELOW, ACCEPT_ABOVE = 0.05, 0.98
# A pair costs at least as much as this many bytes of text, which bounds the pairs in a batch.
PAIR_BYTES, MGFN_BATCH = 500, 256


class Verdicts(NamedTuple):
    """After `pairs`, arrays are shaped [pair, direction]. Direction 0 is about the first record, given the second."""

    pairs: Array
    probability: Array  # That the record is redundant.
    doubt: Array  # The spread of MGFN's probability under dropout.
    stage: Array
    guard: Array
    type: Array
    coverage: Array
    core: Array  # Byte positions of the matching span.
    differences: Array  # [..., window, (kind of edit, our byte span, the other's byte span)]

    @classmethod
    def blank(cls, pairs: Array) -> "Verdicts":
        shape = (len(pairs), 2)
        real, whole = (lambda: np.zeros(shape, np.float32)), (lambda: np.zeros(shape, np.uint8))
        spans = np.zeros((*shape, 2), np.int32), np.zeros((*shape, WINDOWS, 5), np.int32)
        return cls(pairs, real(), real(), whole(), whole(), whole(), real(), *spans)

    @classmethod
    def joined(cls, parts: list["Verdicts"]) -> "Verdicts":
        return cls(*map(np.concatenate, zip(cls.blank(np.zeros((0, 2), np.int64)), *parts, strict=True)))

    def rows(self, chosen: Array) -> "Verdicts":
        return Verdicts(*(array[chosen] for array in self))


def is_unsure(probability: Array, threshold: float) -> Array:
    """The band always reaches past the threshold, so that triage alone never decides a close call."""
    return (probability > min(REJECT_BELOW, threshold / 2)) & (probability < max(ACCEPT_ABOVE, (1 + threshold) / 2))


@dataclass
class Decider:
    corpus: Segments
    encoded: Segments
    sizes: Array
    counts: PassageCounts
    weights: Weights
    settings: Settings
    workers: Workers

    def decide(self, pairs: Array, both_ways: bool = False) -> Verdicts:
        """Once triage accepts that the first record is redundant, the reverse is verified only for `both_ways`."""
        # Pairs with the same second record share a batch, so a keeper of many is read once.
        order = np.lexsort(pairs.T)
        with self.workers.stage("triage", "pairs") as triage:
            results = self.workers.map(partial(self._decide_batch, both_ways=both_ways), self.batches(pairs[order]))
        verdicts = Verdicts.joined([part for part, _ in results]).rows(np.argsort(order))
        verified = (verdicts.stage == MGFN).any(1)
        triage.entered, triage.passed = triage.entered + len(pairs), triage.passed + int(verified.sum())
        with self.workers.stage("mgfn", "pairs") as mgfn:
            mgfn.entered += int(verified.sum())
            mgfn.passed += int((verdicts.probability[verified] >= self.settings.threshold).any(1).sum())
        # The two run in the same workers, so MGFN's seconds are its share of their time.
        share = sum(seconds for _, seconds in results) / self.workers.count
        mgfn.seconds, triage.seconds = mgfn.seconds + share, triage.seconds - share
        return verdicts

    def batches(self, pairs: Array) -> list[Array]:
        new_second = np.diff(pairs[:, 1], prepend=-1) != 0
        cost = PAIR_BYTES + self.sizes[pairs[:, 0]] + self.sizes[pairs[:, 1]] * new_second
        return [pairs[part] for part in batches_of(cost, BATCH_BYTES)]

    def compare(self, pairs: Array) -> Compared:
        return compare(pairs, self.corpus, self.encoded, self.counts, self.weights)

    @torch.inference_mode()
    def _decide_batch(self, pairs: Array, both_ways: bool) -> tuple[Verdicts, float]:
        cascade, compared = self.settings.cascade, self.compare(pairs)
        evidence, verdicts = compared.evidence, Verdicts.blank(pairs)
        logits, types = self.weights.triage(torch.from_numpy(compared.features))
        verdicts.guard[:] = guard_of(evidence) if cascade.guards else evidence.total("tokens") == 0
        verdicts.stage[:] = np.where(verdicts.guard, GUARD, TRIAGE)
        verdicts.probability[:] = np.where(verdicts.guard, 0, logits.sigmoid().numpy())
        verdicts.type[:], verdicts.coverage[:], verdicts.core[:] = types.argmax(2).numpy(), evidence.coverage, evidence.core
        verdicts.differences[:] = _differences(compared)

        started, unsure = time.perf_counter(), verdicts.guard == 0
        if cascade.triage:
            unsure &= is_unsure(verdicts.probability, self.settings.threshold)
            unsure[:, 1] &= both_ways | unsure[:, 0] | (verdicts.probability[:, 0] < self.settings.threshold)
        chosen = np.argwhere(unsure & cascade.mgfn)
        for start in range(0, len(chosen), MGFN_BATCH):
            at = pair, direction = tuple(chosen[start : start + MGFN_BATCH].T)
            passes = self.weights.mgfn(compared.windows_for(pair, direction, logits.numpy()[at], self.weights.student))[0]
            verdicts.probability[at], verdicts.doubt[at] = passes.mean(0).sigmoid().numpy(), passes.sigmoid().std(0).numpy()
            verdicts.stage[at] = MGFN
        return verdicts, time.perf_counter() - started


def _differences(compared: Compared) -> Array:
    edit, tokens = compared.evidence.windows.edit, compared.texts.tokens
    found = np.full((*edit.shape[:3], 5), PADDING, np.int32)
    pair, direction, window = used = np.nonzero(edit[..., e.EDIT_KIND] != PADDING)
    rows, ends = edit[used], np.append(tokens.end, 0)
    found[pair, direction, window, 0] = rows[:, e.EDIT_KIND]
    for half in range(2):
        start, stop, first = rows[:, 2 * half], rows[:, 2 * half + 1], tokens.offsets[compared.pairs[pair, direction ^ half]]
        end = np.where(stop > first, ends[stop - 1], 0)
        found[pair, direction, window, 1 + 2 * half] = np.where(stop > start, tokens.start[np.minimum(start, stop - 1)], end)
        found[pair, direction, window, 2 + 2 * half] = end
    return found
