"""The tables that a statement reads, each at one snapshot, and its queries translated to read them."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot
from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import Relation, Translation, translate
from airflow_nova.providers.embedded import metadata_tables, pruning
from airflow_nova.providers.embedded.lookups import require_table
from airflow_nova.providers.embedded.scans import ROW_ID, Scan
from airflow_nova.providers.embedded.time_travel import snapshot_as_of
from airflow_nova.providers.engine import Column
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.iceberg.type_names import trino_columns
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import table_name

WITH_ROW_ID = "with_row_id"
"""In the `meta` of a table's node, gives that mention the column `ROW_ID`."""


class Plan:
    def __init__(self, lake: Lake, first_row: Callable[[str], tuple[Any, ...]]) -> None:
        """`first_row` runs DuckDB SQL that reads no table."""
        self._lake = lake
        self._first_row = first_row
        self.tables: dict[TableName, Table] = {}
        self._relations: dict[str, Relation] = {}
        self._of_mentions: dict[object, Relation] = {}
        self.views: dict[str, str] = {}
        self.arrow_views: dict[str, object] = {}
        self.paths: set[str] = set()
        self.reads: list[str] = []
        """What EXPLAIN says of each table."""

    def translate(self, query: exp.Expr) -> Translation:
        return translate(query, self._relation_of)

    def table(self, name: TableName) -> Table:
        if name not in self.tables:
            self.tables[name] = require_table(self._lake, name)
        return self.tables[name]

    def add(self, scan: Scan, *, with_row_id: bool = False) -> Relation:
        """Make a view of the scan. Queries may name it, though users cannot guess its name."""
        columns = trino_columns(scan.schema)
        relation = self._new_relation([*columns, Column(ROW_ID, "bigint")] if with_row_id else columns)
        view = scan.view(with_row_id=with_row_id)
        self.views[relation.name] = view.sql
        self.arrow_views |= view.arrow_views
        self.paths |= scan.paths
        return relation

    def scan(self, name: TableName, snapshot: Snapshot | None = None) -> Scan:
        return Scan.of_table(name, self.table(name), snapshot)

    def _new_relation(self, columns: list[Column]) -> Relation:
        relation = Relation(f"t{uuid.uuid4().hex}", columns)
        self._relations[relation.name] = relation
        return relation

    def _relation_of(self, node: exp.Table) -> Relation:
        if node.name in self._relations:
            return self._relations[node.name]
        name, version = table_name(node), node.args.get("version")
        if described := metadata_tables.find(name):
            if version:
                raise SqlError(f"{name} describes a table, and has no earlier versions.")
            relation = self._new_relation(described.columns)
            self.arrow_views[relation.name] = described.rows(self.table(described.subject))
            self.reads.append(str(name))
            return relation
        table = self.table(name)
        snapshot = snapshot_as_of(name, table, version, self._first_row) if version else None
        whole = self.scan(name, snapshot)
        may_match = pruning.file_test(node, whole.schema, table.specs())
        scan = whole.only(number for number, task in whole.tasks.items() if may_match(task.file))
        with_row_id = bool(node.meta.get(WITH_ROW_ID))
        if not scan.is_local:
            return self._read(name, replace(scan, needed=pruning.columns_named(node)), whole, with_row_id)
        key = (name, snapshot.snapshot_id if snapshot else None, tuple(scan.tasks), with_row_id)
        if key not in self._of_mentions:
            self._of_mentions[key] = self._read(name, scan, whole, with_row_id)
        return self._of_mentions[key]

    def _read(self, name: TableName, scan: Scan, whole: Scan, with_row_id: bool) -> Relation:
        # With the same paths for any condition, the next query can use the same session.
        self.paths |= whole.paths
        self.reads.append(f"{name}: {len(scan.tasks):,} of {len(whole.tasks):,} files")
        return self.add(scan, with_row_id=with_row_id)
