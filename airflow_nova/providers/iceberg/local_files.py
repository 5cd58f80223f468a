"""Local files that are on disk by the time they are closed, so a commit never points at lost bytes."""

from __future__ import annotations

import io
import os
from pathlib import Path

from pyiceberg.io import FileIO, InputFile, OutputFile

from airflow_nova.errors import ConfigError


def local_path(location: str) -> Path:
    path = Path(location.removeprefix("file:").removeprefix("//"))
    if not path.is_absolute():
        raise ConfigError(f"{location} is not on this machine; the lake reads and writes local files only")
    return path


def location_of(path: Path) -> str:
    # Iceberg locations are not percent-encoded, so `Path.as_uri` would be wrong.
    return f"file://{path}"


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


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
    def new_input(self, location: str) -> InputFile:
        return _LocalFile(location)

    def new_output(self, location: str) -> OutputFile:
        return _LocalFile(location)

    def delete(self, location: str | InputFile | OutputFile) -> None:
        local_path(location if isinstance(location, str) else location.location).unlink(missing_ok=True)
