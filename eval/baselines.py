"""The baselines. Each gives scored links between records, so one pass serves every threshold."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import combinations

import faiss
import numpy as np
from datasketch import MinHash, MinHashLSH
from sklearn.feature_extraction.text import TfidfVectorizer

from data.prose import HAN
from eval.methods import Baseline
from models.teacher import Teacher
from semhash_llm.arrays import Array
from semhash_llm.judge.judge import Judge
from semhash_llm.settings import JudgeSettings

TOKEN = re.compile(f"[{HAN}]|[^\\W{HAN}]+")
# In a fuller bucket, each record is linked to only the first this many.
BUCKET_LINKS = 30


def shingles(text: str, size: int, unit: str = "word") -> list[str]:
    words = TOKEN.findall(text.lower())
    items = words if unit == "word" else "".join(words)
    return [" ".join(items[at : at + size]) for at in range(max(len(items) - size, 0) + 1)]


def bucket_links(keys: Iterable[Iterable[Hashable]]) -> Array:
    """Pairs of records that share a key."""
    buckets: dict[Hashable, list[int]] = defaultdict(list)
    for record, own in enumerate(keys):
        for key in own:
            buckets[key].append(record)
    pairs = {pair for members in buckets.values() for pair in combinations(members[:BUCKET_LINKS], 2)}
    pairs |= {
        (first, late) for members in buckets.values() for late in members[BUCKET_LINKS:] for first in members[:BUCKET_LINKS]
    }
    return np.array(sorted(pairs), np.int64).reshape(-1, 2)


def hamming_links(bits: Array, loosest: float) -> tuple[Array, Array]:
    """Every pair of codes that agree in at least this share of their bits."""
    codes, index = np.packbits(bits, axis=1), faiss.IndexBinaryFlat(bits.shape[1])
    index.add(codes)
    bounds, distances, found = index.range_search(codes, int((1 - loosest) * bits.shape[1]) + 1)
    pairs = np.stack([np.repeat(np.arange(len(bits)), np.diff(bounds).astype(np.int64)), found], 1)
    return pairs[pairs[:, 0] < found], 1 - distances[pairs[:, 0] < found] / bits.shape[1]


def cosine_links(vectors: Array, neighbours: int) -> tuple[Array, Array]:
    unit = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    similarity, found = faiss.knn(unit, unit, min(neighbours + 1, len(unit)), faiss.METRIC_INNER_PRODUCT)
    pairs = np.stack([np.repeat(np.arange(len(unit)), found.shape[1]), found.ravel()], 1)
    return pairs[pairs[:, 0] != pairs[:, 1]], similarity.ravel()[pairs[:, 0] != pairs[:, 1]]


@dataclass(kw_only=True)
class ExactHash(Baseline):
    normalise: bool = False

    def links(self, texts: list[str]) -> tuple[Array, Array]:
        pairs = bucket_links([" ".join(shingles(text, 1)) if self.normalise else text] for text in texts)
        return pairs, np.ones(len(pairs))


@dataclass(kw_only=True)
class SimHash(Baseline):
    size: int = 2
    unit: str = "word"

    def links(self, texts: list[str]) -> tuple[Array, Array]:
        codes = []
        for text in texts:
            counts = Counter(shingles(text, self.size, self.unit))
            digests = b"".join(hashlib.blake2b(shingle.encode(), digest_size=8).digest() for shingle in counts)
            codes.append(
                np.array(list(counts.values())) @ (np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(-1, 64) - 0.5) > 0
            )
        return hamming_links(np.array(codes), self.threshold)


@dataclass(kw_only=True)
class MinHashLinks(Baseline):
    size: int = 5
    unit: str = "word"
    bands: int = 42
    rows: int = 3

    def links(self, texts: list[str]) -> tuple[Array, Array]:
        sketches = MinHash.bulk(
            ({shingle.encode() for shingle in shingles(text, self.size, self.unit)} for text in texts), num_perm=128
        )
        index, found = MinHashLSH(num_perm=128, params=(self.bands, self.rows)), []
        for record, sketch in enumerate(sketches):
            found += [(other, record) for other in sorted(index.query(sketch))]
            index.insert(record, sketch)
        pairs = np.array(found, np.int64).reshape(-1, 2)
        values = np.array([sketch.hashvalues for sketch in sketches])
        parts = np.array_split(pairs, len(pairs) // 50_000 + 1)
        return pairs, np.concatenate([(values[part[:, 0]] == values[part[:, 1]]).mean(1) for part in parts])


@dataclass(kw_only=True)
class Hyperplanes(Baseline):
    """Random hyperplanes over TF-IDF vectors."""

    size: int = 1
    bits: int = 256

    def links(self, texts: list[str]) -> tuple[Array, Array]:
        vectors = TfidfVectorizer(
            analyzer=lambda text: shingles(text, self.size), sublinear_tf=True, dtype=np.float32
        ).fit_transform(texts)
        planes = np.random.default_rng(0).standard_normal((vectors.shape[1], self.bits), np.float32)
        return hamming_links(vectors @ planes > 0, self.threshold)


@dataclass(kw_only=True)
class TransformerCosine(Baseline):
    """Our stand-in for NearDup-BERT."""

    teacher: Teacher
    neighbours: int = 20

    def links(self, texts: list[str]) -> tuple[Array, Array]:
        return cosine_links(self.teacher.embed([text[:2000] for text in texts]), self.neighbours)


@dataclass(kw_only=True)
class MinHashThenLLM(Baseline):
    """Our stand-in for DedupLM: the model alone decides each record's closest MinHash candidate, from the texts' openings."""

    model: str
    min_jaccard: float = 0.3

    def links(self, texts: list[str]) -> tuple[Array, Array]:
        pairs, jaccard = MinHashLinks(threshold=0, size=2).links(texts)
        closest: dict[int, int] = {}
        for at in np.argsort(-jaccard, kind="stable")[: (jaccard >= self.min_jaccard).sum()]:
            shorter, longer = sorted(pairs[at].tolist(), key=lambda record: len(texts[record]))
            closest.setdefault(shorter, longer)
        judge, openings = Judge(JudgeSettings(self.model)), np.array([[0, 0, 1000, 0, 1000]])
        answers = [judge.probability(texts[a].encode(), texts[b].encode(), openings) or 0 for a, b in closest.items()]
        return np.array(list(closest.items()), np.int64).reshape(-1, 2), np.array(answers)
