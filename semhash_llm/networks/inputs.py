"""Tokens as the tensors that the scorer and the student read."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from semhash_llm.arrays import Array, owners_of
from semhash_llm.kernels import kernel
from semhash_llm.text.lexicon import MAX_LEVEL
from semhash_llm.text.tokens import KIND, LOOKS, NUMBER, WORD, Tokens, information

FREQUENCY_BANDS = 8
SHAPES = (LOOKS + 1) * FREQUENCY_BANDS


class TextBatch(NamedTuple):
    word: Tensor  # Per token.
    cue: Tensor  # The word, except that all figures are one, and so are all unknown words.
    shape: Tensor
    idf: Tensor
    token_chunk: Tensor
    chunk_size: Tensor  # Per chunk.
    chunk_text: Tensor
    chunk_offsets: Tensor
    text_offsets: Tensor  # Per text: where its tokens start, and where its chunks do.
    text_chunks: Tensor

    @classmethod
    def of(cls, tokens: Tokens) -> "TextBatch":
        described = (
            _cues(tokens.hash, tokens.shape, tokens.level),
            *describe_tokens(tokens.shape, tokens.level),
            *_describe_chunks(tokens.size, tokens.chunk_offsets),
        )
        bounds = tokens.chunk_offsets, tokens.offsets.astype(np.int32), tokens.text_chunks
        return cls(*map(torch.from_numpy, (tokens.hash, *described, owners_of(tokens.text_chunks), *bounds)))


@kernel
def describe_tokens(shapes: Array, levels: Array) -> tuple[Array, Array]:
    shape, idf = np.empty(len(shapes), np.int32), np.empty(len(shapes), np.float32)
    for i in range(len(shapes)):
        shape[i] = (shapes[i] & LOOKS) * FREQUENCY_BANDS + levels[i] * FREQUENCY_BANDS // (MAX_LEVEL + 1)
        idf[i] = information(shapes[i], levels[i])
    return shape, idf


@kernel
def _cues(hashes: Array, shapes: Array, levels: Array) -> Array:
    cues = np.empty(len(hashes), np.int32)
    for i in range(len(hashes)):
        kind = shapes[i] & KIND
        cues[i] = kind if (kind == NUMBER) | ((kind == WORD) & (levels[i] == 0)) else hashes[i]
    return cues


@kernel
def _describe_chunks(sizes: Array, chunk_offsets: Array) -> tuple[Array, Array]:
    token_chunk = np.empty(len(sizes), np.int32)
    chunk_size = np.empty(len(chunk_offsets) - 1, np.float32)
    for chunk in range(len(chunk_size)):
        total = 0
        for i in range(np.uint64(chunk_offsets[chunk]), np.uint64(chunk_offsets[chunk + 1])):
            total += sizes[i]
            token_chunk[i] = chunk
        chunk_size[chunk] = total
    return token_chunk, chunk_size
