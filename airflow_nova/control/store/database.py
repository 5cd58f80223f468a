"""Opens the store, brings it up to date, and hands out transactions."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from airflow_nova.errors import ConfigError, UnavailableError
from airflow_nova.settings import Settings

MIGRATIONS = Path(__file__).parent / "migrations"
_BUSY_SECONDS = 30


class Store:
    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        url = URL.create("sqlite", database=str(path))
        self.engine = create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1)
        event.listen(self.engine, "connect", _prepare)
        event.listen(self.engine, "begin", _begin)
        self._writer = self.engine.execution_options(writes=True)
        with FileLock(path.with_suffix(".lock")):
            self._migrate()

    @contextmanager
    def read(self) -> Iterator[Session]:
        with _session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Writers take turns from their first read, so a check and the write it allows are one step."""
        with _session(self._writer) as session:
            yield session
            session.commit()

    def is_up(self) -> bool:
        try:
            with self.read() as session:
                session.execute(select(1))
        except UnavailableError:
            return False
        return True

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self._writer.begin() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise ConfigError(
                    f"a newer release of Nova wrote this store; upgrade to it ({error})"
                ) from None


@contextmanager
def _session(engine: Engine) -> Iterator[Session]:
    try:
        with Session(engine, expire_on_commit=False) as session:
            yield session
    except OperationalError as error:
        raise UnavailableError(f"the store did not answer: {error.orig}") from error


def _prepare(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `_begin` starts transactions, in the mode that each needs.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin(connection: Connection) -> None:
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def open_store(settings: Settings) -> Store:
    return Store(settings.store_path)
