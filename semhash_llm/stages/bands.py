"""The keys under which records meet: SPH blocks and AW-MinHash bands. Blocking and the index both use them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.kernels import ODD, kernel, mix, u64
from semhash_llm.settings import Cascade
from semhash_llm.text.anchors import KEY_BITS
from semhash_llm.text.minhash import SLOTS

SPH_BLOCKS, SPH_BLOCK_BITS, SPH_LOOSENESS = 16, 14, 2
# (highest entropy in bits, rows, bands). Every record is in the first tier, so any two can meet. The fewer tokens carry a
# text's weight, the further a change moves its sketch, and the looser the tiers that it joins as well.
BAND_TIERS = ((np.inf, 4, 8), (10.0, 3, 16), (8.5, 2, 16))
FIXED_BANDS = ((np.inf, 4, 16),)
MOST_ROWS = 4


class Bands(NamedTuple):
    """Per band. It has either bits of the code or slots of the MinHash."""

    code_mask: Array
    slots: Array  # Padded with -1.
    highest_entropy: Array
    looseness: Array  # The higher, the less a shared key says.

    def keys(self, minhash: Array, code: Array, entropy: Array) -> tuple[Array, Array, Array]:
        """For each band that each record is in: the key, the record's row, and the band's looseness."""
        return _keys(minhash, code, entropy, *self)


@cache
def bands_of(cascade: Cascade, code_bits: int, block_bits: int) -> Bands:
    # Which bits and slots make a key is arbitrary, but fixed. NumPy promises that RandomState's draws never change.
    draw, found = np.random.RandomState(0), []

    def subsets(count: int, size: int, total: int) -> Array:
        """Ones that overlap as little as they can."""
        return np.concatenate([draw.permutation(total)[: total // size * size] for _ in range(count)]).reshape(-1, size)[:count]

    for highest_entropy, rows, count in (BAND_TIERS if cascade.adaptive_bands else FIXED_BANDS) * ("minhash" in cascade.blockers):
        found += [((), slots, highest_entropy, MOST_ROWS - rows) for slots in subsets(count, rows, SLOTS)]
    if "sph" in cascade.blockers:
        found += [(bits, (), np.inf, SPH_LOOSENESS) for bits in subsets(SPH_BLOCKS, block_bits, code_bits)]
    masks = np.array([np.packbits(np.isin(np.arange(code_bits), bits)) for bits, *_ in found], np.uint8)
    return Bands(
        masks.reshape(-1, code_bits // 8).view(np.int64),
        np.array([[*slots, *[-1] * (MOST_ROWS - len(slots))] for _, slots, *_ in found], np.int64).reshape(-1, MOST_ROWS),
        np.array([band[2] for band in found], np.float32),
        np.array([band[3] for band in found], np.uint8),
    )


def block_bits_for(records: int) -> int:
    """With a fixed number of bits, the blocks would fill up with strangers as the corpus grows."""
    return max(SPH_BLOCK_BITS, records.bit_length())


@kernel
def _keys(
    minhash: Array, code: Array, entropy: Array, code_mask: Array, slots: Array, highest_entropy: Array, looseness: Array
) -> tuple[Array, Array, Array]:
    room, count = len(minhash) * len(slots), 0
    keys, rows, loose = np.empty(room, np.int64), np.empty(room, np.int32), np.empty(room, np.uint8)
    for row in range(len(minhash)):
        for band in range(len(slots)):
            key = u64(0)
            if slots[band, 0] < 0:
                for word in range(code.shape[1]):
                    key = mix(key ^ u64(code[row, word] & code_mask[band, word]))
            for place in range(MOST_ROWS):
                if slots[band, place] >= 0:
                    key = key << u64(16) | u64(minhash[row, u64(slots[band, place])])
            keys[count], rows[count], loose[count] = mix(key + u64(band + 1) * ODD) >> u64(64 - KEY_BITS), row, looseness[band]
            count += entropy[row] <= highest_entropy[band]
    return keys[:count], rows[:count], loose[:count]
