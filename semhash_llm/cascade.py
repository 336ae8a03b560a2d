"""The stages, in order."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from semhash_llm.arrays import Array, distinct, inverse, owners_of
from semhash_llm.errors import UsageError
from semhash_llm.judge.judge import Judge
from semhash_llm.runtime.corpus import Corpus
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import Settings
from semhash_llm.stages import block, encode, exact
from semhash_llm.stages.buckets import MAX_RECORDS
from semhash_llm.stages.decide import Decider, Verifier
from semhash_llm.stages.encode import KEY_SHIFT, Encoded, encode_corpus
from semhash_llm.stages.fragments import Fragments, find_fragments
from semhash_llm.stages.resolve import KEPT, resolve
from semhash_llm.stages.screen import screen
from semhash_llm.stages.verdicts import Verdicts
from semhash_llm.text.anchors import NO_COUNTS, PassageCounts
from semhash_llm.text.fingerprints import BLANK
from semhash_llm.weights import Weights

# Two kept records are versions of each other if each has this share of the other's content.
SIMILAR_COVERAGE = 0.8


class Standing(NamedTuple):
    """What the user's choices say about each record."""

    preference: Array  # Of equal records, the one with the lowest stays.
    protected: Array  # Never removed.
    groups: Array  # Records match only within a group.

    @classmethod
    def equal(cls, count: int) -> "Standing":
        return cls(np.zeros(count), np.zeros(count, bool), np.zeros(count, np.int64))


class FromIndex(NamedTuple):
    """What an index knows already."""

    encoded: Encoded  # The corpus's first records.
    # Given which new records count, some anchors and their groups: in how many records, stored or new, each stands.
    passage_counts: Callable[[Array, Array, Array], Array]


@dataclass
class Blocked:
    """A corpus as far as its screened candidate pairs, which is also where training takes its pairs from."""

    decider: Decider
    prints: Array
    original: Array  # Per record: the one that it is an exact copy of, or itself.
    pairs: Array
    closeness: Array
    crowded: int
    passage_counts: PassageCounts  # Within the corpus.


@dataclass
class Outcome:
    corpus: Corpus
    decider: Decider
    prints: Array
    keeper: Array  # Per record: the kept record that stands for it, which may be itself.
    reason: Array  # Per record: as in `Resolution`; KEPT also for an exact copy of a kept record.
    verdicts: Verdicts
    similar: Array  # Rows of the verdicts.
    fragments: Fragments
    counts: dict[str, Any]

    @property
    def kept(self) -> Array:
        return self.keeper == np.arange(len(self.keeper))


def run(
    corpus: Corpus,
    weights: Weights,
    settings: Settings,
    workers: Workers,
    standing: Standing | None = None,
    index: FromIndex | None = None,
) -> Outcome:
    standing = standing or Standing.equal(len(corpus))
    found = find_candidates(corpus, weights, settings, workers, standing, index)
    protected, decider, records = standing.protected, found.decider, np.arange(len(corpus))
    encoded = decider.verifier.encoded

    workers.make_room(corpus.lengths(), len(found.pairs))
    rank = inverse(np.lexsort([-encoded.fullness.whole(), standing.preference]))
    closeness = partial(_screen, encoded, weights, settings, workers)
    verdicts, keeper, reason, unsettled = resolve(
        found.pairs, found.closeness, rank, protected, decider.decide, closeness, settings.cascade.rounds
    )
    # Exact copies share their original's fate.
    keeper = np.where(protected, records, keeper[found.original])
    reason = reason[found.original]

    with workers.stage("fragments", "records") as flow:
        near = (verdicts.coverage.min(1) >= SIMILAR_COVERAGE) | (verdicts.probability.max(1) >= 0.5 * settings.threshold)
        similar = np.flatnonzero(near & (reason[verdicts.pairs] == KEPT).all(1))
        hosts = (keeper == records) & ~protected
        fragments = find_fragments(decider.verifier, found.passage_counts, hosts, verdicts.pairs[similar], workers)
        flow.entered, flow.passed = int(hosts.sum()), len(distinct(fragments.record))

    counts: dict[str, Any] = {
        "empty": int(((found.prints == BLANK) & ~protected).sum()),
        "too_long": int(((corpus.lengths() > encode.MAX_TEXT_BYTES) & ~protected).sum()),
        "crowded": found.crowded,
        "unsettled": unsettled,
    }
    counts |= {"judge": decider.judge.report()} if decider.judge else {}
    return Outcome(corpus, decider, found.prints, keeper, reason, verdicts, similar, fragments, counts)


def find_candidates(
    corpus: Corpus,
    weights: Weights,
    settings: Settings,
    workers: Workers,
    standing: Standing | None = None,
    index: FromIndex | None = None,
) -> Blocked:
    if len(corpus) > MAX_RECORDS:
        raise UsageError(f"One run takes at most {MAX_RECORDS:,} records, not {len(corpus):,}. Split the corpus.")
    standing, judge = standing or Standing.equal(len(corpus)), _judge(settings)
    workers.make_room(corpus.lengths())
    with workers.stage("exact", "records") as flow:
        prints = corpus.prints.whole()
        original = exact.originals(corpus, prints, standing.preference, standing.groups, workers)
        examined = (original == np.arange(len(corpus))) & (prints != BLANK)
        flow.entered, flow.passed = len(corpus), int(examined.sum())

    encoded = encode_corpus(corpus, weights, workers, examined, index.encoded if index else None)

    with workers.stage("block", "records in, pairs out") as flow:
        fullness = encoded.fullness.whole() * examined
        order = np.lexsort([-fullness, ~standing.protected, standing.groups])
        order = order[fullness[order] > 0]
        candidates = block.propose(encoded, order, standing.protected, standing.groups, settings.cascade, workers)
        flow.entered, flow.passed = len(order), candidates.proposed

    close = _screen(encoded, weights, settings, workers, candidates.pairs)
    flow = workers.funnel["screen"]
    flow.entered, flow.passed = candidates.proposed, int((close > 0).sum())

    pairs, counts = candidates.pairs[close > 0], candidates.passage_counts
    with_stored = _counts_with(index, encoded, distinct(pairs.ravel()), examined, standing) if index else counts
    decider = Decider(Verifier(corpus, encoded, with_stored, weights, settings), workers, judge)
    return Blocked(decider, prints, original, pairs, close[close > 0], candidates.crowded, counts)


def pair_decider(
    corpus: Corpus, weights: Weights, settings: Settings, workers: Workers, indexed: tuple[FromIndex, Standing] | None = None
) -> Decider:
    """For pairs that the caller chooses. Outside an index there is no corpus to speak of, so no passages are counted."""
    encoded = encode_corpus(corpus, weights, workers, known=indexed[0].encoded if indexed else None)
    counts = _counts_with(indexed[0], encoded, np.arange(len(corpus)), True, indexed[1]) if indexed else NO_COUNTS
    return Decider(Verifier(corpus, encoded, counts, weights, settings), workers, _judge(settings))


def _screen(
    encoded: Encoded, weights: Weights, settings: Settings, workers: Workers, pairs: Array, further: bool = False
) -> Array:
    with workers.stage("screen", "pairs"):
        return screen(encoded, weights, settings, workers, pairs, further)


def _judge(settings: Settings) -> Judge | None:
    return Judge(settings.judge) if settings.judge else None


def _counts_with(index: FromIndex, encoded: Encoded, paired: Array, examined: Array | bool, standing: Standing) -> PassageCounts:
    """Only the anchors of the records in pairs are ever looked up."""
    anchors, offsets = encoded.anchors.take(paired)
    keys, first = np.unique(anchors >> KEY_SHIFT, return_index=True)
    groups = standing.groups[paired][owners_of(offsets)[first]]
    return PassageCounts.of(keys, index.passage_counts(examined & ~standing.protected, keys, groups))
