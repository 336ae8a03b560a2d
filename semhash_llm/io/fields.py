"""A record's text fields as one text, and back."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from semhash_llm.arrays import binary_array, bytes_of, strings_to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.text.fold import FIELD_MARK

# The mark is a token, so ("ab", "c") differs from ("a", "bc").
SEPARATOR = f"\n{chr(FIELD_MARK)}\n"
MISSING: Any = object()


@dataclass(frozen=True)
class Fields:
    text: tuple[str, ...] = ("text",)
    id: str = "id"

    @classmethod
    def of(cls, text_field: str | Sequence[str], id_field: str) -> "Fields":
        return cls((text_field,) if isinstance(text_field, str) else tuple(dict.fromkeys(text_field)), id_field)

    def text_of(self, record: Mapping[str, Any]) -> str:
        return SEPARATOR.join(as_text(lookup(record, name)) for name in self.text)

    def join_columns(self, columns: Sequence[pa.ChunkedArray]) -> pa.Array:
        arrays = [_as_texts(column) for column in columns]
        if len(arrays) == 1 and not arrays[0].null_count:
            return arrays[0]
        import pyarrow.compute as pc  # Slow to import.

        data, offsets = bytes_of(pc.binary_join_element_wise(*arrays, strings_to_arrow([SEPARATOR])[0], null_handling="replace"))
        return binary_array(data.data, offsets)


def missing_field(name: str, where: str, found: Sequence[str], cure: str = "Name the right one with --text-field.") -> UsageError:
    return UsageError(f"{where} has no field {name!r}. Its fields are: {', '.join(map(repr, found)) or 'none'}. {cure}")


def lookup(record: Any, name: str, default: Any = None) -> Any:
    """`meta.title` is the field of that very name if there is one, or else `title` inside `meta`."""
    if not isinstance(record, Mapping):
        return default
    outer, dot, inner = name.partition(".")
    return record[name] if name in record else lookup(record.get(outer), inner, default) if dot else default


def replaced(record: Mapping[str, Any], name: str, value: Any) -> dict[str, Any]:
    outer, dot, inner = name.partition(".")
    return {**record, name: value} if name in record or not dot else {**record, outer: replaced(record[outer], inner, value)}


def as_text(value: Any) -> str:
    """Every value inside a list or an object is compared as a field of its own. So in a chat, roles and tool calls count."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        value = [value[key] for key in sorted(value, key=str)]
    if isinstance(value, list | tuple):
        return "".join(as_text(item).removesuffix(SEPARATOR) + SEPARATOR for item in value if item is not None)
    return "" if value is None else hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else str(value)


def _as_texts(column: pa.ChunkedArray) -> pa.Array:
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        if column.type == pa.large_string() and column.num_chunks == 1:
            return column.chunk(0).view(pa.large_binary())
        return column.cast(pa.large_binary()).combine_chunks()
    return strings_to_arrow([as_text(value) for value in column.to_pylist()])
