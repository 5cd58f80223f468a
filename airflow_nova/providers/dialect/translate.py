"""A Trino query to DuckDB SQL."""

import re
from collections.abc import Callable
from typing import NamedTuple

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.queries import compile_query
from airflow_nova.providers.dialect.scope import Relation, Scope, Statement
from airflow_nova.providers.dialect.types import quote_name
from airflow_nova.providers.engine import Column

MAX_LAMBDA_DEPTH = 11
"""DuckDB's planning time doubles with each lambda inside another."""


class Translation(NamedTuple):
    sql: str
    columns: list[Column]


def translate(query: exp.Expr, columns_of: Callable[[exp.Table], Relation]) -> Translation:
    """`columns_of` is called once for each mention of a real table. The tree is left as it was."""
    relations: dict[int, Relation] = {}

    def relation_of(table: exp.Table) -> Relation:
        if id(table) not in relations:
            relations[id(table)] = columns_of(table)
        return relations[id(table)]

    try:
        compiled = compile_query(query, Scope(Statement(relation_of, compile_query)))
    except RecursionError:
        raise SqlError("The statement is too complex; split it up.") from None
    if _lambda_depth(compiled.sql) > MAX_LAMBDA_DEPTH:
        raise SqlError(
            "The statement nests lambdas or casts of arrays, maps and rows too deeply; split it up."
        )
    columns, items = [], []
    for i, (name, kind) in enumerate(compiled.outputs):
        columns.append(Column(f"_col{i}" if name is None else name, str(kind)))
        items.append(f"CAST(result.c{i} AS {kind.duckdb}) AS {quote_name(columns[i].name)}")
    return Translation(f"SELECT {', '.join(items)} FROM ({compiled.sql}) AS result", columns)


def _lambda_depth(sql: str) -> int:
    if "lambda " not in sql:
        return 0
    deepest, depths = 0, [0]
    for token in re.findall(r"""'[^']*'|"[^"]*"|lambda [^:]*:|[][(),]""", sql):
        if token in "([":
            depths.append(depths[-1])
        elif token in ")]":
            depths.pop()
        elif token == "," and len(depths) > 1:
            depths[-1] = depths[-2]
        elif token[0] == "l":
            depths[-1] += 1
            deepest = max(deepest, depths[-1])
    return deepest
