"""The folder that a write's Parquet files go to, on disk or in a bucket. Both kinds can be pickled."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from airflow_nova.providers.disk import make_folder, sync
from airflow_nova.providers.iceberg.local_files import is_local, local_path, location_of

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem
    from pyiceberg.table import Table


@dataclass(frozen=True)
class LocalFolder:
    path: Path

    def location(self, name: str) -> str:
        return location_of(self.path / name)

    def create(self, name: str) -> pa.NativeFile:
        make_folder(self.path)
        return pa.OSFile(str(self.path / name), "wb")

    def make_durable(self, names: list[str]) -> None:
        for name in names:
            sync(self.path / name)
        sync(self.path)

    def remove(self, prefix: str) -> None:
        for path in self.path.glob(f"{prefix}*"):
            path.unlink(missing_ok=True)


@dataclass(frozen=True)
class BucketFolder:
    address: str
    filesystem: FileSystem
    path: str

    def location(self, name: str) -> str:
        return f"{self.address}/{name}"

    def create(self, name: str) -> pa.NativeFile:
        return self.filesystem.open_output_stream(f"{self.path}/{name}")

    def make_durable(self, names: list[str]) -> None:
        """An object is durable once it is closed."""

    def remove(self, prefix: str) -> None:
        from pyarrow.fs import FileSelector

        for file in self.filesystem.get_file_info(FileSelector(self.path, allow_not_found=True)):
            if file.base_name.startswith(prefix):
                self.filesystem.delete_file(file.path)


DataFolder = LocalFolder | BucketFolder


def data_folder(table: Table) -> DataFolder:
    from pyiceberg.io.pyarrow import PyArrowFileIO

    address = table.location_provider().data_path
    if is_local(address):
        return LocalFolder(local_path(address))
    # The table's own properties hold any keys that a REST server gave for it.
    io = PyArrowFileIO(table.io.properties)
    scheme, bucket, path = io.parse_location(address)
    return BucketFolder(address, io.fs_by_scheme(scheme, bucket), path)
