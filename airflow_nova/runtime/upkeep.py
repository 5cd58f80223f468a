"""The `optimize` task and `nova table optimize`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.governance.access import Access, Identity
from airflow_nova.resources.ingest import EVERY_TABLE
from airflow_nova.resources.names import TableName
from airflow_nova.resources.results import TaskResult, UpkeepResult
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.providers.iceberg import Lake


def run_upkeep(patterns: Iterable[str], settings: Settings, identity: Identity) -> TaskResult:
    """One table's failure does not keep the others waiting."""
    # The server imports this module, and must not load pyiceberg.
    from airflow_nova.providers.iceberg import Lake

    lake, access = Lake(settings), Access.current(settings, identity)
    tables = [
        name for pattern in patterns for name in _tables(lake, access, TableName.parse_pattern(pattern))
    ]
    results = [_keep_up(lake, name) for name in dict.fromkeys(tables)]
    errors = [str(result) for result in results if result.error]
    error = f"{len(errors)} of {len(results)} tables failed: {errors[0]}" if errors else None
    return TaskResult(error=error, upkeep=results)


def upkeep_job(patterns: Iterable[str], settings: Settings, identity: Identity) -> Iterator[TaskResult]:
    yield run_upkeep(patterns, settings, identity)


def _tables(lake: Lake, access: Access, pattern: TableName) -> list[TableName]:
    access.require("manage", pattern.catalog)
    if pattern.table != EVERY_TABLE:
        return [pattern]
    if not lake.has_schema(pattern.catalog, pattern.schema):
        raise ConfigError(f"the schema {pattern.catalog}.{pattern.schema} does not exist")
    listed = lake.catalog(pattern.catalog).list_tables((pattern.schema,))
    return sorted(pattern._replace(table=identifier[-1]) for identifier in listed)


def _keep_up(lake: Lake, name: TableName) -> UpkeepResult:
    from airflow_nova.providers.iceberg.upkeep import compact, expire_snapshots, remove_orphans

    try:
        # Every writer of this home holds the lock from its first file to its commit,
        # so no file of an unfinished run exists meanwhile.
        with lake.table_lock(name):
            compacted, written = compact(lake, name)
            expired = expire_snapshots(lake, name)
            removed = remove_orphans(lake, name)
    except NovaError as error:
        return UpkeepResult(table=str(name), error=str(error))
    return UpkeepResult(
        table=str(name),
        files_compacted=compacted,
        files_written=written,
        snapshots_expired=expired,
        files_removed=removed,
    )
