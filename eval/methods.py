"""What the suite scores: the engine, or a baseline that links similar records and keeps one of each cluster."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import semhash_llm
from semhash_llm.arrays import Array
from semhash_llm.settings import Cascade, JudgeSettings


@dataclass
class Deduplicated:
    keeper: list[int]  # For each record, the one that stands for it.
    cut: dict[int, str] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)


@dataclass
class Engine:
    """The product itself, through its Python interface."""

    cascade: dict[str, Any]
    settings: dict[str, Any]
    weights: str | None = None

    def options(self) -> dict[str, Any]:
        stages: Any = {name: tuple(value) if isinstance(value, list) else value for name, value in self.cascade.items()}
        judge = stages.pop("judge", None)
        return {"weights": self.weights, "cascade": Cascade(**stages), "judge": judge and JudgeSettings(**judge), **self.settings}

    def run(self, texts: list[str]) -> Deduplicated:
        result, keeper = semhash_llm.dedup(texts, **self.options()), list(range(len(texts)))
        for removal in result.removed:
            keeper[removal["id"]] = removal["kept_id"]
        cut = {at: text for at, text in zip(result.kept_indices, result.kept, strict=True) if text != texts[at]}
        return Deduplicated(keeper, cut, result.summary)

    def judge_pairs(self, pairs: list[tuple[str, str]]) -> tuple[Array, Array]:
        """Whether each pair is called a duplicate, and its probability."""
        verdicts = semhash_llm.compare_pairs(pairs, **self.options())
        return np.array([verdict["duplicate"] for verdict in verdicts]), np.array(
            [verdict["probability"] for verdict in verdicts]
        )


@dataclass(kw_only=True)
class Baseline:
    """A subclass gives scored links. The longest record of a cluster stays, which is what serves a baseline best."""

    threshold: float
    clustering: Literal["components", "greedy"] = "components"

    def links(self, texts: list[str]) -> tuple[Array, Array]:
        """Pairs of records, and their similarity."""
        raise NotImplementedError

    def run(self, texts: list[str]) -> Deduplicated:
        pairs, similarity = self.links(texts)
        return Deduplicated(cluster(pairs[similarity >= self.threshold], np.array(list(map(len, texts))), self.clustering))

    def judge_pairs(self, pairs: list[tuple[str, str]]) -> tuple[Array, Array]:
        links, similarity = self.links([text for pair in pairs for text in pair])
        scores, within = np.zeros(len(pairs)), links[:, 0] // 2 == links[:, 1] // 2
        scores[links[within, 0] // 2] = similarity[within]
        return scores >= self.threshold, scores


def cluster(pairs: Array, lengths: Array, clustering: str) -> list[int]:
    """By connected components, or greedily: a record goes only for a direct link to a kept one."""
    order = np.argsort(-lengths, kind="stable")
    if clustering == "components":
        graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (len(lengths), len(lengths)))
        component = connected_components(graph, directed=False)[1]
        return list(order[np.unique(component[order], return_index=True)[1]][component].tolist())
    ranked, keeper = np.sort(np.argsort(order)[pairs], 1), list(range(len(lengths)))
    for kept, record in order[ranked[np.lexsort(ranked.T)]].tolist():
        if keeper[record] == record and keeper[kept] == kept:
            keeper[record] = kept
    return keeper
