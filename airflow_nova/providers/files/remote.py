"""Files on another machine, downloaded only when a load reads them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO, Protocol

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.providers.files.source import FileSource
from airflow_nova.providers.temporary_folders import temporary_folder
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions
from airflow_nova.settings import Settings


class Remote(Protocol):
    downloads_at_once: int

    def listing(self, pattern: str) -> Mapping[str, str]:
        """At least the files that match, by relative path, each with a text that changes when it does."""

    def download(self, name: str, version: str, into: BinaryIO) -> None:
        """Raises UnavailableError if the file is no longer that version."""

    def close(self) -> None: ...


@contextmanager
def open_remote(
    connect: Callable[[Connection], Remote],
    connection: Connection,
    options: SourceOptions,
    config: object,
    settings: Settings,
) -> Iterator[FileSource]:
    """With `connect` given, a connector's opener."""
    if options.files is None:
        raise ConfigError(
            f"connection {connection.name} is of type {connection.type}, which has no tables to read; "
            "give the `files` to read"
        )
    with (
        closing(connect(connection)) as remote,
        RemoteFiles(remote, options.files, settings.scratch_dir) as files,
    ):
        yield FileSource(files, options)


class RemoteFiles(ExitStack):
    """A FileStore. Its downloads last until it is closed."""

    def __init__(self, remote: Remote, pattern: str, scratch: Path) -> None:
        super().__init__()
        self._remote, self._parent = remote, scratch / "downloads"
        self._versions = remote.listing(pattern)
        self._fetched: set[str] = set()

    @cached_property
    def paths(self) -> dict[str, Path]:
        # By number, as a remote name may be too long for a file, or lead out of the folder.
        folder = self.enter_context(temporary_folder(self._parent))
        return {name: folder / str(number) for number, name in enumerate(self._versions)}

    def versions(self, names: Collection[str]) -> dict[str, str]:
        return {name: self._versions[name] for name in names}

    def fetch(self, names: Collection[str]) -> None:
        wanted = {name: self.paths[name] for name in names if name not in self._fetched}
        with ThreadPoolExecutor(self._remote.downloads_at_once) as pool:
            list(pool.map(self._download, wanted, wanted.values()))

    def _download(self, name: str, path: Path) -> None:
        try:
            with path.open("wb") as file:
                self._remote.download(name, self._versions[name], file)
        except OSError as error:
            raise UnavailableError(
                f"{name}: cannot be downloaded ({error.strerror}); make room in {self._parent}"
            ) from error
        self._fetched.add(name)
