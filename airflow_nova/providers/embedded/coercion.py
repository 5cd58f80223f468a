"""Trino's rules for fitting values to a table's columns."""

from __future__ import annotations

from pyiceberg import types as ice
from pyiceberg.schema import Schema
from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import Translation
from airflow_nova.providers.dialect.types import parse_type, supertype
from airflow_nova.providers.embedded.plan import Plan
from airflow_nova.providers.engine import Column
from airflow_nova.providers.iceberg.type_names import trino_type
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements.kinds import Insert


def translate_insert(plan: Plan, insert: Insert, schema: Schema) -> Translation:
    """The statement's rows, under the names and types of the columns that they go to."""
    fields = target_fields(insert.name, insert.columns, schema)
    rows = plan.translate(insert.query)
    if len(rows.columns) != len(fields):
        raise SqlError(
            f"INSERT into {insert.name} needs {len(fields)} columns "
            f"({', '.join(field.name for field in fields)}), but the query has {len(rows.columns)}."
        )
    names = [f"c{position}" for position in range(len(fields))]
    values: list[exp.Expr] = []
    for name, field, given in zip(names, fields, rows.columns, strict=True):
        check_assignable(insert.name, field, given.type)
        is_text = given.type.startswith("varchar")
        fits = is_text or given.type in (trino_type(field.field_type), "unknown")
        values.append(exp.column(name) if fits else cast_to(field, exp.column(name)))
    if any(isinstance(value, exp.Cast) for value in values):
        query = insert.query.copy()
        source = query if isinstance(query, exp.Values) else exp.Subquery(this=query)
        rows = plan.translate(exp.select(*values).from_(exp.alias_(source, "source", table=names)))
    columns = [Column(field.name, each.type) for field, each in zip(fields, rows.columns, strict=True)]
    return Translation(rows.sql, columns)


def target_fields(table: TableName, columns: list[str], schema: Schema) -> list[ice.NestedField]:
    """The columns that a statement lists, or else all."""
    fields = {field.name.lower(): field for field in schema.fields}
    for name in columns:
        if name not in fields:
            raise SqlError(f"{table} has no column {name}; it has {', '.join(fields)}.")
        if columns.count(name) > 1:
            raise SqlError(f"{table}: the statement sets two columns named {name}; drop one.")
    return [fields[name] for name in columns or fields]


def check_assignable(table: TableName, field: ice.NestedField, found: str) -> None:
    """Trino casts between types that have a common supertype, even if that rounds or can overflow."""
    wanted = parse_type(trino_type(field.field_type))
    if supertype(parse_type(found), wanted) is None:
        raise SqlError(
            f"{table}, column {field.name}: the table has {wanted} and the query {found}; add a CAST."
        )


def cast_to(field: ice.NestedField, value: exp.Expr) -> exp.Expr:
    return exp.Cast(this=value, to=exp.DataType.build(trino_type(field.field_type), dialect="trino"))
