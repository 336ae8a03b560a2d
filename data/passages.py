"""Passages with the teacher's embeddings, for distilling the student."""

import random
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from data.base import Splits
from data.lexicon import common_words
from data.prose import IDEOGRAPH, crop
from data.sources import Corpus, Sources
from models.teacher import Teacher
from semhash_llm.arrays import Array, strings_to_arrow
from semhash_llm.networks.inputs import TextBatch
from semhash_llm.text.tokens import tokenise
from semhash_llm.weights import Weights

# A small corpus is cropped in several ways, but no more often than this per document.
CROPS_PER_DOCUMENT = 8


class PassageBatch(NamedTuple):
    text: TextBatch
    teacher: Tensor


def draw_passages(sources: Sources, count: int, seed: str) -> list[str]:
    """Distinct passages that are short enough for the teacher to read whole."""
    rng = random.Random(seed)
    crops = (crop(rng, sources.random_doc(rng), 60, 330) for _ in range(min(count, CROPS_PER_DOCUMENT * len(sources.docs))))
    return list(dict.fromkeys(text[: 190 if IDEOGRAPH.search(text) else 520] for text in crops))


class Passages(Splits):
    def __init__(
        self, corpus: Corpus, teacher: Teacher, weights: Weights, counts: dict[str, int], words: dict[str, int], batch_size: int
    ) -> None:
        super().__init__(batch_size)
        self.corpus, self.teacher, self.weights, self.counts, self.words = corpus, teacher, weights, counts, words

    def build(self, split: str) -> list[tuple[str, Array]]:
        # The draw does not depend on the run's seed, so that every seed reuses the teacher's cache.
        texts = draw_passages(self.corpus.split(split), self.counts[split], split)
        return list(zip(texts, self.teacher.embed(texts), strict=True))

    def collate(self, examples: list[tuple[str, Array]]) -> PassageBatch:
        texts, vectors = zip(*examples, strict=True)
        tokens = tokenise(strings_to_arrow(list(texts)), self.weights.lexicon)
        return PassageBatch(TextBatch.of(tokens), torch.from_numpy(np.stack(vectors)))

    def teacher_vectors(self) -> Tensor:
        return torch.from_numpy(np.stack([vector for _, vector in self.loader("train").dataset]))  # type: ignore[attr-defined]

    @cached_property
    def vocabulary(self) -> tuple[Tensor, Tensor, Tensor]:
        """Common words of many languages: the token hash, the frequency and the teacher's vector of each."""
        frequency: dict[str, float] = {}
        for listed in common_words(**self.words):
            for word, value in listed.items():
                for token in word if IDEOGRAPH.match(word) else [word]:
                    frequency[token] = frequency.get(token, 0) + value
        tokens = tokenise(strings_to_arrow(list(frequency)), self.weights.lexicon)
        single = np.flatnonzero(np.diff(tokens.offsets) == 1)
        words = np.array(list(frequency), object)[single].tolist()
        hashes = torch.from_numpy(tokens.hash[tokens.offsets[single]])
        return hashes, torch.tensor([frequency[word] for word in words]), torch.from_numpy(self.teacher.embed(words))
