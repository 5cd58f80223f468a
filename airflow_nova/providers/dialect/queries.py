"""Whole queries: WITH, VALUES and set operations, with their ORDER BY and LIMIT."""

from dataclasses import replace

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.casts import coerce, unify
from airflow_nova.providers.dialect.comparisons import group_key
from airflow_nova.providers.dialect.expressions import compile_value
from airflow_nova.providers.dialect.refusals import RefusedError, allow_only, spelling
from airflow_nova.providers.dialect.relations import renamed
from airflow_nova.providers.dialect.scope import Field, Output, Query, Scope
from airflow_nova.providers.dialect.selects import MODIFIERS, compile_select, limit_clause, order_clause
from airflow_nova.providers.dialect.types import Type, common_type
from airflow_nova.providers.dialect.values import Value, field_of, refusing

MAX_RECURSION = 10
"""Trino's default `max_recursion_depth`."""


def compile_query(node: exp.Expr, outer: Scope) -> Query:
    scope, prefix = _with_clause(node.args.get("with_"), outer.inner())
    match node:
        case exp.Select():
            query = compile_select(node, scope)
        case exp.Subquery() if isinstance(node.this, exp.Select) or not node.this.args.get("joins"):
            allow_only(node, "this", "alias", "joins", *MODIFIERS)
            query = _ordered(compile_query(node.this, scope), node, scope)
        case exp.Values():
            query = _ordered(_values(node, scope), node, scope)
        case exp.SetOperation():
            query = _ordered(_set_operation(node, scope), node, scope)
        case _:
            raise RefusedError(f"{spelling(node)} as a query")
    return query._replace(sql=f"{prefix} SELECT * FROM ({query.sql})") if prefix else query


def _with_clause(node: exp.With | None, scope: Scope) -> tuple[Scope, str]:
    if node is None:
        return scope, ""
    allow_only(node, "expressions", "recursive")
    definitions: dict[str, str] = {}
    for table in node.expressions:
        if not isinstance(table, exp.CTE):
            raise RefusedError("WITH FUNCTION")
        allow_only(table, "this", "alias")
        if table.alias in definitions:
            raise SqlError(f"WITH names '{table.alias}' twice; rename one.")
        name = f"w{scope.depth}_{len(definitions)}"
        recursive = node.args.get("recursive") and _mentions(table.this, table.alias)
        query = _recursive(table, name, scope) if recursive else compile_query(table.this, scope)
        definitions[table.alias] = f"{name} AS ({query.sql})"
        named = Query(name, renamed(query.outputs, table.alias_column_names))
        scope = replace(scope, tables={**scope.tables, table.alias: named})
    return scope, f"WITH {', '.join(definitions.values())}"


def _mentions(node: exp.Expr, name: str) -> int:
    return sum(table.name == name and not table.db for table in node.find_all(exp.Table))


def _recursive(table: exp.CTE, name: str, scope: Scope) -> Query:
    """Unrolled to a fixed depth, as Trino does."""
    union = table.this
    if not (
        isinstance(union, exp.Union)
        and table.alias_column_names
        and (_mentions(union.this, table.alias), _mentions(union.expression, table.alias)) == (0, 1)
    ):
        raise SqlError(
            f"Write the recursive '{table.alias}' as name(columns) AS (first rows UNION next rows)."
        )
    allow_only(union, "this", "expression", "distinct")
    first = compile_query(union.this, scope)
    previous = Query(f"{name}_previous", renamed(first.outputs, table.alias_column_names))
    step = compile_query(union.expression, replace(scope, tables={**scope.tables, table.alias: previous}))
    types = [output.type for output in first.outputs]
    if _common_types([first, step], "WITH RECURSIVE") != types:
        raise SqlError(f"The next rows of '{table.alias}' have wider types than its first rows; CAST those.")
    levels = [f"{name}_0 AS ({first.sql})"] + [
        f"{name}_{i + 1} AS (WITH {previous.sql} AS (FROM {name}_{i}) {_converted(step, types)})"
        for i in range(MAX_RECURSION + 1)
    ]
    too_deep = refusing(
        "true", f"EXISTS (FROM {name}_{MAX_RECURSION + 1})", f"recursion deeper than {MAX_RECURSION}"
    )
    rows = f" {_operator(union)} ".join(f"FROM {name}_{i}" for i in range(MAX_RECURSION + 1))
    return Query(f"WITH {', '.join(levels)} SELECT * FROM ({rows}) WHERE {too_deep}", first.outputs)


def _ordered(query: Query, node: exp.Expr, scope: Scope) -> Query:
    alias = f"t{scope.depth}_0"
    fields = [Field(name, Value(f"{alias}.c{i}", kind)) for i, (name, kind) in enumerate(query.outputs)]
    clauses = order_clause(node, fields, scope) + limit_clause(node)
    return query._replace(sql=f"SELECT * FROM ({query.sql}) AS {alias}{clauses}") if clauses else query


def _values(node: exp.Values, scope: Scope) -> Query:
    allow_only(node, "expressions", "alias", "joins", *MODIFIERS)
    rows = [_values_row(item, scope) for item in node.expressions]
    if len({len(row) for row in rows}) != 1 or not rows[0]:
        raise SqlError("The rows of VALUES have different numbers of columns.")
    columns = [unify(column, "A column of VALUES") for column in zip(*rows, strict=True)]
    text = ", ".join(f"({', '.join(value.sql for value in row)})" for row in zip(*columns, strict=True))
    names = ", ".join(f"c{i}" for i in range(len(columns)))
    outputs = [Output(None, column[0].type) for column in columns]
    return Query(f"SELECT * FROM (VALUES {text}) AS t{scope.depth}_0({names})", outputs)


def _values_row(item: exp.Expr, scope: Scope) -> list[Value]:
    """One value that is a row is spread over the columns."""
    values = [
        compile_value(cell, scope) for cell in (item.expressions if isinstance(item, exp.Tuple) else [item])
    ]
    if len(values) == 1 and values[0].type.name == "row":
        return [field_of(values[0], i) for i in range(len(values[0].type.parts))]
    return values


def _operator(node: exp.SetOperation) -> str:
    return node.key.upper() + ("" if node.args.get("distinct") else " ALL")


def _set_operation(node: exp.SetOperation, scope: Scope) -> Query:
    """A run of one operator is flattened, so hundreds of UNIONs need no recursion."""
    allow_only(node, "this", "expression", "distinct", "alias", *MODIFIERS)
    operator, first, later = _operator(node), node.this, [node.expression]
    while isinstance(first, exp.SetOperation) and _operator(first) == operator:
        allow_only(first, "this", "expression", "distinct")
        later.append(first.expression)
        first = first.this
    operands = [compile_query(operand, scope) for operand in (first, *reversed(later))]
    types = _common_types(operands, operator)
    if operator != "UNION ALL":
        for kind in types:
            group_key(Value("", kind))
    outputs = [Output(output.name, kind) for output, kind in zip(operands[0].outputs, types, strict=True)]
    return Query(f" {operator} ".join(f"({_converted(operand, types)})" for operand in operands), outputs)


def _common_types(queries: list[Query], where: str) -> list[Type]:
    if len({len(query.outputs) for query in queries}) != 1:
        raise SqlError(f"The two sides of {where} have different numbers of columns.")
    columns = zip(*(query.outputs for query in queries), strict=True)
    return [common_type((output.type for output in column), where) for column in columns]


def _converted(query: Query, types: list[Type]) -> str:
    values = [coerce(Value(f"c{i}", output.type), types[i]).sql for i, output in enumerate(query.outputs)]
    if all(value == f"c{i}" for i, value in enumerate(values)) and query.sql.startswith("SELECT"):
        return query.sql
    return f"SELECT {', '.join(f'{value} AS c{i}' for i, value in enumerate(values))} FROM ({query.sql})"
