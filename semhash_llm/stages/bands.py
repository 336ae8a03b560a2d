"""The keys under which records meet: SPH blocks and AW-MinHash bands. Blocking and the index both use them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import kernel, mix, u64
from semhash_llm.settings import Cascade
from semhash_llm.text.minhash import SLOTS

SPH_BLOCKS, SPH_BLOCK_BITS = 16, 14
# (highest entropy in bits, rows, bands). Every record is in the first tier, so any two can meet. The fewer tokens carry a
# text's weight, the further a change moves its sketch, and the looser the tiers that it joins as well.
BAND_TIERS = ((np.inf, 4, 8), (10.0, 3, 16), (8.5, 2, 16))
FIXED_BANDS = ((np.inf, 4, 16),)


class Band(NamedTuple):
    number: int
    of_code: bool
    mask: Array  # The bits of the code, or of the MinHash, that make the key.
    highest_entropy: float

    def keys(self, minhash: Array, code: Array, entropy: Array, groups: Array) -> Array:
        """For each record that is in the band: its key in the high 32 bits, and its row in the low ones."""
        return _keys(
            code.view(np.uint16) if self.of_code else minhash, self.mask, self.number, entropy, self.highest_entropy, groups
        )


@cache
def bands_of(cascade: Cascade, code_bits: int) -> list[Band]:
    # Which bits and slots make a key is arbitrary, but fixed. NumPy promises that RandomState's draws never change.
    draw, found = np.random.RandomState(0), []

    def subsets(count: int, size: int, total: int) -> Array:
        """Ones that overlap as little as they can."""
        chosen = np.concatenate([draw.permutation(total)[: total // size * size] for _ in range(count)])
        return np.asarray((chosen.reshape(-1, size)[:count, :, None] == np.arange(total)).any(1))

    if "sph" in cascade.blockers:
        found += [(True, np.packbits(bits).view(np.uint16), np.inf) for bits in subsets(SPH_BLOCKS, SPH_BLOCK_BITS, code_bits)]
    if "minhash" in cascade.blockers:
        for highest_entropy, rows, count in BAND_TIERS if cascade.adaptive_bands else FIXED_BANDS:
            found += [(False, slots * np.uint16(0xFFFF), highest_entropy) for slots in subsets(count, rows, SLOTS)]
    return [Band(number, *band) for number, band in enumerate(found)]


def packed_keys(hashes: Array, groups: Array, rows: Array) -> Array:
    """Anchors or fingerprints in the form that `Band.keys` gives. Records of different groups get different keys."""
    return (hashes + groups * 0x9E3779B1) << 32 | rows


@kernel
def _keys(rows: Array, mask: Array, number: int, entropy: Array, highest_entropy: float, groups: Array) -> Array:
    packed, columns, count = np.empty(len(rows), np.int64), np.flatnonzero(mask), 0
    for row in range(len(rows)):
        key = mix(u64(groups[row]) << u64(8) | u64(number))
        for column in columns:
            key = mix(key + u64(rows[row, column] & mask[column]) + u64(1))
        packed[count] = key << u64(32) | u64(row)
        count += entropy[row] <= highest_entropy
    return packed[:count]
