"""The tables that a statement reads, each at one snapshot, and its queries translated to read them."""

from __future__ import annotations

import difflib
import uuid

from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import Relation, Translation, translate
from airflow_nova.providers.embedded.scans import ROW_ID, Scan
from airflow_nova.providers.embedded.statements import table_name
from airflow_nova.providers.embedded.type_names import trino_columns
from airflow_nova.providers.engine import Column
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.names import TableName


class Plan:
    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._tables: dict[TableName, Relation] = {}
        self._relations: dict[str, Relation] = {}
        self.views: dict[str, str] = {}
        self.paths: set[str] = set()

    def translate(self, query: exp.Expr) -> Translation:
        return translate(query, self._relation_of)

    def add(self, scan: Scan, *, with_row_id: bool = False) -> Relation:
        """Make a view of the scan. Queries may name it, though users cannot guess its name."""
        columns = trino_columns(scan.schema)
        if with_row_id:
            columns.append(Column(ROW_ID, "bigint"))
        relation = Relation(f"t{uuid.uuid4().hex}", columns)
        self._relations[relation.name] = relation
        self.views[relation.name] = scan.sql(with_row_id=with_row_id)
        self.paths |= scan.paths
        return relation

    def _relation_of(self, node: exp.Table) -> Relation:
        if node.name in self._relations:
            return self._relations[node.name]
        name = table_name(node)
        if name not in self._tables:
            table = self._lake.find_table(name)
            if table is None:
                raise missing_table(self._lake, name)
            self._tables[name] = self.add(Scan.of_table(name, table))
        return self._tables[name]


def missing_table(lake: Lake, name: TableName) -> SqlError:
    if not lake.has_schema(name.catalog, name.schema):
        return SqlError(f"Table {name} does not exist, nor does schema {name.catalog}.{name.schema}.")
    tables = sorted(identifier[-1] for identifier in lake.catalog(name.catalog).list_tables((name.schema,)))
    close = difflib.get_close_matches(name.table, tables, n=1)
    return SqlError(f"Table {name} does not exist" + (f"; did you mean {close[0]}?" if close else "."))
