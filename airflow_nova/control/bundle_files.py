"""A group's deployed notebooks and data files, kept by content."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from airflow_nova.control.caller import Caller
from airflow_nova.errors import ConfigError
from airflow_nova.providers.objects import Objects
from airflow_nova.resources.object_keys import file_key


class BundleFiles:
    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def missing(self, caller: Caller, group: str, digests: Iterable[str]) -> list[str]:
        caller.require_member(group)
        return [digest for digest in digests if not self._objects.exists(file_key(group, digest))]

    def upload(self, caller: Caller, group: str, digest: str, chunks: Iterable[bytes]) -> None:
        caller.require_member(group)
        self._objects.write(file_key(group, digest), _verified(chunks, digest))

    def store(self, caller: Caller, group: str, chunks: Iterable[bytes], scratch: Path) -> str:
        """For a client that cannot work out the digest, which this returns."""
        caller.require_member(group)
        scratch.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=scratch) as held:
            held.writelines(chunks)
            held.seek(0)
            digest = hashlib.file_digest(held, "sha256").hexdigest()
            held.seek(0)
            self._objects.write(file_key(group, digest), iter(partial(held.read, 2**20), b""))
        return digest

    def require_uploaded(self, group: str, files: Mapping[str, str]) -> None:
        for path, digest in files.items():
            if not self._objects.exists(file_key(group, digest)):
                raise ConfigError(f"the file {path} has not been uploaded; deploy again")


def _verified(chunks: Iterable[bytes], digest: str) -> Iterator[bytes]:
    found = hashlib.sha256()
    for chunk in chunks:
        found.update(chunk)
        yield chunk
    if found.hexdigest() != digest:
        raise ConfigError("the file does not match its digest; it changed during the upload, so deploy again")
