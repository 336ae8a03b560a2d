"""`--memory-limit`. Texts and sketches lie on the shelf in any case, so a limit only sets the number of threads, or refuses."""

import re

from semhash_llm.errors import UsageError

UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40}
# Peak costs in bytes, measured by eval/speed.py and rounded up.
KERNELS, PER_THREAD, PER_RECORD, PER_PAIR, PER_BYTE_OF_LARGEST = 150_000_000, 240_000_000, 300, 600, 22


def bytes_in(size: int | str) -> int:
    found = re.fullmatch(r"(\d+\.?\d*) *([kmgt]i?|)b?", str(size).strip().lower())
    if not found:
        raise UsageError(f"Cannot read the size {size!r}. Give one such as 1.5GB or 900MiB.")
    return int(float(found[1]) * UNITS[found[2]])


class Budget:
    def __init__(self, limit: int | str) -> None:
        import psutil

        # What the process holds already depends on the build of torch, and on the program that calls us.
        self.limit, self.base = bytes_in(limit), psutil.Process().memory_info().rss + KERNELS
        self.threads(1)

    def threads(self, wanted: int, records: int = 0, largest: int = 0, pairs: int = 0) -> int:
        """`largest` is the size of the two largest records, which one thread may hold at once."""
        shared, per_thread = self.base + PER_RECORD * records + PER_PAIR * pairs, PER_THREAD + PER_BYTE_OF_LARGEST * largest
        if shared + per_thread > self.limit:
            needs = (
                f"{records:,} records, the two largest of {largest:,} bytes, need"
                if records
                else "On this machine, any run needs"
            )
            raise UsageError(f"{needs} {(shared + per_thread) // 10**6 + 1:,}MB of memory. Raise --memory-limit to that or more.")
        return min(wanted, (self.limit - shared) // per_thread)
