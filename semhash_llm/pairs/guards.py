"""The parts of the rule that no network may overturn. Each guard only ever keeps a record."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.pairs.edits import DAMAGE_EDITS, EDITS, FACT_EDITS
from semhash_llm.pairs.evidence import Evidence
from semhash_llm.pairs.fates import COMMON
from semhash_llm.pairs.measures import MASSES, TINY_SIZE

GUARDS = (
    "",
    "no words",
    "little in common",
    "another field",
    "isolated change",
    "a word of its own",
    "too short to judge",
    "short phrase",
    "only quoted",
    "brackets differ",
    "judge failed",
)
# Damage is diffuse from this many edits on, and one in this many tokens.
DIFFUSE_EDITS, DIFFUSE_TOKENS = 2, 200
PHRASE_SIZE = 160
MIN_SHARED, TELLING_WORD = 0.15, 4


def guard_of(evidence: Evidence) -> Array:
    """[pair, direction]: the first of GUARDS that forbids removing the text, or 0."""
    tokens, size, content = evidence.total("tokens"), evidence.mass("size"), evidence.mass("sure")
    edits = evidence.total(*(f"{edit}_count" for edit in EDITS))
    damage = evidence.total(*(f"{edit}_content" for edit in DAMAGE_EDITS))
    by_fate = evidence.by_fate[..., MASSES.index("content")]
    conditions = [
        tokens == 0,
        by_fate[..., :COMMON].sum(2) < MIN_SHARED * (by_fate.sum(2) - by_fate[..., COMMON]),
        evidence.lost_field,
        _isolated_change(evidence, np.round(damage), tokens),
        _own_word(evidence, damage, tokens),
        (size < TINY_SIZE) & (edits + edits[:, ::-1] > 0),
        (size < PHRASE_SIZE) & (content[:, ::-1] > 1.5 * size + 20),
        evidence.total("quoted")[:, ::-1] > 0.5 * tokens,
        (evidence.total("brackets_changed") > 0) & (damage == 0),
    ]
    return np.select(conditions, range(1, len(conditions) + 1)).astype(np.uint8)


def _isolated_change(evidence: Evidence, damage: Array, tokens: Array) -> Array:
    """Damage too can turn a word into another, so a changed word needs less of it around than a changed figure does."""
    words = evidence.total("word_changed_isolated", "displaced_isolated")
    facts = evidence.total(*(f"{edit}_isolated" for edit in FACT_EDITS)) - words
    noise, spread = damage + np.maximum(words - 2, 0), tokens // DIFFUSE_TOKENS
    return ((facts > 0) & (noise < np.maximum(DIFFUSE_EDITS, spread))) | ((words > 0) & (noise < np.maximum(1, spread // 2)))


def _own_word(evidence: Evidence, damage: Array, tokens: Array) -> Array:
    """An informative word that the other text lacks, where nothing else is amiss but at most one word the other way round."""
    added = (evidence.total("added_isolated") > 0) & (evidence.total("added_information") >= TELLING_WORD)
    quiet = (np.round(damage) <= 2) & (damage - evidence.total("added_content", "dropped_content") < 0.5)
    return added & quiet & (2 * evidence.total("ideographs") < tokens)
