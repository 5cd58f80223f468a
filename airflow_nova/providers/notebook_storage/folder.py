"""A folder for each notebook and a file for each version: one line that describes it, then its bytes."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.disk import make_folder, sync
from airflow_nova.providers.objects import write_atomically
from airflow_nova.resources.notebook_views import NotebookVersion
from airflow_nova.resources.object_keys import digest_of

# The number orders the versions. The random part keeps an id from coming back after a delete.
_VERSION = re.compile(r"[0-9]{8}-[0-9a-f]{16}")


class FolderStorage:
    def __init__(self, root: Path) -> None:
        self._root = root

    def add(self, group: str, name: str, content: bytes, uploaded_by: str) -> str:
        folder = self._folder(group, name)
        with _reporting_faults():
            files = _version_files(folder)
            number = int(files[0].name.partition("-")[0]) + 1 if files else 1
            version = NotebookVersion(
                object_version=f"{number:08}-{secrets.token_hex(8)}",
                size=len(content),
                uploaded_at=datetime.now(UTC),
                uploaded_by=uploaded_by,
                sha256=digest_of(content),
            )
            header = version.model_dump_json().encode()
            make_folder(folder)
            write_atomically(folder / version.object_version, [header, b"\n", content])
            sync(folder)
        return version.object_version

    def read(self, group: str, name: str, version: str) -> bytes | None:
        if _VERSION.fullmatch(version):
            with _reporting_faults(), suppress(FileNotFoundError):
                return (self._folder(group, name) / version).read_bytes().partition(b"\n")[2]
        return None

    def versions(self, group: str, name: str, most: int) -> list[NotebookVersion]:
        found = []
        with _reporting_faults():
            for path in _version_files(self._folder(group, name))[:most]:
                with suppress(FileNotFoundError), path.open("rb") as file:
                    found.append(NotebookVersion.model_validate_json(file.readline()))
        return found

    def latest(self, group: str) -> dict[str, NotebookVersion]:
        with _reporting_faults():
            folders = [path for path in _entries(self._root / _segment(group)) if path.is_dir()]
        names = (folder.name.rpartition("@")[0] for folder in folders)
        return {name: version for name in names for version in self.versions(group, name, 1)}

    def delete(self, group: str, name: str) -> int:
        with _reporting_faults():
            files = _version_files(self._folder(group, name))
            # Oldest first, so that a delete which stops halfway does not make an old version the newest.
            for path in reversed(files):
                path.unlink(missing_ok=True)
        return len(files)

    def _folder(self, group: str, name: str) -> Path:
        return self._root / _segment(group) / _segment(name)


def _segment(name: str) -> str:
    """Keeps `Sales` and `sales` apart on a disk that ignores case."""
    return f"{name}@{digest_of(name.encode())[:12]}"


def _version_files(folder: Path) -> list[Path]:
    return sorted((path for path in _entries(folder) if _VERSION.fullmatch(path.name)), reverse=True)


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except FileNotFoundError:
        return []


@contextmanager
def _reporting_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"the notebook store did not answer: {error.strerror}") from error
