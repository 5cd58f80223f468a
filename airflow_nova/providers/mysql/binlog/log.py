"""The binary log as a change log: snapshots with their positions, and whether a position still holds."""

from __future__ import annotations

import secrets
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import pymysql
from pymysql.connections import Connection as Session
from pymysql.constants import ER

from airflow_nova.errors import ConfigError, NovaError, UnavailableError
from airflow_nova.providers.change_log import Event, Position, Reached
from airflow_nova.providers.mysql import catalog
from airflow_nova.providers.mysql.binlog.events import Dump
from airflow_nova.providers.mysql.binlog.places import Place
from airflow_nova.providers.mysql.binlog.reader import Reader
from airflow_nova.providers.mysql.binlog.server import check_server, check_table, log_end
from airflow_nova.providers.mysql.pool import Pool, discard
from airflow_nova.providers.mysql.reads import Table, open_table
from airflow_nova.providers.mysql.sessions import code_of, fetch, is_mariadb, translated
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.ingest import TableOptions

FAR_BYTES = 16 * 2**20
_WRITERS_WAIT_SECONDS = 5
_LOG_UNREADABLE = 1236
_DENIED = (ER.SPECIFIC_ACCESS_DENIED_ERROR, ER.ACCESS_DENIED_ERROR)


class Binlog:
    def __init__(
        self,
        pool: Pool,
        database: str,
        server_id: int | None,
        tables: Mapping[str, TableOptions],
        saved: Mapping[str, Position],
    ) -> None:
        self._pool, self._database, self._tables = pool, database, tables
        # Two readers with one id end each other's sessions. People choose ids from the lower half.
        self._server_id = server_id or 2**31 + secrets.randbits(31)
        self._stamps: dict[str, str] = {}
        refused: dict[str, NovaError] = {}
        with self._privileged() as session:
            check_server(session, database, pool.subject)
            end = self._stamped(log_end(session))
            for name, definition in catalog.definitions(session, database, tables).items():
                table = Table(session, database, name)
                try:
                    with translated(table.label):
                        check_table(table, definition, tables[name])
                except ConfigError as error:
                    refused[name] = error
        self.refused: Mapping[str, NovaError] = refused
        reasons = {position: self._why_lost(position, end) for position in set(saved.values())}
        self.lost: Mapping[str, str] = {name: why for name, at in saved.items() if (why := reasons[at])}

    @contextmanager
    def snapshot(self, table: str, options: TableOptions) -> Iterator[tuple[TableRead, Position]]:
        with open_table(self._pool, self._database, table) as found:
            found.touch()
            place = _begin(found) if is_mariadb(found.session) else self._begin_between_writers(found)
            yield found.plan(options, None, is_followed=True), self._stamped(place).position

    def read(self, since: Mapping[str, Position]) -> Iterator[Event]:
        places = {table: _parsed(position) for table, position in since.items()}
        with self._privileged() as session:
            end = log_end(session)
            start = min(places.values(), key=lambda place: place.order, default=end)
            if start.order == end.order:
                yield Reached(self._stamped(end).position)
                return
            with self._dump(start) as dump:
                yield from Reader(session, self._database, self._tables, places).read(dump, end)

    def is_far(self, saved: Position, reached: Position) -> bool:
        """The server purges whole files, whoever still needs them."""
        old, new = _parsed(saved), _parsed(reached)
        return old.file != new.file or new.offset - old.offset > FAR_BYTES

    def acknowledge(self, positions: Collection[Position]) -> None:
        """The server keeps its log for a set time, and not for its readers."""

    def retained_bytes(self) -> int | None:
        return None

    def _begin_between_writers(self, table: Table) -> Place:
        """MySQL does not say where a snapshot lies in its log, so the table is kept still for a moment."""
        with self._pool.session(f"{table.label}, which is locked to start its snapshot") as locker:
            locker.query(f"SET autocommit = 0, lock_wait_timeout = {_WRITERS_WAIT_SECONDS}")
            locker.query(f"LOCK TABLES {table.sql} READ")
            table.begin()
            place = log_end(locker)
            discard(locker)
        return place

    def _why_lost(self, position: Position, end: Place) -> str | None:
        place = Place.parse(position)
        if place is None or place.series != end.series or place.order > end.order:
            return f"the binary log ends at {end.file}:{end.offset}, so it was reset or is another server's"
        stamp = self._stamp(place)
        if stamp is None:
            return f"the server no longer has {place.file} up to byte {place.offset}; keep its log for longer"
        return None if stamp == place.stamp else f"{place.file} was begun anew, or is another server's"

    def _stamped(self, place: Place) -> Place:
        stamp = self._stamps.get(place.file) or self._stamp(place)
        if stamp is None:
            raise UnavailableError(f"{self._pool.subject}: {place.file} was just removed; run again")
        self._stamps[place.file] = stamp
        return place._replace(stamp=stamp)

    def _stamp(self, place: Place) -> str | None:
        """None unless the server can send its log from there."""
        with self._dump(place) as dump:
            try:
                next(dump.events(until=place), None)
            except pymysql.Error as error:
                if code_of(error) != _LOG_UNREADABLE:
                    raise
            return dump.place.stamp or None

    @contextmanager
    def _dump(self, place: Place) -> Iterator[Dump]:
        with self._privileged() as session:
            yield Dump(session, self._server_id, place)
            discard(session)

    @contextmanager
    def _privileged(self) -> Iterator[Session]:
        with self._pool.session() as session:
            try:
                yield session
            except pymysql.Error as error:
                if code_of(error) not in _DENIED:
                    raise
                raise ConfigError(
                    f"{self._pool.subject}: its user may not read the binary log; "
                    "run GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* for it"
                ) from None


def _begin(table: Table) -> Place:
    table.begin()
    # Sessions share the buffer in which the server reports this, so one reading could be another's.
    earlier = None
    while (status := dict(fetch(table.session, "SHOW STATUS LIKE 'binlog_snapshot%'"))) != earlier:
        earlier = status
    return Place(status["Binlog_snapshot_file"], int(status["Binlog_snapshot_position"]))


def _parsed(position: Position) -> Place:
    if place := Place.parse(position):
        return place
    raise ConfigError(f"{position!r} is not a position in MySQL's log; load again with --reload")
