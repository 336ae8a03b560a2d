"""Sums over one side of an aligned pair: how much is covered, what is lost, and what was changed."""

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import inline_kernel, inner_kernel, kernel, u64
from semhash_llm.pairs import edits as e
from semhash_llm.pairs.fates import COMMON, FATES, MENDED, NEW, RUN, SINGLE
from semhash_llm.pairs.side import Side
from semhash_llm.pairs.vocabulary import NEGATION, NUMERAL, role_of
from semhash_llm.text import tokens as t

# The core is the stretch that best matches the other text. Mass is plain size, informative content, or sure content.
ZONES, MASSES = ("head", "core", "tail"), ("size", "content", "sure")
MASS_NAMES = tuple(f"{zone}_{fate}_{mass}" for zone in ZONES for fate in FATES for mass in MASSES)
GAP_NAMES = ("gap_size", "gap_content", "gap_sure", "gap_rare", "gap_new", "inner_lost_size", "longest_run", "order_breaks")
TRAITS = ("ideographs", "figures", "symbols", "unknown", "capitals", "lines", "stops", "quoted", "brackets_changed")
LOSS_NAMES = tuple(f"{zone}_new_{what}" for zone in ("core", "edge") for what in ("figures", "names", "negations"))
TOKEN_NAMES = ("tokens", *TRAITS, *LOSS_NAMES, "lost_subject", "lost_name", "syntax_changed")
EDIT_NAMES = tuple(f"{edit}_{how}" for edit in e.EDITS for how in ("count", "content", "isolated"))
EXTREME_NAMES = (
    "both_fluent",
    "own_fluent",
    "other_fluent",
    "unlikeness",
    "added_information",
    "changed_size",
    "start_gap",
    "end_gap",
    "alike_words",
)
ANCHOR_NAMES = tuple(f"{where}_anchors_{least}" for where in ("matched", "lost") for least in (1, 2, 3, 5, 12))
SUM_NAMES = (*MASS_NAMES, *GAP_NAMES, *TOKEN_NAMES, *EDIT_NAMES, *EXTREME_NAMES, *ANCHOR_NAMES)
SUBJECT_LEVEL, MENTION_SLOTS = 18, 1024
N_FATES, N_EDITS = len(FATES), len(e.EDITS)

# An edit is isolated if it is this short, lies in content, and has this many matched tokens around it.
ISOLATED_TOKENS, ISOLATED_CONTENT, FLANK_TOKENS = 4, 0.35, 2
# Where two texts part ways, words still match by chance. That ends at an unbroken match of this many tokens.
SOLID_TOKENS, ALIKE_PERCENT = 6, 50


@inner_kernel
def core_of(own: Side, fates: Array) -> tuple[int, int]:
    best, low, high, score, start = 0.0, 0, 0, 0.0, 0
    size, content = own.size, own.content
    for i in range(len(fates)):
        score += size[i] * (content[i] + 0.1) * (1.0 if fates[i] <= MENDED else -0.35)
        if score <= 0:
            score, start = 0.0, i + 1
        elif score > best:
            best, low, high = score, start, i + 1
    return low, high


@kernel
def masses(own: Side, fates: Array, low: int, high: int) -> Array:
    sums = np.zeros((3, N_FATES, 3), np.float32)
    size, content, shape, level = own.size, own.content, own.shape, own.level
    start = 0
    while start < len(fates):  # A stretch of one fate at a time, so that the sums stay in registers.
        zone, fate, stop = (start >= low) + (start >= high), fates[start], start
        limit, plain, informative, sure = low if zone == 0 else high if zone == 1 else len(fates), 0, 0.0, 0.0
        while stop < limit and fates[u64(stop)] == fate:
            i, stop = u64(stop), stop + 1
            plain, informative = plain + size[i], informative + t.information(shape[i], level[i]) * content[i]
            sure += size[i] * (content[i] * content[i]) ** 2
        sums[zone, fate, 0] += plain
        sums[zone, fate, 1] += 8 * informative
        sums[zone, fate, 2] += sure
        start = stop
    return sums.reshape(-1)


@kernel
def gaps(own: Side, fates: Array) -> Array:
    """The heaviest stretch that is mostly lost, under five weights; and how the matched runs lie."""
    size, content, partner = own.size, own.content, own.partner
    plain, weighted, sure, rare, new = 0.0, 0.0, 0.0, 0.0, 0.0
    most_plain, most_weighted, most_sure, most_rare, most_new = 0.0, 0.0, 0.0, 0.0, 0.0
    run, last, pending, inner, longest, breaks = 0, -1, 0, 0, 0, 0
    for i in range(len(fates)):
        fate, mass = fates[i], size[i] * content[i]
        if fate <= MENDED and plain > 0:  # The other four are never above `plain`.
            credit = size[i] * (1.0 if fate == SINGLE else 2.0)
            plain = max(plain - credit, 0)
            weighted = max(weighted - credit, 0)
            sure = max(sure - credit, 0)
            rare, new = max(rare - credit, 0), max(new - credit, 0)
        elif fate > MENDED:
            plain, weighted, sure = plain + size[i], weighted + mass, sure + mass * content[i] ** 3
            rare, new, pending = rare + mass * (fate != COMMON), new + mass * (fate == NEW), pending + size[i]
            most_plain, most_weighted, most_sure = max(most_plain, plain), max(most_weighted, weighted), max(most_sure, sure)
            most_rare, most_new = max(most_rare, rare), max(most_new, new)
        if fate == RUN:
            run = run + size[i] if i > 0 and partner[i] == partner[i - 1] + 1 else size[i]
            inner, longest, breaks = inner + pending * (last >= 0), max(longest, run), breaks + (partner[i] < last)
            last, pending = partner[i], 0
    return np.array([most_plain, most_weighted, most_sure, most_rare, most_new, inner, longest, breaks], np.float32)


@kernel
def traits(own: Side, other: Side, fates: Array, low: int, high: int, roles: Array) -> Array:
    sums, mentions = np.zeros(19, np.float32), np.zeros(MENTION_SLOTS, np.float32)
    shapes, level, partner, content, hashes, other_shapes = own.shape, own.level, own.partner, own.content, own.hash, other.shape
    ideographs = figures = symbols = unknown = capitals = lines = stops = quoted = brackets = 0
    for i in range(len(fates)):  # A loop of its own, which is vectorised.
        shape, kind = shapes[i], shapes[i] & t.KIND
        ideographs = ideographs + (kind == t.IDEOGRAPH)
        figures = figures + (kind == t.NUMBER)
        symbols = symbols + (kind == t.SYMBOL)
        unknown, capitals = unknown + (level[i] == 0), capitals + (shape & t.CAPITAL > 0)
        lines, stops = lines + (shape & t.AFTER_NEWLINE > 0), stops + (shape & t.AFTER_STOP > 0)
    for i in range(len(fates)):
        shape, kind = shapes[i], shapes[i] & t.KIND
        if partner[i] >= 0:
            twin = other_shapes[partner[i]]
            quoted += shape & ~twin & t.QUOTED > 0
            if shape >> t.BRACKETS_SHIFT != twin >> t.BRACKETS_SHIFT and i > 0 and partner[i] == partner[i - 1] + 1:
                sums[18] += 1
                for near in range(max(i - 2, 0), min(i + 3, len(fates))):
                    brackets += content[i] >= ISOLATED_CONTENT and shapes[near] & t.KIND == t.SYMBOL
        elif fates[i] == NEW:
            role, first = role_of(shape, hashes[i], roles), 10 if low <= i < high else 13
            sums[first] += content[i] * (role == NUMERAL)
            sums[first + 1] += content[i] * e.is_name(shape, level[i])
            sums[first + 2] += content[i] * (role == NEGATION)
            # A rare word that the text keeps using and the other lacks is likely what it is about.
            if level[i] < SUBJECT_LEVEL and (kind == t.WORD or kind == t.IDEOGRAPH):
                slot = u64(own.unit[i] & MENTION_SLOTS - 1)
                mentions[slot] += content[i]
                sums[16] = max(sums[16], mentions[slot])
                # A site's template repeats its name too, but outside the core.
                sums[17] = max(sums[17], mentions[slot] * (e.is_name(shape, level[i]) and low <= i < high))
    for place, count in enumerate((len(fates), ideographs, figures, symbols, unknown, capitals, lines, stops, quoted, brackets)):
        sums[place] = count
    return sums


@inline_kernel
def edit_content(own: Side, other: Side, edit: Array) -> float:
    """The mean content of what an edit adds; if it only drops, that of what it drops."""
    ours = edit[e.STOP] > edit[e.START]
    run = own.content[edit[e.START] : edit[e.STOP]] if ours else other.content[edit[e.OTHER_START] : edit[e.OTHER_STOP]]
    total = 0.0
    for content in run:
        total += content
    return total / len(run)


@inner_kernel
def _at_seam(edits: Array, at: int, step: int) -> bool:
    """Whether no solid match stands between this edit and the next passage of the text's own in that direction."""
    for _ in range(SOLID_TOKENS):
        if not 0 <= at + step < len(edits):
            break
        if edits[max(at, at + step), e.START] - edits[min(at, at + step), e.STOP] >= SOLID_TOKENS:
            break
        at += step
        if edits[at, e.STOP] - edits[at, e.START] > e.PHRASE_TOKENS:
            return True
    return False


@kernel
def edit_sums(own: Side, other: Side, edits: Array) -> tuple[Array, Array]:
    counts, extremes = np.zeros((N_EDITS, 3), np.float32), np.zeros(9, np.float32)
    n, shape, level = len(own.hash), own.shape, own.level
    for at in range(len(edits)):
        edit = edits[at]
        start = edit[e.START]
        stop = edit[e.STOP]
        kind = edit[e.EDIT_KIND]
        content = edit_content(own, other, edit)
        ours, theirs = stop - start, edit[e.OTHER_STOP] - edit[e.OTHER_START]
        left = start - edits[at - 1, e.STOP] if at else n
        right = edits[at + 1, e.START] - stop if at + 1 < len(edits) else n
        isolated = max(ours, theirs) <= ISOLATED_TOKENS and content >= ISOLATED_CONTENT and max(left, right) >= FLANK_TOKENS
        isolated = isolated and not _at_seam(edits, at, -1) and not _at_seam(edits, at, 1)
        extremes[8] += isolated and kind == e.WORD_CHANGED and edit[e.LIKENESS] >= ALIKE_PERCENT
        counts[kind, 0] += 1
        counts[kind, 1] += content
        counts[kind, 2] += isolated
        if isolated and kind != e.RESPACED and kind != e.REPEATED:
            fluency, other_fluency = edit[e.FLUENCY], edit[e.OTHER_FLUENCY]
            if ours and theirs:
                extremes[0] = max(extremes[0], min(fluency, other_fluency))
                extremes[3] = max(extremes[3], 100 - edit[e.LIKENESS])
            elif ours:
                extremes[1], extremes[2] = max(extremes[1], fluency), max(extremes[2], other_fluency)
                for i in range(start, stop):
                    extremes[4] = max(extremes[4], 10 * t.information(shape[i], level[i]))
        if start > 0 and stop < n:
            extremes[5] = max(extremes[5], min(ours, theirs))
        extremes[6] += ours * (start == 0)
        extremes[7] += ours * (stop == n)
    return counts.reshape(-1), extremes


@kernel
def anchor_sums(content: Array, fates: Array, places: Array, counts: Array) -> Array:
    sums = np.zeros((2, 5), np.float32)
    for anchor in range(len(places)):
        place = places[anchor]
        for column, least in enumerate((1, 2, 3, 5, 12)):
            sums[int(fates[place] > MENDED), column] += (0.2 + content[place]) * (counts[anchor] >= least)
    return sums.reshape(-1)
