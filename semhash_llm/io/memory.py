"""Records that a Python caller already holds: strings, dicts, an Arrow table, a data frame or a Hugging Face data set."""

import os
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from semhash_llm.arrays import Array, strings_to_arrow, to_arrow
from semhash_llm.errors import UsageError
from semhash_llm.io.fields import MISSING, Fields, lookup, missing_field, replaced
from semhash_llm.io.records import ANNOTATIONS, Selection


def records_of(data: Any, fields: Fields) -> "Items | Columns":
    if isinstance(data, str | bytes | os.PathLike | Mapping):
        raise UsageError(f"Many records are needed, not one {type(data).__name__}. Pass a list, or use dedup_files() for files.")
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
    """Strings or dicts."""

    def __init__(self, items: list[Any], fields: Fields) -> None:
        self.items, self.fields = items, fields
        dicts = [item for item in items if not isinstance(item, str | None)]
        if odd := [item for item in dicts if not isinstance(item, Mapping)]:
            raise UsageError(f"A record is {type(odd[0]).__name__}. Pass strings or dicts.")
        for name in fields.text:
            if dicts and all(lookup(item, name, MISSING) is MISSING for item in dicts):
                raise missing_field(name, "The input", list(dicts[0]))
        self.texts = strings_to_arrow([item if isinstance(item, str) else fields.text_of(item) for item in items])

    def values(self, name: str, rows: Array) -> list[Any]:
        return [lookup(self.items[row], name) for row in rows.tolist()]

    def select(self, selection: Selection) -> Any:
        items = [self.items[row] for row in selection.rows.tolist()]
        if not selection.changes and not selection.added:
            return items
        return [
            self._updated(item, update, bool(selection.added)) for item, update in zip(items, selection.updates(), strict=True)
        ]

    def _updated(self, item: Any, update: dict[str, Any], annotated: bool) -> Any:
        if not isinstance(item, Mapping):
            if not annotated:
                return update.get(self.fields.text[0], item)
            item = {self.fields.text[0]: item}
        for name, value in update.items():
            item = replaced(item, name, value)
        return item


class Columns:
    """An Arrow table. Subclasses say how other tables give a column, pick rows and take a new column."""

    def __init__(self, table: Any, fields: Fields, where: str = "The table") -> None:
        self.table, self.fields = table, fields
        self.names = list(table.column_names if hasattr(table, "column_names") else table.columns)
        self._text_columns = [self._field(name) for name in fields.text]
        for name, column in zip(fields.text, self._text_columns, strict=True):
            if column is None:
                raise missing_field(name, where, self.names)

    @property
    def texts(self) -> pa.Array:
        return self.fields.join_columns(self._text_columns)

    def values(self, name: str, rows: Array) -> list[Any]:
        column = self._field(name)
        return [None] * len(rows) if column is None else list(_takeable(column).take(to_arrow(rows)).to_pylist())

    def select(self, selection: Selection) -> Any:
        table = self.take(selection.rows)
        updates = selection.updates() if selection.changes else []
        for name in sorted({name for update in selection.changes.values() for name in update}):
            outer = name if name in self.names else name.partition(".")[0]
            cells = zip(self.column(table, outer).to_pylist(), updates, strict=True)
            new = [replaced({outer: cell}, name, update[name])[outer] if name in update else cell for cell, update in cells]
            table = self.with_column(table, outer, pa.array(new, self.column(self.table, outer).type))
        for name, values in selection.added.items():
            table = self.with_column(table, name, pa.array(values, ANNOTATIONS[name]))
        return table

    def _field(self, name: str) -> pa.ChunkedArray | None:
        outer, *inner = [name] if name in self.names else name.split(".")
        try:
            column = self.column(self.table, outer) if outer in self.names else None
        except (pa.ArrowException, KeyError) as error:
            raise UsageError(
                f"The column {outer!r} is there twice, or mixes types ({error}). Make it one column of one type."
            ) from error
        for part in inner:
            if column is None or not pa.types.is_struct(column.type) or column.type.get_field_index(part) < 0:
                return None
            column = column.flatten()[column.type.get_field_index(part)]
        return column

    def column(self, table: Any, name: str) -> pa.ChunkedArray:
        return table[name]

    def take(self, rows: Array) -> Any:
        columns = [_takeable(column).take(to_arrow(rows)).cast(column.type) for column in self.table.columns]
        return pa.Table.from_arrays(columns, schema=self.table.schema)

    def with_column(self, table: Any, name: str, values: pa.Array) -> Any:
        return (
            table.set_column(self.names.index(name), table.field(name), values)
            if name in self.names
            else table.append_column(name, values)
        )


def _takeable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """`take` joins the chunks first, which overflows a string column's 32-bit offsets at 2 GB; and it lacks views."""
    return column.cast(pa.large_string()) if column.type in (pa.string(), pa.string_view()) else column


class PandasColumns(Columns):
    def values(self, name: str, rows: Array) -> list[Any]:
        if name in self.names and self.table[name].dtype == object:  # Ids may be of mixed types, which Arrow cannot hold.
            return list(self.table[name].iloc[rows])
        return super().values(name, rows)

    def column(self, table: Any, name: str) -> pa.ChunkedArray:
        return pa.Table.from_pandas(table[[name]], preserve_index=False).column(0)

    def take(self, rows: Array) -> Any:
        return self.table.iloc[rows]

    def with_column(self, table: Any, name: str, values: pa.Array) -> Any:
        new = table.assign(**{name: values.to_pylist()})
        return new.astype({name: table[name].dtype.name}) if name in self.names else new


class PolarsColumns(Columns):
    def column(self, table: Any, name: str) -> pa.ChunkedArray:
        return table.select(name).to_arrow().column(0)

    def take(self, rows: Array) -> Any:
        return self.table[rows]

    def with_column(self, table: Any, name: str, values: pa.Array) -> Any:
        return table.with_columns(type(table.to_series())(name, values))


class DatasetColumns(Columns):
    def column(self, table: Any, name: str) -> pa.ChunkedArray:
        return table.select_columns(name).with_format("arrow")[:].column(0)

    def take(self, rows: Array) -> Any:
        return self.table.select(rows)

    def with_column(self, table: Any, name: str, values: pa.Array) -> Any:
        if name not in self.names:
            return table.add_column(name, values)
        # The new column goes in first: a data set with no columns has no rows.
        both = table.rename_column(name, "\0old").add_column(name, values, feature=table.features[name])
        return both.select_columns(table.column_names)
