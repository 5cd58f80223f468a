"""Holds UPDATE, DELETE and MERGE to Trino's grammar; sqlglot also reads other dialects' forms."""

from __future__ import annotations

from collections.abc import Iterable

from sqlglot import exp

from airflow_nova.errors import SqlError


def check_row_change(node: exp.Update | exp.Delete | exp.Merge) -> None:
    verb = node.key.upper()
    if isinstance(node, exp.Merge):
        allow_clauses(node, verb, {"this", "using", "on", "whens"})
        whens = node.args.get("whens")
        if not (node.args.get("using") and node.args.get("on") and whens and whens.expressions):
            raise SqlError("Write MERGE INTO table USING source ON condition, then at least one WHEN.")
        for when in whens.expressions:
            _check_when(when)
    elif isinstance(node, exp.Update):
        allow_clauses(node, verb, {"this", "expressions", "where"})
        _check_assignments(node)
    else:
        allow_clauses(node, verb, {"this", "where"})
    for window in node.find_all(exp.Window):
        if not window.find_ancestor(exp.Select):
            raise SqlError(f"{verb} cannot use a window function outside a subquery.")


def allow_clauses(node: exp.Expr, statement: str, allowed: set[str]) -> None:
    for clause in sorted(clauses(node) - allowed):
        raise SqlError(f"Nova does not run {statement} with {clause.strip('_').upper()}.")


def clauses(node: exp.Expr) -> set[str]:
    return {key for key, value in node.args.items() if value}


def _check_when(when: exp.When) -> None:
    then, is_matched = when.args.get("then"), when.args.get("matched")
    allow_clauses(when, "MERGE", {"matched", "condition", "then"})
    if is_matched and isinstance(then, exp.Update):
        allow_clauses(then, "MERGE", {"expressions"})
        _check_assignments(then)
    elif not is_matched and isinstance(then, exp.Insert) and isinstance(then.expression, exp.Tuple):
        allow_clauses(then, "MERGE", {"this", "expression"})
        _check_columns(then.this.expressions or [then.this] if then.this else [])
    elif not (is_matched and isinstance(then, exp.Var) and then.name.upper() == "DELETE"):
        raise SqlError(
            "WHEN MATCHED takes UPDATE SET or DELETE, and WHEN NOT MATCHED takes INSERT ... VALUES (...)."
        )


def _check_assignments(update: exp.Update) -> None:
    if not update.expressions or not all(isinstance(each, exp.EQ) for each in update.expressions):
        raise SqlError("SET takes column = value, with commas between.")
    _check_columns(each.this for each in update.expressions)


def _check_columns(columns: Iterable[exp.Expr]) -> None:
    for column in columns:
        if not isinstance(column, exp.Column) or column.table or column.is_star:
            raise SqlError(f"Name the column to set without its table, found {column.sql('trino')[:200]}.")
