"""Follows the log's transactions, and says what each did to the followed tables."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from pymysql.connections import Connection as Session

from airflow_nova.errors import ConfigError, DataError, NovaError, UnavailableError
from airflow_nova.providers.change_log import Altered, Changes, Event, Failed, Reached, Truncated
from airflow_nova.providers.mysql import catalog, sessions
from airflow_nova.providers.mysql.binlog import table_maps
from airflow_nova.providers.mysql.binlog.charsets import Charsets
from airflow_nova.providers.mysql.binlog.events import OFFSET_LIMIT, Dump, Kind, inflate
from airflow_nova.providers.mysql.binlog.fields import Fields
from airflow_nova.providers.mysql.binlog.pending import Pending, Prepared
from airflow_nova.providers.mysql.binlog.places import Place
from airflow_nova.providers.mysql.binlog.rows import DELETE, INSERT, UPDATE, Layout, RowEvent, Transaction
from airflow_nova.providers.mysql.binlog.statements import Followed
from airflow_nova.providers.mysql.values import log_zero_dates
from airflow_nova.resources.ingest import TableOptions

_GTIDS = frozenset({33, 34, 42, 162})
# For each kind: its operation, whether it has a header of variable size, and whether it is compressed.
_ROWS = {
    first + operation: (operation, has_header, is_compressed)
    for first, has_header, is_compressed in (
        (23, False, False),
        (30, True, False),
        (166, False, True),
        (169, True, True),
    )
    for operation in (INSERT, UPDATE, DELETE)
}
_PARTIAL_UPDATE = 39
_HARMLESS = frozenset({3, 5, 9, 11, 13, 14, 16, 17, 27, 28, 29, 35, 36, 37, 41, 160, 161, 163, 164})
_STATEMENT_HEADERS = {Kind.QUERY: 13, Kind.COMPRESSED_QUERY: 13, Kind.LOAD_DATA: 26}
_MAY_BE_IGNORED = 0x80
_USES_TEMPORARY_TABLE = 0x04
_CONTROL = re.compile(r"(BEGIN|COMMIT|SAVEPOINT|ROLLBACK TO|ROLLBACK|XA \w+)(?: (.*))?", re.DOTALL)
_TABLE_ID_SIZE = 6
_XA_GAP = "an XA transaction was too large, or prepared before this run, to be followed"


class Reader:
    def __init__(
        self, session: Session, database: str, options: Mapping[str, TableOptions], since: Mapping[str, Place]
    ) -> None:
        self._session, self._database, self._options = session, database, options
        self._since = {table: place.order for table, place in since.items()}
        [(ignores_case,)] = sessions.fetch(session, "SELECT @@lower_case_table_names > 0")
        self._followed = Followed(database, since, ignores_case=bool(ignores_case))
        self._charsets = Charsets(session)
        self._pending = Pending()
        self._failed: set[str] = set()
        self._layouts: dict[bytes, Layout] = {}
        self._begin(min(since.values(), key=lambda place: place.order), 0)

    def read(self, dump: Dump, end: Place) -> Iterator[Event]:
        furthest, has_news = max(self._since.values()), False
        for kind, time, flags, body in dump.events(until=end):
            if kind in _ROWS:
                yield from self._rows(kind, body)
                if self._pending.is_full:
                    has_news = True
                    yield from self._flush(up_to=self._start)  # The open transaction waits while it fits.
            elif kind == Kind.TABLE_MAP:
                yield from self._table_map(body)
            elif kind in _GTIDS:
                self._begin(place := dump.place, time)
                if has_news and self._order >= furthest and place.offset < OFFSET_LIMIT:
                    has_news = False
                    yield from self._flush()
                    yield Reached(place.position)
            elif kind not in _HARMLESS:
                yield from self._other(kind, flags, body)
        if dump.place.order < furthest:
            raise UnavailableError(f"{self._database}: the server stopped sending its log early; run again")
        yield from self._flush()
        for layout in self._layouts.values():
            log_zero_dates(self._label(layout.table), layout.zero_dates)
        yield Reached(dump.place.position)

    def _begin(self, place: Place, time: int) -> None:
        self._order = place.order
        self._transaction = Transaction(f"{place.file}:{place.offset}", time * 10**6)
        self._start = self._pending.mark
        self._mapped: dict[bytes, Layout] = {}
        self._savepoints: dict[str, int] = {}
        self._touched: set[str] = set()
        self._is_whole = True
        self._xid = ""

    def _is_due(self, table: str) -> bool:
        return self._since[table] <= self._order and table not in self._failed

    def _table_map(self, body: bytes) -> Iterator[Event]:
        form = body[table_maps.BODY_START :]
        layout = self._layouts.get(form)
        table = layout.table if layout else self._followed.find(*table_maps.table_of(body))
        self._mapped.pop(body[:_TABLE_ID_SIZE], None)
        if table is None:
            return
        self._touched.add(table)
        if not self._is_due(table):
            self._is_whole = False
            return
        try:
            self._layouts[form] = self._mapped[body[:_TABLE_ID_SIZE]] = layout or self._layout(table, body)
        except ConfigError as error:
            yield from self._fail(table, error)

    def _layout(self, table: str, body: bytes) -> Layout:
        label, is_mariadb = self._label(table), sessions.is_mariadb(self._session)
        now = catalog.definitions(self._session, self._database, [table])[table]
        if not now.attributes:
            raise ConfigError(f"{label} no longer exists; restore it, or take it out of the load")
        cells = table_maps.cells_of(body, label, self._charsets, is_mariadb=is_mariadb)
        return Layout(table, label, cells, now, self._options[table])

    def _rows(self, kind: int, body: bytes) -> Iterator[Event]:
        if (layout := self._mapped.get(body[:_TABLE_ID_SIZE])) is None:
            return
        operation, has_header, is_compressed = _ROWS[kind]
        fields = Fields(body, table_maps.BODY_START)
        if has_header:
            fields.take(fields.number(2) - 2)
        fields.packed()
        for _ in range(1 + (operation == UPDATE)):
            if ~fields.number(layout.bitmap_size) & layout.all_columns:
                yield from self._stop(
                    layout.table, "with only some of its columns", "binlog_row_image = FULL"
                )
                return
        images = inflate(fields.rest()) if is_compressed else fields.rest()
        self._pending.add(RowEvent(layout, operation, images, self._transaction))

    def _other(self, kind: int, flags: int, body: bytes) -> Iterator[Event]:
        if kind in _STATEMENT_HEADERS:
            yield from self._statement(Kind(kind), flags, body)
        elif kind == _PARTIAL_UPDATE:
            if layout := self._mapped.get(body[:_TABLE_ID_SIZE]):
                yield from self._stop(
                    layout.table, "as part of a JSON value", "binlog_row_value_options = ''"
                )
        elif kind == Kind.XA_PREPARE:
            if not body[0]:  # Else it commits in one phase.
                events = self._pending.take_back(self._start)
                if events is None:
                    yield from self._altered(self._touched, _XA_GAP)
                prepared = Prepared(frozenset(self._touched), events if self._is_whole else None)
                self._pending.prepare(self._xid, prepared)
        elif kind == Kind.INCIDENT:
            yield from self._altered(self._since, "the server noted that it could not log something")
        elif not flags & _MAY_BE_IGNORED:
            raise DataError(
                f"{self._database}: the log has an event of the unknown kind {kind} "
                f"at {self._transaction.position}; load from this server without CDC"
            )

    def _statement(self, kind: Kind, flags: int, body: bytes) -> Iterator[Event]:
        database_size, variables_size = body[8], int.from_bytes(body[11:13], "little")
        fields = Fields(body, _STATEMENT_HEADERS[kind] + variables_size)
        database = fields.take(database_size + 1)[:-1].decode()
        text = (inflate(fields.rest()) if kind == Kind.COMPRESSED_QUERY else fields.rest()).decode(
            errors="replace"
        )
        if control := _CONTROL.fullmatch(text):
            yield from self._control(control[1], control[2] or "")
            return
        effect = self._followed.effect(text, database)
        for table in filter(self._is_due, sorted(effect.written)):
            yield from self._stop(table, "as a statement", "binlog_format = ROW")
        yield from self._altered(
            effect.exposed, "a session wrote to its database without binlog_format = ROW"
        )
        yield from self._altered(effect.altered)
        if flags & _USES_TEMPORARY_TABLE:
            yield from self._altered(effect.truncated, "it, or a temporary table of its name, was truncated")
            return
        for table in filter(self._is_due, effect.truncated):
            yield from self._flush()
            yield Truncated(table, *self._transaction)

    def _control(self, verb: str, name: str) -> Iterator[Event]:
        """Rows that are rolled back reach the log if their transaction also did what cannot be undone."""
        savepoint = name.strip('`"').lower()
        match verb:
            case "SAVEPOINT":
                self._savepoints[savepoint] = self._pending.mark
            case "ROLLBACK" | "ROLLBACK TO":
                mark = self._savepoints.get(savepoint) if name else self._start
                # A savepoint that opens a transaction may not be logged, but another spelling of one may be.
                is_unsure = mark is None and not savepoint.isascii()
                if self._pending.take_back(self._start if mark is None else mark) is None or is_unsure:
                    yield from self._altered(self._touched, "a rollback in the log could not be followed")
            case "XA END":
                self._xid = name
            case "XA ROLLBACK":
                self._pending.resolve(name)
            case "XA COMMIT":
                tables, events = self._pending.resolve(name) or Prepared(frozenset(self._since), None)
                if events is None:
                    yield from self._altered(tables, _XA_GAP)
                for event in events or ():
                    self._pending.add(event._replace(transaction=self._transaction))

    def _altered(self, tables: Iterable[str], gap: str | None = None) -> Iterator[Event]:
        for table in filter(self._is_due, sorted(tables)):
            yield from self._flush()
            if table not in self._failed:
                yield Altered(table, gap and f"{gap} at {self._transaction.position}")

    def _stop(self, table: str, how: str, setting: str) -> Iterator[Event]:
        message = (
            f"{self._label(table)}: a change at {self._transaction.position} was logged {how}; "
            f"keep {setting} in every session that writes it, then load it again with --reload"
        )
        return self._fail(table, ConfigError(message))

    def _fail(self, table: str, error: NovaError) -> Iterator[Event]:
        if table not in self._failed:
            self._failed.add(table)
            yield Failed(table, error)

    def _flush(self, up_to: int = 0) -> Iterator[Event]:
        by_table = defaultdict(list)
        for event in self._pending.release(up_to):
            by_table[event.layout.table].append(event)
        for table, events in by_table.items():
            try:
                for layout, alike in groupby(() if table in self._failed else events, lambda e: e.layout):
                    for batch in layout.batches(list(alike), self._charsets):
                        yield Changes(table, batch)
            except DataError as error:
                yield from self._fail(table, error)

    def _label(self, table: str) -> str:
        return f"{self._database}.{table}"
