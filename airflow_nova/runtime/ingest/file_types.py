"""Fits new files and records to their table. Their own types are found from their values, so they vary."""

from __future__ import annotations

import re

import pyarrow as pa

from airflow_nova.providers.column_options import ARROW_TYPES, arrow_type
from airflow_nova.resources.names import snake_case
from airflow_nova.runtime.ingest.columns import column_types
from airflow_nova.runtime.ingest.destination import Destination

_DECLARED = {found: name for name, found in column_types(pa.schema(ARROW_TYPES.items())).items()}
_EXACT_NUMBER = re.compile(r"int(?:32|64)|decimal128\((\d+), (\d+)\)")


def types_to_declare(destination: Destination) -> dict[str, str]:
    """For the columns that the files at hand would give another type than the table has."""
    saved, given = destination.saved, {*map(snake_case, destination.options.types)}
    held = saved.columns if saved and not destination.must_reload else {}
    declared = {}
    for name, found in column_types(destination.schema).items():
        if name in given or not held.get(name) or held[name] == found:
            continue
        are_numbers = are_exact_numbers(held[name], found)
        if held[name].startswith("decimal") or (are_numbers and found.startswith("decimal")):
            scale = max(_scale(held[name]) or 0, _scale(found) or 0)
            # Where the table may not widen, fewer decimal places than it has must not look like a change.
            precision = 38 if _may_widen(destination) else _precision(held[name])
            declared[name] = f"decimal({precision},{scale})"
        elif held[name] in _DECLARED and not are_numbers:
            declared[name] = _DECLARED[held[name]]
    return declared


def make_room(destination: Destination, declared: dict[str, str]) -> None:
    """Writes the table anew, with every value as it was, if a column needs more decimal places."""
    saved, table, outcome = destination.saved, destination.table, destination.outcome
    if saved is None or saved.shared or table.schema is None or not _may_widen(destination):
        return
    wider = {
        name: arrow_type(kind)
        for name, kind in declared.items()
        if kind.startswith("decimal")
        and not (
            saved.columns[name].startswith("decimal")
            and _scale(saved.columns[name]) == arrow_type(kind).scale
        )
    }
    if wider:
        schema = pa.schema(field.with_type(wider.get(field.name, field.type)) for field in table.schema)
        columns = saved.columns | column_types(pa.schema(wider.items()))
        # The commit hides a rollback, so it must not vouch for what that undid.
        position = {} if table.is_rolled_back else saved.position
        progress, loaded = saved.model_copy(update={"columns": columns, "position": position}), outcome.rows
        destination.commit(table.rows(schema), "replace", progress, schema=schema)
        outcome.rows = loaded
        outcome.note(f"it was written anew, to give {', '.join(wider)} more decimal places")


def are_exact_numbers(*kinds: str) -> bool:
    return all(map(_EXACT_NUMBER.fullmatch, kinds))


def _may_widen(destination: Destination) -> bool:
    return destination.route.spec.sink.schema_changes == "follow"


def _precision(kind: str) -> int:
    number = _EXACT_NUMBER.fullmatch(kind)
    return int(number[1]) if number and number[1] else 38


def _scale(kind: str) -> int | None:
    number = _EXACT_NUMBER.fullmatch(kind)
    return int(number[2] or 0) if number else None
