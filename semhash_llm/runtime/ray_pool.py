"""Runs tasks on Ray. Only their arguments and the places of their results travel: the arrays lie on shared storage."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, TypeVar
from unittest import mock

import torch

from semhash_llm.errors import Interrupted, UsageError
from semhash_llm.runtime.shelf import Shelf

T = TypeVar("T")
RETRIES = 5  # Of a task whose worker died. A task only ever adds a whole file, so it is safe to run twice.


@contextmanager
def private_ray() -> Iterator[None]:
    """A Ray that is started in this block listens on loopback alone, and contacts no one."""
    environment = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with (
        mock.patch.dict(os.environ, environment),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage reports off, that server asks cloud metadata services where it runs.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


class RayPool:
    def __init__(self, address: str | None, count: int, shelf: Shelf, gpus: float) -> None:
        """`count` is the size of a Ray that we start ourselves. A connection that the caller has made is used as it is."""
        try:
            import ray
        except ImportError as error:
            raise UsageError("--executor ray needs Ray. Install semhash-llm with its `ray` extra.") from error
        self._ray, self._ours, self._running = ray, not ray.is_initialized(), list[Any]()
        quiet: dict[str, Any] = {"logging_level": "error", "log_to_driver": False}
        if self._ours and address:
            try:
                ray.init(address, **quiet)
            except (ConnectionError, ValueError) as error:
                raise UsageError(f"Cannot reach Ray at {address}. Check the address, and that the cluster runs.") from error
        elif self._ours:
            with private_ray():
                ray.init("local", num_cpus=count, include_dashboard=False, **quiet)
        resources = ray.cluster_resources()
        if gpus and not resources.get("GPU"):
            self.close()
            raise UsageError("The Ray cluster has no GPU. Leave out --device.")
        self.count, self._shelf = max(int(resources.get("CPU", 1)), 1), shelf
        self._task = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=RETRIES, max_calls=0)(_run)

    def submit(self, function: Callable[[Any], T], batches: Iterable[Any]) -> list[Callable[[], T]]:
        # Ray's own serialiser would make arrays read-only, and Numba would compile every kernel again for those.
        shared = self._ray.put(pickle.dumps(function, 5))
        self._running = [self._task.remote(self._shelf, shared, pickle.dumps(batch, 5)) for batch in batches]
        return [partial(self._result, task) for task in self._running]

    def close(self) -> None:
        if self._ours:
            self._ray.shutdown()
        else:
            for task in self._running:
                self._ray.cancel(task)

    def _result(self, task: Any) -> Any:
        try:
            return pickle.loads(self._ray.get(task))
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except self._ray.exceptions.RayError as error:
            raise Interrupted(f"Ray could not finish a task ({type(error).__name__}).") from error


def _run(shelf: Shelf, function: bytes, batch: bytes) -> bytes:
    if shelf.folder and not shelf.folder.is_dir():
        raise UsageError(f"A Ray node cannot see {shelf.folder}. Put the inputs, the output and --work-dir on shared storage.")
    torch.set_num_threads(1)
    return pickle.dumps(_unpickled(function)(pickle.loads(batch)), 5)


@lru_cache(1)  # All the tasks of a map share their function.
def _unpickled(function: bytes) -> Any:
    return pickle.loads(function)
