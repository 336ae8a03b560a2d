"""The stages, in order."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, owners_of, without
from semhash_llm.judge.judge import Judge
from semhash_llm.kernels import kernel
from semhash_llm.segments import Segments
from semhash_llm.settings import Settings
from semhash_llm.stages import block, exact
from semhash_llm.stages.decide import Decider
from semhash_llm.stages.encode import CONTENT_BITS, Sketches, encode
from semhash_llm.stages.fragments import Fragments, find_fragments
from semhash_llm.stages.resolve import KEPT, resolve
from semhash_llm.stages.screen import closeness
from semhash_llm.stages.verdicts import Verdicts
from semhash_llm.text.anchors import NO_COUNTS, PassageCounts
from semhash_llm.weights import Weights
from semhash_llm.workers import Workers

MAX_TEXT_BYTES = 64 << 20
# Two kept records are versions of each other if each has this share of the other's content.
SIMILAR_COVERAGE = 0.8


class Standing(NamedTuple):
    """What the user's choices say about each record."""

    preference: Array  # Of equal records, the one with the lowest stays.
    protected: Array  # Never removed.
    groups: Array  # Records match only within a group.
    # For an index: in how many of its records each anchor stands, given its group. The protected records are among those.
    stored_counts: Callable[[Array, Array], Array] | None = None

    @classmethod
    def equal(cls, count: int) -> "Standing":
        return cls(np.zeros(count), np.zeros(count, bool), np.zeros(count, np.int64))


@dataclass
class Blocked:
    """A corpus as far as its screened candidate pairs, which is also where training takes its pairs from."""

    decider: Decider
    sketches: Sketches
    prints: Array
    original: Array  # Per record: the one that it is an exact copy of, or itself.
    pairs: Array
    closeness: Array
    crowded: int


@dataclass
class Outcome:
    corpus: Segments
    blocked: Blocked
    keeper: Array  # Per record: the kept record that stands for it, which may be itself.
    reason: Array  # Per record: as in `Resolution`; KEPT also for an exact copy of a kept record.
    verdicts: Verdicts
    similar: Array  # Rows of the verdicts.
    fragments: Fragments
    counts: dict[str, Any]

    @property
    def kept(self) -> Array:
        return self.keeper == np.arange(len(self.keeper))


def run(corpus: Segments, weights: Weights, settings: Settings, workers: Workers, standing: Standing | None = None) -> Outcome:
    standing = standing or Standing.equal(len(corpus))
    found = find_candidates(corpus, weights, settings, workers, standing)
    protected = standing.protected
    decider, records = found.decider, np.arange(len(corpus))

    rank = np.argsort(np.lexsort([-found.sketches.fullness, standing.preference]))
    screen = partial(closeness, found.sketches, screens=settings.cascade.screens)
    verdicts, keeper, reason, unsettled = resolve(
        found.pairs, found.closeness, rank, protected, decider.decide, screen, settings.cascade.rounds
    )
    # Exact copies share their original's fate.
    keeper = np.where(protected, records, keeper[found.original])
    reason = reason[found.original]

    with workers.stage("fragments", "records") as flow:
        near = (verdicts.coverage.min(1) >= SIMILAR_COVERAGE) | (verdicts.probability.max(1) >= 0.5 * settings.threshold)
        similar = np.flatnonzero(near & (reason[verdicts.pairs] == KEPT).all(1))
        family = _components(verdicts.pairs[similar], len(corpus))
        hosts = (keeper == records) & ~protected
        fragments = find_fragments(corpus, decider.sizes, found.sketches, hosts, family, weights.lexicon, settings, workers)
        flow.entered, flow.passed = int(hosts.sum()), len(block.distinct(fragments.record))

    counts = {"empty": (found.prints == exact.BLANK) & ~protected, "too_long": (decider.sizes > MAX_TEXT_BYTES) & ~protected}
    caps: dict[str, Any] = {name: int(chosen.sum()) for name, chosen in counts.items()} | {
        "crowded": found.crowded,
        "unsettled": unsettled,
    }
    return Outcome(
        corpus,
        found,
        keeper,
        reason,
        verdicts,
        similar,
        fragments,
        caps | ({"judge": decider.judge.report()} if decider.judge else {}),
    )


def find_candidates(
    corpus: Segments, weights: Weights, settings: Settings, workers: Workers, standing: Standing | None = None
) -> Blocked:
    standing = standing or Standing.equal(len(corpus))
    sizes = corpus.sizes("text")
    judge = _judge(settings)
    with workers.stage("exact", "records") as flow:
        prints = np.concatenate(workers.map(lambda batch: exact.fingerprints(batch["text"]), corpus.batches))
        original = exact.originals(corpus, prints, sizes, standing.preference, standing.groups)
        examined = (original == np.arange(len(corpus))) & (prints != exact.BLANK)
        flow.entered, flow.passed = len(corpus), int(examined.sum())

    encoded = encode_corpus(corpus, weights, workers, examined)

    with workers.stage("block", "records in, pairs out") as flow:
        sketches = Sketches.of(encoded)
        order = np.lexsort([-sketches.fullness, ~standing.protected])
        order = order[sketches.fullness[order] > 0]
        candidates = block.propose(sketches, order, standing.protected, standing.groups, settings.cascade, workers)
        counts = _passage_counts(sketches, standing)
        flow.entered, flow.passed = len(order), len(candidates.pairs)

    with workers.stage("screen", "pairs") as flow:
        parts = np.array_split(candidates.pairs, len(candidates.pairs) // 50_000 + 1)
        close = np.concatenate(workers.map(partial(closeness, sketches, screens=settings.cascade.screens), parts))
        flow.entered, flow.passed = len(close), int((close > 0).sum())

    decider = Decider(corpus, encoded, sizes, counts, weights, settings, workers, judge)
    return Blocked(decider, sketches, prints, original, candidates.pairs[close > 0], close[close > 0], candidates.crowded)


def pair_decider(
    corpus: Segments, weights: Weights, settings: Settings, workers: Workers, standing: Standing | None = None
) -> Decider:
    """For pairs that the caller chooses. Outside an index there is no corpus to speak of, so no passages are counted."""
    encoded = encode_corpus(corpus, weights, workers)
    counts = _passage_counts(Sketches.of(encoded), standing) if standing else NO_COUNTS
    return Decider(corpus, encoded, corpus.sizes("text"), counts, weights, settings, workers, _judge(settings))


def encode_corpus(corpus: Segments, weights: Weights, workers: Workers, wanted: Array | None = None) -> Segments:
    """A record that is not wanted, or is over the size limit, keeps its row, with the sketches of an empty text."""
    chosen = (corpus.sizes("text") <= MAX_TEXT_BYTES) & (True if wanted is None else wanted)

    def encode_segment(at: int) -> pa.RecordBatch:
        return pa.record_batch(
            encode(without(corpus.batches[at]["text"], ~chosen[corpus.offsets[at] : corpus.offsets[at + 1]]), weights)
        )

    with workers.stage("encode", "records") as flow:
        flow.entered = flow.passed = int(chosen.sum())
        return Segments(workers.map(encode_segment, range(len(corpus.batches))))


def _judge(settings: Settings) -> Judge | None:
    return Judge(settings.judge) if settings.judge else None


def _passage_counts(sketches: Sketches, standing: Standing) -> PassageCounts:
    keys = sketches.anchors >> CONTENT_BITS
    if standing.stored_counts is None:
        return PassageCounts.of(keys)
    owner = owners_of(sketches.anchor_offsets)
    distinct, first, place = np.unique(keys, return_index=True, return_inverse=True)
    new = np.bincount(place[~standing.protected[owner]], minlength=len(distinct))
    return PassageCounts.counted(distinct, new + standing.stored_counts(distinct, standing.groups[owner[first]]))


@kernel
def _components(pairs: Array, n: int) -> Array:
    root = np.arange(n)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        while root[a] != root[b]:  # Rem's algorithm: parents only ever get lower numbers.
            a, b = (a, b) if root[a] > root[b] else (b, a)
            root[a], a = root[b], root[a]
    for record in range(n):
        root[record] = root[root[record]]
    return root
