"""What choosing among a source's tables takes: a few facts on each, and not every column."""

from __future__ import annotations

from collections.abc import Callable

from airflow_nova.providers.source import SourceColumn
from airflow_nova.resources.base import Model
from airflow_nova.resources.ingest import EVERY_TABLE
from airflow_nova.runtime.ingest.cursors import cursor_candidates
from airflow_nova.runtime.survey import Survey


class CursorChoice(Model):
    name: str
    is_recommended: bool
    warning: str
    takes_lookback: bool


class SourceTable(Model):
    name: str
    is_selectable: bool
    """False for one that is loaded only where it is named, such as a view."""
    key: list[str]
    cursors: list[CursorChoice]
    """The best first."""


class SourceTables(Model):
    tables: list[SourceTable]
    keeps_position: bool
    """An incremental read of this source needs no cursor."""


def described(survey: Callable[[list[str]], Survey]) -> SourceTables:
    """`survey` takes the tables whose columns are wanted."""
    found = survey([EVERY_TABLE])
    selectable, columns = set(found.selectable), found.columns or {}
    if others := sorted(found.nameable - selectable):
        columns |= survey(others).columns or {}
    tables = [
        _table(name, name in selectable, columns.get(name, [])) for name in [*found.selectable, *others]
    ]
    return SourceTables(tables=tables, keeps_position=found.keeps_position)


def _table(name: str, is_selectable: bool, columns: list[SourceColumn]) -> SourceTable:
    cursors = [
        CursorChoice(
            name=column.name,
            is_recommended=recommended,
            warning=warning,
            takes_lookback=not column.logical_type.startswith("int"),
        )
        for column, _, recommended, warning in cursor_candidates(columns)
    ]
    key = [column.name for column in columns if column.is_key]
    return SourceTable(name=name, is_selectable=is_selectable, key=key, cursors=cursors)
