"""The store as a file of one home."""

from __future__ import annotations

import sqlite3
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event

_BUSY_SECONDS = 30


class Sqlite:
    is_shared = False

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._path = path
        url = URL.create("sqlite", database=str(path))
        self.engine = create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1)
        event.listen(self.engine, "connect", _prepare)
        event.listen(self.engine, "begin", _begin)

    def queue_to_write(self) -> AbstractContextManager[object]:
        return nullcontext()

    def lock(self, name: str) -> AbstractContextManager[object]:
        return FileLock(self._path.parent / "tmp" / "locks" / name)

    def make_room(self, connection: Connection) -> None:
        """The file is all Nova's."""


def _prepare(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `_begin` starts transactions, in the mode that each needs.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin(connection: Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
