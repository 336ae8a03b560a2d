"""Selection, clustering and search over unit vectors. Distance is Euclidean, from 0 to 2."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError

# Search picks its varied results from this many times as many of the closest.
SHORTLIST = 10
SAME_POINT = 0.999


def distance_of(cosine: Array | float) -> Array:
    return np.asarray(np.sqrt(np.maximum(2 - 2 * np.asarray(cosine), 0)))


def k_center(vectors: Array, count: int) -> tuple[list[int], float]:
    """Start from the most typical row, and always add the one furthest from all chosen. Also gives the covering radius."""
    chosen = []
    nearest = np.full(len(vectors), -1, np.float32)
    row = int((vectors @ vectors.mean(0)).argmax())
    for _ in range(count):
        chosen.append(row)
        np.maximum(nearest, vectors @ vectors[row], out=nearest)
        nearest[row] = np.inf
        row = int(nearest.argmin())
    return chosen, float(distance_of(nearest[row]))


def k_means(vectors: Array, count: int) -> tuple[Array, Array]:
    """Each row's cluster, and its distance from the cluster's centre."""
    try:
        import faiss
    except ImportError as error:
        raise UsageError("Clustering needs Faiss. Install the `cluster` extra.") from error
    means = faiss.Kmeans(vectors.shape[1], count, niter=25, seed=0, spherical=True, min_points_per_centroid=1)
    means.train(vectors)
    cosine, cluster = means.index.search(vectors, 1)
    return cluster[:, 0], distance_of(cosine[:, 0])


def varied_top(vectors: Array, relevance: Array, count: int, diversity: float) -> list[int]:
    """Maximal marginal relevance. Rows whose relevance is -inf are never chosen, and copies of a chosen row come last."""
    shortlist = np.argsort(-relevance, kind="stable")[: min(SHORTLIST * count + 100, np.isfinite(relevance).sum())]
    chosen, gain, likeness = [], relevance[shortlist].copy(), np.zeros(len(shortlist))
    for _ in range(min(count, len(shortlist))):
        score = (1 - diversity + 1e-6) * gain - diversity * likeness - 4 * (likeness > SAME_POINT) * (diversity > 0)
        best = int(score.argmax())
        chosen.append(int(shortlist[best]))
        gain[best], likeness = -np.inf, np.maximum(likeness, vectors[shortlist] @ vectors[chosen[-1]])
    return chosen
