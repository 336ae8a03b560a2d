"""The `semhash-llm` command. The engine is imported only once the arguments are known to be right."""

import gc
import os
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
    try:
        status = main()
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`.
        status = 141
    sys.stderr.flush()
    os._exit(status)
