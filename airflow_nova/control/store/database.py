"""Opens the store, brings it up to date, and hands out transactions."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from sqlalchemy import URL, Connection, Engine, exc, select
from sqlalchemy.orm import Session

from airflow_nova.control.store.outages import is_outage
from airflow_nova.control.store.sqlite import Sqlite
from airflow_nova.errors import ConfigError, NotConfiguredError, UnavailableError
from airflow_nova.settings import Settings

log = logging.getLogger(__name__)
MIGRATIONS = Path(__file__).parent / "migrations"
# Alembic keeps the migration in progress in a global.
_MIGRATING = threading.Lock()
_TOO_LONG_TO_INDEX, _NOT_ALLOWED = "54000", "42501"


class Database(Protocol):
    engine: Engine
    """Its execution option `writes` is unset, "in turn" or "apart"."""
    is_shared: bool

    def queue_to_write(self) -> AbstractContextManager[object]: ...

    def lock(self, name: str) -> AbstractContextManager[object]: ...

    def make_room(self, connection: Connection) -> None:
        """Before the migrations, in their transaction."""


class Store:
    def __init__(self, location: Path | URL) -> None:
        """A store that does not answer yet is brought up to date when it first does."""
        self._database = _database_at(location)
        self.engine = self._database.engine
        self.is_shared = self._database.is_shared
        """Whether servers on other machines may be using it too."""
        self._in_turn = self.engine.execution_options(writes="in turn")
        self._apart = self.engine.execution_options(writes="apart")
        self._is_migrated = False
        try:
            with self._available():
                pass
        except UnavailableError as error:
            log.warning("%s", error)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """All of it sees the store as it was at its first read."""
        with self._session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Writers take turns for the whole block, so a check and the write it allows are one step."""
        with self._database.queue_to_write(), self._session(self._in_turn) as session:
            session.connection()  # The turn is taken now, also by a block that only writes objects.
            yield session
            session.commit()

    @contextmanager
    def write_apart(self) -> Iterator[Session]:
        """For rows that no other writer depends on. On Postgres it neither waits for a turn nor takes one."""
        with self._session(self._apart) as session:
            yield session
            session.commit()

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Excludes whoever asks for this name, on any server, and holds up no writer. Not reentrant."""
        with self._available(), self._database.lock(name):
            yield

    def is_up(self) -> bool:
        try:
            with self.read() as session:
                session.execute(select(1))
        except UnavailableError:
            return False
        return True

    @contextmanager
    def _session(self, engine: Engine) -> Iterator[Session]:
        with self._available(), Session(engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def _available(self) -> Iterator[None]:
        try:
            if not self._is_migrated:
                self._migrate()
            yield
        except exc.TimeoutError as error:
            raise UnavailableError("the store has no free connection; try again") from error
        except exc.DBAPIError as error:
            code, reason = getattr(error.orig, "pgcode", None), str(error.orig).partition("\n")[0]
            if code == _TOO_LONG_TO_INDEX:
                raise ConfigError("a name is too long for the store to index; shorten it") from error
            if code == _NOT_ALLOWED:
                raise NotConfiguredError(f"the store refused [nova] store_credential: {reason}") from error
            if is_outage(error):
                raise UnavailableError(f"the store did not answer: {reason}") from error
            raise

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self._database.lock("migration"), self._in_turn.begin() as connection, _MIGRATING:
            self._database.make_room(connection)
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise ConfigError(
                    f"a newer release of Nova wrote this store; upgrade to it ({error})"
                ) from None
        self._is_migrated = True


def open_store(settings: Settings) -> Store:
    if not settings.store_url:
        return Store(settings.store_path)
    from airflow_nova.control.store.postgres import postgres_url

    return Store(postgres_url(settings.store_url, settings.store_credential))


def _database_at(location: Path | URL) -> Database:
    if isinstance(location, Path):
        return Sqlite(location)
    from airflow_nova.control.store.postgres import Postgres

    return Postgres(location)
