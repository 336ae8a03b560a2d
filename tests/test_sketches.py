import itertools
from collections import Counter

import numba
import numpy as np
import pytest
from datasketch import WeightedMinHashGenerator
from hypothesis import given
from hypothesis import strategies as st

from semhash_llm.arrays import strings_to_arrow
from semhash_llm.cascade import find_candidates
from semhash_llm.pairs.edits import _distance
from semhash_llm.runtime.corpus import corpus_of
from semhash_llm.runtime.workers import Workers
from semhash_llm.settings import Cascade, Settings
from semhash_llm.stages import block, exact
from semhash_llm.stages.encode import Encoded, encode, encode_corpus
from semhash_llm.text.anchors import find_anchors
from semhash_llm.text.minhash import SLOTS, sketch
from semhash_llm.text.tokens import tokenise


def estimate(items, a, b, slots):
    sketches = np.empty((2, slots), np.uint16)
    for weights, out in zip((a, b), sketches, strict=True):
        sketch(items, weights, out)
    return (sketches[0] == sketches[1]).mean()


def weighted_sets(rng, size, overlap):
    a = rng.random(size, np.float32) * (rng.random(size) < 0.8)
    return (
        rng.integers(1 << 31, size=size, dtype=np.int32),
        a,
        np.where(rng.random(size) < overlap, a, rng.random(size, np.float32) ** 4),
    )


@pytest.mark.parametrize("overlap", [0.0, 0.5, 0.9])
def test_the_sketch_agrees_with_exact_weighted_jaccard_and_with_datasketch(overlap):
    items, a, b = weighted_sets(np.random.default_rng(1), 3000, overlap)
    theirs = WeightedMinHashGenerator(len(items), 1024, seed=1)
    ours = estimate(items, a, b, 1024)
    assert ours == pytest.approx(np.minimum(a, b).sum() / np.maximum(a, b).sum(), abs=0.045)
    assert ours == pytest.approx(theirs.minhash(a).jaccard(theirs.minhash(b)), abs=0.06)


@pytest.mark.parametrize("size", [25, 400])
def test_the_sketch_is_unbiased_at_its_real_size_also_with_empty_slots(size):
    rng = np.random.default_rng(2)
    trials = [weighted_sets(rng, size, 0.5) for _ in range(400)]
    errors = [estimate(items, a, b, SLOTS) - np.minimum(a, b).sum() / np.maximum(a, b).sum() for items, a, b in trials]
    assert abs(np.mean(errors)) < 0.015


def test_records_of_very_different_entropy_meet(weights):
    rng = np.random.default_rng(3)
    minhash = rng.integers(1 << 16, size=(50, SLOTS), dtype=np.uint16)
    minhash[7, :56] = minhash[3, :56]
    entropy = np.full(50, 2, np.float32)
    entropy[7] = 14
    blank = encode(strings_to_arrow([""] * 50), weights)
    encoded, cascade = Encoded([blank | {"minhash": minhash, "entropy": entropy}]), Cascade(blockers=("minhash",))
    with Workers(1) as workers:
        found = block.propose(encoded, np.arange(50), np.zeros(50, bool), np.zeros(50, int), cascade, workers)
    assert found.pairs.tolist() == [[7, 3]]


def test_a_shared_passage_of_25_words_always_shares_an_anchor(weights, articles):
    words = articles[0].split()
    for start in range(0, len(words) - 25, 3):
        host = f"{articles[1]} {' '.join(words[start : start + 25])} {articles[2]}"
        anchors = find_anchors(tokenise(strings_to_arrow([articles[0], host]), weights.lexicon))
        assert set(anchors.key[: anchors.offsets[1]]) & set(anchors.key[anchors.offsets[1] :])


def test_passages_are_counted_once_per_text_over_many_partitions(weights, articles, small_batches):
    texts = [articles[0], f"{articles[0]} {articles[0]} {articles[1]}", *articles[1:30], f"{articles[2]} {articles[0]}"]
    anchors = find_anchors(tokenise(strings_to_arrow(texts), weights.lexicon))
    expected = Counter(key for own in np.split(anchors.key, anchors.offsets[1:-1]) for key in set(own.tolist()))
    with Workers() as workers:
        counts = find_candidates(corpus_of(texts), weights, Settings(), workers).decider.verifier.counts
    assert counts.lookup(np.array(list(expected))).tolist() == list(expected.values())
    assert max(expected.values()) == 3


def test_a_text_encodes_the_same_in_any_company(weights, articles):
    with Workers() as workers:
        alone, among = (encode_corpus(corpus_of(texts), weights, workers) for texts in (articles[3:4], articles))
    for ours, theirs in zip(alone.sketches(np.array([0])), among.sketches(np.array([3])), strict=True):
        assert np.array_equal(ours, theirs)
    assert np.array_equal(alone.content.take(np.array([0]))[0], among.content.take(np.array([3]))[0])


@numba.njit
def distance_of(a, b):
    return _distance(a, b, np.arange(4, dtype=np.uint16), np.empty(64, np.uint16))


@given(*[st.lists(st.integers(0, 3), min_size=1, max_size=64)] * 2)
def test_the_spelling_distance_is_that_of_the_plain_table(a, b):
    table = np.add.outer(np.arange(len(a) + 1), np.arange(len(b) + 1))
    for i, j in itertools.product(range(1, len(a) + 1), range(1, len(b) + 1)):
        table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + (a[i - 1] != b[j - 1]))
        if i > 1 and j > 1 and a[i - 2 : i] == b[j - 2 : j][::-1]:
            table[i, j] = min(table[i, j], table[i - 2, j - 2] + 1)
    assert distance_of(np.array(a, np.uint16), np.array(b, np.uint16)) == table[-1, -1]


def test_the_bloom_filter_misses_no_repeat_and_seldom_cries_wolf():
    prints = np.random.default_rng(5).integers(-(1 << 63), 0, size=20_000)
    hits = exact.bloom_hits(np.concatenate([prints, prints[:500]]))
    assert hits[20_000:].all()
    assert hits[:20_000].mean() < 0.01


def words_of(text, weights):
    tokens = tokenise(strings_to_arrow([text]), weights.lexicon)
    return tokens.hash.tolist()


@pytest.mark.parametrize(
    "a, b",
    [
        ("Straße, CAFÉ!", "strasse cafe\u0301"),
        ("ｆｕｌｌ ﬁt", "full fit"),
        ("pаypаl", "pay\u200bpal"),
        ("40,000", "40000"),
        ("don’t", "don't"),
    ],
)
def test_folding_joins(a, b, weights):
    assert words_of(a, weights) == words_of(b, weights)


@pytest.mark.parametrize(
    "a, b", [("10²", "102"), ("-5", "5"), ("1,5", "15"), ("a != b", "a = b"), ("ばん", "はん"), ("año", "ano")]
)
def test_folding_keeps_apart(a, b, weights):
    assert words_of(a, weights) != words_of(b, weights)


@given(st.lists(st.text(st.characters(), max_size=30), max_size=5))
def test_tokens_lie_in_order_within_their_text(weights, texts):
    tokens = tokenise(strings_to_arrow(texts), weights.lexicon)
    for number, text in enumerate(texts):
        own = slice(*tokens.offsets[number : number + 2])
        assert (np.diff(tokens.start[own]) >= 0).all()
        assert (tokens.start[own] < tokens.end[own]).all()
        assert (tokens.end[own] <= len(text.encode(errors="surrogatepass"))).all()
