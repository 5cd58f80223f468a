"""Objects as files of one folder."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from stat import S_ISREG

from filelock import FileLock

from airflow_nova.providers.disk import sync
from airflow_nova.providers.objects.protocol import Entry
from airflow_nova.providers.storage_faults import reporting_storage_faults


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Readers see the old file or the whole new one, also after a crash. Only the owner may read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


class FolderObjects:
    """Keys come from `resources.object_keys`, which keeps users' text from naming another folder."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def path(self, key: str) -> Path:
        return self._root / key

    def address(self, key: str) -> str:
        return str(self.path(key))

    def exists(self, key: str) -> bool:
        with reporting_storage_faults():
            return self.path(key).is_file()

    def read(self, key: str) -> bytes:
        with reporting_storage_faults():
            return self.path(key).read_bytes()

    def read_if_exists(self, key: str) -> bytes | None:
        try:
            return self.read(key)
        except FileNotFoundError:
            return None

    def write(self, key: str, chunks: Iterable[bytes]) -> None:
        with reporting_storage_faults():
            write_atomically(self.path(key), chunks)
            sync(self.path(key).parent)

    def change(self, key: str, change: Callable[[bytes], bytes]) -> bytes:
        with reporting_storage_faults(), FileLock(self.path("lock")):
            before = self.read_if_exists(key) or b""
            if not (after := change(before)):
                self.delete(key)
            elif after != before:
                self.write(key, [after])
        return before

    def delete(self, key: str) -> None:
        with reporting_storage_faults():
            self.path(key).unlink(missing_ok=True)

    def delete_under(self, folder: str) -> None:
        with reporting_storage_faults(), suppress(FileNotFoundError):
            shutil.rmtree(self.path(folder))

    def under(self, folder: str) -> Iterator[Entry]:
        # A name with a dot in front is a write in progress.
        for path in self.path(folder).rglob("[!.]*"):
            with reporting_storage_faults(), suppress(FileNotFoundError):
                if S_ISREG((status := path.stat()).st_mode) and path != self.path("lock"):
                    key = path.relative_to(self._root).as_posix()
                    yield Entry(key, datetime.fromtimestamp(status.st_mtime, UTC))
