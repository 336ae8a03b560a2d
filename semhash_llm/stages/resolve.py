"""Turns verdicts on pairs into what is kept, so that every removed record was compared directly with a kept one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array, among, distinct, pack, unpack
from semhash_llm.kernels import kernel
from semhash_llm.stages.shortcuts import MANY, chain_ends, oriented
from semhash_llm.stages.verdicts import Verdicts

KEPT = -1
CROWD_ROUNDS = 3


class Resolution(NamedTuple):
    verdicts: Verdicts
    keeper: Array  # Per record: the kept record that stands for it, which may be itself.
    reason: Array  # Per record: twice the row of its verdict plus the direction, or KEPT.
    unsettled: int  # Records with pairs still undecided after the last round. They stay.


def resolve(
    pairs: Array,
    closeness: Array,
    rank: Array,
    protected: Array,
    decide: Callable[[Array], Verdicts],
    screen: Callable[[Array, bool], Array],
    rounds: int,
) -> Resolution:
    """Records try their closest candidates first, and twice as many in each round. After a round, a pair is replaced by the
    records that now stand for its ends: this skips pairs that no longer matter, and meets the keeper of a removed match."""
    verdicts = Verdicts.joined([])
    keeper = np.arange(len(rank))
    reason = np.full(len(rank), KEPT)
    waiting, tried = oriented(pairs, rank), np.zeros(0, np.int64)
    screened = _Screened(screen, pack(waiting), closeness)
    for done in range(rounds):
        if not len(waiting):
            break
        crowds = _crowd_pairs(waiting, closeness, screened, rank, protected, tried) if done < CROWD_ROUNDS else tried[:0]
        waiting = waiting[np.lexsort([-closeness, waiting[:, 0]])]
        closest = np.arange(len(waiting)) - np.searchsorted(waiting[:, 0], waiting[:, 0]) < 1 << done
        chosen = distinct(np.concatenate([crowds, pack(waiting[closest & ~among(waiting[:, 0], crowds >> 32)])]))
        tried = np.sort(np.concatenate([tried, chosen]))
        verdicts = Verdicts.joined([verdicts, decide(unpack(chosen))])
        keeper, reason = settle(verdicts.pairs, verdicts.probability, verdicts.removable & ~protected[verdicts.pairs], rank)
        ends = keeper[np.concatenate([pairs, verdicts.pairs[verdicts.removable.any(1)]])]
        packed = distinct(pack(oriented(ends[(ends[:, 0] != ends[:, 1]) & ~protected[ends].all(1)], rank)))
        packed = packed[~among(packed, tried)]
        closeness = screened.closeness(packed)
        waiting, closeness = unpack(packed[closeness > 0]), closeness[closeness > 0]
    return Resolution(verdicts, keeper, reason, len(distinct(waiting[:, 0])))


class _Screened:
    """Screens each packed pair once."""

    def __init__(self, screen: Callable[[Array, bool], Array], pairs: Array, closeness: Array) -> None:
        self._screen = screen
        self._remember(pairs, closeness)

    def closeness(self, pairs: Array) -> Array:
        if len(new := pairs[~among(pairs, self._pairs)]):
            found = self._screen(unpack(new), False)
            self._remember(np.concatenate([self._pairs, new]), np.concatenate([self._closeness, found]))
        return self._closeness[self._pairs.searchsorted(pairs)]

    def promising(self, pairs: Array) -> Array:
        """Those that pass the bar for a record's further pairs."""
        return pairs[self._screen(unpack(pairs), True) > 0]

    def _remember(self, pairs: Array, closeness: Array) -> None:
        order = np.argsort(pairs, kind="stable")
        self._pairs, self._closeness = pairs[order], closeness[order]


def _crowd_pairs(waiting: Array, closeness: Array, screened: _Screened, rank: Array, protected: Array, tried: Array) -> Array:
    """Packed pairs of a record and the end of its chain, where many end there. Such a record tries nothing else this round."""
    end = chain_ends(waiting, closeness, lambda pairs: screened.closeness(pack(pairs)), rank)
    members = np.flatnonzero((np.bincount(end)[end] > MANY) & (end != np.arange(len(end))) & ~protected)
    pairs = members << 32 | end[members]
    return screened.promising(pairs[~among(pairs, tried)])


def settle(pairs: Array, probability: Array, removable: Array, rank: Array) -> tuple[Array, Array]:
    """The first record of each pair has the lower rank. The other one goes only if it alone is redundant."""
    forward = np.flatnonzero(removable[:, 0])
    forward = forward[np.lexsort([-probability[forward, 0], rank[pairs[forward, 0]]])]
    backward = np.flatnonzero(removable[:, 1] & ~removable[:, 0])
    backward = backward[np.lexsort([-probability[backward, 1], -rank[pairs[backward, 0]]])]
    return _settle(pairs, forward, backward, len(rank))


@kernel
def _settle(pairs: Array, forward: Array, backward: Array, n: int) -> tuple[Array, Array]:
    keeper, reason, needed = np.arange(n), np.full(n, KEPT), np.zeros(n, np.bool_)
    for attempt in range(2):
        for row in forward:  # In order of rank, so the second record's fate is already known.
            lower, higher = pairs[row, 0], pairs[row, 1]
            if reason[lower] == KEPT and reason[higher] == KEPT and not needed[lower]:
                keeper[lower], reason[lower] = higher, 2 * row
        if attempt:
            break
        # If the keeper of many went for one slightly fuller record, they would all be decided again, time after time.
        needed |= np.bincount(keeper, minlength=n) > MANY
        for row in backward:
            lower, higher = pairs[row, 0], pairs[row, 1]
            if reason[lower] == KEPT and reason[higher] == KEPT and not needed[higher]:
                keeper[higher], reason[higher], needed[lower] = lower, 2 * row + 1, True
        # Those whose keeper has just gone come back, and look for another.
        for record in range(n):
            if reason[record] != KEPT and reason[keeper[record]] != KEPT:
                keeper[record], reason[record] = record, KEPT
            elif reason[record] != KEPT:
                needed[keeper[record]] = True
    return keeper, reason
