"""Maps a stage's function over its batches, and keeps the funnel's counts and times."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from tqdm import tqdm

from semhash_llm.errors import UsageError

T = TypeVar("T")


@dataclass
class Flow:
    """What went into a stage and what came out, in records or pairs."""

    unit: str
    entered: int = 0
    passed: int = 0
    seconds: float = 0.0


class Workers:
    def __init__(self, count: int | None = None, progress: bool = False) -> None:
        if count is not None and count < 1:
            raise UsageError(f"Cannot run on {count} workers. Give 1 or more.")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.count, self.progress = count or cores or 1, progress
        self.funnel: dict[str, Flow] = {}
        self._label = ""

    def __enter__(self) -> "Workers":
        # One torch thread per worker: sums are then added in the same order, however many workers there are.
        self._torch_threads = torch.get_num_threads()
        torch.set_num_threads(1)
        self._pool = ThreadPoolExecutor(self.count, initializer=torch.set_num_threads, initargs=(1,))
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        torch.set_num_threads(self._torch_threads)

    def map(self, function: Callable[[Any], T], batches: Iterable[Any]) -> list[T]:
        if isinstance(batches, Sized) and len(batches) == 1:  # Starting a thread would cost more than a small job does.
            return list(map(function, batches))
        futures = [self._pool.submit(function, batch) for batch in batches]
        shown = tqdm(futures, self._label, leave=False, unit="batch", delay=0.5, disable=None) if self.progress else futures
        return [future.result() for future in shown]

    @contextmanager
    def stage(self, name: str, unit: str) -> Iterator[Flow]:
        flow = self.funnel.setdefault(name, Flow(unit))
        start = time.perf_counter()
        self._label = name
        yield flow
        flow.seconds += time.perf_counter() - start
