"""Sends the server the notebooks and data files that it does not have yet."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from airflow_nova.cli.progress import ProgressBars
from airflow_nova.client import Client
from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.pipeline_file import BundlePipeline
from airflow_nova.resources.deploy import MAX_FILE_BYTES
from airflow_nova.resources.notebook import strip_notebook

_CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class _File:
    name: str
    path: Path
    is_notebook: bool

    def open(self) -> io.BufferedIOBase:
        return (
            io.BytesIO(strip_notebook(self.path.read_bytes())) if self.is_notebook else self.path.open("rb")
        )


class Uploads:
    def __init__(self, group: str) -> None:
        self._group = group
        self._digests: dict[_File, str] = {}

    def add(self, pipeline: BundlePipeline) -> dict[str, str]:
        """The digest of each of the pipeline's files."""
        notebooks = {task.notebook.file for task in pipeline.tasks if task.notebook}
        return {
            name: self._digest(_File(name, path, name in notebooks)) for name, path in pipeline.files.items()
        }

    def send(self, client: Client) -> None:
        files = {digest: file for file, digest in self._digests.items()}
        missing = client.call(
            "bundles_missing_files", body={"ownerGroup": self._group, "digests": list(files)}
        )
        with ProgressBars("bytes") as bars:
            for digest in missing:
                content = _chunks(files[digest], bars)
                client.request("PUT", f"/api/bundles/files/{self._group}/{digest}", content=content)

    def _digest(self, file: _File) -> str:
        if file not in self._digests:
            if file.path.stat().st_size > MAX_FILE_BYTES:
                raise ConfigError(f"{file.name} is larger than 2 GiB; load it through a folder connection")
            with file.open() as content:
                self._digests[file] = hashlib.file_digest(content, "sha256").hexdigest()
        return self._digests[file]


def _chunks(file: _File, bars: ProgressBars) -> Iterator[bytes]:
    with file.open() as content:
        while chunk := content.read(_CHUNK_BYTES):
            bars.show(file.name, content.tell(), file.path.stat().st_size)
            yield chunk
