"""Cuts two texts into pieces, by what the other text lacks and what the scorer takes for boilerplate."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch

from semhash_llm.arrays import decoded, strings_to_arrow
from semhash_llm.networks.inputs import TextBatch
from semhash_llm.pairs.align import align
from semhash_llm.pairs.measures import ISOLATED_CONTENT
from semhash_llm.pairs.side import spread_content
from semhash_llm.stages.encode import quantised_content
from semhash_llm.text.tokens import tokenise
from semhash_llm.weights import Weights


class Piece(NamedTuple):
    text: str
    differs: bool = False
    boilerplate: bool = False


@torch.inference_mode()
def marked(a: str, b: str, weights: Weights) -> list[list[Piece]]:
    texts = strings_to_arrow([a, b])
    tokens = tokenise(texts, weights.lexicon)
    content = spread_content(tokens, quantised_content(weights.scorer(weights.moved(TextBatch.of(tokens)))[0]).numpy(force=True))[
        0
    ]
    split, sides = tokens.offsets[1], []
    partners = align(tokens.hash[:split], tokens.size[:split], tokens.hash[split:])
    for text, partner, first in zip(texts.to_pylist(), partners, (0, split), strict=False):
        marks = (partner < 0) + 2 * (content[first : first + len(partner)] < ISOLATED_CONTENT)
        pieces, done = [], 0
        for low, high in pairwise(np.flatnonzero(np.diff(marks, prepend=-1, append=-1)).tolist() if len(marks) else []):
            start, end = max(tokens.start[first + low], done), tokens.end[first + high - 1]
            pieces += [
                Piece(decoded(text[done:start])),
                Piece(decoded(text[start:end]), bool(marks[low] & 1), bool(marks[low] & 2)),
            ]
            done = end
        sides.append([piece for piece in (*pieces, Piece(decoded(text[done:]))) if piece.text])
    return sides
