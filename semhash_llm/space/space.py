"""A corpus as unit vectors: the student's, or the user's own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from semhash_llm.arrays import Array, decoded
from semhash_llm.errors import UsageError
from semhash_llm.io.formats.base import Reading
from semhash_llm.io.locations import Paths, locate
from semhash_llm.io.output import staged, write_subset
from semhash_llm.io.records import Row
from semhash_llm.io.sources import Files, InMemory, Source
from semhash_llm.runtime.columns import Ragged
from semhash_llm.runtime.corpus import corpus_of
from semhash_llm.runtime.workers import Workers
from semhash_llm.space import geometry
from semhash_llm.stages.encode import encode_corpus
from semhash_llm.weights import WeightsSource, load_weights

EXAMPLES, SHOWN_CHARS = 3, 300


class Space:
    """Takes what `dedup` takes. `embeddings` is a matrix or a .npy file, with a row for each record.

    Records with no words, or with a zero vector, are never selected, clustered or found.
    """

    def __init__(
        self,
        records: Any,
        *,
        embeddings: Any = None,
        embedding_field: str | None = None,
        weights: WeightsSource = None,
        device: str | None = None,
        workers: int | None = None,
        **reading: Any,
    ) -> None:
        self.source = records if isinstance(records, Source) else InMemory(records, Reading.of(**reading).fields)
        self.corpus = self.source.corpus()
        self.weights, self.device = weights, device
        self.workers = workers
        self.is_own = embeddings is not None or embedding_field is not None
        given = self.source.values(embedding_field) if embedding_field else embeddings
        vectors = _matrix(given) if self.is_own else self._embed(self.corpus)
        if len(vectors) != len(self.source):
            raise UsageError(
                f"There are {len(vectors):,} embeddings for {len(self.source):,} records. Give one for each, in order."
            )
        self.rows = np.flatnonzero(vectors.any(1))
        self.vectors = _unit(vectors[self.rows])

    @classmethod
    def from_files(cls, inputs: Paths, **options: Any) -> "Space":
        with Workers(options.get("workers"), progress=True) as pool:
            return cls(Files(locate(inputs), Reading.taken_from(options), pool), **options)

    @classmethod
    def select_files(cls, inputs: Paths, output: str | Path, count: int, overwrite: bool = False, **options: Any) -> Row:
        """Do what `semhash-llm select` does, and return the summary."""
        with staged(Path(output), locate(inputs), overwrite) as (folder, _), Workers(options.get("workers")) as pool:
            space = cls.from_files(inputs, **options)
            rows, radius = space.select(count)
            assert isinstance(space.source, Files)
            return write_subset(folder, space.source, np.sort(rows), pool, {"radius": round(radius, 4)})

    def select(self, count: int) -> tuple[list[int], float]:
        """Positions of records in the order chosen, and the furthest that any record lies from a chosen one."""
        chosen, radius = geometry.k_center(self.vectors, self._checked(count))
        return self.rows[chosen].tolist(), radius

    def cluster(self, count: int) -> list[Row]:
        """Largest first. The radius is the members' mean distance from the centre: a small one marks templated text."""
        cluster, distance = geometry.k_means(self.vectors, self._checked(count))
        order = np.lexsort([distance, cluster])
        groups = sorted(np.split(order, np.flatnonzero(np.diff(cluster[order])) + 1), key=len, reverse=True)
        return [
            {
                "size": len(own),
                "radius": round(float(distance[own].mean()), 4),
                "examples": [self._shown(at) for at in own[:EXAMPLES]],
            }
            | {"rows": self.rows[own].tolist()}
            for own in groups
        ]

    def search(
        self,
        query: str | None = None,
        *,
        like: Sequence[Any] = (),
        query_embedding: Any = None,
        count: int = 10,
        diversity: float = 0.3,
    ) -> list[Row]:
        """Records close to a text, to a vector, or to the mean of the records with the ids in `like`, which are left out."""
        if (query is not None) + bool(like) + (query_embedding is not None) != 1 or count < 1 or not 0 <= diversity <= 1:
            raise UsageError(
                "Give one of --query, --like and --query-embedding; a count of 1 or more; and a diversity from 0 to 1."
            )
        if query is not None and self.is_own:
            raise UsageError("A text cannot be placed among your own embeddings. Give --query-embedding or --like.")
        examples = self._rows_named(like)
        asked = self._embed(corpus_of([query])) if query is not None else self.vectors[examples]
        asked = asked if query_embedding is None else _matrix(query_embedding)
        if not asked.any() or asked.shape[1] != self.vectors.shape[1]:
            raise UsageError(f"The query has no words, or is not a vector of {self.vectors.shape[1]} numbers. Give another.")
        relevance = self.vectors @ _unit(asked.mean(0, keepdims=True))[0]
        relevance[examples] = -np.inf
        return [
            self._shown(at) | {"cosine": round(float(relevance[at]), 4)}
            for at in geometry.varied_top(self.vectors, relevance, count, diversity)
        ]

    def _embed(self, corpus: Ragged) -> Array:
        with Workers(self.workers, progress=True) as pool:
            encoded = encode_corpus(corpus, load_weights(self.weights, self.device), pool)
        return np.asarray(encoded.embedding.whole().astype(np.float32) * (encoded.fullness.whole() > 0)[:, None])

    def _rows_named(self, ids: Sequence[Any]) -> list[int]:
        rows = {str(name): at for at, (name, _) in enumerate(self.source.identify(self.rows))} if ids else {}
        if unknown := [name for name in ids if str(name) not in rows]:
            raise UsageError(f"No record with text has the id {unknown[0]!r}. Check it, and --id-field.")
        return [rows[str(name)] for name in ids]

    def _shown(self, at: int) -> Row:
        [(name, place)] = self.source.identify(self.rows[[at]])
        return {
            "id": name,
            "location": place,
            "text": decoded(self.corpus.text(self.rows[at]))[:SHOWN_CHARS],
        }

    def _checked(self, count: int) -> int:
        if not 1 <= count <= len(self.rows):
            raise UsageError(f"Cannot make {count} of {len(self.rows):,} records with text. Give a number from 1 to that.")
        return count


def _matrix(given: Any) -> Array:
    try:
        matrix = np.atleast_2d(np.asarray(np.load(given) if isinstance(given, str | Path) else given, np.float32))
    except (OSError, EOFError, TypeError, ValueError) as error:
        raise UsageError(f"Cannot read the embeddings: {error}. Give vectors of one length, one for each record.") from error
    if matrix.ndim != 2 or not np.isfinite(matrix).all():
        raise UsageError("The embeddings are missing, or are not a matrix of finite numbers. Give one vector for each record.")
    return matrix


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
