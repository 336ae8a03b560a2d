"""Reads a batch of pairs again, aligns them, and prepares what triage and MGFN are shown."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from semhash_llm.arrays import Array, offsets_of
from semhash_llm.kernels import kernel
from semhash_llm.networks.inputs import describe_tokens
from semhash_llm.networks.mgfn import CHARACTER_ROWS, WORD_ROWS, PairBatch
from semhash_llm.networks.student import Student
from semhash_llm.pairs import edits as e
from semhash_llm.pairs.evidence import Evidence, gather_evidence
from semhash_llm.pairs.side import Texts, spread_content
from semhash_llm.pairs.windows import INSIDE, PADDING, WINDOW_TOKENS, Windows
from semhash_llm.runtime.columns import Ragged
from semhash_llm.stages.encode import Encoded
from semhash_llm.text.anchors import PassageCounts, find_anchors
from semhash_llm.text.lexicon import MAX_LEVEL
from semhash_llm.text.tokens import AFTER_NEWLINE, AFTER_SPACE, LOOKS, Tokens, tokenise
from semhash_llm.weights import Weights

WINDOW_CHARS, CONTEXT_CHARS = 24, 5
DIFFERENCES = (*e.EDITS, "notation")


class Compared(NamedTuple):
    texts: Texts
    pairs: Array  # Numbers of texts in this batch.
    embedding: Array  # Per text.
    similarity: Array  # Per pair: the student's cosine, and the weighted Jaccard estimate.
    evidence: Evidence
    features: Array  # [pair, direction, feature]

    def differences(self) -> Array:
        """[pair, direction, window]: a place in DIFFERENCES, our byte span, and the other text's."""
        edit, tokens = self.evidence.windows.edit, self.texts.tokens
        found = np.full((*edit.shape[:3], 5), PADDING, np.int32)
        pair, direction, window = used = np.nonzero(edit[..., e.EDIT_KIND] != PADDING)
        found[pair, direction, window, 0] = edit[used][:, e.EDIT_KIND]
        for half in range(2):
            start, stop = edit[used][:, 2 * half : 2 * half + 2].T
            end = np.where(stop > tokens.offsets[self.pairs[pair, direction ^ half]], tokens.end[stop - 1], 0)
            found[pair, direction, window, 1 + 2 * half] = np.where(stop > start, tokens.start[np.minimum(start, stop - 1)], end)
            found[pair, direction, window, 2 + 2 * half] = end
        noted = self.evidence.notation.any(2)
        found[noted, -1] = np.insert(self.evidence.notation[noted], 0, DIFFERENCES.index("notation"), 1)
        return found

    def windows_for(self, pair: Array, direction: Array, triage: Array, student: Student) -> PairBatch:
        """MGFN's input for the chosen directed pairs."""
        edit, token, fate = Windows(*(array[pair, direction] for array in self.evidence.windows))
        tokens, present = self.texts.tokens, token != PADDING
        runs = edit[..., [e.STOP, e.OTHER_STOP]] - edit[..., [e.START, e.OTHER_START]]
        own, other = self.pairs[pair, direction], self.pairs[pair, 1 - direction]
        at_edges = [edit[..., e.START] == tokens.offsets[own, None], edit[..., e.STOP] == tokens.offsets[own + 1, None]]
        edit_measures = np.concatenate([np.log1p(runs), edit[..., e.LIKENESS :] / [50, 15, 15], np.stack(at_edges, 2)], 2)
        word, shape, level = tokens.hash[token], tokens.shape[token], tokens.level[token]
        whole = self.embedding[np.stack([own, other], 1)]
        meaning, likeness = _meaning(student, word, shape, level, present, fate >= INSIDE, whole)
        token_measures = np.stack([level / MAX_LEVEL, self.texts.content[token], likeness], 4) * 255
        arrays = (
            self.features[pair, direction],
            triage,
            edit[..., e.EDIT_KIND].astype(np.int8),
            edit_measures.astype(np.float16),
            meaning.astype(np.float16),
            np.where(present, word % WORD_ROWS, 0).astype(np.int16),
            np.where(present, (shape & LOOKS).astype(np.int16), PADDING),
            fate,
            (token_measures * present[..., None]).astype(np.uint8),
            _window_chars(tokens, token.reshape(-1, WINDOW_TOKENS), fate.reshape(-1, WINDOW_TOKENS)).reshape(
                *token.shape[:3], -1
            ),
        )
        return PairBatch(*map(torch.from_numpy, arrays))


def compare(pairs: Array, corpus: Ragged, encoded: Encoded, counts: PassageCounts, weights: Weights) -> Compared:
    ids, local = np.unique(pairs, return_inverse=True)
    local = local.reshape(-1, 2)
    tokens = tokenise(corpus.texts(ids), weights.lexicon)
    anchors = find_anchors(tokens)
    content, content_level = spread_content(tokens, encoded.content.take(ids)[0])
    texts = Texts(tokens, content, content_level, anchors, counts.lookup(anchors.key), weights.roles, weights.lexicon)
    evidence = gather_evidence(texts, local)
    embedding = encoded.embedding.take(ids).astype(np.float32)
    embedding /= np.linalg.norm(embedding, axis=1, keepdims=True) + 1e-6
    minhash = encoded.minhash.take(ids)[local]
    similarity = np.stack([embedding[local].prod(1).sum(1), (minhash[:, 0] == minhash[:, 1]).mean(1)], 1)
    return Compared(texts, local, embedding, similarity, evidence, evidence.features(similarity))


def _meaning(
    student: Student, word: Array, shape: Array, level: Array, present: Array, inside: Array, whole: Array
) -> tuple[Array, Array]:
    """Cosines per window; and per token, its likeness to the nearest token of the opposite run."""
    tensor = partial(torch.as_tensor, device=student.table.device)
    shapes, idf = map(tensor, describe_tokens(shape.ravel(), level.ravel()))
    words, parts = tensor(word), np.stack([inside, present, present & ~inside])
    places, counts = tensor(np.flatnonzero(parts) % word.size), parts.sum(4)
    vectors = student(words.flatten()[places], shapes[places], idf[places], tensor(offsets_of(counts.ravel()).astype(np.int32)))
    run, window, around = vectors.view(*counts.shape, -1) * tensor(counts[..., None] > 0)
    texts = tensor(whole)[:, None]
    both = [(run[:, :, 0], run[:, :, 1]), (window[:, :, 0], window[:, :, 1]), (run[:, :, 0], around[:, :, 0])]
    both += [(run[:, :, 0], texts[:, :, 1]), (run[:, :, 1], texts[:, :, 0]), (run[:, :, 0], texts[:, :, 0])]
    rows = F.normalize(F.embedding(student.rows_of(words), student.table), dim=4) * tensor(inside)[..., None]
    cosines = rows[:, :, 0] @ rows[:, :, 1].mT
    likeness = torch.stack([cosines.amax(3), cosines.amax(2)], 2).clamp(0, 1)
    return torch.stack([(a * b).sum(2) for a, b in both], 2).numpy(force=True), likeness.numpy(force=True)


@kernel
def _window_chars(tokens: Tokens, token: Array, fate: Array) -> Array:
    """The characters of each window, from shortly before its edit."""
    out = np.zeros((len(token), WINDOW_CHARS), np.int16)
    chars = tokens.chars
    bounds = tokens.char_offsets
    shape = tokens.shape
    for window in range(len(token)):
        spelt, first_inside = [0][:0], -1
        for place in range(WINDOW_TOKENS):
            at, inside = token[window, place], int(fate[window, place] >= INSIDE)
            if at == PADDING:
                break
            if inside and first_inside < 0:
                first_inside = len(spelt)
            if shape[at] & (AFTER_SPACE | AFTER_NEWLINE):
                spelt.append(2 * 32 + inside)
            for char in range(bounds[at], min(bounds[at + 1], bounds[at] + WINDOW_CHARS)):
                spelt.append(2 * (chars[char] % CHARACTER_ROWS) + inside)
        start = max(first_inside - CONTEXT_CHARS, 0)
        for place in range(min(WINDOW_CHARS, len(spelt) - start)):
            out[window, place] = spelt[start + place]
    return out
