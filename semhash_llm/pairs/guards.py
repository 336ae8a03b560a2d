"""The parts of the rule that no network may overturn. Each guard only ever keeps a record."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.pairs.edits import DAMAGE_EDITS, EDITS, FACT_EDITS
from semhash_llm.pairs.evidence import Evidence

GUARDS = ("", "no words", "isolated change", "too short to judge", "short phrase", "only quoted", "brackets differ")
# Damage is diffuse from this many edits on, and one in this many tokens.
DIFFUSE_EDITS, DIFFUSE_TOKENS = 2, 200
TINY_SIZE, PHRASE_SIZE = 24, 160
CODE_SYMBOLS = 0.04


def guard_of(evidence: Evidence) -> Array:
    """[pair, direction]: the first of GUARDS that forbids removing the text, or 0."""
    tokens, size, content = evidence.total("tokens"), evidence.mass("size"), evidence.mass("sure")
    edits = evidence.total(*(f"{edit}_count" for edit in EDITS))
    facts = evidence.total(*(f"{edit}_isolated" for edit in FACT_EDITS))
    damage = evidence.total(*(f"{edit}_content" for edit in DAMAGE_EDITS))
    conditions = [
        tokens == 0,
        (facts > 0) & (np.round(damage) < np.maximum(DIFFUSE_EDITS, tokens / DIFFUSE_TOKENS)),
        (size < TINY_SIZE) & (edits + edits[:, ::-1] > 0),
        (size < PHRASE_SIZE) & (content[:, ::-1] > 1.5 * size + 20),
        evidence.total("quoted")[:, ::-1] > 0.5 * tokens,
        (evidence.total("brackets_changed") > 0) & (evidence.total("symbols") > CODE_SYMBOLS * tokens) & (damage == 0),
    ]
    return np.select(conditions, range(1, len(GUARDS))).astype(np.uint8)
