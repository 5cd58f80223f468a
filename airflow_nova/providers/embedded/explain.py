"""EXPLAIN: every check of a statement that needs no rows, then the steps that DuckDB would take."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from airflow_nova.errors import SqlError
from airflow_nova.providers.embedded import row_changes, writes
from airflow_nova.providers.embedded.execution import Execution
from airflow_nova.providers.embedded.plan import Plan
from airflow_nova.providers.engine import Answer, text_rows
from airflow_nova.resources.statements import kinds


def explain(execution: Execution, statement: kinds.Statement) -> Answer:
    return text_rows(["Query Plan"], [["\n".join(_lines(execution, statement))]])


def _lines(execution: Execution, statement: kinds.Statement) -> list[str]:
    match statement:
        case kinds.Query():
            plan = execution.plan()
            return _steps(execution, plan, plan.translate(statement.query).sql)
        case kinds.ChangeRows():
            plan = execution.plan()
            steps = _steps(execution, plan, row_changes.plan_changes(plan, statement))
            return [f"{statement.node.key.capitalize()} rows of {statement.name}", *steps]
        case kinds.Insert():
            new = writes.plan_insert(execution, statement)
            return [f"Insert into {statement.name}", *_write_steps(execution, new)]
        case kinds.CreateTable() if not writes.is_to_create(execution, statement):
            return [f"Leave {statement.name} as it is"]
        case kinds.CreateTable() if statement.query:
            new = writes.plan_create(execution, statement, statement.query)
            return [f"Create {statement.name}", *_write_steps(execution, new)]
        case kinds.CreateTable():
            with writes.declared_table(execution, statement, None):
                return [f"Create {statement.name}"]
    raise SqlError("EXPLAIN takes a query, or a statement that writes a query's rows or changes rows.")


def _write_steps(execution: Execution, new: writes.NewRows) -> list[str]:
    # A write of no rows that is never committed checks the columns against the table, and leaves nothing.
    with writes.new_files(execution, replace(new, rows=writes.without_rows(new.rows)), None):
        return _steps(execution, new.plan, new.rows.sql)


def _steps(execution: Execution, plan: Plan, sql: str) -> list[str]:
    with execution.session(plan, for_write=False) as session:
        [(_, tree)] = session.run(f"EXPLAIN (FORMAT json) {sql}")
    return [*(f"Read {each}" for each in dict.fromkeys(plan.reads)), *_operators(json.loads(tree), 0)]


def _operators(nodes: list[dict[str, Any]], depth: int) -> Iterator[str]:
    """Names and estimates only: the details hold file paths and generated SQL."""
    for node in nodes:
        if node["name"].strip().upper() == "PROJECTION":
            yield from _operators(node["children"], depth)
            continue
        estimate = str(node.get("extra_info", {}).get("Estimated Cardinality", ""))
        label = node["name"].strip().replace("_", " ").capitalize()
        yield "  " * depth + label + (f" (about {int(estimate):,} rows)" if estimate.isdecimal() else "")
        yield from _operators(node["children"], depth + 1)
