"""Signs, for the guards, that a text is about something else than the other, however well the two align."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import inline_kernel, inner_kernel, kernel, mix, u64
from semhash_llm.pairs import edits as e
from semhash_llm.pairs.code import is_code, statements_in
from semhash_llm.pairs.fates import MENDED, NEW, SINGLE
from semhash_llm.pairs.measures import ISOLATED_CONTENT, ISOLATED_TOKENS, SUBJECT_LEVEL
from semhash_llm.pairs.notation import Written
from semhash_llm.pairs.side import Side
from semhash_llm.pairs.vocabulary import QUALIFIER, role_of
from semhash_llm.text.fold import FIELD_MARK
from semhash_llm.text.tokens import (
    AFTER_NEWLINE,
    AFTER_PUNCTUATION,
    AFTER_SPACE,
    AFTER_STOP,
    CAPITAL,
    IDEOGRAPH,
    KIND,
    SYMBOL,
    WORD,
)

SIGNS = LOST_FIELD, OTHER_LANGUAGE, OTHER_SUBJECT, OTHER_TITLE, RENAMED, CODE, STATEMENT, INSERTED, QUALIFIED, FAR_SLIP = range(
    10
)
FEW_EDITS = 32  # Some signs count only in near-copies, so other pairs are spared the search.
TINY_SIZE, LOST_FIELD_SHARE = 24, 0.6
MIN_PLAIN_WORDS, MIN_PLAIN_MATCHED = 15, 0.35
TITLE_TOKENS, OPENING_TOKENS = 8, 30
ARTICLE_LEVEL = 28  # Only words such as "the", "of" and "that" are so frequent.
ALIKE_NAMES, REPLACEMENT_SLOTS = 60, 256


@kernel
def find_signs(
    own: Side, other: Side, written: Written, edits: Array, fates: Array, low: int, high: int, roles: Array, out: Array
) -> None:
    """The tokens from `low` to `high` are the core."""
    out[LOST_FIELD] = has_lost_field(own, fates)
    out[OTHER_LANGUAGE] = is_other_language(own, fates)
    out[OTHER_SUBJECT] = has_other_subject(own, fates, high)
    out[OTHER_TITLE] = has_other_title(own, other)
    out[RENAMED] = is_renamed(own, other, edits, fates)
    is_program, out[STATEMENT] = statements_in(own, written, edits, low, high)
    out[CODE] = is_program or is_code(own, low, high)
    if len(edits) <= FEW_EDITS:
        out[INSERTED], out[QUALIFIED] = insertions(own, edits, roles)
        out[FAR_SLIP] = has_far_slip(own, other, edits)


@inner_kernel
def has_lost_field(own: Side, fates: Array) -> bool:
    """Whether the record has several fields, and one of them is largely missing, or is tiny and not there to the letter."""
    size, lost, changed, several, found = 0, 0, False, False, False
    for i in range(len(fates) + 1):
        if i == len(fates) or (own.shape[i] & KIND == SYMBOL and own.chars[own.char_offsets[i]] == FIELD_MARK):
            found |= lost > LOST_FIELD_SHARE * size or (changed and size < TINY_SIZE)
            size, lost, changed, several = 0, 0, False, several or i < len(fates)
        else:
            size, lost, changed = size + own.size[i], lost + own.size[i] * (fates[i] > MENDED), changed or fates[i] > SINGLE
    return found and several


@inner_kernel
def is_other_language(own: Side, fates: Array) -> bool:
    """Translations share their names and figures, but hardly any of their plain words."""
    plain, matched = 0, 0
    for i in range(len(fates)):
        is_plain = own.shape[i] & (KIND | CAPITAL) == WORD
        plain, matched = plain + is_plain, matched + (is_plain & (fates[i] != NEW))
    return plain >= MIN_PLAIN_WORDS and matched < MIN_PLAIN_MATCHED * plain


@inner_kernel
def _title_length(side: Side) -> int:
    """In tokens; 0 unless the first line is short and something follows it."""
    for end in range(1, min(len(side.shape), TITLE_TOKENS + 1)):
        if side.shape[end] & AFTER_NEWLINE:
            return end
    return 0


@inner_kernel
def has_other_title(own: Side, other: Side) -> bool:
    """Whether the text opens by repeating its title, as an entry of an encyclopedia does, and the other has another title."""
    ours, theirs = _title_length(own), _title_length(other)
    same, repeated = ours == theirs, False
    for i in range(min(ours, theirs)):
        same &= own.hash[i] == other.hash[i]
    for start in range(ours, min(ours + OPENING_TOKENS, len(own.hash) - ours)):
        matches = 0
        for i in range(ours):
            matches += own.hash[start + i] == own.hash[i]
        repeated |= matches == ours
    return ours > 0 and theirs > 0 and repeated and not same and min(own.content[0], other.content[0]) >= ISOLATED_CONTENT


@inner_kernel
def has_other_subject(own: Side, fates: Array, high: int) -> bool:
    """Whether the title has a rare word that the other text lacks, and that comes again before the core ends at `high`."""
    end = _title_length(own)
    for i in range(end):
        if fates[i] == NEW and own.level[i] < e.NAME_LEVEL and own.shape[i] & KIND == WORD and own.content[i] >= ISOLATED_CONTENT:
            for j in range(end, min(high + TITLE_TOKENS, len(fates))):
                if own.hash[j] == own.hash[i] and own.content[j] >= 2 * ISOLATED_CONTENT:
                    return True
    return False


@inline_kernel
def _is_rare_name(side: Side, at: int) -> bool:
    inside = 0 < at < len(side.shape) - 1 and not (side.shape[at] | side.shape[at + 1]) & AFTER_NEWLINE
    return inside and side.shape[at] & CAPITAL > 0 and side.level[at] < e.NAME_LEVEL


@kernel
def is_renamed(own: Side, other: Side, edits: Array, fates: Array) -> bool:
    """Whether a name stands for another that is not spelt much like it: twice, as damage does not repeat itself; or once, in
    mid-sentence, if both are rare and the other text lacks ours."""
    seen = np.zeros(REPLACEMENT_SLOTS, np.uint64)
    for edit in edits:
        ours, theirs = own.hash[edit[e.START] : edit[e.STOP]], other.hash[edit[e.OTHER_START] : edit[e.OTHER_STOP]]
        if min(len(ours), len(theirs)) == 0 or max(len(ours), len(theirs)) > e.WORD_TOKENS or edit[e.LIKENESS] >= ALIKE_NAMES:
            continue
        shape, replacement = own.shape[edit[e.START]], u64(0)
        if (shape & CAPITAL or shape & KIND == IDEOGRAPH) and own.content[edit[e.START]] >= ISOLATED_CONTENT:
            is_new = len(ours) == len(theirs) == 1 and fates[edit[e.START]] == NEW
            if is_new and _is_rare_name(own, edit[e.START]) and _is_rare_name(other, edit[e.OTHER_START]):
                return True
            for run in (ours, theirs):
                for token in run:
                    replacement = mix(replacement + u64(token))
            if seen[replacement % u64(REPLACEMENT_SLOTS)] == replacement:
                return True
            seen[replacement % u64(REPLACEMENT_SLOTS)] = replacement
    return False


@inner_kernel
def _stands_apart(shape: int, spaced: bool) -> bool:
    """From the token before it. A hyphen joins, and in Chinese a space parts."""
    marked, after_space = shape & (AFTER_STOP | AFTER_PUNCTUATION) > 0, shape & AFTER_SPACE > 0
    return shape & AFTER_NEWLINE > 0 or ((marked and after_space) if spaced else (marked or after_space))


@inner_kernel
def has_far_slip(own: Side, other: Side, edits: Array) -> bool:
    """Whether a capitalised word is taken for a misspelling of a rare one that is two letters or more away."""
    for edit in edits:
        ours = own.char_offsets[edit[e.STOP]] - own.char_offsets[edit[e.START]]
        theirs = other.char_offsets[edit[e.OTHER_STOP]] - other.char_offsets[edit[e.OTHER_START]]
        is_far = (100 - edit[e.LIKENESS]) * max(ours, theirs) > 100
        is_rare = max(edit[e.FLUENCY], edit[e.OTHER_FLUENCY]) < SUBJECT_LEVEL
        if edit[e.EDIT_KIND] == e.MISSPELT and is_far and is_rare and own.shape[edit[e.START]] & CAPITAL:
            return True
    return False


@inner_kernel
def insertions(own: Side, edits: Array, roles: Array) -> tuple[bool, bool]:
    """Whether a clause has a word that the other text's lacks; and whether it has a qualifier or a phrase, such as "former"
    or "in French", which damage seldom loses."""
    any_word, qualified = False, False
    for edit in edits:
        start, stop = edit[e.START], edit[e.STOP]
        if edit[e.EDIT_KIND] != e.ADDED or stop - start > ISOLATED_TOKENS or own.content[start] < ISOLATED_CONTENT:
            continue
        shape, spaced, several = own.shape[start], own.shape[start] & KIND != IDEOGRAPH, stop - start > 1
        if _stands_apart(shape, spaced) and (stop == len(own.shape) or _stands_apart(own.shape[stop], spaced)):
            # A byline, a label or an aside.
            continue
        if spaced:
            is_word = edit[e.FLUENCY] < ARTICLE_LEVEL and (several or own.size[start] > 2)
        else:  # A lone ideograph is most often half a word.
            is_word = several and min(edit[e.FLUENCY], edit[e.OTHER_FLUENCY]) > 0
        qualified |= (is_word and spaced) if several else role_of(shape, own.hash[start], roles) == QUALIFIER
        any_word |= is_word or qualified
    return any_word, qualified
