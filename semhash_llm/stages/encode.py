"""Turns texts into sketches. The result depends only on the text and the weights."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from semhash_llm.arrays import Array, list_offsets, to_arrow, to_numpy
from semhash_llm.kernels import kernel
from semhash_llm.networks.inputs import TextBatch
from semhash_llm.networks.scorer import token_weights
from semhash_llm.segments import Segments
from semhash_llm.text.anchors import Anchors, find_anchors
from semhash_llm.text.minhash import sketch_texts
from semhash_llm.text.tokens import IDEOGRAPH, KIND, WORD, Tokens, tokenise
from semhash_llm.weights import Weights

# A stored anchor is its key, then the content score of its place in these lowest bits.
CONTENT_BITS = 8
EMBEDDING_SCALE = 254  # Few components of a unit vector of this width pass 0.5.


class Sketches(NamedTuple):
    """What blocking and screening read, for every record."""

    minhash: Array
    code: Array
    entropy: Array
    fullness: Array
    anchor_offsets: Array
    anchors: Array  # Sorted and distinct within each record.

    @classmethod
    def of(cls, segments: Segments) -> "Sketches":
        anchors = segments.column("anchors")
        columns = (to_numpy(segments.column(name)) for name in ("minhash", "code", "entropy", "fullness"))
        return cls(*columns, list_offsets(anchors), to_numpy(anchors))  # type: ignore[call-arg]


def quantised_content(logits: torch.Tensor) -> torch.Tensor:
    """Rounding first makes every stage see the very scores that are stored."""
    return (logits.sigmoid() * 255).round().to(torch.uint8)


@torch.inference_mode()
def encode(texts: pa.Array, weights: Weights) -> dict[str, pa.Array]:
    tokens = tokenise(texts, weights.lexicon)
    batch = TextBatch.of(tokens)
    logits, attention = weights.scorer(batch)
    chunk_content = quantised_content(logits)
    content = ((chunk_content + 1.0) / 256).index_select(0, batch.token_chunk)
    embedding = weights.student(batch.word, batch.shape, content * batch.idf, batch.text_offsets)
    code = np.packbits(weights.hash_head(embedding).numpy() > 0, axis=1).view(np.int64)
    minhash, entropy = sketch_texts(tokens, token_weights(batch, content, attention).numpy())
    return {
        "content": to_arrow(chunk_content.numpy(), tokens.text_chunks),
        "embedding": to_arrow((embedding * EMBEDDING_SCALE).round().clamp(-127, 127).to(torch.int8).numpy()),
        "code": to_arrow(code),
        "minhash": to_arrow(minhash),
        "entropy": to_arrow(entropy),
        "fullness": to_arrow(_fullness(tokens, content.numpy())),
        "anchors": to_arrow(*_distinct_anchors(find_anchors(tokens), content.numpy())),
    }


@kernel
def _fullness(tokens: Tokens, content: Array) -> Array:
    """How much a text holds, for ranking. Boilerplate, doubled words and typos count less, so a clean original comes first."""
    offsets, hashes, size, level, shape = tokens.offsets, tokens.hash, tokens.size, tokens.level, tokens.shape
    fullness = np.zeros(len(offsets) - 1, np.int64)
    for text in range(len(fullness)):
        total, previous = 0, -1
        for i in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
            unknown = (level[i] == 0) & ((shape[i] & KIND == WORD) | (shape[i] & KIND == IDEOGRAPH))
            total += size[i] * (hashes[i] != previous) * (1 if content[i] < 0.35 else 12 if unknown else 20)
            previous = hashes[i]
        fullness[text] = total
    return fullness


def _distinct_anchors(anchors: Anchors, content: Array) -> tuple[Array, Array]:
    return _sorted_distinct(anchors.key << CONTENT_BITS | (content[anchors.position] * 255).astype(np.int64), anchors.offsets)


@kernel
def _sorted_distinct(values: Array, offsets: Array) -> tuple[Array, Array]:
    bounds, count = np.zeros(len(offsets), np.int64), 0
    for text in range(len(offsets) - 1):
        for value in np.sort(values[offsets[text] : offsets[text + 1]]):
            repeated = count > bounds[text] and values[count - 1] >> CONTENT_BITS == value >> CONTENT_BITS
            count += not repeated
            values[count - 1] = value
        bounds[text + 1] = count
    return values[:count], bounds
