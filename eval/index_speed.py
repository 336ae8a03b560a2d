"""Time an open `Index`, as a service holds one: `python -m eval.index_speed INDEX BATCH [WEIGHTS]` prints the figures."""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import semhash_llm

QUERIES = 200


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(folder: str, batch: str, weights: str | None = None) -> None:
    index, rows = semhash_llm.Index(folder, weights=weights), list(map(json.loads, Path(batch).read_bytes().splitlines()))
    texts = [row["text"] for row in rows[:: len(rows) // QUERIES + 1]]
    excerpts = [text[len(text) // 10 :] for text in texts]
    semhash_llm.dedup(texts + excerpts, weights=weights)  # Loads the kernels.
    found = {"new_query_ms": 1000 * median(seconds(partial(index.query, text)) for text in texts)}
    found["python_seconds"] = seconds(partial(index.add, rows))
    found["excerpt_query_ms"] = 1000 * median(seconds(partial(index.query, text)) for text in excerpts)
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
