"""The one tokeniser, for training and inference.

A token is a word, a number, a symbol, or one character of a script without spaces. White space and punctuation are not
tokens: they set flags on the token that follows, so rewrapping a text leaves its tokens as they were.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, bytes_of
from semhash_llm.kernels import ODD, bit_count, i64, inline_kernel, inner_kernel, kernel, mix, u64
from semhash_llm.text import fold
from semhash_llm.text.lexicon import MAX_LEVEL, Lexicon, levels_of
from semhash_llm.text.words import load_word, store_widened

# A token's shape: its kind in the lowest two bits, then flags, then a hash of the brackets before it.
WORD, NUMBER, IDEOGRAPH, SYMBOL = fold.LETTER, fold.DIGIT, fold.IDEOGRAPH, fold.SYMBOL
KIND = 3
CAPITAL, SHOUTED, AFTER_SPACE, AFTER_NEWLINE, AFTER_STOP, AFTER_PUNCTUATION, QUOTED = (1 << bit for bit in range(2, 9))
LOOKS = QUOTED - 1
BRACKETS_SHIFT = 9
UNDERSCORE = ord("_") % 127 + 1  # The hash of that bracket alone.

# Sizes are in characters of English. An ideograph says about as much as three.
IDEOGRAPH_SIZE = 3
CHUNK_SIZE = 64
NO_TOKEN, FIRST_HAN = -1, 0x4E00
BYTES = u64(0x0101010101010101)
# For the byte that ends a word: the next word's flags, if a space is or follows that byte.
GAP_FLAGS = np.zeros(256, np.uint16)
GAP_FLAGS[list(b" ,;.")] = AFTER_SPACE | np.array([0, AFTER_PUNCTUATION, AFTER_PUNCTUATION, AFTER_STOP])

_RARITY = ((26 - np.arange(MAX_LEVEL + 1)) / 16).clip(0.1, 1)
INFORMATION = np.empty((KIND + 1, MAX_LEVEL + 1), np.float32)
INFORMATION[WORD], INFORMATION[IDEOGRAPH], INFORMATION[NUMBER], INFORMATION[SYMBOL] = _RARITY, _RARITY / 2, 1, 0.3


class Tokens(NamedTuple):
    """The tokens of a batch of texts, end to end."""

    offsets: Array  # Where each text's tokens start.
    hash: Array
    unit: Array  # The hash of what the lexicon counts: the word, or an ideograph together with the one before it.
    level: Array  # How frequent the unit is in the language; 0 if unknown.
    shape: Array
    size: Array
    start: Array  # Byte positions within the token's own text.
    end: Array
    char_offsets: Array
    chars: Array  # Folded characters, cut to 16 bits.
    chunk_offsets: Array  # A chunk is a line, a sentence or about eleven words, whichever is shortest.
    text_chunks: Array  # Where each text's chunks start.
    data: Array  # The texts' bytes, and where each text's start.
    bounds: Array


def tokenise(texts: pa.Array, lexicon: Lexicon) -> Tokens:
    raw = bytes_of(texts)
    offsets, hashes, shape, start, end, char_offsets, chars = _scan(*raw, lexicon.fold_table)
    unit, size, chunk_offsets, text_chunks = _group(offsets, hashes, shape, char_offsets)
    level = levels_of(unit, lexicon.buckets)
    return Tokens(offsets, hashes, unit, level, shape, size, start, end, char_offsets, chars, chunk_offsets, text_chunks, *raw)


@inner_kernel
def information(shape: int, level: int) -> float:
    """Roughly a token's IDF, from 0.1 for "the" to 1 for a rare word or a figure."""
    return INFORMATION[u64(shape & KIND), u64(level)]


@inline_kernel
def point_at(data: Array, at: int) -> tuple[int, int]:
    """The code point of the UTF-8 here, and where the next one starts."""
    point = i64(data[u64(at)])
    if point < 0x80:
        return point, at + 1
    if point < 0xE0:
        return (point & 31) << 6 | data[at + 1] & 63, at + 2
    if point < 0xF0:
        return (point & 15) << 12 | (data[u64(at + 1)] & 63) << 6 | data[u64(at + 2)] & 63, at + 3
    return (point & 7) << 18 | (data[at + 1] & 63) << 12 | (data[at + 2] & 63) << 6 | data[at + 3] & 63, at + 4


@inner_kernel
def _digits_at(data: Array, at: int, stop: int) -> int:
    count = 0
    while count < 4 and at + count < stop and 48 <= data[at + count] <= 57:
        count += 1
    return count


@inner_kernel
def _hashed(state: np.uint64, point: Any) -> np.uint64:
    return (state ^ state >> u64(31) ^ u64(point)) * ODD


@inner_kernel
def _lower_case_run(data: Array, at: int, first: int) -> tuple[np.uint64, int]:
    """Eight bytes as one number, with the bits of `first` set, and how many of them are a to z before one is not."""
    letters = load_word(data, at) | u64(first)
    # An addition sets a byte's highest bit if the byte is at least "a", and another if it is past "z".
    low = letters & u64(0x7F) * BYTES
    others = (~(low + u64(128 - 97) * BYTES) | low + u64(128 - 123) * BYTES | letters) & u64(0x80) * BYTES
    return letters, bit_count(~others & others - u64(1)) >> 3


@kernel
def _scan(data: Array, bounds: Array, table: Array) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    room = len(data) + 1
    offsets = np.zeros(len(bounds), np.int64)
    hashes, shapes = np.empty(room, np.int32), np.empty(room, np.uint16)
    starts, ends = np.empty(room, np.int32), np.empty(room, np.int32)
    char_offsets, chars = np.empty(room, np.int32), np.empty(room, np.uint16)
    last, n_chars, state, states, first = -1, 0, u64(0), np.empty(9, np.uint64), 0
    for text in range(len(bounds) - 1):
        base, stop = bounds[text], bounds[text + 1]
        at, inside, flags, quoted = base, NO_TOKEN, AFTER_NEWLINE, 0
        while at < stop:
            begin = at
            point, at = point_at(data, at)
            if point < fold.TABLE_POINTS:
                found = i64(table[u64(point)])
            else:
                rare = fold.IDEOGRAPH if point < 0x40000 else fold.INVISIBLE if point >> 16 == 14 else fold.SYMBOL
                found = point | rare << fold.CLASS_SHIFT
            parts = found >> fold.COUNT_SHIFT
            for part in range(max(parts, 1)):
                entry = i64(table[(found & fold.POINT_MASK) + part]) if parts else found
                point, kind = entry & fold.POINT_MASK, entry >> fold.CLASS_SHIFT & 15
                if kind >= fold.SYMBOL:
                    following = data[at] if at < stop else 0
                    if kind == fold.MARK:
                        kind = SYMBOL if inside == NO_TOKEN else fold.MARK
                    elif kind == fold.INVISIBLE or (kind == fold.APOSTROPHE and inside == WORD and 97 <= following | 32 <= 122):
                        continue
                    elif inside == NUMBER and (point == 44 or point == 46) and 48 <= following <= 57:
                        if point == 44 and _digits_at(data, at, stop) == 3:  # A thousands separator.
                            continue
                        kind = NUMBER
                    elif point == 45 and (inside == NO_TOKEN or inside == SYMBOL) and 48 <= following <= 57:  # -5
                        kind = SYMBOL
                    elif point == 33 and (following == 61 or (inside == NO_TOKEN and 97 <= following <= 122)):  # != and !x
                        kind = SYMBOL
                    elif point == 62 and flags & AFTER_NEWLINE and (following == 32 or following == 62):  # A quoted line.
                        quoted = QUOTED
                        continue
                    elif kind != SYMBOL:
                        inside = NO_TOKEN
                        if kind == fold.SPACE:
                            flags |= AFTER_SPACE
                        elif kind == fold.NEWLINE:
                            flags, quoted = flags | AFTER_NEWLINE, 0
                        elif kind == fold.STOP:
                            flags |= AFTER_STOP
                        else:
                            flags |= AFTER_PUNCTUATION
                            if kind == fold.BRACKET:
                                brackets = ((flags >> BRACKETS_SHIFT) * 31 + point) % 127 + 1
                                flags = flags & LOOKS | brackets << BRACKETS_SHIFT
                        continue
                if kind == fold.MARK or (kind == inside and kind <= NUMBER):
                    if entry & fold.UPPER_BIT and kind == WORD:
                        shapes[u64(last)] |= SHOUTED
                else:
                    last, inside, state = last + 1, kind, u64(0)
                    shapes[u64(last)] = kind | flags | quoted | (CAPITAL if entry & fold.UPPER_BIT else 0)
                    starts[u64(last)], char_offsets[u64(last)], flags = begin - base, n_chars, 0
                state = _hashed(state, point)
                hashes[u64(last)], ends[u64(last)], chars[u64(n_chars)] = state >> u64(33), at - base, point
                n_chars += 1
            # The commonest cases by far have short cuts: a run of plain ideographs, and plain words of ASCII.
            while inside == IDEOGRAPH and at < stop and 0xE4 <= data[u64(at)] <= 0xE9:
                point = (data[u64(at)] & 15) << 12 | (data[u64(at + 1)] & 63) << 6 | data[u64(at + 2)] & 63
                if point < FIRST_HAN:
                    break
                at, last, state = at + 3, last + 1, _hashed(u64(0), point)
                shapes[u64(last)], starts[u64(last)], char_offsets[u64(last)] = IDEOGRAPH | quoted, at - 3 - base, n_chars
                hashes[u64(last)], ends[u64(last)], chars[u64(n_chars)] = state >> u64(33), at - base, point
                n_chars += 1
            while inside == WORD and at + 11 <= stop:
                letters, length = _lower_case_run(data, at, first)
                states[0] = state
                store_widened(chars, n_chars, letters)
                for i in range(8):  # All eight, because a loop that ends with the word would be mispredicted.
                    states[i + 1] = state = _hashed(state, letters >> u64(8 * i) & u64(255))
                at, n_chars, state, first = at + length, n_chars + length, states[u64(length)], 0
                if length:
                    hashes[u64(last)], ends[u64(last)] = state >> u64(33), at - base
                if length == 8:
                    continue
                mark = data[u64(at)]
                after = at + 1 + (mark != 32)
                if (
                    (GAP_FLAGS[mark] == 0)
                    | (data[u64(after - 1)] != 32)
                    | (u64((data[u64(after)] | 32) - 97) >= 26)
                    | (after + 11 > stop)
                ):
                    break
                at, last, state, first = after, last + 1, u64(0), 32
                shapes[u64(last)] = WORD | GAP_FLAGS[mark] | quoted | CAPITAL * (data[u64(at)] < 97)
                starts[u64(last)], char_offsets[u64(last)] = at - base, n_chars
        offsets[text + 1] = last + 1
    n = last + 1
    char_offsets[n] = n_chars
    return offsets, hashes[:n], shapes[:n], starts[:n], ends[:n], char_offsets[: n + 1], chars[:n_chars]


@kernel
def _group(offsets: Array, hashes: Array, shapes: Array, char_offsets: Array) -> tuple[Array, Array, Array, Array]:
    units, sizes = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.uint8)
    chunk_offsets = np.empty(len(hashes) + 1, np.int32)
    text_chunks = np.zeros(len(offsets), np.int64)
    n_chunks = 0
    for text in range(len(offsets) - 1):
        filled, after_ideograph = 0, False
        for i in range(u64(offsets[text]), u64(offsets[text + 1])):
            shape, ideograph = shapes[i], shapes[i] & KIND == IDEOGRAPH
            paired = ideograph and after_ideograph
            units[i] = mix(u64(hashes[i - u64(1)]) << u64(32) | u64(hashes[i])) >> u64(33) if paired else u64(hashes[i])
            sizes[i] = IDEOGRAPH_SIZE if ideograph else min(char_offsets[i + u64(1)] - char_offsets[i] + 1, 255)
            if filled >= CHUNK_SIZE or shape & (AFTER_NEWLINE | AFTER_STOP) or (paired and shape & AFTER_SPACE):
                chunk_offsets[n_chunks], n_chunks, filled = i, n_chunks + 1, 0
            filled, after_ideograph = filled + sizes[i], ideograph
        text_chunks[text + 1] = n_chunks
    chunk_offsets[n_chunks] = len(hashes)
    return units, sizes, chunk_offsets[: n_chunks + 1], text_chunks
