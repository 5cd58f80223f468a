"""Finds the faults in a recipe's SQL and Python without running any of it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from airflow_nova.errors import SqlError
from airflow_nova.resources.problems import KeyPath, Problem
from airflow_nova.resources.recipe import Recipe, Rule
from airflow_nova.runtime.recipe.connector_types import connector_type_problems

_SOME_TYPES = ("varchar", "bigint", "double", "date", "timestamp with time zone", "time", "boolean")


def compile_problems(recipe: Recipe) -> list[Problem]:
    """For a recipe without problems. What a node's SQL makes of its input's columns is in `data_points`."""
    return [*_own_rules(recipe), *_attached_rules(recipe), *_kinds(recipe), *connector_type_problems(recipe)]


def _own_rules(recipe: Recipe) -> Iterator[Problem]:
    attached = {name for element in recipe.elements.values() for name in element.rules}
    for name, rule in recipe.rules.items():
        if rule.python and (fault := _python_fault(rule.python)):
            yield Problem(("rules", name, "python"), fault)
        if (
            rule.kind == "sql"
            and name not in attached
            and all(_sql_fault(rule, kind) for kind in _SOME_TYPES)
        ):
            yield Problem(("rules", name), str(_sql_fault(rule, "varchar")))


def _attached_rules(recipe: Recipe) -> Iterator[Problem]:
    faults: dict[tuple[str, str], str | None] = {}
    for key, element in recipe.elements.items():
        for index, name in enumerate(element.rules):
            if (rule := recipe.rule(name)) and rule.kind == "sql":
                if (name, element.type) not in faults:
                    faults[name, element.type] = _sql_fault(rule, element.type)
                if fault := faults[name, element.type]:
                    yield Problem(("elements", key, "rules", index), f"{name}, on a {element.type}: {fault}")


def _kinds(recipe: Recipe) -> Iterator[Problem]:
    from sqlglot import exp

    from airflow_nova.governance.rules.expressions import read_expression

    for name, kind in recipe.kinds.items():
        texts: dict[KeyPath, str | None] = {
            ("columns", column): text for column, text in kind.columns.items()
        }
        for path, text in (texts | {("valid",): kind.valid}).items():
            try:
                read_expression(text or "true", dict.fromkeys(kind.params, exp.null()))
            except SqlError as error:
                yield Problem(("kinds", name, *path), str(error))


def _sql_fault(rule: Rule, element_type: str) -> str | None:
    from airflow_nova.governance.rules.expressions import compile_rule

    try:
        compile_rule(rule, element_type)
    except SqlError as error:
        return str(error)
    return None


def _python_fault(code: str) -> str | None:
    try:
        statements = ast.parse(code).body
    except SyntaxError as error:
        return f"line {error.lineno or 1}: {error.msg}"
    except (ValueError, RecursionError, MemoryError):
        return "this is not Python that can be read; simplify it"
    if not any(isinstance(each, ast.FunctionDef) and each.name == "rule" for each in statements):
        return "define `def rule(value):`, which returns (valid, value, message)"
    return None
