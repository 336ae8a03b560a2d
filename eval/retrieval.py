"""What deduplication does to retrieval: a published synthetic experiment, then real chunks through the cascade."""

import random
from statistics import fmean
from typing import NamedTuple

import faiss
import hydra
import numpy as np
from omegaconf import DictConfig

from data import boilerplate, damage
from data.five_types import without_natural_duplicates
from data.prose import crop, sentences_of
from data.sources import Row, Sources
from eval.baselines import ExactHash, MinHashLinks, SimHash, cosine_links
from eval.methods import Engine, cluster
from models.teacher import Teacher
from semhash_llm.arrays import Array
from train.runs import build, started

TOP = 10
# The published recipe. What it leaves open (the Zipf exponent, the noise, how queries are made) is our choice.
SOURCES, TOKENS, VOCABULARY, TOPICS, WIDTH, OWN_OFFSET, VARIED_SHARE = 5000, 60, 2000, 300, 64, 0.4, 0.445
NOISE = {"copy": 0.0, "light": 0.06, "heavy": 0.15, "prefix": 0.1, "query": 0.3}


class Collection(NamedTuple):
    texts: list[str]
    source: Array
    vectors: Array
    queries: Array
    wanted: Array  # The source that answers each query.


def synthetic(seed: int, queries: int) -> Collection:
    rng, odds = np.random.default_rng(seed), 1 / np.arange(1, VOCABULARY + 1)

    def words(*shape: int) -> Array:
        return rng.choice(VOCABULARY, shape, p=odds / odds.sum())

    def directions(*shape: int) -> Array:
        return rng.standard_normal((*shape, WIDTH)) / WIDTH**0.5

    originals, prefix = words(SOURCES, TOKENS), words(10)
    centres = directions(TOPICS)[rng.integers(TOPICS, size=SOURCES)] + OWN_OFFSET * directions(SOURCES)
    documents = [(source, originals[source], centres[source]) for source in range(SOURCES)]
    for source in np.flatnonzero(rng.random(SOURCES) < VARIED_SHARE).tolist():
        for edit in rng.choice(["copy", "light", "heavy", "prefix"], rng.integers(1, 4)):
            changed = rng.random(TOKENS) < {"light": 0.05, "heavy": 0.2}.get(edit, 0)
            tokens = np.concatenate([prefix[: 10 * (edit == "prefix")], np.where(changed, words(TOKENS), originals[source])])
            documents.append((source, tokens, centres[source] + NOISE[edit] * directions()))
    sources, texts, vectors = zip(*documents, strict=True)
    wanted = rng.integers(SOURCES, size=queries)
    asked = centres[wanted] + NOISE["query"] * directions(queries)
    return Collection(
        [" ".join(f"w{word}" for word in text) for text in texts], np.array(sources), np.array(vectors), asked, wanted
    )


def real_chunks(sources: Sources, teacher: Teacher, count: int, seed: int, queries: int) -> Collection:
    """The same recipe in real text. A query is one sentence of a chunk."""
    rng, docs = random.Random(seed), without_natural_duplicates(sources).docs
    chunks = [crop(rng, row["text"], 300, 450)[:600] for row in rng.sample(docs, min(count, len(docs)))]
    edits = [
        lambda text: text,
        lambda text: damage.misspell(rng, text, 0.01),
        lambda text: damage.garble_words(rng, text, 0.1),
        lambda text: boilerplate.credited(rng, text).text,
    ]
    documents = list(enumerate(chunks))
    for source, chunk in enumerate(chunks):
        documents += [(source, edit(chunk)) for edit in rng.choices(edits, k=rng.randint(1, 3) * (rng.random() < VARIED_SHARE))]
    wanted = rng.choices(range(len(chunks)), k=queries)
    texts = [text for _, text in documents]
    asked = teacher.embed([max(sentences_of(chunks[source]), key=len) for source in wanted])
    return Collection(texts, np.array([source for source, _ in documents]), teacher.embed(texts), asked, np.array(wanted))


def measure(collection: Collection, keeper: list[int]) -> dict[str, float]:
    source, clusters = collection.source, np.array(keeper)
    cells, sizes = np.unique(np.stack([source, clusters], 1), axis=0, return_counts=True)
    largest_part, main_source = np.zeros(source.max() + 1), np.zeros(len(source))
    np.maximum.at(largest_part, cells[:, 0], sizes)
    np.maximum.at(main_source, cells[:, 1], sizes)
    kept = np.unique(clusters)
    vectors = collection.vectors[kept] / np.linalg.norm(collection.vectors[kept], axis=1, keepdims=True)
    found = source[
        kept[faiss.knn(collection.queries.astype("f4"), vectors.astype("f4"), min(TOP, len(kept)), faiss.METRIC_INNER_PRODUCT)[1]]
    ]
    return {
        "documents": len(source),
        "recall": largest_part.sum() / len(source),
        "purity": main_source.sum() / len(source),
        "wrongly_merged": len(source) - main_source.sum(),
        "distinct_sources": fmean(len(set(row)) for row in found.tolist()),
        "hit_rate": (found == collection.wanted[:, None]).any(1).mean(),
    }


def compare_methods(collection: Collection, engine: Engine | None) -> dict[str, Row]:
    texts, (pairs, cosine) = collection.texts, cosine_links(collection.vectors, 40)
    keepers = {
        "none": list(range(len(texts))),
        "exact hash": ExactHash(threshold=1).run(texts).keeper,
        "SimHash, Hamming ≤ 3": SimHash(threshold=61 / 64).run(texts).keeper,
        # As published: single tokens, and any collision is accepted.
        "MinHash, 16 × 8": MinHashLinks(threshold=0, size=1, bands=16, rows=8).run(texts).keeper,
        **{f"cosine ≥ {bar:.2f}": cluster(pairs[cosine >= bar], np.zeros(len(texts)), "components") for bar in (0.95, 0.90)},
        **({"cascade": engine.run(texts).keeper} if engine else {}),
    }
    return {name: measure(collection, keeper) for name, keeper in keepers.items()}


@hydra.main("../conf", "retrieval", version_base="1.3")
def main(config: DictConfig) -> None:
    with started(config, "retrieval") as run:
        sources = build(config.data).split("test")
        teacher = build(config.teacher)
        engine = Engine({}, {}, config.weights)
        for seed in config.seeds:
            run.log({f"synthetic/{seed}": compare_methods(synthetic(seed, config.queries), None)})
            run.log({f"real/{seed}": compare_methods(real_chunks(sources, teacher, config.chunks, seed, config.queries), engine)})


if __name__ == "__main__":
    main()
