"""UPDATE, DELETE and MERGE. Each becomes one query that lists the rows to take out and those to put in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pyiceberg.schema import Schema
from pyiceberg.types import NestedField
from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.embedded.coercion import cast_to, check_assignable, target_fields
from airflow_nova.providers.embedded.execution import Execution
from airflow_nova.providers.embedded.lookups import require_table
from airflow_nova.providers.embedded.plan import WITH_ROW_ID, Plan
from airflow_nova.providers.embedded.rewrites import rewrite_files
from airflow_nova.providers.embedded.scans import ROW_ID
from airflow_nova.providers.iceberg.table_write import TableWrite
from airflow_nova.providers.iceberg.type_names import column_name
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements.kinds import ChangeRows

_Values = dict[NestedField, exp.Expr]


@dataclass(frozen=True)
class _Action:
    condition: exp.Expr | None
    values: _Values | None
    """None deletes the row."""
    is_insert: bool = False


def change_rows(execution: Execution, statement: ChangeRows, write_id: str | None) -> int:
    name = statement.name
    require_table(execution.lake, name)
    with TableWrite(execution.lake, name, None, "append", write_id) as write:
        if write.already_committed:
            return 0
        plan = execution.plan()
        plan.tables[name] = write.base
        changes = plan_changes(plan, statement)
        with execution.session(plan, for_write=True) as session:
            session.run(f"CREATE TEMP TABLE changes(row_id, new) AS {changes}")
            # As in Trino, one match that acts may have one beside it that no WHEN takes.
            if isinstance(statement.node, exp.Merge) and session.run(
                "SELECT 1 FROM changes WHERE row_id IS NOT NULL "
                "GROUP BY row_id, new IS NULL HAVING count(*) > 1 LIMIT 1"
            ):
                raise SqlError(
                    f"One MERGE target table row matched more than one source row, so {name} was not "
                    "changed; remove the source's duplicates."
                )
            [(count,)] = session.run("SELECT count(new) FROM changes")
            if not count:
                return 0
            files, removed = rewrite_files(
                session,
                write,
                plan.scan(name),
                "SELECT row_id FROM changes WHERE row_id IS NOT NULL AND new IS NOT NULL",
                None if isinstance(statement.node, exp.Delete) else _new_rows(write.schema),
            )
        execution.stop_if_cancelled()
        write.commit_rewrite(files, removed)
        return 0 if write.already_committed else int(count)


def plan_changes(plan: Plan, statement: ChangeRows) -> str:
    """DuckDB SQL for two columns: the id of a row of the table, if one is concerned, and what to do.

    That is NULL for nothing, or a row that says whether to write, then the values. In one CASE, each
    condition is evaluated once, and each value only for the rows that get it.
    """
    name, node = statement.name, statement.node
    schema = plan.table(name).schema()
    target = node.this.copy()
    target.meta[WITH_ROW_ID] = True

    def column(label: str) -> exp.Column:
        return exp.column(label, table=target.alias_or_name, quoted=True)

    if isinstance(node, exp.Merge):
        actions = [
            _merge_action(name, schema, when, column(ROW_ID)) for when in node.args["whens"].expressions
        ]
        side = "LEFT" if any(action.is_insert for action in actions) else None
        join = exp.Join(this=target, on=node.args["on"].copy(), side=side)
        rows = exp.Select(from_=exp.From(this=node.args["using"].copy()), joins=[join])
    else:
        actions = [_Action(None, _assignments(name, schema, node) if isinstance(node, exp.Update) else None)]
        where = node.args.get("where")
        rows = exp.Select(from_=exp.From(this=target), where=where.copy() if where else None)
    _check_values(plan, name, rows, actions)
    branches = []
    for action in actions:
        values: list[exp.Expr] = [exp.Boolean(this=action.values is not None)]
        for field in () if isinstance(node, exp.Delete) else schema.fields:
            default = exp.null() if action.is_insert or action.values is None else column(field.name.lower())
            values.append(cast_to(field, (action.values or {}).get(field, default).copy()))
        branches.append(
            exp.If(this=action.condition or exp.true(), true=exp.Anonymous(this="ROW", expressions=values))
        )
    try:
        return plan.translate(rows.select(column(ROW_ID), exp.Case(ifs=branches))).sql
    except SqlError as error:
        if ROW_ID in str(error) and "GROUP BY" in str(error):
            raise SqlError(f"{node.key.upper()} cannot use an aggregate outside a subquery.") from None
        raise


def _new_rows(schema: Schema) -> str:
    columns = (
        f"struct_extract_at(new, {n}) AS {column_name(field)}" for n, field in enumerate(schema.fields, 2)
    )
    return f"SELECT {', '.join(columns)}, row_id FROM changes WHERE struct_extract_at(new, 1)"


def _merge_action(name: TableName, schema: Schema, when: exp.When, row_id: exp.Column) -> _Action:
    then, is_matched = when.args["then"], bool(when.args.get("matched"))
    is_new = exp.Is(this=row_id, expression=exp.null())
    condition = exp.and_(exp.not_(is_new) if is_matched else is_new, when.args.get("condition"))
    if is_matched:
        return _Action(condition, _assignments(name, schema, then) if isinstance(then, exp.Update) else None)
    fields = target_fields(name, _names(then.this.expressions) if then.this else [], schema)
    values = then.expression.expressions
    if len(values) != len(fields):
        raise SqlError(
            f"MERGE inserts {len(fields)} columns into {name} ({', '.join(field.name for field in fields)}), "
            f"but has {len(values)} values."
        )
    return _Action(condition, dict(zip(fields, values, strict=True)), is_insert=True)


def _assignments(name: TableName, schema: Schema, update: exp.Update) -> _Values:
    fields = target_fields(name, _names([each.this for each in update.expressions]), schema)
    return {field: each.expression for field, each in zip(fields, update.expressions, strict=True)}


def _names(columns: Sequence[exp.Expr]) -> list[str]:
    return [column.name for column in columns]


def _check_values(plan: Plan, name: TableName, rows: exp.Select, actions: Sequence[_Action]) -> None:
    """The casts that follow would also take what Trino does not assign, such as text for a number."""
    values = [pair for action in actions for pair in (action.values or {}).items()]
    if values:
        columns = plan.translate(rows.select(*(value.copy() for _, value in values))).columns
        for (field, _), found in zip(values, columns, strict=True):
            check_assignable(name, field, found.type)
