"""Deduplicate text with a trained cascade."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from semhash_llm.errors import UsageError
from semhash_llm.settings import Cascade, JudgeSettings, Settings

if TYPE_CHECKING:
    from semhash_llm.api import Result, dedup, dedup_files
    from semhash_llm.comparison import compare, compare_pairs

__all__ = ["Cascade", "JudgeSettings", "Result", "Settings", "UsageError", "compare", "compare_pairs", "dedup", "dedup_files"]

_HOMES = {"Result": "api", "dedup": "api", "dedup_files": "api", "compare": "comparison", "compare_pairs": "comparison"}


def __getattr__(name: str) -> Any:
    """Import torch and Numba only when they are needed, so that `--help` is quick."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
