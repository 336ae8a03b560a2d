"""A record's text fields as one text, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from semhash_llm.arrays import binary_array, bytes_of, strings_to_arrow
from semhash_llm.errors import UsageError

# The record separator is a token, so ("ab", "c") differs from ("a", "bc").
SEPARATOR = "\n\x1e\n"


@dataclass(frozen=True)
class Fields:
    text: tuple[str, ...] = ("text",)
    id: str = "id"

    @classmethod
    def of(cls, text_field: str | Sequence[str], id_field: str) -> "Fields":
        return cls((text_field,) if isinstance(text_field, str) else tuple(dict.fromkeys(text_field)), id_field)

    def join_values(self, values: Sequence[object]) -> str:
        for name, value in zip(self.text, values, strict=True):
            if not isinstance(value, str | None):
                raise TypeError(f"the field {name!r} holds {type(value).__name__}, not text")
        return SEPARATOR.join(str(value or "") for value in values)

    def join_columns(self, columns: Sequence[pa.ChunkedArray]) -> pa.Array:
        arrays = [column.cast(pa.large_binary()).combine_chunks() for column in columns]
        if len(arrays) == 1 and not arrays[0].null_count:
            return arrays[0]
        joined = pc.binary_join_element_wise(*arrays, strings_to_arrow([SEPARATOR])[0], null_handling="replace")
        data, offsets = bytes_of(joined)
        return binary_array(data.data, offsets)

    def split(self, text: str) -> list[str]:
        return text.split(SEPARATOR) if len(self.text) > 1 else [text]

    def missing(self, name: str, where: str, found: Sequence[str]) -> UsageError:
        listed = ", ".join(map(repr, found)) or "none"
        return UsageError(f"{where} has no field {name!r}. Its fields are: {listed}. Name the right one with --text-field.")
