"""Everything that is measured about a batch of pairs, in both directions: "is a redundant given b?", and the reverse."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import kernel
from semhash_llm.pairs import edits as e
from semhash_llm.pairs import measures as m
from semhash_llm.pairs.align import align
from semhash_llm.pairs.fates import COMMON, FATES, fates_of
from semhash_llm.pairs.notation import find_notation, written
from semhash_llm.pairs.side import Texts, side_of
from semhash_llm.pairs.signs import (
    CODE,
    FEW_EDITS,
    SIGNS,
    find_signs,
)
from semhash_llm.pairs.windows import PADDING, WINDOW_TOKENS, WINDOWS, Windows, fill_window, most_suspicious

N_SUMS = len(m.SUM_NAMES)
COLUMN = {name: column for column, name in enumerate(m.SUM_NAMES)}


class Evidence(NamedTuple):
    """Arrays are shaped [pair, direction, ...]. Direction 0 describes the first text, given the second."""

    sums: Array
    by_fate: Array  # [..., fate, kind of mass], over the whole text.
    mass_totals: Array  # [..., kind of mass]
    content_level: Array
    core: Array  # Byte positions of the stretch that best matches the other text.
    signs: Array
    notation: Array  # Where the texts differ in notation: our byte span and the other's, or zeros.
    windows: Windows

    def total(self, *names: str) -> Array:
        return reduce(np.add, (self.sums[..., COLUMN[name]] for name in names))

    def mass(self, kind: str) -> Array:
        return self.mass_totals[..., m.MASSES.index(kind)]

    @property
    def coverage(self) -> Array:
        """The share of a text's content that the other text has."""
        return self.by_fate[:, :, :COMMON, m.MASSES.index("content")].sum(2) / np.maximum(self.mass("content"), 1e-6)

    def differ_only_by(self, *edits: str) -> Array:
        """[pair, 1]: whether the two have the same tokens in the same order, but for edits of these kinds."""
        others = (f"{edit}_count" for edit in e.EDITS if edit not in edits)
        return (self.total(*others, "order_breaks") == 0).all(1, keepdims=True)

    def features(self, sketch_similarity: Array) -> Array:
        """What the networks are told, for each direction: its own text's side, the other's, and the sketches' view."""
        by_fate = self.by_fate
        total, lost = self.mass_totals, np.einsum("pdfm->pdm", by_fate[:, :, COMMON:])
        tokens = self.total("tokens")[..., None] + 1
        counted = self.sums[..., [COLUMN[name] for name in (*m.TRAITS, *(f"{edit}_content" for edit in e.EDITS))]]
        shares = (by_fate / (total[:, :, None] + 1)).reshape(len(total), 2, -1)
        logs = (np.log(1 + part) for part in (self.sums, total, lost))  # `log1p` is not vectorised.
        parts = *logs, np.sqrt(shares), np.sqrt(counted / tokens)
        side = np.concatenate([*parts, self.content_level[..., None]], 2)
        shared = np.broadcast_to(sketch_similarity[:, None], (len(side), 2, sketch_similarity.shape[1]))
        return np.concatenate([side, side[:, ::-1], shared], 2, dtype=np.float32)


SKETCH_FEATURES = 2
N_FEATURES = 2 * (N_SUMS + len(m.MASSES) * (2 + len(FATES)) + len(m.TRAITS) + len(e.EDITS) + 1) + SKETCH_FEATURES


def gather_evidence(texts: Texts, pairs: Array) -> Evidence:
    """`pairs` has two numbers of texts in each row."""
    shape = (len(pairs), 2, WINDOWS)
    windows = Windows(
        np.full((*shape, 8), PADDING, np.int32),
        np.full((*shape, 2, WINDOW_TOKENS), PADDING, np.int32),
        np.zeros((*shape, 2, WINDOW_TOKENS), np.uint8),
    )
    sums = np.zeros((len(pairs), 2, N_SUMS), np.float32)
    core = np.zeros((len(pairs), 2, 2), np.int32)
    signs = np.zeros((len(pairs), 2, len(SIGNS)), bool)
    notation = np.zeros((len(pairs), 2, 4), np.int32)
    _measure(texts, pairs, sums, core, signs, notation, windows)
    by_fate = np.einsum("pdzfm->pdfm", sums[..., : len(m.MASS_NAMES)].reshape(-1, 2, len(m.ZONES), len(FATES), len(m.MASSES)))
    return Evidence(sums, by_fate, np.einsum("pdfm->pdm", by_fate), texts.content_level[pairs], core, signs, notation, windows)


@kernel
def _measure(texts: Texts, pairs: Array, sums: Array, core: Array, signs: Array, notation: Array, windows: Windows) -> None:
    tokens, anchors = texts.tokens, texts.anchors
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        first = (tokens.offsets[a], tokens.offsets[b])
        x, y = slice(first[0], tokens.offsets[a + 1]), slice(first[1], tokens.offsets[b + 1])
        in_y, in_x, x_in_run = align(tokens.hash[x], tokens.size[x], tokens.hash[y])
        y_in_run = np.zeros(len(in_x), np.bool_)
        for i in range(len(in_y)):
            if x_in_run[i]:
                y_in_run[in_y[i]] = True
        sides, in_run = (side_of(texts, a, in_y), side_of(texts, b, in_x)), (x_in_run, y_in_run)

        all_edits, all_fates = [], []
        for direction in range(2):
            own, other, text = sides[direction], sides[1 - direction], pairs[pair, direction]
            own_anchors = slice(anchors.offsets[text], anchors.offsets[text + 1])
            places, counts = anchors.position[own_anchors] - first[direction], texts.anchor_count[own_anchors]
            edits = e.find_edits(own, other, texts.roles, texts.lexicon.sounds)
            fates = fates_of(own, other, in_run[direction], edits, places, counts)
            low, high = m.core_of(own, fates)
            if high > low:
                core[pair, direction, 0] = tokens.start[first[direction] + low]
                core[pair, direction, 1] = tokens.end[first[direction] + high - 1]
            ours, found = written(tokens, text), signs[pair, direction]
            find_signs(own, other, ours, edits, fates, low, high, texts.roles, found)
            if len(edits) <= FEW_EDITS:
                theirs, table = written(tokens, pairs[pair, 1 - direction]), texts.lexicon.fold_table
                find_notation(ours, theirs, own.partner, own.content, table, found[CODE], notation[pair, direction])
            edit_counts, extremes = m.edit_sums(own, other, edits)
            traits = m.traits(own, other, fates, low, high, texts.roles)
            anchor_sums = m.anchor_sums(own.content, fates, places, counts)
            filled = 0
            for block in (m.masses(own, fates, low, high), m.gaps(own, fates), traits, edit_counts, extremes, anchor_sums):
                for value in block:
                    sums[pair, direction, filled], filled = value, filled + 1
            all_edits.append(edits)
            all_fates.append(fates)

        for direction in range(2):
            edits = all_edits[direction]
            for window, at in enumerate(most_suspicious(sides[direction], sides[1 - direction], all_fates[direction], edits)):
                if at == PADDING:
                    break
                for column in range(8):
                    shift = first[direction ^ column // 2] if column < e.EDIT_KIND else 0
                    windows.edit[pair, direction, window, column] = edits[at, column] + shift
                for half in range(2):
                    token, fate = windows.token[pair, direction, window, half], windows.fate[pair, direction, window, half]
                    text = direction ^ half
                    fill_window(all_fates[text], first[text], edits[at, 2 * half], edits[at, 2 * half + 1], token, fate)
