"""Finds the stored records that new ones should be compared with."""

import numpy as np

from semhash_llm.arrays import Array, distinct, unpack
from semhash_llm.index.runs import ROW_MASK, Keyed, Run, bucket_bounds, meetings, packed_keys
from semhash_llm.settings import BLOCKERS, Cascade
from semhash_llm.stages.overlap import sketch_agreements
from semhash_llm.stages.screen import passes

# Shared anchors are only counted here, not weighed by content, so the bar is lower than the screen's own.
CONTAINMENT_ALLOWANCE = 1.5


def neighbours(runs: list[Run], new: Keyed, prints: Array, groups: Array) -> Array:
    """The numbers of the stored records that are exact copies of a new one, or among its closest."""
    found = [np.zeros((0, 2), np.int64)]
    scores = [np.zeros(0)]
    copies = []
    for run in runs:
        stored = run.keyed
        copies.append(run.first + unpack(meetings(stored.passages, packed_keys(prints, groups, np.arange(len(prints))))[0])[:, 1])
        by_passage, bucket_sizes = meetings(stored.passages, new.passages)
        packed = distinct(np.concatenate([by_passage, meetings(stored.bands, new.bands)[0]]))
        pairs, place = unpack(packed), np.searchsorted(packed, by_passage)
        lengths = np.stack([new.anchor_count[pairs[:, 0]], stored.anchor_count[pairs[:, 1]]]) + 1
        shared, rare = (np.bincount(place, weights, len(packed)) for weights in (None, 1 / bucket_sizes))
        # Keys have 32 bits, so among millions a single shared one is often chance.
        containment = CONTAINMENT_ALLOWANCE * shared * (shared > 1) / lengths.min(0)
        jaccard, code = sketch_agreements(new.minhash, new.code, stored.minhash, stored.code, pairs).T
        close = passes(jaccard, code, containment, lengths.max(0), BLOCKERS)
        found.append(pairs[close] + [0, run.first])
        scores.append((jaccard + rare / lengths.min(0))[close])
    pairs, score = np.concatenate(found), np.concatenate(scores)
    pairs = pairs[np.lexsort([-score, pairs[:, 0]])]
    best = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0]) < Cascade.candidates
    return distinct(np.concatenate([pairs[best, 1], *copies]))


def passage_counts(runs: list[Run], new: Keyed, counted: Array, keys: Array, groups: Array) -> Array:
    """In how many records of its group each of these anchors stands: stored ones, and the new ones that are `counted`."""
    packed = packed_keys(keys, groups, np.zeros(len(keys), np.int64))
    counts = np.zeros(len(keys), np.int64)
    for passages in (new.passages[counted[new.passages & ROW_MASK]], *(run.keyed.passages for run in runs)):
        starts, stops = bucket_bounds(passages, packed)
        counts += stops - starts
    return counts
