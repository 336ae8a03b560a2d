"""Labelled pairs for the screen, triage and MGFN: those that the engine itself finds in generated corpora."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from data.base import Splits
from data.five_types import generate
from data.prose import HAN, sentences_of, size_of
from data.records import Record, redundant
from data.sources import Corpus
from semhash_llm import cascade
from semhash_llm.arrays import Array
from semhash_llm.networks.mgfn import PairBatch
from semhash_llm.pairs.guards import guard_of
from semhash_llm.runtime.corpus import corpus_of
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import TYPES, Cascade, Settings
from semhash_llm.stages.compare import compare
from semhash_llm.stages.decide import Verifier
from semhash_llm.stages.overlap import Overlap
from semhash_llm.text.anchors import NO_COUNTS
from semhash_llm.weights import Weights

DISTINCT, UNKNOWN = -1, -2
# A pair that lacks this share of a text's content teaches little, so only some of those are kept, with more weight each.
EASY_COVERAGE, EASY_SHARE = 0.3, 0.15
# A hot story gives pairs by the hundred.
PAIRS_PER_FAMILY = 30
# Unaltered documents are paired whole, and again by their openings of this many characters.
OPENINGS = (None, 1300, 500)
TOKEN = re.compile(f"[{HAN}]|[^\\W{HAN}]+")


class Labelled(NamedTuple):
    """Directed pairs."""

    inputs: PairBatch
    type: Tensor  # Which of the four types, or DISTINCT.
    guarded: Tensor
    weight: Tensor

    def rows(self, chosen: Tensor) -> "Labelled":
        return Labelled(PairBatch(*(tensor[chosen] for tensor in self.inputs)), *(tensor[chosen] for tensor in self[1:]))  # type: ignore[index]

    @classmethod
    def joined(cls, parts: list["Labelled"]) -> "Labelled":
        inputs, *rest = zip(*parts, strict=True)
        return cls(PairBatch(*map(torch.cat, zip(*inputs, strict=True))), *map(torch.cat, rest))


class Promise(NamedTuple):
    """Pairs as the screen sees them."""

    features: Tensor
    wanted: Tensor  # A duplicate either way, or two versions of one text.

    def rows(self, chosen: Tensor) -> "Promise":
        return Promise(self.features[chosen], self.wanted[chosen])


def _phrases(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(words, words[1:], words[2:], strict=False))


def label_pairs(records: list[Record], pairs: Array) -> Array:
    """[pair, direction]: the duplicate type, DISTINCT or UNKNOWN."""

    @cache
    def words(at: int) -> list[str]:
        return TOKEN.findall(" ".join(records[at].own or [records[at].text]).lower())

    @cache
    def phrases(at: int) -> set[tuple[str, ...]]:
        return _phrases(words(at))

    def may_be_copy(a: int, b: int) -> bool:
        """Real sources have duplicates of their own. Such a text has most phrases and all long sentences in the other
        text, and the same subject: a word of the title that it uses again."""
        if len(phrases(a) & phrases(b)) < 0.7 * len(phrases(a)):
            return False
        text = " ".join(records[a].own or [records[a].text])
        title = TOKEN.findall(text.partition("\n")[0].lower()) if "\n" in text[:60] else []
        other_subject = any(len(word) > 3 and words(a).count(word) > 1 and word not in words(b) for word in title)
        inner = (_phrases(TOKEN.findall(sentence.lower())) for sentence in sentences_of(text)[:-2] if size_of(sentence) > 120)
        return not other_subject and all(len(own & phrases(b)) >= 0.2 * len(own) for own in inner)

    def label(a: int, b: int) -> int:
        record, given = records[a], records[b]
        unplanned = record.family != given.family or record.kind in ("keep-same-event", "keep-real-page")
        if unplanned and may_be_copy(a, b):
            verbatim = len(phrases(a)) > 80 and len(phrases(a) - phrases(b)) <= 2 and set(words(a)) <= set(words(b))
            return TYPES.index("repost") if verbatim else UNKNOWN
        verdict = redundant(record, given)
        if verdict:
            return "ABCD".index(record.kind[0])
        return DISTINCT if verdict is False else UNKNOWN

    return np.array([[label(a, b), label(b, a)] for a, b in pairs.tolist()], np.int64).reshape(-1, 2)


def pairs_of(records: list[Record], weights: Weights, workers: Workers, seed: int) -> Iterator[tuple[Labelled, Promise]]:
    rng = np.random.default_rng(seed)
    corpus = corpus_of([record.text for record in records])
    found = cascade.find_candidates(corpus, weights, Settings(cascade=Cascade(learned_screen=False)), workers)
    family = np.array([record.family for record in records])[found.pairs]
    related = np.bincount(family[family[:, 0] == family[:, 1], 0], minlength=family.max(initial=0) + 1)
    pairs = found.pairs[(family[:, 0] != family[:, 1]) | (rng.random(len(family)) * related[family[:, 0]] < PAIRS_PER_FAMILY)]
    pairs = pairs[np.lexsort(pairs.T)]
    labels = dict(zip(map(tuple, pairs.tolist()), label_pairs(records, pairs), strict=True))
    # `compare` has no table of passage counts, so half the pairs are shown none.
    blank = rng.random(len(pairs)) < 0.5
    jobs = [(batch, blanked) for blanked in (False, True) for batch in found.decider.batches(pairs[blank == blanked])]
    yield from filter(None, workers.map(partial(_examples, found.decider.verifier, labels, seed), jobs))


@torch.inference_mode()
def _examples(
    verifier: Verifier, labels: dict[Any, Array], seed: int, job: tuple[Array, bool]
) -> tuple[Labelled, Promise] | None:
    pairs, blanked = job
    compared = compare(pairs, verifier.corpus, verifier.encoded, NO_COUNTS if blanked else verifier.counts, verifier.weights)
    types = np.stack([labels[tuple(pair)] for pair in pairs.tolist()])
    easy = (compared.evidence.coverage < EASY_COVERAGE) & (types == DISTINCT)
    drawn = np.random.default_rng([seed, *pairs[0]]).random(types.shape) < np.where(easy, EASY_SHARE, 1)
    at = pair, direction = np.nonzero((types != UNKNOWN) & drawn)
    if not len(pair):
        return None
    inputs = compared.windows_for(pair, direction, np.zeros(len(pair), np.float32), verifier.weights.student)
    rest = types[at], guard_of(compared.evidence)[at] > 0, np.where(easy[at], 1 / EASY_SHARE, 1).astype(np.float32)
    near = compared.evidence.coverage >= cascade.SIMILAR_COVERAGE
    wanted = ((types >= 0) | ((types == UNKNOWN) & near)).any(1) | near.all(1)
    promise = Promise(*map(torch.from_numpy, (Overlap(verifier.encoded, pairs).features(np.arange(len(pairs))), wanted)))
    return Labelled(inputs._replace(evidence=inputs.evidence.half()), *map(torch.from_numpy, rest)), promise


@lru_cache(3)  # The jobs of a multirun mostly train on the same pairs.
def make_pairs(corpus: Corpus, weights: Weights, split: str, corpora: int, families: int, seed: int) -> tuple[Labelled, Promise]:
    sources, parts = corpus.split(split), list[tuple[Labelled, Promise]]()
    # The documents as they are give the look-alikes that nobody would think to plant: stubs, bulletins, related reports.
    with Workers() as workers:
        for length in OPENINGS:
            texts = (row["text"] if length is None else "".join(sentences_of(row["text"][:length])[:-1]) for row in sources.docs)
            parts += pairs_of([Record(text, group=at, family=at) for at, text in enumerate(texts)], weights, workers, corpora)
        for number in range(corpora):
            records = generate(sources, min(families, 2 * len(sources.docs)), f"{split} {seed} {number}")
            parts += pairs_of(records, weights, workers, number)
    labelled, promises = zip(*parts, strict=True)
    return Labelled.joined(list(labelled)), Promise(*map(torch.cat, zip(*promises, strict=True)))


class Pairs(Splits):
    """Serves pairs that are already tensors, so a batch is one indexing step."""

    def __init__(self, splits: Mapping[str, Labelled | Promise], batch_size: int) -> None:
        super().__init__(batch_size)
        self.built = dict(splits)

    def loader(self, split: str) -> DataLoader[Any]:
        pairs = self.examples(split)
        rows: Any = range(len(pairs[-1]))
        return DataLoader(
            rows, self.batch_size, shuffle=split == "train", collate_fn=lambda chosen: pairs.rows(torch.tensor(chosen))
        )
