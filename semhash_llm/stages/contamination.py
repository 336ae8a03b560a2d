"""Finds the records that contain a test item: phrases of the items propose pairs, and the engine's alignment verifies them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, offsets_of, owners_of, to_arrow
from semhash_llm.kernels import kernel, u64
from semhash_llm.pairs.align import SEED_TOKENS, phrase_at
from semhash_llm.pairs.evidence import gather_evidence
from semhash_llm.pairs.side import Texts
from semhash_llm.text.anchors import find_anchors
from semhash_llm.text.tokens import Tokens, tokenise
from semhash_llm.weights import Weights

# A phrase is part of the instruction if this share of the items have it. It proposes pairs only if few items have it.
INSTRUCTION_SHARE, PROBE_ITEMS = 0.2, 20
MIN_ITEM_SIZE, MIN_PROBE_SHARE, MIN_COVERAGE = 20, 0.25, 0.8
NO_PHRASE = -1


class TestSet(NamedTuple):
    texts: pa.Array
    own: pa.Array  # Per token: 1, or 0 if it belongs to the instruction.
    probes: Array  # Sorted phrase hashes.
    probe_item: Array
    directory: Array  # Where the probes start that have each value of the highest bits.
    needed: Array  # Per item: how many of its probes a record must have; 0 if it is too short to have any.

    @classmethod
    def of(cls, texts: pa.Array, weights: Weights) -> "TestSet":
        """The items must be distinct, or one that is repeated would pass for an instruction."""
        tokens = tokenise(texts, weights.lexicon)
        phrases, owner = _phrases(tokens), owners_of(tokens.offsets)
        order = np.lexsort([owner, phrases])
        first = order[(np.diff(phrases[order], prepend=NO_PHRASE) != 0) | (np.diff(owner[order], prepend=-1) != 0)]
        distinct, counts = np.unique(phrases[first], return_counts=True)
        items = np.append(counts, 0)[np.searchsorted(distinct, phrases)]
        common = (items >= max(INSTRUCTION_SHARE * len(texts), min(len(texts), 3), 2)) & (phrases != NO_PHRASE)
        own = np.convolve(np.append(common, False), np.ones(SEED_TOKENS))[: len(common)] == 0
        long_enough = np.bincount(owner, tokens.size, len(texts)) >= MIN_ITEM_SIZE
        usable = first[(phrases[first] != NO_PHRASE) & ~common[first] & long_enough[owner[first]]]
        has_rare = np.bincount(owner[usable], items[usable] <= PROBE_ITEMS, len(texts)) > 0
        probes = usable[(items[usable] <= PROBE_ITEMS) | ~has_rare[owner[usable]]]
        needed = np.ceil(MIN_PROBE_SHARE * np.bincount(owner[probes], minlength=len(texts))).astype(np.int64)
        bits = len(probes).bit_length() + 2
        directory = offsets_of(np.bincount(phrases[probes] >> 63 - bits, minlength=1 << bits))
        return cls(texts, to_arrow(own.astype(np.float32), tokens.offsets), phrases[probes], owner[probes], directory, needed)


class Hits(NamedTuple):
    record: Array
    item: Array
    coverage: Array
    span: Array  # Byte positions in the record.


def find_items(texts: pa.Array, items: TestSet, weights: Weights) -> Hits:
    """For each record of a segment that contains items, the one that it holds the most of."""
    record, item = _candidates(tokenise(texts, weights.lexicon), items.probes, items.probe_item, items.directory, items.needed).T
    (records, record_place), (wanted, item_place) = (np.unique(ids, return_inverse=True) for ids in (record, item))
    tokens = tokenise(pa.concat_arrays([items.texts.take(to_arrow(wanted)), texts.take(to_arrow(records))]), weights.lexicon)
    content, anchors = np.ones(len(tokens.hash), np.float32), find_anchors(tokens)
    content[: tokens.offsets[len(wanted)]] = np.from_dlpack(items.own.take(to_arrow(wanted)).flatten())
    levels = np.ones(len(tokens.offsets) - 1, np.float32)
    counts = np.ones(len(anchors.key), np.int32)
    pairs = np.stack([item_place, len(wanted) + record_place], 1)
    evidence = gather_evidence(Texts(tokens, content, levels, anchors, counts, weights.roles, weights.lexicon), pairs)
    coverage, spread = evidence.coverage[:, 0], evidence.total("order_breaks")[:, 0] * 40
    # The same question with other figures, or negated, is another question. So are its words strewn over a page.
    changed = evidence.total("figure_changed_isolated", "negated_isolated")[:, 0] > evidence.total("tokens")[:, 0] // 100
    found = np.flatnonzero((coverage >= MIN_COVERAGE) & ~changed & (spread <= evidence.mass("size")[:, 0]))
    found = found[np.lexsort([-coverage[found], record[found]])]
    best = found[np.diff(record[found], prepend=-1) != 0]
    return Hits(record[best], item[best], coverage[best], evidence.core[best, 1])


@kernel
def _phrases(tokens: Tokens) -> Array:
    """The 63-bit hash of the phrase that starts at each token."""
    hashes, phrases = tokens.hash, np.full(len(tokens.hash), NO_PHRASE)
    for text in range(len(tokens.offsets) - 1):
        for i in range(tokens.offsets[text], tokens.offsets[text + 1] - SEED_TOKENS + 1):
            phrases[i] = phrase_at(hashes, i) >> u64(1)
    return phrases


@kernel
def _candidates(tokens: Tokens, probes: Array, probe_item: Array, directory: Array, needed: Array) -> Array:
    phrases = _phrases(tokens)
    shift = 63 - int(np.log2(len(directory) - 1) + 0.5)
    found = [0][:0]
    votes = np.zeros(len(needed), np.int64)
    voted_in = np.full(len(needed), -1)
    seen_in = np.full(len(probes), -1)
    for text in range(len(tokens.offsets) - 1):
        for phrase in phrases[tokens.offsets[text] : tokens.offsets[text + 1]]:
            if phrase == NO_PHRASE:
                continue
            for probe in range(directory[phrase >> shift], directory[(phrase >> shift) + 1]):
                if probes[probe] == phrase and seen_in[probe] != text:
                    item, seen_in[probe] = probe_item[probe], text
                    votes[item], voted_in[item] = votes[item] * (voted_in[item] == text) + 1, text
                    if votes[item] == needed[item]:
                        found.append(text)
                        found.append(item)
    return np.array(found, np.int64).reshape(-1, 2)
