"""The columns of tables that each column of a query is computed from."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import Any

from sqlglot import exp
from sqlglot.lineage import Node, lineage
from sqlglot.optimizer import build_scope
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds, table_name, tables_in
from airflow_nova.runtime.lineage.flows import UntraceableError

Origins = set[tuple[TableName, str]]
_MOST_NODES = 20_000


def trace_columns(
    query: exp.Expr, columns_of: Callable[[TableName], list[str]]
) -> list[tuple[str, Origins | None]]:
    """Each column's name and origins, which are None if unknown. Raises if all are. Changes `query`."""
    tables = list(tables_in(kinds.Query(query)))
    if any(table.args.get("version") for table in tables):
        raise UntraceableError("an earlier version may have had other columns")
    if any(clause.recursive for clause in query.find_all(exp.With)):
        raise UntraceableError("sqlglot follows only the first round of a recursion")
    known = {name: columns_of(name) for name in set(map(table_name, tables))}
    for table in tables:
        table.set("catalog", exp.to_identifier(table_name(table).catalog))
    _blank_lambda_parameters(query)
    schema = _schema(known)
    # In Trino, an item of a SELECT cannot use another's alias.
    query = qualify(
        query,
        dialect="trino",
        schema=schema,
        expand_alias_refs=False,
        validate_qualify_columns=False,
    )
    if not isinstance(query, exp.Query) or query.is_star:
        raise UntraceableError("its columns are unknown")
    # The right side of an EXCEPT only removes rows.
    for difference in list(query.find_all(exp.Except)):
        difference.set("expression", exp.select(*(exp.null() for _ in difference.selects)))
    selects = query.selects
    names = [select.alias_or_name for select in selects]
    # sqlglot answers by name, and names may repeat.
    for position, select in enumerate(selects):
        select.replace(exp.Alias(this=select.unalias().copy(), alias=exp.to_identifier(f"c{position}")))
    visited = count()

    def stop_if_large(_: Node) -> None:
        if next(visited) > _MOST_NODES:
            raise UntraceableError("it is too large")

    scope = build_scope(query)
    roots = lineage(
        None,
        query,
        schema,
        dialect="trino",
        scope=scope,
        trim_selects=False,
        copy=False,
        on_node=stop_if_large,
    )
    return [(name, _origins(root, known)) for name, root in zip(names, roots.values(), strict=True)]


def _schema(known: dict[TableName, list[str]]) -> MappingSchema:
    nested: dict[str, Any] = {}
    for name, columns in known.items():
        tables = nested.setdefault(name.catalog, {}).setdefault(name.schema, {})
        tables[name.table] = dict.fromkeys(columns, "unknown")
    return MappingSchema(nested, dialect="trino", normalize=False)


def _blank_lambda_parameters(query: exp.Expr) -> None:
    """They are parsed as columns, and would be taken for a table's."""
    for function in list(query.find_all(exp.Lambda)):
        parameters = {parameter.name for parameter in function.expressions}
        for column in list(function.this.find_all(exp.Column)):
            if column.parts[0].name in parameters:
                column.replace(exp.null())


def _origins(root: Node, known: dict[TableName, list[str]]) -> Origins | None:
    origins: Origins = set()
    for node in root.walk():
        if _is_a_guess(node):
            return None
        if isinstance(node.expression, exp.Table):
            table, column = table_name(node.expression), _column_name(node)
            if node.expression.alias_column_names:
                column = known[table][node.expression.alias_column_names.index(column)]
            if column not in known[table]:
                return None
            origins.add((table, column))
    return origins


def _column_name(leaf: Node) -> str:
    return exp.to_column(leaf.name).name


def _is_a_guess(node: Node) -> bool:
    """For LATERAL and for an UNNEST of several arrays, sqlglot credits each column to all that they use."""
    source = node.source
    return (
        isinstance(node.expression, exp.Placeholder | exp.Star | exp.Select | exp.Lateral)
        or isinstance(source, exp.Lateral)
        or (
            isinstance(source, exp.Unnest | exp.Values)
            and len(source.expressions) > 1
            and bool(node.downstream)
        )
    )
