"""Aligns two texts token by token, in about linear time, whatever the order of their passages."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import ODD, inner_kernel, kernel, u64

UNMATCHED = -1
SEED_TOKENS, SEED_TRIES = 3, 12
ROOMY_TOKENS = 1 << 14  # Up to here, a sparser table of seeds still fits in the cache.
# Long runs are matched first, so that a stock phrase cannot take tokens from the passage that they belong to.
LONG_RUN, SHORT_RUN = 60, 20
MAX_GAP_CELLS, OPEN_GAP_TOKENS = 24_000, 48


@inner_kernel
def phrase_at(hashes: Array, at: int) -> np.uint64:
    """A hash of SEED_TOKENS tokens. Its high bits are the good ones."""
    first = u64(at)
    return ((u64(hashes[first]) * ODD + u64(hashes[first + u64(1)])) * ODD + u64(hashes[first + u64(2)])) * ODD


@kernel
def align(x: Array, x_size: Array, y: Array) -> tuple[Array, Array, Array]:
    """For token hashes x and y: each x token's partner in y, each y token's in x, and which x tokens lie in a whole run."""
    in_y, in_x = np.full(len(x), UNMATCHED, np.int32), np.full(len(y), UNMATCHED, np.int32)
    _match_runs(x, x_size, y, in_y, in_x)
    in_run = in_y >= 0
    start, scratch = 0, np.empty(3 * MAX_GAP_CELLS, np.int16)
    while start < len(x):
        stop = start
        while stop < len(x) and in_y[stop] < 0:
            stop += 1
        if stop > start:
            _match_gap(x, y, in_y, in_x, start, stop, scratch)
        start = stop + 1
    return in_y, in_x, in_run


@inner_kernel
def facing(partner: Array, back: Array, start: int, stop: int, limit: int) -> tuple[int, int, int, int]:
    """The other text's unmatched runs that face our unmatched [start, stop): one after our left neighbour's partner and one
    before our right neighbour's, of at most `limit` tokens each. They are the same run if the gap is closed."""
    low = partner[start - 1] + 1 if start > 0 else 0
    high = partner[stop] if stop < len(partner) else len(back)
    after, before = low, high
    while after < min(len(back), low + limit) and back[after] < 0:
        after += 1
    while before > max(0, high - limit) and back[before - 1] < 0:
        before -= 1
    return low, after, before, high


@kernel
def _match_runs(x: Array, x_size: Array, y: Array, in_y: Array, in_x: Array) -> None:
    bits = int(np.log2(len(y) + 1)) + (3 if len(y) < ROOMY_TOKENS else 2)
    shift = u64(64 - bits)
    heads, following = np.full(1 << bits, -1, np.int32), np.empty(len(y), np.int32)
    for j in range(len(y) - SEED_TOKENS, -1, -1):
        slot = phrase_at(y, j) >> shift
        following[j], heads[slot] = heads[slot], j
    seeded = np.ones(len(x), np.bool_)  # Whether even a short run may start at each token.
    for shortest in (LONG_RUN, SHORT_RUN):
        i, diagonal = 0, 0
        while i <= len(x) - SEED_TOKENS:
            if in_y[u64(i)] >= 0:
                diagonal, i = in_y[u64(i)] - i, i + 1
                continue
            if not seeded[u64(i)]:
                i += 1
                continue
            slot = phrase_at(x, i) >> shift
            while heads[slot] >= 0 and in_x[heads[slot]] >= 0:  # Keeps repetitive text linear.
                heads[slot] = following[heads[slot]]
            best, best_length, best_size = 0, 0, 0
            # The place that continues the last match is tried first, so it wins a tie.
            j, chained = i + diagonal, heads[slot]
            for _ in range(SEED_TRIES if chained >= 0 else 0):
                length, size, room = 0, 0, min(len(x) - i, len(y) - j)
                while length < room:
                    ours, theirs = u64(i + length), u64(j + length)
                    if (x[ours] != y[theirs]) | (in_x[theirs] & in_y[ours] != UNMATCHED):
                        break
                    length, size = length + 1, size + x_size[ours]
                if length > best_length:
                    best, best_length, best_size = j, length, size
                if chained < 0:
                    break
                j, chained = chained, following[chained]
            if best_size < shortest:
                seeded[u64(i)], i = best_size >= SHORT_RUN, i + 1
                continue
            for step in range(best_length):
                in_y[u64(i + step)], in_x[u64(best + step)] = best + step, i + step
            diagonal, i = best - i, i + best_length


@inner_kernel
def _match_gap(x: Array, y: Array, in_y: Array, in_x: Array, start: int, stop: int, scratch: Array) -> None:
    low, after, before, high = facing(in_y, in_x, start, stop, MAX_GAP_CELLS // max(stop - start, 100))
    at_edge = (start == 0) != (stop == len(x))
    # At the edge of an excerpt or a template, the other text goes on with something unrelated.
    if after == high and before == low and not (at_edge and max(stop - start, high - low) > OPEN_GAP_TOKENS):
        _extend(x, y, in_y, in_x, scratch, start, stop - start, low, high - low, 1, 0)
        return
    if start > 0:
        _extend(
            x, y, in_y, in_x, scratch, start, min(stop - start, OPEN_GAP_TOKENS), low, min(after - low, OPEN_GAP_TOKENS), 1, 3
        )
    if stop < len(x):
        free = 0
        while free < min(stop - start, OPEN_GAP_TOKENS) and in_y[stop - 1 - free] < 0:
            free += 1
        _, _, before, high = facing(in_y, in_x, stop, stop, OPEN_GAP_TOKENS)
        _extend(x, y, in_y, in_x, scratch, stop - 1, free, high - 1, high - before, -1, 3)


@inner_kernel
def _extend(
    x: Array, y: Array, in_y: Array, in_x: Array, score: Array, i: int, rows: int, j: int, columns: int, step: int, skip: int
) -> None:
    """Match tokens in order from (i, j) on, for as far as that pays: a match earns 10, and a skipped token costs `skip`."""
    if rows == 0 or columns == 0:
        return
    width = columns + 1  # `score` holds the table row after row.
    for c in range(width):
        score[c] = -skip * c
    best, row, column = 0, 0, 0
    for r in range(1, rows + 1):
        token = x[i + (r - 1) * step]
        value = -skip * r
        here = u64(r * width)
        above = u64((r - 1) * width)
        score[here] = value
        for c in range(1, width):
            value = max(value, score[above + u64(c)]) - skip
            if token == y[u64(j + (c - 1) * step)]:
                value = max(value, score[above + u64(c - 1)] + 10)
                if value > best:
                    best, row, column = value, r, c
            score[here + u64(c)] = value
    while row > 0 and column > 0:
        a, b, cell = i + (row - 1) * step, j + (column - 1) * step, row * width + column
        if x[a] == y[b] and score[cell] == score[cell - width - 1] + 10:
            in_y[a], in_x[b], row, column = b, a, row - 1, column - 1
        elif score[cell] == score[cell - width] - skip:
            row -= 1
        else:
            column -= 1
