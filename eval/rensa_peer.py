"""MinHash-LSH in Rust, as rensa's users run it, on every core: `python -m eval.rensa_peer INPUT KEPT`.

It imports nothing of ours, so that its time is its own.
"""

import multiprocessing
import re
import sys
from pathlib import Path

import orjson
from rensa import RMinHash, RMinHashLSH

TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
SHINGLE, THRESHOLD, PERMUTATIONS, BANDS, BATCH = 5, 0.8, 128, 16, 256


def sketch(line: bytes) -> RMinHash:
    text, found = orjson.loads(line)["text"], RMinHash(PERMUTATIONS, 0)
    words = text.lower().split() if text.isascii() else TOKEN.findall(text.lower())
    found.update(list(map(" ".join, zip(*(words[skip:] for skip in range(SHINGLE)), strict=False))) or [text])
    return found


def main(source: str, target: str) -> None:
    lines = Path(source).read_bytes().splitlines(keepends=True)
    index, kept = RMinHashLSH(THRESHOLD, PERMUTATIONS, BANDS), dict[int, RMinHash]()
    with multiprocessing.Pool() as pool:
        for number, own in enumerate(pool.imap(sketch, lines, BATCH)):
            if all(own.jaccard(kept[other]) < THRESHOLD for other in index.query(own)):
                index.insert(number, own)
                kept[number] = own
    Path(target).write_bytes(b"".join(lines[number] for number in kept))


if __name__ == "__main__":
    main(*sys.argv[1:])
