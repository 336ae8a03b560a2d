"""Drops the candidate pairs whose sketches are far apart, before any text is read again."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from semhash_llm.arrays import Array, batches_of, inverse
from semhash_llm.runtime import shuffle
from semhash_llm.runtime.columns import Column
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import BLOCKERS, Settings
from semhash_llm.stages.buckets import Ballot
from semhash_llm.stages.encode import Encoded
from semhash_llm.stages.overlap import ANCHORS, Overlap
from semhash_llm.text.minhash import SLOTS
from semhash_llm.weights import Weights

# Enough votes are two bands or one telling band, or a vote for this share of the shorter text's anchors.
TELLING_VOTE, ANCHOR_VOTES = 0.3, 0.1
REWRITE_LENGTHS, REWRITE_ANCHORS, REWRITE_VOTE = 0.55, 4, 0.1
MIN_JACCARD, MIN_CONTAINMENT, MIN_CODE_AGREEMENT = 0.36, 0.12, 0.76
# A rewrite shares fewer words, so the closer the SPH codes, the lower the bar for the words.
MIN_REWRITE_JACCARD, MIN_JACCARD_PLUS_CODE = 0.12, 0.97
SHORT_ANCHORS, BAR_PER_DOUBLING = 60, 0.09
# Of the pairs that clear those bars, a small network drops the ones with less chance than this of being copies or versions.
# A record's closest pair is held to the first, and its other pairs to the second.
MIN_PROMISE, MIN_FURTHER_PROMISE = 0.05, 0.4
SKETCH_WORDS = 40  # What a pair costs besides its anchors.


class FirstLook(NamedTuple):
    """Picks the candidates whose anchors are worth reading."""

    minhash: Column
    order: Array  # The record of each rank.
    anchors: Array  # How many each rank has.
    by_anchors: bool  # Whether the votes come from anchors, or from bands.

    def __call__(self, ballot: Ballot) -> Array:
        lengths = self.anchors[ballot.lower], self.anchors[ballot.higher]
        shorter, longer = np.minimum(*lengths), np.maximum(*lengths)
        enough = ballot.votes >= (ANCHOR_VOTES * shorter if self.by_anchors else np.where(ballot.weight >= TELLING_VOTE, 1, 2))
        # A rewrite gets few votes, but it is about as long as its original, and has many of its words.
        again = ~enough & (shorter >= np.maximum(REWRITE_LENGTHS * longer, REWRITE_ANCHORS)) & (ballot.weight >= REWRITE_VOTE)
        ours, theirs = (self.minhash.take(self.order[ranks[again]]) for ranks in (ballot.lower, ballot.higher))
        enough[again] = np.count_nonzero(ours == theirs, 1) >= MIN_REWRITE_JACCARD * SLOTS
        return np.asarray(enough)


def screen(encoded: Encoded, weights: Weights, settings: Settings, workers: Workers, pairs: Array, further: bool) -> Array:
    """How close each pair is, or 0 if it is dropped. With `further`, each record has a closer pair than these."""
    if not len(pairs):
        return np.zeros(0, np.float32)
    screens = settings.cascade.screens
    # The network reads every sketch, and knows nothing of the looser matches that the aggressive preset removes.
    learned = settings.cascade.learned_screen and set(screens) == set(BLOCKERS) and settings.preset != "aggressive"
    order = np.argsort(pairs[:, 0])  # So that the first records of a batch lie together.
    costs = encoded.anchors.lengths(pairs[order]).sum(1) + SKETCH_WORDS
    batches = (pairs[order[part]] for part in batches_of(costs, 2 * shuffle.TASK_WORDS))
    segments = workers.keep(partial(_closeness, encoded, screens, weights if learned else None), batches)
    places = inverse(order)
    closeness, promise = (Column.of(segments, name).whole()[places] for name in ("closeness", "promise"))
    closest = np.full(len(encoded), np.inf if further else 0, np.float32)
    np.maximum.at(closest, pairs[:, 0], closeness)
    return np.asarray(closeness * ((closeness == closest[pairs[:, 0]]) | (promise >= MIN_FURTHER_PROMISE)))


@torch.inference_mode()
def _closeness(encoded: Encoded, screens: tuple[str, ...], weights: Weights | None, pairs: Array) -> dict[str, Array]:
    overlap = Overlap(encoded, pairs)
    containment = overlap.shares.max(1)
    passed = passes(overlap.jaccard, overlap.code, containment, overlap.measures[..., ANCHORS].max(1), screens)
    promise = passed.astype(np.float32)
    if weights:
        logits = weights.screen(torch.as_tensor(overlap.features(np.flatnonzero(passed)), device=weights.device))[0]
        promise[passed] = logits.sigmoid().numpy(force=True)
    return {"closeness": (promise >= MIN_PROMISE) * (overlap.jaccard + containment + overlap.code), "promise": promise}


def passes(jaccard: Array, code: Array, containment: Array, anchors: Array, screens: tuple[str, ...]) -> Array:
    """`anchors` measures the pair's length. Long texts share more words by chance, so their bars are higher."""
    jaccard = jaccard - BAR_PER_DOUBLING * np.log2(np.maximum(anchors / SHORT_ANCHORS, 1))
    rewrite = (jaccard >= MIN_REWRITE_JACCARD) & (jaccard + code >= MIN_JACCARD_PLUS_CODE)
    passed = {
        "minhash": jaccard >= MIN_JACCARD,
        "anchors": containment >= MIN_CONTAINMENT,
        "sph": rewrite if "minhash" in screens else code >= MIN_CODE_AGREEMENT,
    }
    return np.asarray(np.any([passed[name] for name in screens], 0)) if screens else np.ones(len(code), bool)
