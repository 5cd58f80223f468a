"""A group's uploaded files, as files of this machine."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from airflow_nova.providers.objects.protocol import Objects
from airflow_nova.resources.object_keys import file_key


class UploadedFiles(Mapping[str, Path]):
    """By their paths in the bundle. One in a bucket is fetched when it is first asked for."""

    def __init__(self, objects: Objects, group: str, digests: Mapping[str, str]) -> None:
        self._objects = objects
        self._keys = {path: file_key(group, digest) for path, digest in digests.items()}

    def __getitem__(self, path: str) -> Path:
        return self._objects.path(self._keys[path])

    def __contains__(self, path: object) -> bool:
        return path in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
