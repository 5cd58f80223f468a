"""Which columns can be a table's cursor, best first."""

from collections.abc import Sequence
from typing import NamedTuple

from airflow_nova.errors import ConfigError
from airflow_nova.providers.source import SourceColumn
from airflow_nova.resources.names import snake_case

_USUAL_NAMES = ("updated_at", "modified_at", "last_modified_at", "last_updated_at", "updated", "modified")
_TIMESTAMPS = ("timestamp", "timestamptz")
_INTEGERS = ("int16", "int32", "int64")
_CURSOR_TYPES = (*_TIMESTAMPS, "date", *_INTEGERS)


class Candidate(NamedTuple):
    column: SourceColumn
    rank: int
    """From 1."""
    recommended: bool
    warning: str


def cursor_candidates(columns: Sequence[SourceColumn]) -> list[Candidate]:
    """Only a name that says the column follows updates is recommended: any other would miss them silently."""
    ranked = sorted((column for column in columns if column.logical_type in _CURSOR_TYPES), key=_preference)
    return [
        Candidate(column, rank, rank == 1 and _has_usual_name(column), _warning(column))
        for rank, column in enumerate(ranked, 1)
    ]


def choose_cursor(table: str, columns: Sequence[SourceColumn], wanted: str | None) -> SourceColumn:
    candidates = cursor_candidates(columns)
    names = ", ".join(candidate.column.name for candidate in candidates[:10])
    advice = f"set `cursor` to one of {names}" if names else "it has no such column, so read it in full"
    if wanted is None:
        if candidates and candidates[0].recommended:
            return candidates[0].column
        raise ConfigError(f"{table}: no timestamp column has a name such as updated_at; {advice}")
    for spell in (str, snake_case):
        for candidate in candidates:
            if spell(candidate.column.name) == spell(wanted):
                return candidate.column
    raise ConfigError(f"{table}: {wanted!r} is not one of its timestamp, date or integer columns; {advice}")


def _has_usual_name(column: SourceColumn) -> bool:
    return snake_case(column.name) in _USUAL_NAMES and column.logical_type not in _INTEGERS


def _preference(column: SourceColumn) -> tuple[int, bool, bool, bool]:
    usual = _USUAL_NAMES.index(snake_case(column.name)) if _has_usual_name(column) else len(_USUAL_NAMES)
    kind = column.logical_type
    return usual, kind in _INTEGERS, kind not in _TIMESTAMPS, not column.is_key


def _warning(column: SourceColumn) -> str:
    warnings = []
    if not _has_usual_name(column):
        warnings.append("an update is seen only if it raises this column")
    if column.is_nullable:
        warnings.append("rows where it is NULL are read again by every run")
    return "; ".join(warnings)
