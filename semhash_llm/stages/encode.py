"""Turns texts into sketches. The result depends only on the text and the weights."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from semhash_llm.arrays import Array
from semhash_llm.kernels import kernel
from semhash_llm.networks.inputs import TextBatch
from semhash_llm.networks.scorer import token_weights
from semhash_llm.runtime.columns import Column, Ragged, numbers, ragged
from semhash_llm.runtime.shelf import Digested, Segment
from semhash_llm.runtime.workers import Workers
from semhash_llm.text.anchors import CONTEXT_BITS, find_anchors
from semhash_llm.text.minhash import sketch_texts
from semhash_llm.text.tokens import IDEOGRAPH, KIND, WORD, Tokens, tokenise
from semhash_llm.weights import Weights

MAX_TEXT_BYTES = 64 << 20
# A stored anchor is its key, then its context, then the content score of its place.
CONTENT_BITS = 3
KEY_SHIFT = 2 * CONTEXT_BITS + CONTENT_BITS
CONTENT_MASK = (1 << CONTENT_BITS) - 1
EMBEDDING_SCALE = 254  # Few components of a unit vector of this width pass 0.5.


class Sketches(NamedTuple):
    """What blocking and screening read of some records."""

    minhash: Array
    code: Array
    anchors: Array
    anchor_offsets: Array


class Encoded(Digested):
    """The segments that `encode` made of a corpus, by column."""

    def __init__(self, segments: list[Segment]) -> None:
        self.segments = segments
        self.content, self.anchors = Ragged.of(segments, "content"), Ragged.of(segments, "anchors")
        self.minhash, self.code, self.embedding, self.entropy, self.fullness = (
            Column.of(segments, name) for name in ("minhash", "code", "embedding", "entropy", "fullness")
        )

    def __len__(self) -> int:
        return len(self.anchors)

    def sketches(self, ids: Array) -> Sketches:
        return Sketches(self.minhash.take(ids), self.code.take(ids), *self.anchors.take(ids))


def encode_corpus(
    corpus: Ragged, weights: Weights, workers: Workers, wanted: Array | bool = True, known: Encoded | None = None
) -> Encoded:
    """A record that is not wanted, or is over the size limit, keeps its row, with the sketches of an empty text.

    `known` holds the corpus's first records, if those were encoded before.
    """
    chosen, first = (corpus.lengths() <= MAX_TEXT_BYTES) & wanted, len(known or ())
    with workers.stage("encode", "records") as flow:
        flow.entered = flow.passed = flow.entered + int(chosen[first:].sum())
        if known and first == len(corpus):
            return known
        segments = workers.keep(partial(_encode_records, corpus, chosen, weights), corpus.batches(first))
        return Encoded((known.segments if known else []) + segments)


def _encode_records(corpus: Ragged, chosen: Array, weights: Weights, records: range) -> dict[str, Array]:
    return encode(corpus.texts(numbers(records), chosen[records.start : records.stop]), weights)


def quantised_content(logits: torch.Tensor) -> torch.Tensor:
    """Rounding first makes every stage see the very scores that are stored."""
    return (logits.sigmoid() * 255).round().to(torch.uint8)


@torch.inference_mode()
def encode(texts: pa.Array, weights: Weights) -> dict[str, Array]:
    tokens = tokenise(texts, weights.lexicon)
    batch = weights.moved(TextBatch.of(tokens))
    logits, attention = weights.scorer(batch)
    chunk_content = quantised_content(logits)
    content = ((chunk_content + 1.0) / 256).index_select(0, batch.token_chunk)
    information = content * batch.idf
    embedding = weights.student(batch.word, batch.shape, information, batch.text_offsets)
    minhash, entropy = sketch_texts(tokens, token_weights(information, attention).numpy(force=True))
    anchors, per_token = find_anchors(tokens), content.numpy(force=True)
    anchor_content = (per_token[anchors.position] * CONTENT_MASK + 0.5).astype(np.int16)
    return {
        **ragged("content", chunk_content.numpy(force=True), tokens.text_chunks),
        **ragged("anchors", anchors.key << KEY_SHIFT | (anchors.context << CONTENT_BITS | anchor_content), anchors.offsets),
        "embedding": (embedding * EMBEDDING_SCALE).round().clamp(-127, 127).to(torch.int8).numpy(force=True),
        "code": np.packbits(weights.hash_head.bits(embedding).numpy(force=True), axis=1).view(np.int64),
        "minhash": minhash,
        "entropy": entropy,
        "fullness": _fullness(tokens, per_token),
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
