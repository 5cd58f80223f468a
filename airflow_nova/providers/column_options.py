"""Applies a table's `exclude` and `types` to the columns that a source found."""

from collections.abc import Collection, Sequence

import pyarrow as pa

from airflow_nova.errors import ConfigError
from airflow_nova.resources.ingest import DECIMAL_TYPE, TableOptions
from airflow_nova.resources.names import snake_case

ARROW_TYPES = {
    "varchar": pa.string(),
    "boolean": pa.bool_(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "real": pa.float32(),
    "double": pa.float64(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamp with time zone": pa.timestamp("us", "UTC"),
}


def arrow_type(column_type: str) -> pa.DataType:
    if decimal := DECIMAL_TYPE.fullmatch(column_type):
        return pa.decimal128(int(decimal[1]), int(decimal[2]))
    return ARROW_TYPES[column_type]


def spelt_as(name: str, names: Collection[str]) -> list[str]:
    """A user may give a name as the source spells it, or in snake case."""
    return [name] if name in names else [each for each in names if snake_case(each) == snake_case(name)]


def choose_columns(
    table: str, columns: Sequence[str], options: TableOptions
) -> dict[str, pa.DataType | None]:
    """The columns to load, in order, each with its declared type if it has one."""

    def find(name: str, key: str) -> list[str]:
        if not (found := spelt_as(name, columns)):
            # A misspelt `exclude` would otherwise load the very column that was meant to stay behind.
            raise ConfigError(f"{table}: `{key}` names the column {name!r}, but it has {', '.join(columns)}")
        return found

    excluded = {column for name in options.exclude or () for column in find(name, "exclude")}
    declared = {c: arrow_type(kind) for name, kind in options.types.items() for c in find(name, "types")}
    chosen = {column: declared.get(column) for column in columns if column not in excluded}
    if not chosen:
        raise ConfigError(f"{table}: no column is left to load; shorten `exclude`")
    return chosen
