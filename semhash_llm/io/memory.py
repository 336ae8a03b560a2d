"""Records that a Python caller already holds: strings, dicts, an Arrow table, a data frame or a Hugging Face data set."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from semhash_llm.arrays import Array, strings_to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.io.fields import Fields

Changes = dict[int, dict[str, str]]


def records_of(data: Any, fields: Fields) -> "Items | Columns":
    if isinstance(data, str | bytes | os.PathLike | Mapping):
        raise UsageError(
            f"dedup() takes many records, not one {type(data).__name__}. Pass a list, or use dedup_files() for files."
        )
    if isinstance(data, pa.Table):
        return Columns(data, fields)
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return PandasColumns(data, fields)
    if hasattr(data, "with_format") and hasattr(data, "select"):
        return DatasetColumns(data, fields)
    if hasattr(data, "to_arrow") and hasattr(data, "columns"):
        return PolarsColumns(data, fields)
    return Items(data.to_pylist() if hasattr(data, "to_pylist") else list(data), fields)


class Items:
    """Strings or dicts. A record without an id is known by its position."""

    def __init__(self, items: list[Any], fields: Fields) -> None:
        self.items, self.fields = items, fields
        dicts = [item for item in items if not isinstance(item, str | None) and isinstance(item, Mapping)]
        for name in fields.text:
            if dicts and not any(name in item for item in dicts):
                raise fields.missing(name, "The input", list(dicts[0]))
        self.texts = strings_to_arrow(
            [item if isinstance(item, str) else self._text(row, item) for row, item in enumerate(items)]
        )

    def _text(self, row: int, item: Any) -> str:
        if not isinstance(item, Mapping | None):
            raise UsageError(f"Record {row} is {type(item).__name__}. Pass strings or dicts.")
        try:
            return self.fields.join_values([(item or {}).get(name) for name in self.fields.text])
        except TypeError as error:
            raise UsageError(f"In record {row}, {error}. Convert it, or name another text_field.") from error

    def identify(self, records: Array) -> list[tuple[Any, dict[str, Any]]]:
        items = ((row, self.items[row]) for row in records.tolist())
        return [(item.get(self.fields.id, row) if isinstance(item, Mapping) else row, {"row": row}) for row, item in items]

    def select(self, rows: Array, changes: Changes) -> Any:
        return [self._changed(self.items[row], changes[row]) if row in changes else self.items[row] for row in rows.tolist()]

    def _changed(self, item: Any, values: dict[str, str]) -> Any:
        return values[self.fields.text[0]] if isinstance(item, str) else {**item, **values}


class Columns:
    """An Arrow table. Subclasses say how other tables give a column, pick rows and take a new column."""

    def __init__(self, table: Any, fields: Fields) -> None:
        self.table, self.fields = table, fields
        self.names = list(table.column_names if hasattr(table, "column_names") else table.columns)
        columns = []
        for name in fields.text:
            if name not in self.names:
                raise fields.missing(name, "The table", self.names)
            try:
                column = self.column(name)
            except pa.ArrowException as error:
                raise UsageError(f"The column {name!r} holds more than text ({error}). Convert it to strings.") from error
            kind = getattr(column.type, "value_type", None) if pa.types.is_dictionary(column.type) else column.type
            if kind not in (pa.string(), pa.large_string(), pa.string_view()) and column.null_count < len(column):
                raise UsageError(f"The column {name!r} holds {column.type}, not text. Convert it, or name another text_field.")
            columns.append(column.cast(pa.large_string()))
        self.texts = fields.join_columns(columns)

    def identify(self, records: Array) -> list[tuple[Any, dict[str, Any]]]:
        ids = self.ids(records) if self.fields.id in self.names else records.tolist()
        return [(own_id, {"row": row}) for own_id, row in zip(ids, records.tolist(), strict=True)]

    def select(self, rows: Array, changes: Changes) -> Any:
        kept = self.take(rows)
        for name in {name for values in changes.values() for name in values}:
            texts = zip(rows.tolist(), self.column(name).take(rows).to_pylist(), strict=True)
            kept = self.replace(kept, name, [changes.get(row, {}).get(name, text) for row, text in texts])
        return kept

    def ids(self, records: Array) -> list[Any]:
        return list(self.column(self.fields.id).take(records).to_pylist())

    def column(self, name: str) -> pa.ChunkedArray:
        return self.table[name]

    def take(self, rows: Array) -> Any:
        return self.table.take(rows)

    def replace(self, table: Any, name: str, texts: list[str]) -> Any:
        return table.set_column(self.names.index(name), table.field(name), pa.array(texts, table.field(name).type))


class PandasColumns(Columns):
    def ids(self, records: Array) -> list[Any]:
        return list(self.table[self.fields.id].iloc[records].tolist())  # They may be of mixed types, which Arrow cannot hold.

    def column(self, name: str) -> pa.ChunkedArray:
        return pa.Table.from_pandas(self.table[[name]], preserve_index=False).column(0)

    def take(self, rows: Array) -> Any:
        return self.table.iloc[rows]

    def replace(self, table: Any, name: str, texts: list[str]) -> Any:
        return table.assign(**{name: np.array(texts, object)}).astype({name: table[name].dtype.name})


class PolarsColumns(Columns):
    def column(self, name: str) -> pa.ChunkedArray:
        return self.table.select(name).to_arrow().column(0)

    def take(self, rows: Array) -> Any:
        return self.table[rows]

    def replace(self, table: Any, name: str, texts: list[str]) -> Any:
        return table.with_columns(type(table[name])(name, texts, table[name].dtype))


class DatasetColumns(Columns):
    def column(self, name: str) -> pa.ChunkedArray:
        return self.table.select_columns(name).with_format("arrow")[:].column(0)

    def take(self, rows: Array) -> Any:
        return self.table.select(rows)

    def replace(self, table: Any, name: str, texts: list[str]) -> Any:
        return table.remove_columns(name).add_column(name, texts, feature=table.features[name]).select_columns(self.names)
