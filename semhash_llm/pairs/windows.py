"""The windows that MGFN reads: the most suspicious edits of a text, wherever they lie, each with some context."""

from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import inner_kernel, kernel
from semhash_llm.pairs import edits as e
from semhash_llm.pairs.fates import COMMON, MENDED, NEW
from semhash_llm.pairs.measures import edit_content
from semhash_llm.pairs.side import Side
from semhash_llm.text.tokens import information

WINDOWS, CONTEXT, WINDOW_TOKENS = 4, 3, 16
INSIDE = 8  # Added to a token's fate if it is part of the edit, not of the context.
PADDING = -1


class Windows(NamedTuple):
    """Shaped [pair, direction, window], then [own or other text, token] for the last two."""

    edit: Array  # Rows as in `edits`, with tokens counted through the batch. An unused window has kind PADDING.
    token: Array
    fate: Array


@kernel
def most_suspicious(own: Side, other: Side, fates: Array, edits: Array) -> Array:
    """Where the WINDOWS edits stand that most suggest that this text says something of its own."""
    chosen, suspicion = np.full(WINDOWS, PADDING), np.full(WINDOWS, -1.0)
    shape, level, content = own.shape, own.level, own.content
    for at in range(len(edits)):
        edit, lost = edits[at], 0.01
        for i in range(edit[e.START], edit[e.STOP]):
            doubt = 1.0 if fates[i] == NEW else 0.2 if fates[i] == MENDED else 0.4 if fates[i] == COMMON else 0.6
            lost += doubt * information(shape[i], level[i]) * (content[i] + 0.05)
        kind = edit[e.EDIT_KIND]
        score = np.sqrt(lost) + edit_content(own, other, edit) * (
            2.0 if kind <= e.NEGATED else 0.7 if kind <= e.DISPLACED else 0.05
        )
        candidate = at
        for place in range(WINDOWS):
            if score > suspicion[place]:
                score, suspicion[place] = suspicion[place], score
                candidate, chosen[place] = chosen[place], candidate
    return chosen


@inner_kernel
def fill_window(fates: Array, first_token: int, start: int, stop: int, token: Array, fate: Array) -> None:
    """A long run shows its two ends."""
    half, filled, i = WINDOW_TOKENS // 2 - CONTEXT, 0, max(start - CONTEXT, 0)
    while i < min(stop + CONTEXT, len(fates)):
        token[filled], fate[filled] = first_token + i, fates[i] + INSIDE * (start <= i < stop)
        filled, i = filled + 1, max(i + 1, stop - half) if i + 1 == start + half else i + 1
