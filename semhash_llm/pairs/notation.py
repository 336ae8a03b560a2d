"""Case, punctuation and indentation are style, and tokens ignore them. This finds where they carry meaning after all.

Restyling shows all through a text. So where two texts agree in style, a difference at a figure, a unit or a variable was
meant: 5 mW and 5 MW, .5 and 5, f'(x) and f(x). In code every difference was.
"""

from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import ODD, inline_kernel, inner_kernel, kernel, u64
from semhash_llm.pairs.edits import UNIT_SIZE
from semhash_llm.pairs.measures import ISOLATED_CONTENT
from semhash_llm.text import fold
from semhash_llm.text import tokens as t

NOWHERE = -1
STRAY_TOKENS = 200  # One difference of style in this many tokens is no restyling yet.
GAP = t.AFTER_STOP | t.AFTER_PUNCTUATION

PRIME, QUOTE, DASH, POINT, BANG, COLON = map(ord, "'\"-.!:")
QUOTES, SIGNIFICANT = tuple(map(ord, "“”„«»")), tuple(map(ord, "()[]{}-'\"_"))
LONG_DASH, TRUE_PRIME, TAB = map(ord, "—′\t")


class Written(NamedTuple):
    """One text's bytes, and its part of `Tokens`."""

    text: Array
    start: Array
    end: Array
    shape: Array
    size: Array
    char_offsets: Array
    chars: Array


@kernel
def written(tokens: t.Tokens, text: int) -> Written:
    own, data = slice(tokens.offsets[text], tokens.offsets[text + 1]), tokens.data[tokens.bounds[text] : tokens.bounds[text + 1]]
    return Written(
        data, tokens.start[own], tokens.end[own], tokens.shape[own], tokens.size[own], tokens.char_offsets[own], tokens.chars
    )


@inner_kernel
def find_notation(own: Written, other: Written, partner: Array, content: Array, table: Array, is_code: bool, out: Array) -> None:
    """If there is a difference that was meant, put our byte span and the other text's into `out`."""
    for at, restyled in (
        _in_case(own, other, partner, content, is_code),
        _in_marks(own, other, partner, content, table, is_code),
        _in_indentation(own, other, partner, content, is_code),
    ):
        if at != NOWHERE and restyled <= len(partner) // STRAY_TOKENS:
            out[0], out[1] = _around(own, at)
            out[2], out[3] = _around(other, partner[at] if at < len(partner) else len(other.shape))


# Each of these three gives a token at which a difference was meant, and the number of differences that are mere style.
@inner_kernel
def _in_case(own: Written, other: Written, partner: Array, content: Array, is_code: bool) -> tuple[int, int]:
    at, restyled = NOWHERE, 0
    for i, j in enumerate(partner):
        changed = (own.shape[i] ^ other.shape[j]) & (t.CAPITAL | t.SHOUTED) if j >= 0 else 0
        if changed and content[i] >= ISOLATED_CONTENT:
            is_abbreviation = changed & t.SHOUTED > 0 and own.size[i] <= UNIT_SIZE
            at, restyled = (i, restyled) if is_code or is_abbreviation or _is_notation(own, i) else (at, restyled + 1)
    return at, restyled


@inner_kernel
def _in_marks(own: Written, other: Written, partner: Array, content: Array, table: Array, is_code: bool) -> tuple[int, int]:
    at, restyled, n, before = NOWHERE, 0, len(partner), -1
    for i in range(n + (n > 0)):  # The gap before each token, and the one after the last.
        j = partner[i] if i < n else len(other.shape)
        is_same_gap, before = j == before + 1 and (j > 0 or i == 0), j
        if not is_same_gap or (i < n and not (own.shape[u64(i)] | other.shape[u64(j)]) & GAP):
            continue
        if content[min(i, n - 1)] >= ISOLATED_CONTENT and not _same_bytes(own, i, other, j):
            (marks, significant), (other_marks, other_significant) = _marks(own, i, table), _marks(other, j, table)
            if marks != other_marks:
                in_formula = significant != other_significant and (_is_operand(own, i - 1) or _is_operand(own, i))
                at, restyled = (i, restyled) if is_code or in_formula else (at, restyled + 1)
    return at, restyled


@inner_kernel
def _in_indentation(own: Written, other: Written, partner: Array, content: Array, is_code: bool) -> tuple[int, int]:
    """Only steps in and out count, so the width of a step may differ."""
    at, rewrapped, ours, theirs, we_indent, they_indent = NOWHERE, 0, 0, 0, False, False
    for i, j in enumerate(partner):
        if j < 0 or not (own.shape[i] | other.shape[j]) & t.AFTER_NEWLINE or content[i] < ISOLATED_CONTENT:
            continue
        if own.shape[i] & other.shape[j] & t.AFTER_NEWLINE:
            depth, other_depth = _indentation(own, i), _indentation(other, j)
            at = i if at == NOWHERE and i and j and np.sign(depth - ours) != np.sign(other_depth - theirs) else at
            ours, theirs, we_indent, they_indent = depth, other_depth, we_indent or depth > 0, they_indent or other_depth > 0
        else:
            rewrapped += not is_code
    return at if is_code or (we_indent and they_indent) else NOWHERE, rewrapped  # Prose often loses its indentation.


@inline_kernel
def _around(side: Written, at: int) -> tuple[int, int]:
    """The bytes of a token and the one before it."""
    return side.start[at - 1] if at else 0, side.end[at] if at < len(side.end) else len(side.text)


@inline_kernel
def _is_operand(side: Written, at: int) -> bool:
    """A figure or a variable. "I" and "a" are words."""
    if not 0 <= at < len(side.shape):
        return False
    kind, char = side.shape[at] & t.KIND, side.chars[side.char_offsets[at]]
    is_word = char == ord("i") or (char == ord("a") and not side.shape[at] & t.CAPITAL)
    return kind == t.NUMBER or (kind == t.WORD and side.size[at] == 2 and not is_word)


@inline_kernel
def _is_notation(side: Written, at: int) -> bool:
    """Whether the word is a variable, or the unit of a figure, and so has no capital for opening a sentence."""
    is_unit = at > 0 and side.shape[at - 1] & t.KIND == t.NUMBER and side.size[at] <= UNIT_SIZE
    by_symbol = (at > 0 and side.shape[at - 1] & t.KIND == t.SYMBOL) or (
        at + 1 < len(side.shape) and side.shape[at + 1] & t.KIND == t.SYMBOL
    )
    return not side.shape[at] & (t.AFTER_STOP | t.AFTER_NEWLINE) and (is_unit or by_symbol or _is_operand(side, at))


@inline_kernel
def gap_before(side: Written, at: int) -> tuple[int, int]:
    """The bytes between a token and the one before it."""
    return side.end[at - 1] if at else 0, side.start[at] if at < len(side.start) else len(side.text)


@inline_kernel
def _same_bytes(own: Written, at: int, other: Written, other_at: int) -> bool:
    """Most gaps are, and need no decoding."""
    (start, stop), (other_start, other_stop) = gap_before(own, at), gap_before(other, other_at)
    same = stop - start == other_stop - other_start
    for step in range(same * (stop - start)):
        same &= own.text[u64(start + step)] == other.text[u64(other_start + step)]
    return same


@inner_kernel
def _marks(side: Written, at: int, table: Array) -> tuple[np.uint64, np.uint64]:
    """Hashes of a gap's punctuation, whatever its typography: of all of it, and of what a formula could use."""
    (place, stop), marks, significant = gap_before(side, at), u64(0), u64(0)
    start = place
    while place < stop:
        point, place = t.point_at(side.text, place)
        entry = table[point] if point < fold.TABLE_POINTS else fold.INVISIBLE << fold.CLASS_SHIFT
        entry = table[entry & fold.POINT_MASK] if entry >> fold.COUNT_SHIFT else entry
        point, kind = entry & fold.POINT_MASK, entry >> fold.CLASS_SHIFT & 15
        if kind < fold.APOSTROPHE or kind == fold.SPACE or kind == fold.NEWLINE:
            continue
        is_prime = kind == fold.APOSTROPHE or point == TRUE_PRIME
        point = PRIME if is_prime else QUOTE if point in QUOTES else DASH if point == LONG_DASH else point
        marks = (marks + u64(point)) * ODD
        if point == POINT:
            counts = place == stop and at < len(side.shape) and side.shape[at] & t.KIND == t.NUMBER
        elif point == BANG:
            counts = place == start + 1 and _is_operand(side, at - 1)
        elif point == COLON or (point == DASH and stop == start + 1):  # Not a label's colon, or the hyphen of "5-year".
            counts = _is_operand(side, at - 1) and _is_operand(side, at)
        else:
            counts = point in SIGNIFICANT
        if counts:
            significant = (significant + u64(point)) * ODD
    return marks, significant


@inline_kernel
def _indentation(side: Written, at: int) -> int:
    (place, stop), depth, counting = gap_before(side, at), 0, True
    for byte in side.text[place:stop]:
        counting = byte == ord("\n") or (counting and (byte == ord(" ") or byte == TAB))
        depth = 0 if byte == ord("\n") else depth + counting * (8 if byte == TAB else 1)
    return depth
