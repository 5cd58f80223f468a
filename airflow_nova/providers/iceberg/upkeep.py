"""Compaction, snapshot expiry and orphan removal. The caller holds the table's lock."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import pyarrow as pa
from pyarrow.fs import FileSelector, FileType
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, PyArrowFileIO
from pyiceberg.table import FileScanTask, Table, update

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.iceberg.alterations import commit_updates, may_delete_files, used_files
from airflow_nova.providers.iceberg.data_files import FILE_BYTES
from airflow_nova.providers.iceberg.lake import Lake
from airflow_nova.providers.iceberg.manifests import scan_tasks
from airflow_nova.providers.iceberg.retention import expirable_snapshots
from airflow_nova.providers.iceberg.table_write import TableWrite
from airflow_nova.resources.names import TableName

# Younger files may belong to a write of another tool's, which takes no lock of ours.
_ORPHAN_AGE = timedelta(days=3)
_SMALL_FILE_BYTES = FILE_BYTES // 4
_MANY_FILES = 100
# Nova, Trino and REST catalogs end a table's folder with a UUID. Any other folder may be shared.
_OWN_FOLDER = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}/?$")


def compact(lake: Lake, name: TableName) -> tuple[int, int]:
    """Merge each partition's small files and apply delete files. Returns the files removed and added."""
    table = _table(lake, name)
    groups = _compactable(name, table)
    if not groups:
        return 0, 0
    with TableWrite(lake, name, None, "append", None) as write:
        write.require_same(table, with_rows=True)
        added = [file for tasks in groups for file in write.target.write(_rows(table, tasks))]
        removed = [task.file for tasks in groups for task in tasks]
        write.commit_compaction(added, removed)
    return len(removed), len(added)


def is_fragmented(name: TableName, table: Table) -> bool:
    """Whether a partition has so many small files that a load should compact them."""
    snapshot = table.current_snapshot()
    files = int(snapshot.summary.get("total-data-files") or 0) if snapshot and snapshot.summary else 0
    return files >= _MANY_FILES and any(len(tasks) >= _MANY_FILES for tasks in _compactable(name, table))


def _compactable(name: TableName, table: Table) -> list[list[FileScanTask]]:
    snapshot = table.current_snapshot()
    partitions: dict[object, list[FileScanTask]] = defaultdict(list)
    for task in scan_tasks(name, snapshot, table.io) if snapshot else ():
        if task.delete_files or task.file.file_size_in_bytes < _SMALL_FILE_BYTES:
            partitions[task.file.spec_id, task.file.partition].append(task)
    return [tasks for tasks in partitions.values() if len(tasks) > 1 or tasks[0].delete_files]


def expire_snapshots(lake: Lake, name: TableName) -> int:
    table = _table(lake, name)
    expired = [snapshot.snapshot_id for snapshot in expirable_snapshots(table.metadata)]
    try:
        commit_updates(table, [update.RemoveSnapshotsUpdate(snapshot_ids=expired)] if expired else [])
    except CommitFailedException:
        raise UnavailableError(f"another writer changed {name} meanwhile; run it again") from None
    return len(expired)


def remove_orphans(lake: Lake, name: TableName) -> int:
    table = _table(lake, name)
    if not (_OWN_FOLDER.search(table.location()) and may_delete_files(table)):
        return 0
    scheme, host, folder = PyArrowFileIO.parse_location(table.location())
    files = PyArrowFileIO(table.io.properties).fs_by_scheme(scheme, host)
    cutoff = datetime.now(UTC) - _ORPHAN_AGE
    listed = files.get_file_info(FileSelector(folder, recursive=True))
    old = [info for info in listed if info.type == FileType.File and info.mtime < cutoff]
    if not old:
        return 0
    # By name alone, as tools spell one path in several ways; and read after the listing, to miss no commit.
    used = {location.rpartition("/")[2] for location in used_files(_table(lake, name))}
    orphans = [info.path for info in old if info.base_name not in used]
    for path in orphans:
        files.delete_file(path)
    return len(orphans)


def _table(lake: Lake, name: TableName) -> Table:
    if (table := lake.find_table(name)) is None:
        raise ConfigError("no such table")
    return table


def _rows(table: Table, tasks: list[FileScanTask]) -> Iterator[pa.RecordBatch]:
    scan = ArrowScan(table.metadata, table.io, table.schema(), AlwaysTrue())
    # One file at a time: given several, pyiceberg reads them all into memory at once.
    for task in tasks:
        yield from scan.to_record_batches([task])
