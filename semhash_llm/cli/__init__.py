"""The `semhash-llm` command. The engine is imported only once the arguments are known to be right."""

import ctypes
import gc
import os
import platform
import sys
from typing import NoReturn

from semhash_llm.cli import commands
from semhash_llm.cli.parser import parse
from semhash_llm.errors import UsageError


def main(arguments: list[str] | None = None) -> int:
    try:
        name, options = parse(arguments)
        getattr(commands, name)(**options)
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def run_and_exit() -> NoReturn:
    """The console script. Collecting garbage while torch is imported, and tearing it down at exit, would cost about a second."""
    gc.set_threshold(200_000, 50, 1000)
    sys.setswitchinterval(0.0002)  # A worker that returns from a kernel would wait 5 ms for the interpreter.
    _reuse_freed_memory()
    try:
        status = main()
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`.
        status = 141
    sys.stderr.flush()
    os._exit(status)


def _reuse_freed_memory() -> None:
    """glibc hands each batch's arrays back to the system, and faulting them in again takes a sixth of a run."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8  # From malloc.h.
        for option, value in ((trim_threshold, 1 << 28), (mmap_threshold, 1 << 25), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)
