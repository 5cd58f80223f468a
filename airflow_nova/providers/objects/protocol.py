"""What every object store does."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Protocol


class Entry(NamedTuple):
    key: str
    written_at: datetime


class Objects(Protocol):
    """A store that cannot be asked raises `UnavailableError`. It never passes for an empty one."""

    def exists(self, key: str) -> bool: ...

    def read(self, key: str) -> bytes:
        """Raises `FileNotFoundError` if there is no such object."""

    def read_if_exists(self, key: str) -> bytes | None: ...

    def write(self, key: str, chunks: Iterable[bytes]) -> None:
        """Readers see the old object or the whole new one. If `chunks` raises, nothing is written."""

    def change(self, key: str, change: Callable[[bytes], bytes]) -> bytes:
        """Replaces the content in one step, and returns it as it was. No object counts as an empty one.

        `change` may be called again, if another writer got there first.
        """

    def delete(self, key: str) -> None:
        """Also succeeds if there is no such object."""

    def delete_under(self, folder: str) -> None: ...

    def under(self, folder: str) -> Iterator[Entry]:
        """At any depth, in no order."""

    def path(self, key: str) -> Path:
        """A file on this machine with the content of an object that never changes."""

    def address(self, key: str) -> str:
        """Where a person finds the object."""
