"""`into`: Trino finds the rows, and the lake's own write commits them, as it does for the embedded engine.

So the table's creation, its schema change, its rows and the write id land in one commit, which no
statement of Trino's can do.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from pyiceberg.manifest import DataFile, ManifestContent
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.types import DoubleType, FloatType
from sqlglot import exp

from airflow_nova.errors import SqlError
from airflow_nova.providers import into_rules
from airflow_nova.providers.dialect.types import Type
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.iceberg.new_tables import check_new_name
from airflow_nova.providers.iceberg.table_write import TableChangedError, TableWrite
from airflow_nova.providers.iceberg.type_names import column_name, trino_type
from airflow_nova.providers.trino.client import Client
from airflow_nova.providers.trino.staging import Staged, Staging
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName, quote_identifier, quote_text
from airflow_nova.resources.statements import read_condition, read_query
from airflow_nova.resources.statements.words import Words

# Trino takes statements of up to a million characters.
_PATHS_PER_STATEMENT = 500


def write_into(
    client: Client, lake: Lake, name: TableName, query: str, into: Into, write_id: str | None
) -> int:
    """The caller holds the table's lock."""
    tree, query = read_query(query), Words(query).rest_trimmed()
    if into.write == "append" and lake.has_landed(name, write_id):
        return 0
    if lake.find_table(name) is None:
        check_new_name(name.table, "table")
    with Staging(client, lake, name) as staging:
        columns = staging.columns_of(query)
        _check_names(name, columns, tree)
        new = staging.stage(query, columns)
        if into.write != "upsert" and into.where is None:
            with lake.write(name, new.schema, into.write, write_id) as write:
                files = _copy(client, new, write)
                if files or into.write == "replace" or write.changes_schema:
                    write.commit(files)
        else:
            # Other rows stay, so the schema may change only as an append changes it.
            with lake.write(name, new.schema, "append") as write:
                rewrite = _Rewrite(client, staging, name, write, new)
                replaced = rewrite.same_key(into.key) if into.where is None else rewrite.matching(into.where)
                files = _copy(client, new, write)
                kept, removed = rewrite.remove_rows(replaced)
                client.stop_if_cancelled()
                if files or removed or write.changes_schema:
                    write.commit_rewrite([*kept, *files], removed)
    return 0 if write.already_committed else sum(file.record_count for file in files)


def _check_names(name: TableName, columns: Sequence[tuple[str, Type]], query: exp.Expr) -> None:
    names = [column.lower() for column, _ in columns]
    into_rules.require_names(names, query)
    for position, column in enumerate(names):
        if column in names[:position]:
            raise SqlError(f"{name}, column {column}: the source has two columns of this name")


def _copy(client: Client, rows: Staged, write: TableWrite) -> list[DataFile]:
    files = write.target.write(rows.batches(client.stop_if_cancelled))
    client.stop_if_cancelled()
    return files


class _Rewrite:
    """Takes rows out of the table by rewriting only the files that hold them."""

    def __init__(
        self, client: Client, staging: Staging, name: TableName, write: TableWrite, new: Staged
    ) -> None:
        self._client = client
        self._staging = staging
        self._name = name
        self._write = write
        self._new = new
        self._alias = quote_identifier(name.table)
        self._new_rows = _in_schema(write.schema, new.name, new.columns)

    def same_key(self, key: Sequence[str]) -> str:
        """The condition that an old row is replaced."""
        key = into_rules.upsert_key(self._name, key, self._new.schema.names)
        held = (field.name for field in self._write.schema.fields)
        into_rules.require_whole_rows(self._name, held, self._new.schema.names)
        columns = [quote_identifier(column) for column in key]
        clause = into_rules.bad_key_clause(columns)
        found = self._client.run(f"SELECT count(*), {', '.join(columns)} FROM {self._new_rows} {clause}")
        into_rules.refuse_bad_keys(self._name, key, found)
        same = " AND ".join(map(self._equal_in_both, key))
        return f'EXISTS (SELECT 1 FROM {self._new_rows} "$new" WHERE {same})'

    def _equal_in_both(self, column: str) -> str:
        sides = [f"{rows}.{quote_identifier(column)}" for rows in ('"$new"', self._alias)]
        if isinstance(self._write.schema.find_type(column, case_sensitive=False), FloatType | DoubleType):
            # As a key, NaN must equal itself. Adding zero makes -0 into 0.
            sides = [f"CAST({side} + 0 AS varchar)" for side in sides]
        return " = ".join(sides)

    def matching(self, where: str) -> str:
        """The condition that an old row is replaced."""
        shown = read_condition(where).sql("trino")
        condition = f"({Words(where).rest_trimmed()})"
        [[rows, matches]] = self._client.run(
            f"SELECT (SELECT count(*) FROM {self._new.name.sql}), count(*) "
            f"FROM {self._new_rows} {self._alias} WHERE {condition}"
        )
        into_rules.refuse_rows_outside(self._name, shown, rows, matches)
        return condition

    def remove_rows(self, replaced: str) -> tuple[list[DataFile], list[DataFile]]:
        """New files with the rows that stay, and the files that they stand in for."""
        if (table := self._write.table) is None:
            return [], []
        held = [field.name.lower() for field in table.schema().fields]
        old = f"{_in_schema(self._write.schema, self._name, held)} {self._alias}"
        found = self._client.run(f'SELECT "$file", count(*) FROM {old} WHERE {replaced} GROUP BY 1')
        counts: dict[str, int] = {row[0]: row[1] for row in found}
        files = _data_files(table) if counts else {}
        if not counts.keys() <= files.keys():
            raise TableChangedError(
                f"another writer changed {self._name}; nothing was written, so run this again"
            )
        with_rest = [path for path, count in counts.items() if count < files[path].record_count]
        kept: list[DataFile] = []
        for start in range(0, len(with_rest), _PATHS_PER_STATEMENT):
            paths = map(quote_text, with_rest[start : start + _PATHS_PER_STATEMENT])
            rest = (
                f"SELECT {', '.join(map(quote_identifier, held))} FROM {old} "
                f'WHERE "$file" IN ({", ".join(paths)}) AND NOT coalesce({replaced}, false)'
            )
            kept += _copy(
                self._client, self._staging.stage(rest, self._staging.columns_of(rest)), self._write
            )
        return kept, [files[path] for path in counts]


def _in_schema(schema: Schema, table: TableName, held: Collection[str]) -> str:
    """A table's rows as they will read after the write, so that old and new compare in the same types."""
    values = []
    for field in schema.fields:
        column, kind = column_name(field), trino_type(field.field_type)
        if field.name.lower() not in held:
            values.append(f"CAST(NULL AS {kind}) {column}")
        else:
            # Trino casts rows by position, and the lake matches their fields by name.
            values.append(f"CAST({column} AS {kind}) {column}" if field.field_type.is_primitive else column)
    return f'(SELECT {", ".join(values)}, "$path" "$file" FROM {table.sql})'


def _data_files(table: Table) -> dict[str, DataFile]:
    snapshot = table.current_snapshot()
    return {
        entry.data_file.file_path: entry.data_file
        for manifest in (snapshot.manifests(table.io) if snapshot else ())
        if manifest.content == ManifestContent.DATA
        for entry in manifest.fetch_manifest_entry(table.io)
    }
