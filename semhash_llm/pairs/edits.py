"""Finds the places where one text departs from the other, and says what kind of change each is."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import i64, inline_kernel, inner_kernel, kernel, u64
from semhash_llm.pairs.align import facing
from semhash_llm.pairs.side import Side
from semhash_llm.pairs.vocabulary import NEGATION, NUMERAL, role_of
from semhash_llm.text.lexicon import MAX_LEVEL
from semhash_llm.text.tokens import AFTER_NEWLINE, AFTER_STOP, CAPITAL, IDEOGRAPH, KIND, NUMBER, SHOUTED, SYMBOL, WORD

FACT_EDITS = ("figure_changed", "negated", "figure_added", "symbol_changed", "name_changed", "word_changed", "displaced")
DAMAGE_EDITS = ("respaced", "misspelt", "misheard", "garbled", "repeated", "swapped", "added", "dropped", "reworded")
EDITS = (*FACT_EDITS, *DAMAGE_EDITS, "passage_added", "passage_dropped", "passage_changed")
FIGURE_CHANGED, NEGATED, FIGURE_ADDED, SYMBOL_CHANGED, NAME_CHANGED, WORD_CHANGED, DISPLACED = range(7)
RESPACED, MISSPELT, MISHEARD, GARBLED, REPEATED, SWAPPED, ADDED, DROPPED, REWORDED = range(7, 16)
PASSAGE_ADDED, PASSAGE_DROPPED, PASSAGE_CHANGED = range(16, 19)

# An edit is a row: our run of tokens, the other text's, its kind, how alike they are spelt (in percent), and how
# familiar each run is (its lowest lexicon level).
START, STOP, OTHER_START, OTHER_STOP, EDIT_KIND, LIKENESS, FLUENCY, OTHER_FLUENCY = range(8)
PHRASE_TOKENS, WORD_TOKENS, SPELLING_CHARS = 12, 3, 64
# A form is taken for a typo if it is rarer than Zipf 3 and over fifty times rarer than what stands opposite.
TYPO_LEVEL, TYPO_LEVEL_GAP = 12, 7
LONG_WORD, UNIT_SIZE = 7, 4
ROMAN_DIGITS = tuple(map(ord, "ivx"))
RAREST_HAN, KANA_REACH = 0x3400, 3  # The other scripts without spaces lie below it.
# Ideographs are taken for a slip if they fit their neighbours this much worse than what stands opposite.
SLIP_LEVEL_GAP = 3
GRAMMAR_LEVEL = 25
# At the start of a sentence, a capital marks a name only in a word rarer than Zipf 3.5.
NAME_LEVEL = 14


@inner_kernel
def is_name(shape: int, level: int) -> bool:
    return shape & (CAPITAL | SHOUTED) == CAPITAL and (level < NAME_LEVEL or not shape & (AFTER_STOP | AFTER_NEWLINE))


@kernel
def find_edits(own: Side, other: Side, roles: Array, sounds: Array) -> Array:
    partner, back, n = own.partner, other.partner, len(own.partner)
    edits, count, start = np.empty((n + 1, 8), np.int32), 0, 0
    heard = np.empty(SPELLING_CHARS, sounds.dtype)
    while start <= n:
        while 0 < start < n and partner[u64(start)] == partner[u64(start - 1)] + 1:
            start += 1
        stop = start
        while stop < n and partner[stop] < 0:
            stop += 1
        low, after, before, high = facing(partner, back, start, stop, len(back))
        at_edge = (start == 0) != (stop == n)
        if after != high or before != low or (at_edge and high - low > PHRASE_TOKENS >= stop - start):
            # The other text goes on with something else here, so only its nearest tokens stand opposite ours.
            if start > 0 and (after > low or stop == n):
                high = after if after - low <= WORD_TOKENS else min(after, low + stop - start)
            else:
                low = before if high - before <= WORD_TOKENS else max(before, high - (stop - start))
        if stop > start or high > low:
            edits[count, START], edits[count, STOP], edits[count, OTHER_START], edits[count, OTHER_STOP] = start, stop, low, high
            _classify(own, other, roles, sounds, heard, edits[count])
            count += 1
        start = stop + 1
    return edits[:count]


@inner_kernel
def _distance(a: Array, b: Array, sounds: Array, heard: Array) -> int:
    """Edit distance, with a swap of neighbours as one step. Ideographs that sound alike are equal."""
    # Hyyrö's bit-parallel method: bit i of each word stands for row i of one column of the table.
    up, down, diagonal, matched_before, distance = ~u64(0), u64(0), u64(0), u64(0), len(a)
    one, last = u64(1), u64(1) << u64(len(a) - 1)
    for i in range(len(a)):
        heard[i] = sounds[a[i]]
    for char in b:
        matched, sound = u64(0), sounds[char]
        for i in range(len(a)):
            matched |= u64(heard[i] == sound) << u64(i)
        swapped = (~diagonal & matched) << one & matched_before
        diagonal = ((matched & up) + up ^ up) | matched | down | swapped
        more, fewer = down | ~(diagonal | up), diagonal & up
        distance += (more & last != 0) - (fewer & last != 0)
        more = more << one | one
        up, down, matched_before = fewer << one | ~(diagonal | more), more & diagonal, matched
    return distance


@inline_kernel
def _fluency(side: Side, start: int, stop: int) -> int:
    """The level of a run's rarest word, or the mean level of its ideographs."""
    lowest, total, ideographs = MAX_LEVEL, 0, 0
    # An ideograph's level is that of the pair which it ends, so the one after the run tells how well the run fits in.
    for i in range(start, stop + (stop < len(side.shape) and side.shape[stop] & KIND == IDEOGRAPH)):
        if side.shape[i] & KIND == WORD:
            lowest = min(lowest, side.level[i])
        elif side.shape[i] & KIND == IDEOGRAPH:
            total, ideographs = total + side.level[i], ideographs + 1
    return min(lowest, total // ideographs) if ideographs else lowest


@inline_kernel
def _survey(side: Side, start: int, stop: int, opposite: Array, roles: Array) -> tuple[int, int, int, int, int]:
    """In a run: its negations; the figures, symbols and names that the opposite run lacks; and its ideographs."""
    negations, figures, symbols, names, ideographs = 0, 0, 0, 0, 0
    for i in range(start, stop):
        shape, role, missing = side.shape[i], role_of(side.shape[i], side.hash[i], roles), True
        for token in opposite:
            missing &= token != side.hash[i]
        negations += role == NEGATION
        figures += missing and role == NUMERAL
        symbols += missing and shape & KIND == SYMBOL
        names += missing and is_name(shape, side.level[i])
        ideographs += shape & KIND == IDEOGRAPH
    return negations, figures, symbols, names, ideographs


@inner_kernel
def _is_repeat(hashes: Array, start: int, stop: int) -> bool:
    length = stop - start
    echoes_left = start >= stop - start
    echoes_right = 2 * stop - start <= len(hashes)
    for i in range(start, stop):
        echoes_left = echoes_left and hashes[i] == hashes[i - length]
        echoes_right = echoes_right and hashes[i] == hashes[i + length]
    return echoes_left or echoes_right


@inline_kernel
def _stands_nearby(side: Side, start: int, stop: int, other: Side, place: int, reach: int) -> bool:
    """Whether every token of the run stands unmatched in the other text, within `reach` of the place."""
    for i in range(start, stop):
        found = False
        for j in range(max(place - reach, 0), min(place + reach, len(other.hash))):
            found |= other.hash[j] == side.hash[i] and other.partner[j] < 0
        if not found:
            return False
    return True


@inline_kernel
def _splits_figure(side: Side, start: int, stop: int) -> bool:
    """ "1 5" is not 15, though "40 000" is 40000."""
    splits = False
    for i in range(start + 1, stop):
        splits |= side.shape[i] & KIND == NUMBER and side.shape[i - 1] & KIND == NUMBER and side.size[i] != 4
    return splits


@inline_kernel
def _is_cut_word(own: Side, start: int, stop: int, ours: Array, theirs: Array, before: int, after: int) -> bool:
    """Whether an excerpt starts or ends in the middle of this word. The other text has `before` and `after` tokens around it."""
    at_start = start == 0 and before > PHRASE_TOKENS
    at_end = stop == len(own.hash) and after > PHRASE_TOKENS
    is_cut = stop - start == 1 and len(ours) < len(theirs) and (at_start or at_end)
    for char in range(len(ours)):
        is_cut = is_cut and ours[char] == theirs[char + at_start * (len(theirs) - len(ours))]
    return is_cut


@inline_kernel
def _is_roman(side: Side, at: int) -> bool:
    is_roman = side.shape[at] & CAPITAL > 0 and (side.shape[at] & SHOUTED > 0 or side.size[at] == 2)
    for char in side.chars[side.char_offsets[at] : side.char_offsets[at + 1]]:
        is_roman &= char in ROMAN_DIGITS
    return is_roman


@inline_kernel
def _is_exact(own: Side, other: Side, edit: Array, distance: int) -> bool:
    """Whether one word stands for another where the lexicon cannot vouch for a typo."""
    start, low = edit[START], edit[OTHER_START]
    if own.shape[start] & KIND == IDEOGRAPH:  # It knows the pairs of Chinese, and would find any Japanese or Thai odd.
        foreign = False
        for at in range(max(start - KANA_REACH, 0), min(start + KANA_REACH + 1, len(own.shape))):
            foreign |= own.shape[at] & KIND == IDEOGRAPH and own.chars[own.char_offsets[at]] < RAREST_HAN
        return foreign
    if edit[STOP] - start > 1 or edit[OTHER_STOP] - low > 1 or (own.shape[start] | other.shape[low]) & KIND != WORD:
        return False
    both_known, commoner = min(edit[FLUENCY], edit[OTHER_FLUENCY]) > 0, max(edit[FLUENCY], edit[OTHER_FLUENCY])
    is_unit = start > 0 and own.shape[start - 1] & KIND == NUMBER and max(own.size[start], other.size[low]) <= UNIT_SIZE
    is_surname = is_name(own.shape[start], MAX_LEVEL) and is_name(other.shape[low], MAX_LEVEL)
    is_term = distance > 2 and commoner < TYPO_LEVEL  # "hydroxyzine" and "hydralazine".
    return is_term or (both_known and (is_unit or is_surname)) or (_is_roman(own, start) and _is_roman(other, low))


@inner_kernel
def _classify(own: Side, other: Side, roles: Array, sounds: Array, heard: Array, edit: Array) -> None:
    start = i64(edit[START])
    stop = i64(edit[STOP])
    low = i64(edit[OTHER_START])
    high = i64(edit[OTHER_STOP])
    ours, theirs = stop - start, high - low
    edit[LIKENESS] = edit[FLUENCY] = edit[OTHER_FLUENCY] = 0
    if max(ours, theirs) > PHRASE_TOKENS:
        edit[EDIT_KIND] = PASSAGE_ADDED if theirs <= WORD_TOKENS else PASSAGE_DROPPED if ours <= WORD_TOKENS else PASSAGE_CHANGED
        return
    a = own.chars[own.char_offsets[start] : own.char_offsets[stop]]
    b = other.chars[other.char_offsets[low] : other.char_offsets[high]]
    longer = max(len(a), len(b))
    distance = _distance(a, b, sounds, heard) if longer <= SPELLING_CHARS and ours and theirs else longer
    fluency, other_fluency = _fluency(own, start, stop), _fluency(other, low, high)
    edit[LIKENESS], edit[FLUENCY], edit[OTHER_FLUENCY] = 100 - 100 * distance // max(longer, 1), fluency, other_fluency
    negations, figures, symbols, names, ideographs = _survey(own, start, stop, other.hash[low:high], roles)
    other_negations, other_figures, other_symbols, other_names, other_ideographs = _survey(
        other, low, high, own.hash[start:stop], roles
    )

    both, unspaced = ours > 0 and theirs > 0, ideographs + other_ideographs > 0
    rarer, commoner = min(fluency, other_fluency), max(fluency, other_fluency)
    one_is_odd = commoner > 0 and (rarer == 0 or (rarer < TYPO_LEVEL and commoner - rarer >= TYPO_LEVEL_GAP))
    if unspaced:
        one_is_odd = commoner - rarer >= SLIP_LEVEL_GAP
    alike = both and (max(ours, theirs) <= 2 if unspaced else distance <= max(1, longer // (2 if rarer == 0 else 3)))
    # "moral" and "amoral": a rarer word that is the commoner one with a prefix. One of two letters is no slip in any word.
    stem = min(len(a), len(b))
    longer_is_rarer = (len(a) > len(b)) == (fluency < other_fluency) or commoner == 0
    prefixed = stem >= 4 and longer - stem >= 1 + (rarer == 0) and longer_is_rarer
    for back in range(1, stem + 1):
        prefixed = prefixed and a[-back] == b[-back]
    # "hut" for "but": one letter away from a word that carries grammar and not meaning.
    slipped = distance == 1 and not unspaced and commoner >= GRAMMAR_LEVEL and rarer < GRAMMAR_LEVEL - 2
    # "senf" for "sent", and one letter in a long word that the lexicon lacks. Not in a name, or in the unit of a figure.
    plain = not (unspaced or names or other_names or (start > 0 and own.shape[start - 1] & KIND == NUMBER))
    slipped |= (
        distance == 1
        and plain
        and stem > 1
        and (commoner - rarer >= TYPO_LEVEL_GAP or (commoner == 0 and stem >= LONG_WORD and not own.shape[start] & SHOUTED))
    )
    # "scho-l": a word that fell apart.
    slipped |= plain and min(ours, theirs) == 1 < max(ours, theirs) and stem > 3 and (fluency if ours == 1 else other_fluency) > 0
    # "h1m" is three tokens, and no figure.
    misread = alike and not unspaced and ours != theirs and longer > 2 and (figures > 0) != (other_figures > 0)

    # "nto" is a spoilt "not". But "aren't" is no spoilt "are", however rare the lexicon finds it.
    spoilt = one_is_odd and (unspaced or (fluency < other_fluency) == (negations < other_negations))

    spelt_the_same = distance == 0
    for char in range(stem):
        spelt_the_same = spelt_the_same and a[char] == b[char]

    if _is_cut_word(own, start, stop, a, b, low, len(other.hash) - high):
        kind = RESPACED
    elif spelt_the_same and not _splits_figure(own, start, stop) and not _splits_figure(other, low, high):
        kind = RESPACED
    elif figures and other_figures:
        kind = FIGURE_CHANGED
    elif negations != other_negations and not (alike and spoilt and ours == theirs and (distance == 0 or not unspaced)):
        kind = NEGATED
    elif distance == 0 and not spelt_the_same and (one_is_odd or rarer < NAME_LEVEL):
        kind = MISHEARD
    elif figures and not misread:
        kind = FIGURE_ADDED
    elif (symbols or other_symbols) and ours == symbols and theirs == other_symbols:
        kind = SYMBOL_CHANGED
    elif not both:
        side, first, last, opposite, place = (own, start, stop, other, low) if ours else (other, low, high, own, start)
        if _is_repeat(side.hash, first, last):
            kind = REPEATED
        elif _stands_nearby(side, first, last, opposite, place, 2 * (last - first) + 1):
            kind = SWAPPED
        elif ours and _stands_nearby(own, start, stop, other, low, 24):
            kind = DISPLACED
        else:
            kind = ADDED if ours else DROPPED
    elif misread or (alike and not prefixed and (one_is_odd or slipped) and not _is_exact(own, other, edit, distance)):
        kind = MISSPELT
    elif _stands_nearby(own, start, stop, other, low, 40):
        kind = DISPLACED
    elif max(ours, theirs) > WORD_TOKENS + unspaced:
        kind = GARBLED if edit[LIKENESS] >= 60 else REWORDED
    else:
        kind = NAME_CHANGED if names and not alike else WORD_CHANGED
    edit[EDIT_KIND] = kind
