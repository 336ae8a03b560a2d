"""What `decide` says about pairs."""

from typing import NamedTuple

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.networks.mgfn import BRANCHES

STAGES = ("guard", "triage", "mgfn", "judge", "preset")
GUARD, TRIAGE, MGFN, JUDGE, PRESET = range(5)


class Verdicts(NamedTuple):
    """After `pairs`, arrays are shaped [pair, direction]. Direction 0 is about the first record, given the second."""

    pairs: Array
    removable: Array  # Under the user's threshold, preset and choice of types.
    probability: Array  # That the record is redundant.
    doubt: Array  # The spread of MGFN's probability under dropout.
    coverage: Array
    stage: Array
    guard: Array
    type: Array
    gate: Array  # [..., branch]; all zeros unless MGFN was asked.
    core: Array  # Byte positions of the matching span.
    serial: Array  # Per pair: its number among all that were decided, by which its differences are found.

    @classmethod
    def blank(cls, pairs: Array) -> "Verdicts":
        def zeros(dtype: type, *more: int) -> Array:
            return np.zeros((len(pairs), 2, *more), dtype)

        reals = (zeros(np.float32) for _ in range(3))
        codes = (zeros(np.uint8) for _ in range(3))
        return cls._make(
            [
                pairs,
                zeros(bool),
                *reals,
                *codes,
                zeros(np.float16, len(BRANCHES)),
                zeros(np.int32, 2),
                np.zeros(len(pairs), np.int64),
            ]
        )

    @classmethod
    def joined(cls, parts: list["Verdicts"]) -> "Verdicts":
        return cls._make(map(np.concatenate, zip(cls.blank(np.zeros((0, 2), np.int64)), *parts, strict=True)))

    def rows(self, chosen: Array) -> "Verdicts":
        return Verdicts._make(array[chosen] for array in self)
