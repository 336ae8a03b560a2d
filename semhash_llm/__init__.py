"""Deduplicate text with a trained cascade."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from semhash_llm.errors import UsageError as UsageError
from semhash_llm.settings import Cascade as Cascade
from semhash_llm.settings import JudgeSettings as JudgeSettings
from semhash_llm.settings import Settings as Settings

if TYPE_CHECKING:
    from semhash_llm.api import dedup as dedup
    from semhash_llm.api import dedup_files as dedup_files
    from semhash_llm.calibration import export_pairs as export_pairs
    from semhash_llm.calibration import fit_threshold as fit_threshold
    from semhash_llm.comparison import compare as compare
    from semhash_llm.comparison import compare_pairs as compare_pairs
    from semhash_llm.decontamination import decontaminate as decontaminate
    from semhash_llm.decontamination import decontaminate_files as decontaminate_files
    from semhash_llm.index.index import Index as Index
    from semhash_llm.job import Result as Result
    from semhash_llm.space.space import Space as Space

_EXPORTS = {
    "api": ("dedup", "dedup_files"),
    "calibration": ("export_pairs", "fit_threshold"),
    "comparison": ("compare", "compare_pairs"),
    "decontamination": ("decontaminate", "decontaminate_files"),
    "index.index": ("Index",),
    "job": ("Result",),
    "space.space": ("Space",),
}


def __getattr__(name: str) -> Any:
    """Import torch and Numba only when they are needed, so that `--help` is quick."""
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
