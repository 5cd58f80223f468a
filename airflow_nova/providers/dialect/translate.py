"""A Trino query to DuckDB SQL."""

from collections.abc import Callable
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import OptimizeError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import traverse_scope

from airflow_nova.errors import SqlError
from airflow_nova.providers.engine import Column


class Relation(NamedTuple):
    name: str
    """The DuckDB view to read."""
    columns: list[Column]


class Translation(NamedTuple):
    sql: str
    columns: list[Column]


def translate(query: exp.Expr, columns_of: Callable[[exp.Table], Relation]) -> Translation:
    query = query.copy()
    if isinstance(query, exp.Values):
        names = [f"_col{i}" for i in range(len(query.expressions[0].expressions))]
        query.set(
            "alias", exp.TableAlias(this=exp.to_identifier("t"), columns=[*map(exp.to_identifier, names)])
        )
        query = exp.select("*").from_(query)
    for node in query.find_all(exp.Anonymous, exp.Command, exp.DML, exp.DDL):
        raise SqlError(f"The embedded engine does not run {node.name or node.key}.")
    schema: dict[str, object] = {}
    for scope in traverse_scope(query):
        for table in scope.tables:
            if not isinstance(table.this, exp.Identifier):
                raise SqlError("The embedded engine does not run table functions.")
            if table.db or table.name not in scope.cte_sources:
                relation = columns_of(table)
                schema[relation.name] = dict(relation.columns)
                alias = table.args.get("alias") or exp.TableAlias(this=table.this)
                table.replace(exp.Table(this=exp.to_identifier(relation.name, quoted=True), alias=alias))
    for column in query.find_all(exp.Column):
        column.set("db", None)
        column.set("catalog", None)
    try:
        query = qualify(query, schema=schema, dialect="trino")
    except OptimizeError as error:
        raise SqlError(str(error)) from None
    query = annotate_types(query, schema=schema, dialect="trino")
    columns, outputs = [], []
    for i, item in enumerate(query.selects):  # type: ignore[attr-defined]
        known = item.type and not item.is_type("unknown", "null")
        kind = item.type if known else exp.DataType.build("varchar")
        name = item.alias_or_name.replace("_col_", "_col")
        columns.append(Column(name, kind.sql("trino").lower().replace(", ", ",")))
        outputs.append(f"CAST(#{i + 1} AS {kind.sql('duckdb')}) AS {exp.to_identifier(name, True).sql()}")
    return Translation(f"SELECT {', '.join(outputs)} FROM ({query.sql('duckdb')})", columns)
