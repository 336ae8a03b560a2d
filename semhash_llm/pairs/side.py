"""One text of a pair, as the kernels that compare two texts see it."""

from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import kernel
from semhash_llm.text.anchors import Anchors
from semhash_llm.text.fold import FIELD_MARK
from semhash_llm.text.lexicon import Lexicon
from semhash_llm.text.tokens import Tokens


class Texts(NamedTuple):
    """The texts of a batch of pairs."""

    tokens: Tokens
    content: Array  # Per token, from 0 to 1, relative to the most content-like part of its field.
    content_level: Array  # Per text: how sure the scorer is of that part.
    anchors: Anchors
    anchor_count: Array  # In how many texts of the corpus each anchor stands.
    roles: Array
    lexicon: Lexicon


class Side(NamedTuple):
    hash: Array
    unit: Array
    level: Array
    shape: Array
    size: Array
    content: Array
    char_offsets: Array
    chars: Array
    partner: Array  # Each token's match in the other text.


@kernel
def side_of(texts: Texts, text: int, partner: Array) -> Side:
    t = texts.tokens
    low, high = t.offsets[text], t.offsets[text + 1]
    own = slice(low, high)
    return Side(
        t.hash[own],
        t.unit[own],
        t.level[own],
        t.shape[own],
        t.size[own],
        texts.content[own],
        t.char_offsets[low : high + 1],
        t.chars,
        partner,
    )


@kernel
def spread_content(tokens: Tokens, chunk_content: Array) -> tuple[Array, Array]:
    """Every field has content somewhere: a table, or a one-word answer, that is all there is counts in full."""
    chunks, size, chars, char_offsets = tokens.chunk_offsets, tokens.size, tokens.chars, tokens.char_offsets
    content = np.empty(len(size), np.float32)
    levels = np.zeros(len(tokens.offsets) - 1, np.float32)
    for text in range(len(levels)):
        first, stop = tokens.text_chunks[text], tokens.text_chunks[text + 1]
        while first < stop:
            mass, squares, end = 1e-9, 1e-12, first
            while end < stop:
                share, length = (chunk_content[end] + 1) / 256, 0
                if chars[char_offsets[chunks[end]]] == FIELD_MARK:
                    end += end == first
                    break
                for i in range(chunks[end], chunks[end + 1]):
                    length += size[i]
                mass, squares, end = mass + share * length, squares + share * share * length, end + 1
            levels[text] = max(levels[text], squares / mass)
            for chunk in range(first, end):
                relative = min(1.0, (chunk_content[chunk] + 1) / 256 * mass / squares)
                for i in range(chunks[chunk], chunks[chunk + 1]):
                    content[i] = relative
            first = end
    return content, levels
