"""MinHash-LSH as datasketch's users run it, on every core: `python -m eval.datasketch_peer INPUT KEPT`.

It imports nothing of ours, so that its time is its own.
"""

import multiprocessing
import re
import sys
from pathlib import Path

import orjson
from datasketch import LeanMinHash, MinHash, MinHashLSH

TOKEN = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
SHINGLE, THRESHOLD, PERMUTATIONS, BATCH = 5, 0.8, 128, 256


def shingles(text: str) -> list[bytes]:
    words = text.lower().split() if text.isascii() else TOKEN.findall(text.lower())
    return [" ".join(run).encode() for run in zip(*(words[skip:] for skip in range(SHINGLE)), strict=False)] or [text.encode()]


def sketch(lines: list[bytes]) -> list[LeanMinHash]:
    texts = (shingles(orjson.loads(line)["text"]) for line in lines)
    return list(map(LeanMinHash, MinHash.generator(texts, num_perm=PERMUTATIONS)))


def main(source: str, target: str) -> None:
    lines = Path(source).read_bytes().splitlines(keepends=True)
    index = MinHashLSH(THRESHOLD, PERMUTATIONS)
    kept = dict[int, LeanMinHash]()
    with multiprocessing.Pool() as pool:
        batches = pool.imap(sketch, (lines[at : at + BATCH] for at in range(0, len(lines), BATCH)))
        for number, own in enumerate(own for batch in batches for own in batch):
            if all(own.jaccard(kept[other]) < THRESHOLD for other in index.query(own)):
                index.insert(number, own)
                kept[number] = own
    Path(target).write_bytes(b"".join(lines[number] for number in kept))


if __name__ == "__main__":
    main(*sys.argv[1:])
