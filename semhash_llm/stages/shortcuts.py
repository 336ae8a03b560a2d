"""Among many near-copies, a record's closest candidate will itself be removed, and the record would have to be decided again.

So it first tries the record at the end of that chain of closest candidates.
"""

from collections.abc import Callable

import numpy as np

from semhash_llm.arrays import Array, distinct, pack, unpack

MANY = 32
NEAR_COPY = 1.3  # In closeness, which is at most 3.


def oriented(pairs: Array, rank: Array) -> Array:
    """With the lower-ranked record first."""
    return np.where((rank[pairs[:, 0]] > rank[pairs[:, 1]])[:, None], pairs, pairs[:, ::-1])


def chain_ends(pairs: Array, closeness: Array, screen: Callable[[Array], Array], rank: Array) -> Array:
    """For each record, where its chain ends, which may be itself. Ends at which many arrive are chained in turn."""
    end, links = np.arange(len(rank)), pairs
    while len(links):
        by_closeness = np.argsort(closeness, kind="stable")
        end[links[by_closeness, 0]] = links[by_closeness, 1]  # Of repeated assignments, NumPy keeps the last.
        while (end[end] != end).any():
            end = end[end]
        ends, is_busy = end[pairs], np.bincount(end) > MANY
        links = unpack(distinct(pack(oriented(ends[(ends[:, 0] != ends[:, 1]) & is_busy[ends].all(1)], rank))))
        closeness = screen(links)
        links, closeness = links[closeness >= NEAR_COPY], closeness[closeness >= NEAR_COPY]
    return end
