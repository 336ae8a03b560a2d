"""Which of several equal records the user wants to keep."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import numpy as np

from semhash_llm.arrays import Array
from semhash_llm.errors import UsageError
from semhash_llm.settings import Settings


def preference_of(settings: Settings, sizes: Array, values_of: Callable[[str], list[Any]]) -> Array:
    """A number per record; the lowest is preferred. Among records with the same number, the fullest stays."""
    if (name := settings.keep_field) is None:
        return {"fullest": np.zeros(len(sizes)), "first": np.arange(len(sizes)), "longest": -sizes}[settings.keep]
    numbers = np.array([_as_number(name, value) for value in values_of(name)], float)
    if len(numbers) and np.isnan(numbers).all():
        raise UsageError(f"No record has a value in the field {name!r}. Name another field in --keep.")
    return np.nan_to_num(-numbers if settings.keep.startswith("max") else numbers, nan=math.inf, posinf=math.inf)


def _as_number(name: str, value: Any) -> float:
    """A date such as 01/02/2024 is refused: sorted as text, or read the wrong way round, it would keep the wrong version."""
    if value is None or value == "" or value != value:  # Missing values come last.
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError):
        try:
            moment = datetime.fromisoformat(str(value))
        except ValueError:
            raise UsageError(
                f"--keep cannot order {value!r} in the field {name!r}. Give numbers, or dates such as 2024-03-01."
            ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
