"""The stages, in order."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, batches_of, bytes_of, kernel, without
from semhash_llm.segments import BATCH_BYTES, Segments
from semhash_llm.settings import Settings
from semhash_llm.stages import block, exact
from semhash_llm.stages.decide import Decider, Verdicts
from semhash_llm.stages.encode import CONTENT_BITS, Sketches, encode
from semhash_llm.stages.fragments import Fragments, find_fragments
from semhash_llm.stages.resolve import KEPT, resolve
from semhash_llm.stages.screen import closeness
from semhash_llm.text.anchors import NO_COUNTS, PassageCounts
from semhash_llm.weights import Weights
from semhash_llm.workers import Workers

MAX_TEXT_BYTES = 64 << 20
# Two kept records are versions of each other if each has this share of the other's content.
SIMILAR_COVERAGE = 0.8


@dataclass
class Outcome:
    corpus: Segments
    sizes: Array
    keeper: Array  # Per record: the kept record that stands for it, which may be itself.
    reason: Array  # Per record: as in `Resolution`; KEPT also for an exact copy of a kept record.
    verdicts: Verdicts
    similar: Array  # Rows of the verdicts.
    fragments: Fragments
    counts: dict[str, int]

    @property
    def kept(self) -> Array:
        return self.keeper == np.arange(len(self.keeper))


@dataclass
class Blocked:
    """A corpus as far as its screened candidate pairs, which is also where training takes its pairs from."""

    decider: Decider
    sketches: Sketches
    first_copy: Array
    rank: Array
    pairs: Array
    closeness: Array
    counts: dict[str, int]


def corpus_of(texts: pa.Array) -> Segments:
    parts = list(batches_of(np.diff(bytes_of(texts)[1]) + 100, BATCH_BYTES)) or [slice(0)]
    return Segments([pa.record_batch({"text": texts[part]}) for part in parts])


def run(corpus: Segments, weights: Weights, settings: Settings, workers: Workers) -> Outcome:
    found = find_candidates(corpus, weights, settings, workers)
    cascade, decider = settings.cascade, found.decider
    screen = partial(closeness, found.sketches, screens=cascade.screens)
    verdicts, keeper, reason, unsettled = resolve(
        found.pairs, found.closeness, found.rank, decider.decide, screen, settings.threshold, cascade.rounds
    )
    keeper, reason = keeper[found.first_copy], reason[found.first_copy]  # Exact copies share their original's fate.
    kept = keeper == np.arange(len(corpus))

    with workers.stage("fragments", "records") as flow:
        near = (verdicts.coverage.min(1) >= SIMILAR_COVERAGE) | (verdicts.probability.max(1) >= 0.5 * settings.threshold)
        similar = np.flatnonzero(near & (reason[verdicts.pairs] == KEPT).all(1))
        family = _components(verdicts.pairs[similar], len(corpus))
        fragments = find_fragments(corpus, decider.sizes, found.sketches, kept, family, weights.lexicon, settings, workers)
        flow.entered, flow.passed = int(kept.sum()), len(block.distinct(fragments.record))
    return Outcome(corpus, decider.sizes, keeper, reason, verdicts, similar, fragments, {**found.counts, "unsettled": unsettled})


def find_candidates(corpus: Segments, weights: Weights, settings: Settings, workers: Workers) -> Blocked:
    sizes = _sizes(corpus)
    with workers.stage("exact", "records") as flow:
        prints = np.concatenate(workers.map(lambda batch: exact.fingerprints(batch["text"]), corpus.batches))
        first_copy = exact.first_copies(corpus, prints, sizes)
        examined = (first_copy == np.arange(len(corpus))) & (prints != exact.BLANK) & (sizes <= MAX_TEXT_BYTES)
        flow.entered, flow.passed = len(corpus), int(examined.sum())

    encoded = _encode(corpus, examined, weights, workers)

    with workers.stage("block", "records in, pairs out") as flow:
        sketches = Sketches.of(encoded)
        order = np.argsort(-sketches.fullness, kind="stable")
        candidates = block.propose(sketches, order[sketches.fullness[order] > 0], settings.cascade, workers)
        passage_counts = PassageCounts.of(sketches.anchors >> CONTENT_BITS)
        flow.entered, flow.passed = int(examined.sum()), len(candidates.pairs)

    with workers.stage("screen", "pairs") as flow:
        parts = np.array_split(candidates.pairs, len(candidates.pairs) // 50_000 + 1)
        close = np.concatenate(workers.map(partial(closeness, sketches, screens=settings.cascade.screens), parts))
        flow.entered, flow.passed = len(close), int((close > 0).sum())

    counts = {
        "empty": int((prints == exact.BLANK).sum()),
        "too_long": int((sizes > MAX_TEXT_BYTES).sum()),
        "crowded": candidates.crowded,
    }
    decider = Decider(corpus, encoded, sizes, passage_counts, weights, settings, workers)
    return Blocked(decider, sketches, first_copy, np.argsort(order), candidates.pairs[close > 0], close[close > 0], counts)


def pair_decider(corpus: Segments, weights: Weights, settings: Settings, workers: Workers) -> Decider:
    """For pairs that the caller chooses. There is no corpus to speak of, so the table of passage counts is empty."""
    sizes = _sizes(corpus)
    return Decider(
        corpus, _encode(corpus, sizes <= MAX_TEXT_BYTES, weights, workers), sizes, NO_COUNTS, weights, settings, workers
    )


def _sizes(corpus: Segments) -> Array:
    return np.concatenate([np.diff(bytes_of(batch["text"])[1]) for batch in corpus.batches])


def _encode(corpus: Segments, wanted: Array, weights: Weights, workers: Workers) -> Segments:
    """A record that is not wanted keeps its row, with the sketches of an empty text."""

    def encode_segment(at: int) -> pa.RecordBatch:
        unwanted = ~wanted[corpus.offsets[at] : corpus.offsets[at + 1]]
        return pa.record_batch(encode(without(corpus.batches[at]["text"], unwanted), weights))

    with workers.stage("encode", "records") as flow:
        flow.entered = flow.passed = int(wanted.sum())
        return Segments(workers.map(encode_segment, range(len(corpus.batches))))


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
