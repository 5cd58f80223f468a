"""The files of a snapshot. Manifests never change, so a process reads each once."""

from __future__ import annotations

import threading

from cachetools import LRUCache, cached
from pyiceberg.io import FileIO
from pyiceberg.manifest import DataFileContent, FileFormat, ManifestEntry, ManifestFile
from pyiceberg.table import FileScanTask
from pyiceberg.table.delete_file_index import DeleteFileIndex
from pyiceberg.table.snapshots import Snapshot

from airflow_nova.errors import ConfigError
from airflow_nova.resources.names import TableName

_CACHED_FILES = 20_000


def _new_cache() -> LRUCache:
    return LRUCache(_CACHED_FILES, getsizeof=lambda files: len(files) + 1)


@cached(_new_cache(), key=lambda manifest, io: manifest.manifest_path, lock=threading.Lock())
def live_entries(manifest: ManifestFile, io: FileIO) -> tuple[ManifestEntry, ...]:
    return tuple(manifest.fetch_manifest_entry(io))


@cached(_new_cache(), key=lambda name, snapshot, io: snapshot.manifest_list, lock=threading.Lock())
def scan_tasks(name: TableName, snapshot: Snapshot, io: FileIO) -> tuple[FileScanTask, ...]:
    """Each data file, with the files that delete rows of it."""
    data, deletes = [], DeleteFileIndex()
    for entry in (entry for manifest in snapshot.manifests(io) for entry in live_entries(manifest, io)):
        file = entry.data_file
        if file.content == DataFileContent.EQUALITY_DELETES:
            raise ConfigError(
                f"{name} has equality deletes, which the embedded engine cannot apply; "
                "compact the table with the engine that wrote them."
            )
        if file.file_format != FileFormat.PARQUET:
            raise ConfigError(f"{name} has {file.file_format.name} files; Nova reads only Parquet.")
        if file.content == DataFileContent.DATA:
            data.append((entry.sequence_number or 0, file))
        else:
            deletes.add_delete_file(entry, file.partition)
    return tuple(
        FileScanTask(file, deletes.for_data_file(number, file, file.partition)) for number, file in data
    )
