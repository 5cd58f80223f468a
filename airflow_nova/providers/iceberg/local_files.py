"""Local files that are on disk by the time they are closed, so a commit never points at lost bytes."""

from __future__ import annotations

import io
import logging
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pyiceberg.io import FileIO, InputFile, OutputFile

from airflow_nova.errors import ConfigError
from airflow_nova.providers.disk import make_folder, sync

if TYPE_CHECKING:
    from pyiceberg.io.pyarrow import PyArrowFileIO

# Else each load of a table's metadata would put a line about `DurableFileIO` into the task's log.
logging.getLogger("pyiceberg.io").setLevel(logging.WARNING)


def is_local(location: str) -> bool:
    return _as_path(location).is_absolute()


def local_path(location: str) -> Path:
    if not is_local(location):
        raise ConfigError(f"{location} is not on this machine, and this works on local files only")
    return _as_path(location)


def _as_path(location: str) -> Path:
    return Path(location.removeprefix("file:").removeprefix("//"))


def location_of(path: Path) -> str:
    # Iceberg locations are not percent-encoded, so `Path.as_uri` would be wrong.
    return f"file://{path}"


class _SyncedWriter(io.BufferedWriter):
    def close(self) -> None:
        if not self.closed:
            super().close()
            sync(Path(self.name))
            sync(Path(self.name).parent)


class _LocalFile(InputFile, OutputFile):
    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._path = local_path(location)

    def __len__(self) -> int:
        return self._path.stat().st_size

    def exists(self) -> bool:
        return self._path.exists()

    def open(self, seekable: bool = True) -> io.BufferedReader:
        return self._path.open("rb")

    def create(self, overwrite: bool = False) -> io.BufferedWriter:
        make_folder(self._path.parent)
        return _SyncedWriter(io.FileIO(self._path, "w" if overwrite else "x"))

    def to_input_file(self) -> InputFile:
        return self


class DurableFileIO(FileIO):
    """A file in a bucket is durable once it is closed, so pyiceberg's own class serves for those."""

    def new_input(self, location: str) -> InputFile:
        return _LocalFile(location) if is_local(location) else self._buckets.new_input(location)

    def new_output(self, location: str) -> OutputFile:
        return _LocalFile(location) if is_local(location) else self._buckets.new_output(location)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        location = location if isinstance(location, str) else location.location
        with suppress(FileNotFoundError):
            if is_local(location):
                local_path(location).unlink()
            else:
                self._buckets.delete(location)

    @cached_property
    def _buckets(self) -> PyArrowFileIO:
        from pyiceberg.io.pyarrow import PyArrowFileIO

        return PyArrowFileIO(self.properties)
