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
from semhash_llm.errors import UsageError
from semhash_llm.networks.inputs import TextBatch
from semhash_llm.text.tokens import tokenise
from semhash_llm.weights import Weights

# A small corpus is cropped in several ways, but no more often than this per document.
CROPS_PER_DOCUMENT = 8


class PassageBatch(NamedTuple):
    text: TextBatch
    teacher: Tensor


def draw_passages(sources: Sources, count: int, seed: str) -> dict[str, str]:
    """Distinct passages that are short enough for the teacher to read whole, and the origin of each."""
    rng, passages = random.Random(seed), {}
    for _ in range(min(count, CROPS_PER_DOCUMENT * len(sources.docs))):
        row = sources.random_row(rng)
        text = crop(rng, row["text"], 60, 330)
        passages[text[: 190 if IDEOGRAPH.search(text) else 520]] = row["origin"]
    return passages


class Passages(Splits):
    def __init__(
        self,
        corpus: Corpus,
        teacher: Teacher,
        weights: Weights,
        counts: dict[str, int],
        domains: dict[str, str | None],
        words: dict[str, int],
        batch_size: int,
    ) -> None:
        super().__init__(batch_size)
        self.corpus, self.teacher, self.weights = corpus, teacher, weights
        self.counts, self.domains, self.words = counts, domains, words

    def build(self, split: str) -> list[tuple[str, Array]]:
        # Neither the run's seed nor the domain changes the draw, so that all runs share the teacher's cache.
        origins = draw_passages(self.corpus.split(split), self.counts[split], split)
        examples = zip(origins, self.teacher.embed(list(origins)), strict=True)
        if not (chosen := [(text, vector) for text, vector in examples if self.domains[split] in (None, origins[text])]):
            raise UsageError(
                f"There is no {self.domains[split]} in the {split} split. Choose from: {', '.join(set(origins.values()))}."
            )
        return chosen

    def collate(self, examples: list[tuple[str, Array]]) -> PassageBatch:
        texts, vectors = zip(*examples, strict=True)
        tokens = tokenise(strings_to_arrow(list(texts)), self.weights.lexicon)
        return PassageBatch(TextBatch.of(tokens), torch.from_numpy(np.stack(vectors)))

    def teacher_vectors(self) -> Tensor:
        return torch.from_numpy(np.stack([vector for _, vector in self.examples("train")]))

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
