"""Writes the query that stands for a table under its policies."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.governance.restrictions import Restriction
from airflow_nova.governance.sight import Sight
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.iceberg.alterations import schema_of
from airflow_nova.resources.names import TableName, quote_identifier
from airflow_nova.resources.statements import read_condition, table_name
from airflow_nova.runtime.lakehouse.leakproof import is_leakproof, select_is_leakproof, unqualified
from airflow_nova.runtime.lineage.flows import conjuncts

if TYPE_CHECKING:
    from pyiceberg.schema import Schema
    from pyiceberg.table import Table

# Neither engine moves a condition past a LIMIT, so the user's never meets, nor fails on, a hidden row.
_BARRIER = " LIMIT 4000000000000000000"
# What these say of a table's history holds no count and no value.
_SAFE_METADATA = {
    "history": "*",
    "snapshots": "committed_at, snapshot_id, parent_id, operation, manifest_list, "
    "CAST(NULL AS map(varchar, varchar)) AS summary",
}


class Screen:
    """For one statement."""

    def __init__(self, sight: Sight, lake: Lake) -> None:
        self.sight = sight
        self._lake = lake
        self._tables: dict[TableName, Table | None] = {}
        self.is_used = False
        """Whether a table gave way to a query."""
        self.thinned: dict[TableName, list[str]] = {}
        """The tables of which the statement gets less than it asks for, with the policies that cause it."""

    def restriction(self, name: TableName, with_earlier: bool = False) -> Restriction:
        """Empty if there is no such table."""
        table = self._table(name) if self.sight.reaches(name, with_earlier) else None
        return (
            self.sight.restriction(name, types_of(table.schema()), with_earlier) if table else Restriction()
        )

    def query_for(
        self, node: exp.Table, name: TableName, version: Callable[[], str], is_outermost: bool
    ) -> str | None:
        """None if nothing of the table is hidden. `version` gives the text of the node's FOR ... AS OF."""
        subject = subject_of(name)
        looks_back = subject != name or bool(node.args.get("version"))
        if not self.sight.reaches(subject, looks_back):
            return None
        if (table := self._table(subject)) is None:
            raise SqlError(f"Table {subject} does not exist.")
        if subject != name:
            return self._metadata(name, subject, version)
        types = types_of(_schema_read(node, name, table))
        if not (restriction := self.sight.restriction(name, types, looks_back)):
            return None
        require_open(name, restriction)
        self.is_used = True
        names = _columns_named(node, types)
        if restriction.filters or restriction.masks.keys() & set(names):
            self.thinned[name] = restriction.policies
        columns = ", ".join(_column(each, types[each], restriction) for each in names)
        query = f"SELECT {columns} FROM {name.sql}{version()}"
        shown = {column: kind for column, kind in types.items() if column not in restriction.masks}
        early = _early_conditions(node, shown)
        filters = [_unfailing(each, tuple(types.items())) for each in restriction.filters]
        query += f" WHERE {' AND '.join(filters + early)}" if filters or early else ""
        is_safe = not filters or (is_outermost and select_is_leakproof(node.root(), self._types))
        return query if is_safe else query + _BARRIER

    def _metadata(self, name: TableName, subject: TableName, version: Callable[[], str]) -> str | None:
        if not (restriction := self.restriction(subject, with_earlier=True)):
            return None
        if (columns := _SAFE_METADATA.get(name.table.removeprefix(f"{subject.table}$"))) is None:
            raise SqlError(
                f"access denied: a policy governs {subject}, and {name.table} would tell of what it hides."
            )
        self.is_used = True
        self.thinned[name] = restriction.policies
        return f"SELECT {columns} FROM {name.sql}{version()}"

    def _types(self, node: exp.Table) -> dict[str, str] | None:
        name = table_name(node)
        table = self._table(name) if subject_of(name) == name else None
        return types_of(table.schema()) if table else None

    def _table(self, name: TableName) -> Table | None:
        if name not in self._tables:
            self._tables[name] = self._lake.find_table(name)
        return self._tables[name]


def subject_of(name: TableName) -> TableName:
    """`orders$files` and `orders@123` are faces of `orders`."""
    return name._replace(table=re.split(r"(?<=.)[$@]", name.table, maxsplit=1)[0])


def types_of(schema: Schema) -> dict[str, str]:
    from airflow_nova.providers.iceberg.type_names import trino_columns

    return dict(trino_columns(schema))


def require_open(name: TableName, restriction: Restriction) -> None:
    if restriction.gaps:
        gap = restriction.gaps[0]
        advice = "an administrator can open it" if gap.token else "ask an administrator"
        raise SqlError(f"access denied: {name} is closed, as {gap.reason}; {advice}.")


def _schema_read(node: exp.Table, name: TableName, table: Table) -> Schema:
    """Policies go by name, so an earlier version is read only if its columns are known and kept theirs."""
    if not (version := node.args.get("version")):
        return table.schema()
    point, snapshot = version.expression, None
    if version.name.upper() == "VERSION" and point is not None and point.is_int:
        snapshot = table.snapshot_by_id(point.to_py())
    schemas = [schema_of(table.metadata, each) for each in ([snapshot] if snapshot else table.snapshots())]
    schemas = list({schema.schema_id: schema for schema in schemas}.values()) or [table.schema()]
    if any(types_of(schema) != types_of(schemas[0]) for schema in schemas):
        raise SqlError(
            f"A policy governs {name}, whose columns have changed; name the version by its snapshot's id."
        )
    names = {field.field_id: field.name for schema in schemas for field in schema.fields}
    for schema in table.metadata.schemas:
        if any(names.get(field.field_id, field.name) != field.name for field in schema.fields):
            raise SqlError(
                f"access denied: a policy governs {name}, and a column of that version was renamed."
            )
    return schemas[0]


def _columns_named(node: exp.Table, types: Mapping[str, str]) -> list[str]:
    """Those that the statement may read, which spares the engine the rest of a wide table."""
    # What stands outside the table's own SELECT gets only the columns that this selects.
    select = node.parent_select
    for each in (select or node.root()).walk():
        is_star = isinstance(each, exp.Star) and not isinstance(each.parent, exp.Func)
        takes_all = is_star and (each.parent_select is select or not isinstance(each.parent, exp.Select))
        is_renaming = (
            isinstance(each, exp.TableAlias)
            and each.columns
            and not isinstance(each.parent, exp.Unnest | exp.Values)
        )
        if takes_all or is_renaming or (isinstance(each, exp.Join) and each.method):
            return list(types)
    names = {each.name for each in node.root().find_all(exp.Identifier)}
    return [column for column in types if column in names] or list(types)[:1]


def _column(name: str, kind: str, restriction: Restriction) -> str:
    quoted = quote_identifier(name)
    if name not in restriction.masks:
        return quoted
    # An error would quote the value.
    expression = restriction.masks[name]
    return f"TRY(CAST(({expression}) AS {kind})) {quoted}" if expression else f"CAST(NULL AS {kind}) {quoted}"


@lru_cache(maxsize=256)
def _unfailing(row_filter: str, columns: tuple[tuple[str, str], ...]) -> str:
    """A row that the filter fails on is hidden. Its leakproof parts stand alone too, for pruning."""
    parts, types = list(conjuncts(read_condition(row_filter))), dict(columns)
    safe = [unqualified(part) for part in parts if is_leakproof(part, {"": types})]
    return f"({row_filter})" if len(safe) == len(parts) else " AND ".join([f"TRY({row_filter})", *safe])


def _early_conditions(node: exp.Table, types: Mapping[str, str]) -> list[str]:
    """The user's conditions that may run with the filter."""
    select = node.parent.parent if isinstance(node.parent, exp.From | exp.Join) else None
    if not isinstance(select, exp.Select) or node.alias_column_names:
        return []
    joins = list(select.find_all(exp.Join))
    # After USING, a bare name stands for the columns of both sides.
    shares_names = any(join.args.get("using") or join.method for join in joins)
    qualifiers = {node.alias_or_name} if shares_names else {node.alias_or_name, ""}
    parts = list(conjuncts(where.this)) if (where := select.args.get("where")) else []
    # An outer join makes NULLs of the rows that it does not find, and a condition may accept those.
    early = [
        part
        for part in parts
        if is_leakproof(part, dict.fromkeys(qualifiers, types))
        and not (any(join.side for join in joins) and part.find(exp.Is, exp.Boolean))
    ]
    return list(map(unqualified, early))
