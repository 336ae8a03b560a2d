"""The parts of the rule that no network may overturn. Each guard only ever keeps a record."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.pairs.code import TECHNICAL_TOKENS
from semhash_llm.pairs.edits import DAMAGE_EDITS, EDITS, FACT_EDITS
from semhash_llm.pairs.evidence import Evidence
from semhash_llm.pairs.fates import COMMON, FATES, RUN
from semhash_llm.pairs.measures import MASSES
from semhash_llm.pairs.signs import (
    CODE,
    FAR_SLIP,
    INSERTED,
    LOST_FIELD,
    OTHER_LANGUAGE,
    OTHER_SUBJECT,
    OTHER_TITLE,
    QUALIFIED,
    RENAMED,
    STATEMENT,
    TINY_SIZE,
)

# Damage is diffuse from this many edits on, and one in this many tokens.
DIFFUSE_EDITS, DIFFUSE_TOKENS = 2, 200
# An editor too adds, drops and rewords. Only damage does these.
SLIPS = ("misspelt", "misheard", "garbled", "repeated", "swapped")
# Unlike a stray letter or symbol, these are hardly ever a scanner's doing.
TELLING_EDITS = ("figure_changed", "figure_added", "negated", "name_changed", "reworded", "passage_added", "passage_changed")
MOST_DAMAGE = 0.45  # The share of a line that damage may make unrecognisable.
FEW_CHANGES = 2.2, 1.2  # Two in spaced text and one in Chinese, whose reposts add names freely; and a trace in boilerplate.
PHRASE_SIZE, MIN_SHARED, TELLING_WORD = 160, 0.15, 4
DATA_FIGURES, SUBJECT_MENTIONS, UNLIKE_PERCENT, VERBATIM_SHARE = 0.2, 5, 55, 0.8
NEAR_COPY_SHARE, LIST_LINE, HEADLINE_SIZE = 0.85, 33, 45


def _count(evidence: Evidence, how: str, *edits: str) -> Array:
    return evidence.total(*(f"{edit}_{how}" for edit in edits))


def no_words(evidence: Evidence) -> Array:
    return evidence.total("tokens") == 0


def little_in_common(evidence: Evidence) -> Array:
    by_fate = evidence.by_fate[..., MASSES.index("content")]
    return by_fate[..., :COMMON].sum(2) < MIN_SHARED * (by_fate.sum(2) - by_fate[..., COMMON])


def another_field(evidence: Evidence) -> Array:
    return evidence.signs[..., LOST_FIELD]


def another_language(evidence: Evidence) -> Array:
    return evidence.signs[..., OTHER_LANGUAGE] & (evidence.total("longest_run") < PHRASE_SIZE)


def another_subject(evidence: Evidence) -> Array:
    """Between texts of like size, it is enough that either has a subject of its own: Upper Wend is not Wend."""
    # Above a long header, the first line is the site's name and not a title.
    titled = evidence.signs[..., OTHER_SUBJECT] & (evidence.total(*(f"head_{fate}_size" for fate in FATES)) < PHRASE_SIZE)
    own = titled | (evidence.total("lost_name") >= SUBJECT_MENTIONS)
    # Sibling entries are worded much as a rewrite is, and each may well name the other's subject.
    reworded = evidence.by_fate[..., RUN, MASSES.index("sure")] < VERBATIM_SHARE * evidence.mass("sure")
    own |= evidence.signs[..., OTHER_TITLE].any(1, keepdims=True) & reworded.all(1, keepdims=True)
    return own | (titled[:, ::-1] & (evidence.mass("size")[:, ::-1] < 1.5 * evidence.mass("size")))


def too_short_to_judge(evidence: Evidence) -> Array:
    return (evidence.mass("size") < TINY_SIZE) & _count(evidence, "count", *EDITS).any(1, keepdims=True)


def short_phrase(evidence: Evidence) -> Array:
    size = evidence.mass("size")
    return (size < PHRASE_SIZE) & (evidence.mass("sure")[:, ::-1] > 1.5 * size + 20)


def only_quoted(evidence: Evidence) -> Array:
    return evidence.total("quoted")[:, ::-1] > 0.5 * evidence.total("tokens")


def isolated_change(evidence: Evidence) -> Array:
    """Damage too can turn a word into another, so a changed word needs less of it around than a changed figure does."""
    words = _count(evidence, "isolated", "word_changed", "displaced")
    facts = _count(evidence, "isolated", *FACT_EDITS) - words
    phrases = _count(evidence, "isolated", "swapped") + _count(evidence, "isolated", "reworded") * _is_spaced(evidence)
    noise = np.round(_count(evidence, "content", *DAMAGE_EDITS) - phrases) + np.maximum(words + phrases - 4, 0) / 2
    # Three near misses are no coincidence, and beside a plain slip nor are two.
    noise += np.maximum(evidence.total("alike_words") - 2 + _has_slips(evidence), 0) * _is_spaced(evidence)
    spread = evidence.total("tokens") // DIFFUSE_TOKENS
    lone_fact = (facts > 0) & (noise < np.maximum(np.maximum(DIFFUSE_EDITS, spread), facts))
    # A changed phrase often aligns as one changed word beside one added or dropped, which is no sign of damage.
    unlike = (evidence.total("unlikeness") >= UNLIKE_PERCENT) & _is_spaced(evidence)
    leftover = np.minimum(np.round(_count(evidence, "content", "added", "dropped")), 1) * unlike
    return lone_fact | ((words + phrases > 0) & (noise - leftover < np.maximum(1, spread // 2)))


def another_name(evidence: Evidence) -> Array:
    """Two translations may each have their own form of a name, so this holds only for a near-copy."""
    return evidence.signs[..., RENAMED] & (evidence.total("core_run_size") >= NEAR_COPY_SHARE * _core_size(evidence))


def a_line_of_its_own(evidence: Evidence) -> Array:
    """In a page of menus and lists, the scorer cannot tell a headline from the rest. So a line that only it has is content."""
    size = evidence.mass("size")
    same_list = (size < LIST_LINE * evidence.total("lines")) & (_core_size(evidence) > NEAR_COPY_SHARE * size)
    return same_list & (evidence.total("gap_size") >= HEADLINE_SIZE) & (evidence.total("gap_rare") >= HEADLINE_SIZE / 3)


def a_word_of_its_own(evidence: Evidence) -> Array:
    """An informative word that the other text lacks, where nothing else is amiss but at most one word the other way round."""
    added = _count(evidence, "isolated", "added") > 0
    damage = _count(evidence, "content", *DAMAGE_EDITS)
    quiet = (np.round(damage) <= 2) & (damage - _count(evidence, "content", "added", "dropped") < 0.5)
    return added & (evidence.total("added_information") >= TELLING_WORD) & quiet & _is_spaced(evidence)


def words_inserted(evidence: Evidence) -> Array:
    """A word that was put into a clause changes what it says, so neither text holds the other."""
    inserted, qualified = (evidence.signs[..., sign].any(1, keepdims=True) for sign in (INSERTED, QUALIFIED))
    changes = _count(evidence, "content", "added", "dropped", "reworded", "word_changed")
    few = changes < np.where(_is_spaced(evidence), *FEW_CHANGES)
    return (qualified | (inserted & few)) & (_count(evidence, "isolated", "added", "dropped") > 0) & _is_undamaged_copy(evidence)


def notation_differs(evidence: Evidence) -> Array:
    return evidence.notation.any(2) & _is_undamaged_copy(evidence)


def a_short_text_differs(evidence: Evidence) -> Array:
    """A line has no room for boilerplate or rewording, so only damage excuses a difference, and no damage loses much of it."""
    size, lost = evidence.mass("size"), _lost_size(evidence)
    edited = ((_count(evidence, "count", *TELLING_EDITS) > 0) | evidence.signs[..., INSERTED]).any(1, keepdims=True)
    undamaged = (_count(evidence, "count", *SLIPS, "respaced") == 0) & _is_spaced(evidence)
    return (size < PHRASE_SIZE) & ((edited & undamaged) | (lost > MOST_DAMAGE * size))


def hardly_a_typo(evidence: Evidence) -> Array:
    """Damage that leaves all other words alone does not take several letters of one: Belno is not Silno."""
    return evidence.signs[..., FAR_SLIP] & (_count(evidence, "count", *DAMAGE_EDITS) == 1) & _is_spaced(evidence)


def code_or_data_differs(evidence: Evidence) -> Array:
    """Outside prose there are no typos and no rewording, and what looks like boilerplate is the content."""
    data = evidence.total("figures") >= np.maximum(DATA_FIGURES * evidence.total("tokens"), TECHNICAL_TOKENS)
    edits = _count(evidence, "count", *(edit for edit in EDITS if edit not in ("respaced", "passage_dropped")))
    differs = edits + _lost_size(evidence) + evidence.total("order_breaks", "syntax_changed") > 0
    # A program with lines left out of its middle is another program, not an excerpt.
    is_thinned = evidence.signs[..., CODE] & (evidence.total("inner_lost_size")[:, ::-1] > 0)
    in_statement = evidence.signs[..., STATEMENT].any(1, keepdims=True)
    return is_thinned | in_statement | ((evidence.signs[..., CODE] | (data & _is_spaced(evidence))) & differs)


def brackets_differ(evidence: Evidence) -> Array:
    return (evidence.total("brackets_changed") > 0) & (_count(evidence, "content", *DAMAGE_EDITS) == 0)


def _is_undamaged_copy(evidence: Evidence) -> Array:
    is_copy = evidence.total("core_run_size", "core_single_size") >= VERBATIM_SHARE * _core_size(evidence)
    return is_copy & ~_has_slips(evidence)


def _has_slips(evidence: Evidence) -> Array:
    return _count(evidence, "content", *SLIPS) >= 0.5


def _lost_size(evidence: Evidence) -> Array:
    return evidence.by_fate[:, :, COMMON:, MASSES.index("size")].sum(2)


def _core_size(evidence: Evidence) -> Array:
    return evidence.total(*(f"core_{fate}_size" for fate in FATES))


def _is_spaced(evidence: Evidence) -> Array:
    return 2 * evidence.total("ideographs") < evidence.total("tokens")


CHECKS = (
    no_words,
    little_in_common,
    another_field,
    another_language,
    another_subject,
    too_short_to_judge,
    short_phrase,
    only_quoted,
    isolated_change,
    another_name,
    a_line_of_its_own,
    a_word_of_its_own,
    code_or_data_differs,
    brackets_differ,
    words_inserted,
    notation_differs,
    a_short_text_differs,
    hardly_a_typo,
)
GUARDS = ("", *(check.__name__.replace("_", " ") for check in CHECKS), "judge failed")


def guard_of(evidence: Evidence) -> Array:
    """[pair, direction]: the first of GUARDS that forbids removing the text, or 0."""
    return np.select([check(evidence) for check in CHECKS], range(1, len(CHECKS) + 1)).astype(np.uint8)
