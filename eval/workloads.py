"""Inputs for timing, made from a corpus's documents."""

import random
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from data import boilerplate, damage
from data.prose import HAN, sentences_of
from data.sources import Corpus
from semhash_llm.io.formats.base import write_chunks

PIECES = re.compile(f"[{HAN}]|[^\\W{HAN}]+|\\W+")
# In a variant, the commonest words stay, and each other word trades places within a group of like frequency.
STABLE_WORDS, WORD_GROUP = 40, 64


class Workloads:
    """Each method gives texts, and gives the same ones every time."""

    def __init__(self, corpus: Corpus) -> None:
        self.splits = [corpus.split(name) for name in ("train", "dev", "test")]
        self.docs = [row["text"] for split in self.splits for row in split.docs]

    def copies(self, number: int, first: int = 0) -> Iterator[str]:
        """The documents as they are, then variants with other words. Each has its own duplicates, and none of another."""
        return chain.from_iterable(map(self._variant, range(first, first + number)))

    def lines(self, number: int) -> Iterator[str]:
        sentences = (sentence.strip() for copy in count() for text in self._variant(copy) for sentence in sentences_of(text))
        return islice((sentence for sentence in sentences if 20 <= len(sentence) <= 200), number)

    def notices(self, number: int) -> Iterator[str]:
        """Copies of one notice, each with typos of its own."""
        rng, notice = random.Random(0), next(text for text in self.docs if text[:1000].isascii() and len(text) > 500)[:1000]
        return (damage.misspell(rng, notice, 0.005) for _ in range(number))

    def pages(self, number: int) -> Iterator[str]:
        """Different articles in one site's template."""
        rng, pages = random.Random(0), sorted(self.splits[0].pages, key=lambda page: len(page["header"] + page["footer"]))
        articles = (text[:1000] for copy in count() for text in self._variant(copy))
        return (boilerplate.in_template(rng, text, pages[len(pages) // 2], 0).text for text in islice(articles, number))

    def record(self, size: int) -> list[str]:
        parts, texts = [], (text.encode() for copy in count() for text in self._variant(copy))
        while size > 0:
            parts.append(next(texts)[:size])
            size -= len(parts[-1]) + 1
        return [b"\n".join(parts).decode(errors="ignore")]

    @cached_property
    def _pieces(self) -> tuple[np.ndarray, list[np.ndarray]]:
        numbers = dict[str, int]()
        texts = [np.array([numbers.setdefault(piece, len(numbers)) for piece in PIECES.findall(text)]) for text in self.docs]
        return np.array(list(numbers), object), texts

    def _variant(self, copy: int) -> Iterable[str]:
        if copy == 0:
            return self.docs
        (pieces, texts), rng = self._pieces, np.random.default_rng(copy)
        ranked, traded = np.argsort(-np.bincount(np.concatenate(texts)), kind="stable"), pieces.copy()
        for in_ascii in (True, False):
            words = [at for at in ranked.tolist() if pieces[at].isalnum() and pieces[at].isascii() == in_ascii][STABLE_WORDS:]
            for at in range(0, len(words), WORD_GROUP):
                traded[words[at : at + WORD_GROUP]] = pieces[rng.permutation(words[at : at + WORD_GROUP])]
        return ("".join(traded[text]) for text in texts)


def write_texts(path: Path, texts: Iterable[str]) -> None:
    write_chunks(path, (orjson.dumps({"id": number, "text": text}) + b"\n" for number, text in enumerate(texts)))


def convert(source: Path, target: Path) -> None:
    """From JSON Lines to Parquet, or to the compression that the name says."""
    if target.suffix == ".parquet":
        pq.write_table(pyarrow.json.read_json(source, pyarrow.json.ReadOptions(block_size=1 << 24)), target, 50_000)
    else:
        with pa.input_stream(source) as stream:
            write_chunks(target, iter(lambda: stream.read(1 << 24), b""))
