"""Maps a stage's function over its batches, and keeps the funnel's counts and times."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol, TypeVar

import numpy as np
import torch

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.runtime import memory
from semhash_llm.runtime.shelf import Segment, Shelf, digest_of, load

T = TypeVar("T")
GPU_SHARE = 0.125  # Of one Ray task. Most of a task is kernels on the CPU, so several share a GPU.


@dataclass
class Flow:
    """What went into a stage and what came out, in records or pairs."""

    unit: str
    entered: int = 0
    passed: int = 0
    seconds: float = 0.0


class Pool(Protocol):
    count: int

    def submit(self, function: Callable[[Any], T], batches: Iterable[Any]) -> list[Callable[[], T]]:
        """Start each task as its batch comes. Gives a function for each that waits for its result."""
        ...

    def close(self) -> None: ...


class Threads:
    def __init__(self, count: int) -> None:
        self.count, self._pool = count, ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(1,))

    def submit(self, function: Callable[[Any], T], batches: Iterable[Any]) -> list[Callable[[], T]]:
        return [self._pool.submit(function, batch).result for batch in batches]

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class Workers:
    """A task is a module's function, with `partial` for its other arguments, so that it can be sent to Ray and hashed."""

    def __init__(
        self,
        count: int | None = None,
        progress: bool = False,
        work_folder: Path | None = None,
        executor: str = "local",
        ray_address: str | None = None,
        memory_limit: int | str | None = None,
        on_gpu: bool = False,
    ) -> None:
        if count is not None and count < 1:
            raise UsageError(f"Cannot run on {count} workers. Give 1 or more.")
        if executor not in ("local", "ray") or (ray_address and executor != "ray"):
            raise UsageError("The executor is `local`, or `ray` with an optional --ray-address.")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self._count, self._address = count or cores or 1, ray_address
        self._budget = None if memory_limit is None else memory.Budget(memory_limit)
        self.progress, self.shelf, self._on_gpu = progress, Shelf(work_folder), on_gpu
        self.is_local = executor == "local"
        self.funnel: dict[str, Flow] = {}
        self.resumed = 0  # Tasks whose results an earlier run had left.
        self._label, self._kept = "", list[Segment]()

    def __enter__(self) -> "Workers":
        self.pool: Pool
        self._cleaner = ThreadPoolExecutor(1)  # Deleting waits for the disk, and the next step need not.
        if not self.is_local:
            from semhash_llm.runtime.ray_pool import RayPool

            self.pool = RayPool(self._address, self._count, self.shelf, GPU_SHARE * self._on_gpu)
        else:
            self.pool = Threads(self._budget.threads(self._count) if self._budget else self._count)
        # One torch thread per worker: sums are then added in the same order, however many workers there are.
        self._torch_threads = torch.get_num_threads()
        torch.set_num_threads(1)
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.close()
        self._cleaner.shutdown()
        torch.set_num_threads(self._torch_threads)

    def make_room(self, sizes: Array, pairs: int = 0) -> None:
        """Under a memory limit: use no more threads than fit beside records of these sizes and their pairs, or refuse."""
        if self._budget:
            count = self._budget.threads(self.pool.count, len(sizes), int(np.sort(sizes)[-2:].sum()) * self.is_local, pairs)
            if self.is_local and count < self.pool.count:
                self.pool.close()
                self.pool = Threads(count)

    def map(self, function: Callable[[Any], T], batches: Iterable[Any]) -> list[T]:
        first = list(islice(batches := iter(batches), 2))
        if len(first) == 1 and self.is_local:  # Starting a thread would cost more than a small job does.
            return [function(first[0])]
        results = self.pool.submit(function, chain(first, batches))
        if self.progress and len(results) > 1 and sys.stderr.isatty():
            from tqdm import tqdm

            results = tqdm(results, self._label, leave=False, unit="batch", delay=0.5)
        return [result() for result in results]

    def keep(self, function: Callable[[Any], dict[str, Array]], batches: Iterable[Any]) -> list[Segment]:
        """A map whose results go on the shelf. A task is not run if its result is there already."""
        if self.shelf.folder is None:
            return [dict(arrays) for arrays in self.map(function, batches)]
        results = self.map(partial(_shelved, self.shelf, digest_of(function), function), batches)
        self.resumed += sum(found for _, found in results)
        self._kept += (segment for segment, _ in results)
        return [segment for segment, _ in results]

    def keep_only(self, step: Callable[["Workers"], dict[str, Array]]) -> dict[str, Array]:
        """Run a step of several maps. Its result takes the place of their segments, which are far larger, on the shelf."""
        if self.shelf.folder is None:
            return step(self)
        if found := self.shelf.find(name := digest_of(step)):
            self.resumed += 1
            return {key: load(piece) for key, piece in found.items()}
        self._kept.clear()
        self.shelf.put(result := step(self), name)
        self._cleaner.submit(self.shelf.drop, [piece for segment in self._kept for piece in segment.values()])
        return result

    @contextmanager
    def stage(self, name: str, unit: str) -> Iterator[Flow]:
        flow = self.funnel.setdefault(name, Flow(unit))
        start, self._label = time.perf_counter() - self._counted_seconds(), name
        yield flow
        flow.seconds += time.perf_counter() - self._counted_seconds() - start  # Without the stages that ran inside it.

    def _counted_seconds(self) -> float:
        return sum(flow.seconds for flow in self.funnel.values())


def _shelved(shelf: Shelf, stage: str, function: Callable[[Any], dict[str, Array]], batch: Any) -> tuple[Segment, bool]:
    name = digest_of(stage, batch)
    found = shelf.find(name)
    return found or shelf.put(function(batch), name), found is not None
