"""Lists and drops the replication slots on the connections that a caller may use."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import or_

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.connection_rows import live_connections, seen_by
from airflow_nova.control.connections import Connections
from airflow_nova.control.slot_loads import POSTGRES, every_load, loads_by_pipeline
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.control.workers import Limits, Workers
from airflow_nova.errors import ConflictError, ForbiddenError, NotFoundError, NovaError
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.slots import LARGE_LAG_BYTES, SlotList, SlotView, UnreadConnection
from airflow_nova.runtime.slots import FoundSlot, drop_named_slot, survey_slots
from airflow_nova.settings import Settings

LIMITS = Limits(seconds=120)


class _Way(NamedTuple):
    """To a database."""

    name: str
    scope: str
    owner: str
    open: Callable[[], Connection]


class _Seen(NamedTuple):
    way: _Way
    slot: FoundSlot


@dataclass
class Slots:
    settings: Settings
    store: Store
    audit: Audit
    connections: Connections
    workers: Workers | None
    """None in a command, which does the work itself."""
    outside: Sequence[Connection] = ()
    """A command's, from its environment."""

    def visible(self, caller: Caller, connection: str | None = None) -> SlotList:
        seen, unread = self._survey(caller, connection)
        # Several connections may lead to one database.
        first = {(slot.database, slot.name): _view(caller, way, slot) for way, slot in reversed(seen)}
        return SlotList(slots=sorted(first.values(), key=lambda v: (v.connection, v.name)), unread=unread)

    def drop(self, caller: Caller, name: str, connection: str | None = None, force: bool = False) -> None:
        with self.audit.attempt(caller, "slot.drop", name, force=force):
            seen, unread = self._survey(caller, connection)
            seen = [each for each in seen if each.slot.name == name]
            if not seen:
                reasons = "".join(f"; {each.error}" for each in unread)
                raise NotFoundError(f"no such slot on your connections{reasons}")
            if len({each.slot.database for each in seen}) > 1:
                raise ConflictError("several databases have a slot of this name; name the connection")
            way, slot = min(seen, key=lambda each: each.way.scope == "managed")
            if way.scope == "managed":
                caller.require_admin("drop a slot through a managed connection")
            if not all(caller.sees(group) for _, group in slot.readers):
                raise ForbiddenError("a pipeline of another group reads this slot")
            if slot.readers and not force:
                raise ConflictError(
                    f"the pipeline {slot.readers[0][0]} reads this slot, and would lose the changes that it "
                    "holds; delete the pipeline, or use `--force`"
                )
            self._run(drop_named_slot, way.open(), name)

    def _survey(self, caller: Caller, only: str | None) -> tuple[list[_Seen], list[UnreadConnection]]:
        ways = [way for way in self._ways(caller) if only in (None, way.name)]
        if only is not None and not ways:
            raise NotFoundError("you have no Postgres connection of this name")
        opened, seen, unread = [], [], []
        for way in ways:
            try:
                opened.append((way, way.open()))
            except NovaError as error:
                unread.append(UnreadConnection(connection=way.name, error=str(error)))
        if not opened:
            return [], unread
        loads = every_load(loads_by_pipeline(self.store, self.connections))
        answers = self._run(survey_slots, [each for _, each in opened], loads, self.settings)
        for (way, _), answer in zip(opened, answers, strict=True):
            if isinstance(answer, NovaError):
                unread.append(UnreadConnection(connection=way.name, error=str(answer)))
            else:
                seen += [_Seen(way, slot) for slot in answer]
        return seen, unread

    def _ways(self, caller: Caller) -> list[_Way]:
        query = live_connections().filter_by(type=POSTGRES).order_by(ConnectionRow.scope, ConnectionRow.name)
        with self.store.read() as session:
            rows = session.scalars(query.where(or_(seen_by(caller), ConnectionRow.scope == "managed"))).all()
        stored = [
            _Way(row.name, row.scope, row.owner, partial(self.connections.for_task, row))
            for row in rows
            if row.scope != "managed" or caller.is_admin or not caller.groups.isdisjoint(row.usable_by)
        ]
        return stored + [_Way(c.name, "", "", c.model_copy) for c in self.outside if c.type == POSTGRES]

    def _run(self, generator: Callable[..., Iterator[Any]], *arguments: Any) -> list[Any]:
        if self.workers is None:
            return list(generator(*arguments))
        return self.workers.gather(LIMITS, generator, *arguments)


def warning_of(slot: FoundSlot) -> str | None:
    if slot.is_invalid:
        return "the source gave up the log that it needs, so its tables must be copied again"
    if slot.retained_bytes < LARGE_LAG_BYTES:
        return None
    way_out = "run its pipeline, or delete that" if slot.readers else "run its load, or drop it"
    return f"the source keeps {slot.retained_bytes / 2**30:.1f} GiB of log for it; {way_out}"


def _view(caller: Caller, way: _Way, slot: FoundSlot) -> SlotView:
    is_anothers = not all(caller.sees(group) for _, group in slot.readers)
    return SlotView(
        name=slot.name,
        connection=way.name,
        owner_group=way.owner if way.scope == "group" else None,
        retained_bytes=slot.retained_bytes,
        active=slot.is_active,
        destination="" if is_anothers else slot.destination,
        pipelines=[pipeline for pipeline, group in slot.readers if caller.sees(group)],
        used=bool(slot.readers),
        warning=warning_of(slot),
    )
