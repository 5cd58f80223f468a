"""Trino's rules for fitting the rows of an INSERT to a table."""

from __future__ import annotations

from pyiceberg import types as ice
from pyiceberg.schema import Schema
from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import Translation
from airflow_nova.providers.embedded.plan import Plan
from airflow_nova.providers.embedded.statements import Insert
from airflow_nova.providers.embedded.type_names import trino_type
from airflow_nova.providers.engine import Column

_Type = exp.DataType.Type
# Trino casts between types that have a common supertype, even if that rounds or can overflow.
_FAMILIES = [
    exp.DataType.NUMERIC_TYPES,
    exp.DataType.TEXT_TYPES,
    {_Type.DATE, _Type.TIMESTAMP, _Type.TIMESTAMPTZ},
    {_Type.TIME, _Type.TIMETZ},
]


def translate_insert(plan: Plan, insert: Insert, schema: Schema) -> Translation:
    """The statement's rows, under the names and types of the columns that they go to."""
    fields = _target_fields(insert, schema)
    rows = plan.translate(insert.query)
    if len(rows.columns) != len(fields):
        raise SqlError(
            f"INSERT into {insert.table} needs {len(fields)} columns "
            f"({', '.join(field.name for field in fields)}), but the query has {len(rows.columns)}."
        )
    names = [f"c{position}" for position in range(len(fields))]
    values: list[exp.Expr] = []
    for name, field, given in zip(names, fields, rows.columns, strict=True):
        found, wanted = _parse_type(given.type), _parse_type(trino_type(field.field_type))
        if not _is_compatible(found, wanted):
            raise SqlError(
                f"{insert.table}, column {field.name}: the table has {trino_type(field.field_type)} "
                f"and the query {given.type}; add a CAST."
            )
        fits = found == wanted or found.is_type(_Type.VARCHAR, _Type.UNKNOWN)
        values.append(exp.column(name) if fits else exp.Cast(this=exp.column(name), to=wanted))
    if any(isinstance(value, exp.Cast) for value in values):
        query = insert.query.copy()
        source = query if isinstance(query, exp.Values) else exp.Subquery(this=query)
        rows = plan.translate(exp.select(*values).from_(exp.alias_(source, "source", table=names)))
    columns = [Column(field.name, each.type) for field, each in zip(fields, rows.columns, strict=True)]
    return Translation(rows.sql, columns)


def _target_fields(insert: Insert, schema: Schema) -> list[ice.NestedField]:
    fields = {field.name.lower(): field for field in schema.fields}
    for name in insert.columns:
        if name not in fields:
            raise SqlError(f"{insert.table} has no column {name}; it has {', '.join(fields)}.")
    return [fields[name] for name in insert.columns or fields]


def _parse_type(name: str) -> exp.DataType:
    return exp.DataType.build(name, dialect="trino")


def _is_compatible(found: exp.DataType, wanted: exp.DataType) -> bool:
    if found.this == _Type.UNKNOWN:
        return True
    if found.this != wanted.this:
        return any(found.this in family and wanted.this in family for family in _FAMILIES)
    if found.this not in exp.DataType.NESTED_TYPES:
        return True
    found_parts, wanted_parts = _parts(found), _parts(wanted)
    return len(found_parts) == len(wanted_parts) and all(map(_is_compatible, found_parts, wanted_parts))


def _parts(nested: exp.DataType) -> list[exp.DataType]:
    return [part.args["kind"] if isinstance(part, exp.ColumnDef) else part for part in nested.expressions]
