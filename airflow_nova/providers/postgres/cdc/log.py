"""The log of changes, as a load sees it."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace

from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import NovaError, UnavailableError
from airflow_nova.providers.change_log import Altered, Event, Follower, Position, Reached
from airflow_nova.providers.postgres.catalog import value_of
from airflow_nova.providers.postgres.cdc import slots
from airflow_nova.providers.postgres.cdc.events import Decoder, Stream
from airflow_nova.providers.postgres.cdc.layouts import plan_layout
from airflow_nova.providers.postgres.cdc.messages import peek
from airflow_nova.providers.postgres.cdc.places import Place, lsn_text
from airflow_nova.providers.postgres.cdc.publication import Entry
from airflow_nova.providers.postgres.cdc.setup import Setup, check_server, choose_slot
from airflow_nova.providers.postgres.cdc.tables import FollowedTable, followed_tables
from airflow_nova.providers.postgres.cdc.waiting import turns, wait_for_writers
from airflow_nova.providers.postgres.reads import Table, lock
from airflow_nova.providers.postgres.sessions import Sessions
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.ingest import TableOptions

FAR_BYTES = 16 * 2**20
"""One file of the log. Each run decodes again what lies between the lowest position and the end."""
_FLUSHED = "(pg_current_wal_flush_lsn() - '0/0')::int8"


@contextmanager
def follow(
    sessions: Sessions,
    schema: str,
    publication: str | None,
    follower: Follower,
    tables: Mapping[int, tuple[Table, TableOptions]],
    saved: Mapping[str, Position],
) -> Iterator[PostgresLog]:
    places = {name: Place.parse(position) for name, position in saved.items()}
    by_oid = {oid: place for oid, (table, _) in tables.items() if (place := places.get(table.name))}
    # This transaction only holds the claim. It has no snapshot and no id, so it holds up no vacuum.
    with sessions.transaction("READ COMMITTED", sessions.subject) as cursor:
        check_server(cursor, sessions.subject)
        slot = choose_slot(cursor, follower, schema, by_oid)
        for _ in turns(f"{sessions.subject}: another load is reading the slot {slot}"):
            if slots.try_to_claim(cursor, slot):
                break
        with sessions.transaction("READ COMMITTED", sessions.subject) as catalogs:
            setup = Setup(sessions, slot, publication, followed_tables(catalogs, tables))
        setup.run(follower)
        yield PostgresLog(setup, places)


class PostgresLog:
    def __init__(self, setup: Setup, saved: Mapping[str, Place | None]) -> None:
        self._sessions, self._slot, self._publication = setup.sessions, setup.slot, setup.publication
        self._tables = {followed.name: followed for followed in setup.tables.values()}
        with self._transaction() as cursor:
            entries, slot = self._publication.entries(cursor), slots.find_slots(cursor).get(self._slot)
            flushed = value_of(cursor, _FLUSHED)
        tables = setup.tables.values()
        oids = [entry.newest_oid for oid, entry in entries.items() if oid in setup.tables]
        newest = max([*oids, *(member.oid for table in tables for member in table.members)], default=0)
        partitions = {str(table.oid): table.partitions(newest) for table in tables if table.is_partitioned}
        self._now = Place(self._slot, flushed, newest, partitions)
        self.refused: Mapping[str, NovaError] = setup.refused
        self.lost: Mapping[str, str] = {
            name: reason
            for name, place in saved.items()
            if name in self._tables
            and (reason := self._why_lost(place, slot, entries.get(self._tables[name].oid)))
        }
        self._is_fresh = saved.keys() <= self.lost.keys()
        self._snapshot_starts: list[int] = []
        # A transaction that was open at the last position keeps old log until a later one is acknowledged.
        self._keeps_old_log = bool(
            slot and slot.confirmed and slot.retained_bytes - (flushed - slot.confirmed) > FAR_BYTES
        )

    def _why_lost(self, place: Place | None, slot: slots.Slot | None, entry: Entry | None) -> str | None:
        if place is None or place.furthest > self._now.lsn:
            return "its position is not one of this server's log"
        if place.slot != self._slot or slot is None or slot.confirmed is None:
            return f"the slot {place.slot} no longer holds its changes"
        if slot.confirmed > place.lsn:
            return f"the slot {place.slot} was made anew, invalidated, or moved past its position"
        if entry is None or entry.newest_oid > place.newest_oid:
            return "it was out of the publication for a while, or was dropped and created again"
        return None

    @contextmanager
    def snapshot(self, table: str, options: TableOptions) -> Iterator[tuple[TableRead, Position]]:
        followed = self._tables[table]
        with self._sessions.transaction("READ COMMITTED", followed.table.label) as cursor:
            # A commit is logged before it shows. After this wait, one that does not show lies past `start`.
            start = value_of(cursor, _FLUSHED)
            self._snapshot_starts.append(start)
            wait_for_writers(cursor, followed)
            lock(cursor, followed.table.sql)
            cursor.execute(
                "SELECT pg_export_snapshot(), txid_current_snapshot()::text, %s::regclass::oid",
                [followed.table.sql],
            )
            [(exported, visible, oid)] = cursor.fetchall()
            if oid != followed.oid:
                raise UnavailableError(f"{followed.table.label} was replaced while the load ran; run again")
            place = replace(self._now, lsn=start, snapshot=visible, snapshot_end=self._end())
            yield followed.table.plan(cursor, exported, options, None), place.position

    def read(self, since: Mapping[str, Position]) -> Iterator[Event]:
        streams = [Stream(self._tables[name], _parse(position)) for name, position in since.items()]
        if (self.retained_bytes() or 0) > FAR_BYTES:
            slots.mark_restart_point(self._sessions)
        return self._events(streams, self._end())

    def _events(self, streams: list[Stream], end: int) -> Iterator[Event]:
        yield from (Altered(s.table.name) for s in streams if self._has_other_partitions(s.table, s.since))
        lowest = min((stream.since.lsn for stream in streams), default=end)
        furthest = max((stream.since.furthest for stream in streams), default=end)
        if lowest < end:
            if self._is_fresh:  # What lies before the snapshots is of no use, and may not be decodable.
                self._advance(min([lowest, *self._snapshot_starts]))
            decoder = Decoder({stream.table.oid: stream for stream in streams}, end, plan_layout)
            with self._transaction() as cursor:
                cursor.execute("SET LOCAL lc_monetary = 'C'")
                with closing(peek(cursor, self._slot, self._publication.name, end)) as chunks:
                    first = next(chunks)
                    self._check_not_past(lowest)
                    for index, messages in enumerate(itertools.chain([first], chunks)):
                        if index and furthest <= (boundary := decoder.boundary(messages) or 0) < end:
                            yield Reached(replace(self._now, lsn=boundary).position)
                        yield from decoder.events(messages)
        yield Reached(replace(self._now, lsn=end).position)

    def is_far(self, saved: Position, reached: Position) -> bool:
        before, after = _parse(saved), _parse(reached)
        is_behind = after.lsn - before.lsn > (0 if self._keeps_old_log else FAR_BYTES)
        return is_behind or after.partitions != before.partitions

    def acknowledge(self, positions: Collection[Position]) -> None:
        places = [place for place in map(Place.parse, positions) if place and place.slot == self._slot]
        if places:
            self._advance(min(place.lsn for place in places))

    def retained_bytes(self) -> int | None:
        with self._transaction() as cursor:
            slot = slots.find_slots(cursor).get(self._slot)
        return slot.retained_bytes if slot and slot.exists else None

    def _transaction(self) -> AbstractContextManager[Cursor]:
        return self._sessions.transaction("READ COMMITTED", f"{self._sessions.subject}, slot {self._slot}")

    def _end(self) -> int:
        """Past every commit that shows now. One made without `synchronous_commit` may not be flushed yet."""
        with self._sessions.writing(self._sessions.subject) as cursor:
            cursor.execute(
                "SET LOCAL synchronous_commit = local; SELECT pg_logical_emit_message(true, 'nova', '') "
                "WHERE pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn()"
            )
            cursor.execute("COMMIT; BEGIN")
            return value_of(cursor, _FLUSHED)

    def _advance(self, lsn: int) -> None:
        # One move frees the log only up to the first restart point that it passes; a second does the rest.
        with self._transaction() as cursor:
            for is_due in ("confirmed_flush_lsn < %(lsn)s", "%(lsn)s - restart_lsn > %(far)s"):
                cursor.execute(
                    "SELECT pg_replication_slot_advance(slot_name, %(lsn)s) FROM pg_replication_slots "
                    f"WHERE slot_name = %(slot)s AND confirmed_flush_lsn <= %(lsn)s AND {is_due}",
                    {"slot": self._slot, "lsn": lsn_text(lsn), "far": FAR_BYTES},
                )

    def _check_not_past(self, lsn: int) -> None:
        with self._transaction() as cursor:
            slot = slots.find_slots(cursor).get(self._slot)
        if slot is None or slot.confirmed is None or slot.confirmed > lsn:
            raise UnavailableError(
                f"someone moved or dropped the slot {self._slot} during the load; run again"
            )

    def _has_other_partitions(self, followed: FollowedTable, place: Place) -> bool:
        """The log has no rows for a partition that is attached, detached, dropped or truncated by itself."""
        if not followed.is_partitioned:
            return False
        if place.partitions.get(str(followed.oid)) != followed.partitions(place.newest_oid):
            return True
        new = [m for m in followed.members[1:] if m.oid > place.newest_oid and m.kind == "r"]
        with self._transaction() as cursor:
            return any(
                member.file != member.oid
                or not member.is_readable
                or value_of(
                    cursor,
                    f"EXISTS (SELECT FROM {member.sql.replace('%', '%%')} WHERE age(xmin) >= age(%s::xid))",
                    member.attached_by,
                )
                for member in new
            )


def _parse(position: Position) -> Place:
    place = Place.parse(position)
    assert place is not None, "its table is lost"
    return place
