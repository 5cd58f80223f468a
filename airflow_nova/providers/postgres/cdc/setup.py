"""Checks the server, and readies a slot and its publication for a load's tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from psycopg2 import errors
from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import ConfigError, NovaError, UnavailableError
from airflow_nova.providers.change_log import Follower
from airflow_nova.providers.postgres import reads
from airflow_nova.providers.postgres.catalog import value_of
from airflow_nova.providers.postgres.cdc import slots
from airflow_nova.providers.postgres.cdc.places import Place
from airflow_nova.providers.postgres.cdc.publication import Entry, Publication, filter_hazard, has_same_filter
from airflow_nova.providers.postgres.cdc.tables import GENERATED_SINCE, FollowedTable
from airflow_nova.providers.postgres.copy_rows import copy_rows
from airflow_nova.providers.postgres.sessions import Sessions

_OLDEST_VERSION = 13
_MAY_REPLICATE = """EXISTS (
    SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolreplication)
        OR rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE'))
"""


def check_server(cursor: Cursor, subject: str) -> None:
    cursor.execute(f"SELECT current_setting('wal_level'), pg_is_in_recovery(), {_MAY_REPLICATE}")
    [(level, is_standby, may_replicate)] = cursor.fetchall()
    faults = []
    if cursor.connection.server_version < _OLDEST_VERSION * 1_0000:
        faults.append(f"upgrade to Postgres {_OLDEST_VERSION} or newer")
    if is_standby:
        faults.append("connect to the primary, not to a standby")
    if level != "logical":
        faults.append(
            f"wal_level is {level}, so run ALTER SYSTEM SET wal_level = logical and restart Postgres"
        )
    if not may_replicate:
        faults.append("its user may not read the log, so run ALTER ROLE ... REPLICATION for that user")
    if faults:
        raise ConfigError(f"{subject} is not ready for `replication: cdc`: {'; '.join(faults)}")


def choose_slot(cursor: Cursor, follower: Follower, schema: str, saved: Mapping[int, Place]) -> str:
    """The one that most positions are good for, else the one that this follower read last, else its own."""
    found = slots.find_slots(cursor)
    database = value_of(cursor, "current_database()")
    ours = [
        n
        for n, slot in found.items()
        if slot.follower.name == follower.name and slot.is_for(database, schema)
    ]
    named = {place.slot for place in saved.values()} & found.keys()
    listed = {name: Publication(name).listed(cursor) for name in named}
    votes = Counter(
        place.slot
        for oid, place in saved.items()
        # Another load may have kept the slot, and given up this table.
        if place.slot in named and (oid in listed[place.slot] or not found[place.slot].follower.label)
    )
    return next(
        iter(
            [*sorted(votes, key=lambda n: (-votes[n], n)), *ours, slots.slot_name(follower, database, schema)]
        )
    )


@dataclass
class Setup:
    sessions: Sessions
    slot: str
    unmanaged: str | None
    tables: Mapping[int, FollowedTable]
    refused: dict[str, NovaError] = field(default_factory=dict)

    @property
    def publication(self) -> Publication:
        return Publication(self.unmanaged or self.slot)

    def run(self, follower: Follower) -> None:
        """The caller has claimed the slot. A kill at any point leaves what the next run can finish."""
        with self.sessions.writing(self.sessions.subject) as cursor:
            slot, settings = slots.find_slots(cursor).get(self.slot), self.publication.settings(cursor)
            if settings is not None:
                self.publication.check_actions(settings)
            elif self.unmanaged:
                raise ConfigError(
                    f"{self.sessions.subject} has no publication {self.unmanaged}; create it, or remove "
                    "`publication` from `config` to have Nova manage one"
                )
            hazardous = self._check_tables(cursor, settings)
            has_slot = slot is not None and slot.exists
            if slot is not None and has_slot and (slot.is_invalid or settings is None):
                slots.drop(cursor, self.slot)
                has_slot = False
            if not has_slot and len(self.refused) < len(self.tables):
                self._check_room(cursor)
            if settings is None:
                if len(self.refused) == len(self.tables):
                    return
                self._create_publication(cursor)
            if not self.unmanaged and (settings is None or slot is None or slot.follower != follower):
                slots.describe_follower(cursor, self.slot, follower)

        if self.unmanaged:
            self._check_entries()
        else:
            self._publish(hazardous, has_slot)
        if not has_slot and len(self.refused) < len(self.tables):
            self._create_slot()

    @contextmanager
    def _refusing(self, followed: FollowedTable) -> Iterator[None]:
        try:
            yield
        except NovaError as error:
            self.refused.setdefault(followed.name, error)

    def _accepted(self) -> list[FollowedTable]:
        return [followed for followed in self.tables.values() if followed.name not in self.refused]

    def _check_tables(self, cursor: Cursor, settings: Mapping[str, object] | None) -> set[int]:
        """Returns those that must not stay published."""
        version = cursor.connection.server_version
        logs_generated = version >= GENERATED_SINCE and (settings is None or settings["pubgencols"] == "s")
        hazardous = set()
        for oid, followed in self.tables.items():
            with self._refusing(followed):
                if hazard := next(followed.hazards(version, logs_generated), None):
                    hazardous.add(oid)
                if problem := hazard or next(followed.gaps(logs_generated, self.tables), None):
                    raise ConfigError(f"{followed.table.label}: {problem}")
        return hazardous

    def _check_room(self, cursor: Cursor) -> None:
        most = int(value_of(cursor, "current_setting('max_replication_slots')"))
        if value_of(cursor, "count(*) FROM pg_replication_slots") >= most:
            raise ConfigError(
                f"{self.sessions.subject}: all {most} replication slots are taken; drop one that "
                "`nova slot list` shows as unused, or raise max_replication_slots and restart Postgres"
            )

    def _create_publication(self, cursor: Cursor) -> None:
        if not value_of(cursor, "has_database_privilege(current_database(), 'CREATE')"):
            raise ConfigError(
                f"{self.sessions.subject}: its user may not create a publication; grant it CREATE on "
                "the database, or create one yourself and set `config: {publication: NAME}`"
            )
        self.publication.create(cursor)

    def _publish(self, hazardous: set[int], has_slot: bool) -> None:
        publication = self.publication
        with self.sessions.writing(self.sessions.subject) as cursor:
            listed = publication.listed(cursor)
            unwanted = [
                oid
                for oid, entry in listed.items()
                if oid not in self.tables or oid in hazardous or filter_hazard(self.tables[oid], entry)
            ]
            if unwanted:
                publication.remove(cursor, [listed.pop(oid).sql for oid in unwanted])
            entries = publication.entries(cursor)
        for followed in self._accepted():
            with self._refusing(followed):
                if not self._is_published(followed, entries.get(followed.oid)):
                    with self.sessions.writing(followed.table.label) as cursor:
                        publication.add(cursor, followed, followed.oid in listed, has_slot)

    def _check_entries(self) -> None:
        with self.sessions.transaction("READ COMMITTED", self.sessions.subject) as cursor:
            entries = self.publication.entries(cursor)
        for followed in self._accepted():
            with self._refusing(followed):
                entry, opening = entries.get(followed.oid), f"{followed.table.label}: the publication"
                if entry is None:
                    by_root = ", and SET (publish_via_partition_root)" if followed.is_partitioned else ""
                    raise ConfigError(
                        f"{opening} lacks it; run ALTER PUBLICATION {self.unmanaged} "
                        f"ADD TABLE {followed.members[0].sql}{by_root}"
                    )
                if not self._is_published(followed, entry):
                    raise ConfigError(
                        f"{opening} {self.unmanaged} has the rows where {entry.filter or 'true'} "
                        f"and the columns {', '.join(entry.columns or ['*'])}; "
                        "make `where` the same, and `exclude` the other columns"
                    )

    def _is_published(self, followed: FollowedTable, entry: Entry | None) -> bool:
        if entry is None or (entry.columns is not None and not set(followed.loaded) <= set(entry.columns)):
            return False
        if not followed.options.where:
            return not entry.filter
        with self.sessions.transaction("READ COMMITTED", followed.table.label) as cursor:
            return has_same_filter(cursor, followed, entry)

    def _create_slot(self) -> None:
        """Postgres first waits for every open transaction. Through COPY, a signal can end that wait."""
        with self.sessions.transaction("READ COMMITTED", self.sessions.subject) as cursor:
            cursor.execute(f"SET LOCAL lock_timeout = '{reads.LOCK_PATIENCE_SECONDS}s'")
            query = cursor.mogrify("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [self.slot])
            try:
                list(copy_rows(cursor, query.decode()))
            except errors.LockNotAvailable:
                raise UnavailableError(
                    f"{self.sessions.subject}: a new slot waits for every open transaction that has written, "
                    "and one has not ended; run again when it has"
                ) from None
