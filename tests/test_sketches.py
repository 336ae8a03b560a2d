import numpy as np
import pytest
from datasketch import WeightedMinHashGenerator
from hypothesis import given
from hypothesis import strategies as st

from semhash_llm.arrays import strings_to_arrow
from semhash_llm.settings import Cascade
from semhash_llm.stages import block, exact
from semhash_llm.stages.encode import Sketches, encode
from semhash_llm.text.anchors import PassageCounts, find_anchors
from semhash_llm.text.minhash import SLOTS, sketch
from semhash_llm.text.tokens import tokenise
from semhash_llm.workers import Workers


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


def test_records_of_very_different_entropy_meet():
    rng = np.random.default_rng(3)
    minhash = rng.integers(1 << 16, size=(50, SLOTS), dtype=np.uint16)
    minhash[7, :56] = minhash[3, :56]
    entropy = np.full(50, 2, np.float32)
    entropy[7] = 14
    sketches = Sketches(
        minhash, np.zeros((50, 2), np.int64), entropy, np.ones(50, np.int64), np.zeros(51, np.int64), np.zeros(0, np.int64)
    )
    with Workers(1) as workers:
        assert block.propose(
            sketches, np.arange(50), np.zeros(50, bool), np.zeros(50, int), Cascade(blockers=("minhash",)), workers
        ).pairs.tolist() == [[7, 3]]


def test_a_shared_passage_of_25_words_always_shares_an_anchor(weights, articles):
    words = articles[0].split()
    for start in range(0, len(words) - 25, 3):
        host = f"{articles[1]} {' '.join(words[start : start + 25])} {articles[2]}"
        anchors = find_anchors(tokenise(strings_to_arrow([articles[0], host]), weights.lexicon))
        assert set(anchors.key[: anchors.offsets[1]]) & set(anchors.key[anchors.offsets[1] :])


def test_passage_counts():
    keys = np.random.default_rng(4).integers(1 << 48, size=200)
    counts = PassageCounts.of(np.concatenate([keys, keys[:100], keys[:10]]))
    assert counts.lookup(keys).tolist() == [3] * 10 + [2] * 90 + [1] * 100


def test_a_text_encodes_the_same_in_any_company(weights, articles):
    alone, among = (encode(strings_to_arrow(texts), weights) for texts in (articles[3:4], articles))
    for name in ("minhash", "code", "anchors", "content"):
        assert alone[name][0] == among[name][3]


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
