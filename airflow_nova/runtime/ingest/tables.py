"""Matches a task's `tables` with what its source has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING

from airflow_nova.errors import ConfigError
from airflow_nova.providers.source import Database, Source, TableRead
from airflow_nova.resources.ingest import EVERY_TABLE, Ingest, TableOptions
from airflow_nova.resources.names import lake_names, snake_case

if TYPE_CHECKING:
    import pyarrow as pa

_NAMES_SHOWN = 10


@dataclass(frozen=True)
class ChosenTable:
    source_name: str
    name: str
    """In the destination."""
    options: TableOptions


def choose_tables(spec: Ingest, source: Source) -> list[ChosenTable]:
    available = source.nameable() if isinstance(source, Database) else source.discover()
    chosen: dict[str, TableOptions] = {}
    for name, options in spec.tables.items():
        if name != EVERY_TABLE:
            table = _find(name, available)
            if table in chosen:
                raise ConfigError(f"`tables` names {table!r} twice, once as {name!r}; keep one")
            chosen[table] = options
    if EVERY_TABLE in spec.tables:
        chosen = dict.fromkeys(source.discover(), spec.tables[EVERY_TABLE]) | chosen
    if not chosen:
        raise ConfigError(
            f"`*` matches no table: views load only by name, so list them under `tables` ({_some(available)})"
        )
    if isinstance(source, Database):
        source.select(chosen.keys())
    unnamed = [table for table, options in chosen.items() if options.name is None]
    names = dict(zip(unnamed, lake_names(unnamed, "tables"), strict=True))
    tables = [ChosenTable(table, options.name or names[table], options) for table, options in chosen.items()]
    written = Counter(name for table in tables for name in (table.name, table.options.history) if name)
    if twice := next((name for name, count in written.items() if count > 1), None):
        raise ConfigError(f"`tables` would write {twice} twice; change a `name` or a `history`")
    return tables


def lake_schema(table: ChosenTable, read: TableRead) -> pa.Schema:
    import pyarrow as pa

    names = lake_names(read.schema.names, f"columns of {table.source_name}")
    return pa.schema(field.with_name(name) for field, name in zip(read.schema, names, strict=True))


def _find(name: str, available: Sequence[str]) -> str:
    if name in available:
        return name
    match [table for table in available if snake_case(table) == snake_case(name)]:
        case [table]:
            return table
        case []:
            close = get_close_matches(name, available, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"it has {_some(available)}"
            raise ConfigError(f"`tables` names {name!r}, which the source does not have; {hint}")
        case several:
            raise ConfigError(f"`tables` names {name!r}, which could be {_some(several)}; spell it as one")


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
