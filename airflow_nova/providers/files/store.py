"""Where a source's files are kept."""

import hashlib
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Protocol

import msgspec

from airflow_nova.providers.objects.folder import FolderObjects
from airflow_nova.resources.object_keys import digest_of

# A file's times are only so fine: one that is younger may change again and keep them.
_SETTLED_NS = 3 * 10**9


class FileStore(Protocol):
    @property
    def paths(self) -> Mapping[str, Path]:
        """By name, where each file's bytes are once it has been fetched."""

    def versions(self, names: Collection[str]) -> dict[str, str]:
        """For each, a text that changes when its content does."""

    def fetch(self, names: Collection[str]) -> None: ...


class LocalFiles:
    """Versions go by content, as a deploy or a copy gives the same file another time.

    With `memory`, a folder for that purpose, a file is hashed again only once it has been touched.
    """

    def __init__(self, paths: Mapping[str, Path], memory: Path | None = None) -> None:
        self.paths = paths
        self._memory = memory and FolderObjects(memory)

    def fetch(self, names: Collection[str]) -> None:
        """They are here already."""

    def versions(self, names: Collection[str]) -> dict[str, str]:
        key = digest_of(bytes(self.paths[min(names)]))
        stored = self._memory and self._memory.read_if_exists(key)
        known = msgspec.json.decode(stored, type=dict[str, str]) if stored else {}
        versions, settled = {}, {}
        for name in names:
            status = self.paths[name].stat()
            stamp = (
                f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            )
            is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
            versions[name] = known.get(stamp) or _hashed(self.paths[name])
            if is_settled:
                settled[stamp] = versions[name]
        if self._memory and settled != known:
            self._memory.write(key, [msgspec.json.encode(settled)])
        return versions


def _hashed(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
