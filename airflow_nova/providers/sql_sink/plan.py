"""How a table must change to take a write."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import pyarrow as pa

from airflow_nova.providers.sink import Mode, Shape
from airflow_nova.providers.sink_values.kinds import common_type, widened
from airflow_nova.providers.sql_sink.dialect import Column, Dialect
from airflow_nova.providers.sql_sink.held import Held


@dataclass(frozen=True)
class Plan:
    columns: list[Column]
    """The shape's, as the table will hold them."""
    added: list[Column]
    retyped: list[Column]
    loosened: list[Column]
    """They were NOT NULL for the sake of a key that goes."""
    dropped: list[Column]
    lacking: list[Column]
    """Nova's columns that stay, though the shape lacks them."""
    drops_key: bool
    new_key: list[str]
    """The primary key to add, if any."""
    is_replace: bool

    @property
    def alters(self) -> bool:
        return bool(self.added or self.retyped or self.dropped or self.drops_key)

    @property
    def needs_old_rows_gone(self) -> bool:
        return self.is_replace and bool(self.retyped or self.dropped or self.drops_key or self.new_key)


def plan_write(dialect: Dialect, label: str, held: Held, shape: Shape, mode: Mode) -> Plan:
    changes_key = held.has_own_key and set(held.key) != set(shape.key)
    freed, kept_key = (held.key, []) if changes_key else ([], held.key)
    old = {name: replace(c, is_required=False) if name in freed else c for name, c in held.columns.items()}

    def own(column: Column, wanted: Column) -> Column:
        if mode == "replace":
            return replace(wanted, is_required=column.is_required)
        kind = widened(label, column.name, column.type, wanted.type)
        has_native = dialect.type_key in (shape.schema.field(column.name).metadata or {})
        if column.sql == wanted.sql or (kind == column.type and not has_native and column.name not in freed):
            return replace(column, type=kind)
        # Of two native types for the same values, neither need hold the other. The plain one holds both.
        plain = pa.schema({name: kind if name == column.name else c.type for name, c in old.items()})
        [sql] = (c.sql for c in dialect.columns(plain, kept_key) if c.name == column.name)
        return replace(column, type=kind, sql=sql)

    def others(column: Column, wanted: Column) -> Column:
        if common_type(column.type, wanted.type) is not None:
            return column
        if _base(column.sql) == _base(wanted.sql):
            return replace(column, type=wanted.type)
        if mode != "replace":
            widened(label, column.name, column.type, wanted.type)
        return replace(wanted, is_required=column.is_required)

    columns = [
        c if c.name not in old else (own if old[c.name].is_own else others)(old[c.name], c)
        for c in dialect.columns(shape.schema, shape.key)
    ]
    absent = [c for name, c in old.items() if c.is_own and name not in shape.schema.names]
    dropped, lacking = (absent, []) if mode == "replace" else ([], absent)
    return Plan(
        columns=columns,
        added=[c for c in columns if c.name not in old],
        retyped=[c for c in columns if c.name in old and c.sql != old[c.name].sql],
        loosened=[old[name] for name in freed if old[name] not in dropped],
        dropped=dropped,
        lacking=lacking,
        drops_key=bool(freed),
        new_key=list(shape.key) if changes_key else [],
        is_replace=mode == "replace",
    )


def _base(sql: str) -> str:
    return re.sub(r"\(.*\)| COLLATE .*", "", sql)
