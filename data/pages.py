"""Texts whose content is marked, and passages with the teacher's attention, for training the scorer."""

import random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from data import boilerplate, damage, structured
from data.base import Splits
from data.boilerplate import Wrapped
from data.passages import draw_passages
from data.prose import crop, sentences_of, short_line
from data.sources import Corpus, Row, Sources, split_of
from models.teacher import Teacher
from semhash_llm.arrays import Array, owners_of, strings_to_arrow
from semhash_llm.networks.inputs import TextBatch
from semhash_llm.text.tokens import tokenise
from semhash_llm.weights import Weights

EXAMPLES_PER_SOURCE, EDGE_CHARS, END_BYTES = 40, 200, 30
REAL_WEIGHT, TEMPLATE_WEIGHT = 0.14, 2


class Example(NamedTuple):
    text: Wrapped
    real: bool = False  # From a page as it was found.
    attention: Array | None = None  # Per character.


class PageBatch(NamedTuple):
    text: TextBatch
    is_content: Tensor  # Per token.
    weight: Tensor
    real: Tensor
    from_site: Tensor  # Whether the token's text has a site's template.
    taught: Tensor  # Whether the teacher was shown the token's text.
    attention: Tensor  # The log of the teacher's attention, centred per text; NaN where there is none.


def is_held_out(page: Row) -> bool:
    """The scorer never trains on a tenth of the sites, so that triage can learn how it fares on sites that it has not seen."""
    return split_of("scorer " + page["site"]) == "dev"


def whole_page(page: Row, flat: bool) -> Wrapped:
    parts = page["header"] + "\n", page["content"], "\n" + page["footer"]
    return Wrapped(*(damage.flatten(part) + " " if flat else part for part in parts))


def _content(rng: random.Random, sources: Sources, pages: list[Row]) -> str:
    chance, text = rng.random(), boilerplate.without_credits(sources.random_doc(rng))
    if chance < 0.1:
        return structured.filled_form(rng, text)
    if chance > 0.96:
        return structured.real_code(rng)
    if chance < 0.25:
        return rng.choice(sentences_of(text)).strip() if rng.random() < 0.6 else rng.choice(sources.pairs)["b"]
    if chance < 0.3:
        return crop(rng, rng.choice(rng.choice(sources.rewrites)["texts"]), 200, 2000)
    return crop(rng, rng.choice(pages)["content"] if chance < 0.45 else text, 150, 4000)


def _example(rng: random.Random, sources: Sources, pages: list[Row]) -> Example:
    chance = rng.random()
    if chance < 0.28:
        before, content, after = whole_page(rng.choice(pages), rng.random() < 0.35)
        half = rng.choice([2000, 4000, 15000])
        return Example(Wrapped(before, content if len(content) < 2 * half else content[:half] + content[-half:], after), True)
    content = _content(rng, sources, pages)
    if rng.random() < 0.3:
        content = damage.corrupt(rng, content) if len(content) < 300 else damage.wear(rng, content)
    if rng.random() < 0.15:
        content = (
            rng.choice(["{0}\n{1}", "{0}\n{1}", "{1}\n{0}"]).format(content, short_line(rng, sources.random_doc(rng))).strip()
        )
    if 0.8 < chance < 0.83 and len(content) > 200:
        content = structured.with_holder(rng, content, sources.random_doc(rng), rng.getrandbits(32))
    if chance > 0.85:
        content = structured.with_outcome(rng, content, rng.getrandbits(32))
    if chance < 0.48 and len(content) > 100:
        return Example(boilerplate.in_template(rng, content, rng.choice(pages)))
    return Example(boilerplate.credited(rng, content) if chance < 0.75 and len(content) > 60 else Wrapped("", content, ""))


class Pages(Splits):
    def __init__(
        self,
        corpus: Corpus,
        teacher: Teacher,
        weights: Weights,
        examples: int,
        passages: dict[str, int],
        batch_size: int,
        seed: int,
    ) -> None:
        super().__init__(batch_size)
        self.corpus, self.teacher, self.weights = corpus, teacher, weights
        self.count, self.passages, self.seed = examples, passages, seed

    def build(self, split: str) -> list[Example]:
        sources, rng = self.corpus.split(split), random.Random(f"{split} {self.seed}")
        texts = list(draw_passages(sources, self.passages[split], f"attention {split}"))
        attended = [
            Example(Wrapped("", text, ""), False, drawn) for text, drawn in zip(texts, self.teacher.attention(texts), strict=True)
        ]
        if split != "train":
            return (
                attended
                + self._page_edges(sources)
                + [Example(whole_page(page, flat), True) for page in sources.pages for flat in (False, True)]
            )
        pages = [page for page in sources.pages if not is_held_out(page)] or sources.pages
        count = min(self.count, EXAMPLES_PER_SOURCE * (len(sources.docs) + len(pages)))
        return attended + [_example(rng, sources, pages) for _ in range(count)]

    def _page_edges(self, sources: Sources) -> list[Example]:
        """Where header meets content, in as much as the teacher can read: this shows what raw attention would be worth."""
        edges = [Wrapped(page["header"][-EDGE_CHARS:] + "\n", page["content"][:EDGE_CHARS], "") for page in sources.pages]
        return [
            Example(edge, True, drawn)
            for edge, drawn in zip(edges, self.teacher.attention([edge.text for edge in edges]), strict=True)
        ]

    def collate(self, examples: list[Example]) -> PageBatch:
        tokens = tokenise(strings_to_arrow([example.text.text for example in examples]), self.weights.lexicon)
        owner = owners_of(tokens.offsets)
        bounds = np.cumsum([[len(part.encode()) for part in example.text[:2]] for example in examples], 1)[owner]
        is_content = (bounds[:, 0] <= tokens.start) & (tokens.start < bounds[:, 1])
        # A one-line credit matters as much as a page of navigation, so in made-up texts long stretches count for less.
        stretch = 2 * owner + is_content
        real = np.array([example.real for example in examples])[owner]
        length = np.bincount(stretch, tokens.size)[stretch]
        # So do the content's first and last words, or every short last line would be taken for a stamp.
        at_end = is_content & (np.abs(tokens.start[:, None] - bounds).min(1) < END_BYTES)
        weight = np.where(real, REAL_WEIGHT, tokens.size / 4 / np.where(at_end, 2, length) ** 0.3)
        from_site = np.bincount(owner, tokens.size * ~is_content)[owner] > 4 * END_BYTES
        weight *= np.where(from_site & ~is_content & ~real, TEMPLATE_WEIGHT, 1)
        attention = np.full(len(owner), np.nan, np.float32)
        for number, example in enumerate(examples):
            if example.attention is not None:
                own = slice(*tokens.offsets[number : number + 2])
                attention[own] = _per_token(example.text.text, example.attention, tokens.start[own], tokens.end[own])
        taught = np.array([example.attention is not None for example in examples])[owner]
        return PageBatch(
            TextBatch.of(tokens),
            *map(torch.from_numpy, (is_content, weight.astype(np.float32), real, from_site, taught, attention)),
        )


def _per_token(text: str, per_char: Array, start: Array, end: Array) -> Array:
    chars_before = np.cumsum(np.frombuffer(text.encode() + b" ", np.uint8) & 0xC0 != 0x80) - 1
    total = np.concatenate([[0], np.cumsum(per_char)])
    drawn = total[np.minimum(chars_before[end], len(per_char))] - total[np.minimum(chars_before[start], len(per_char))]
    logs = np.log(np.where(drawn > 0, drawn, np.nan))
    return logs - np.nanmean(logs) if (drawn > 0).any() else logs
