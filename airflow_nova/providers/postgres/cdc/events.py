"""Sorts the log's messages by table, and leaves out those that a table has already."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.change_log import Altered, Changes, Event, Failed, Truncated
from airflow_nova.providers.postgres.cdc.messages import (
    BEGIN,
    DELETE,
    INSERT,
    RELATION,
    TRUNCATE,
    UPDATE,
    LoggedColumn,
    Messages,
)
from airflow_nova.providers.postgres.cdc.places import Place
from airflow_nova.providers.postgres.cdc.rows import Layout, spell_positions
from airflow_nova.providers.postgres.cdc.tables import FollowedTable
from airflow_nova.providers.postgres.copy_rows import MICROSECONDS_TO_2000

Logged = tuple[LoggedColumn, ...]


@dataclass
class Stream:
    """One table's way through the log."""

    table: FollowedTable
    since: Place
    logged: Logged = ()
    layout: Layout | None = None
    """Made when a row first needs it: the table may have passed a shape that can no longer be read."""


class Decoder:
    def __init__(
        self, streams: Mapping[int, Stream], end: int, plan: Callable[[FollowedTable, Logged], Layout]
    ) -> None:
        self._streams = dict(streams)
        self._end = end
        self._plan = plan
        # The commit's place, its time and the id of each transaction of the chunk in hand.
        # The first is the one that was open when the chunk began.
        self._lsns = self._times = self._xids = np.zeros(1, np.int64)

    def boundary(self, messages: Messages) -> int | None:
        """If the chunk opens a transaction, a position that all earlier chunks lie before."""
        first = messages.starts[:1]
        return int(messages.numbers(">i8", first + 1)[0]) if BEGIN in messages.bytes_at(first) else None

    def events(self, messages: Messages) -> Iterator[Event]:
        kinds = messages.bytes_at(messages.starts)
        begins = messages.starts[kinds == BEGIN]
        self._lsns = np.append(self._lsns[-1], messages.numbers(">i8", begins + 1))
        self._times = np.append(self._times[-1], messages.numbers(">i8", begins + 9) + MICROSECONDS_TO_2000)
        self._xids = np.append(self._xids[-1], messages.numbers(">u4", begins + 17))
        transactions = np.cumsum(kinds == BEGIN)

        indices, oids = self._by_table(messages, kinds)
        for group in np.split(np.arange(len(oids)), np.flatnonzero(np.diff(oids)) + 1):
            if len(group) and (stream := self._streams.get(int(oids[group[0]]))):
                own = indices[group]
                try:
                    if self._wrote_to_a_lost_partition(stream, messages, kinds, own, transactions):
                        yield Altered(stream.table.name)
                    yield from self._table_events(stream, messages, messages.starts[own], transactions[own])
                except (ConfigError, DataError) as error:
                    del self._streams[stream.table.oid]
                    yield Failed(stream.table.name, error)

    def _by_table(self, messages: Messages, kinds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The messages' indices and tables, by table and then in log order. A truncate may have several."""
        indices = np.flatnonzero(np.isin(kinds, [INSERT, UPDATE, DELETE, RELATION]))
        oids = messages.numbers(">u4", messages.starts[indices] + 1)
        truncates = [
            (index, oid)
            for index in np.flatnonzero(kinds == TRUNCATE)
            for oid in messages.truncated(messages.starts[index])
        ]
        indices, oids = np.hstack([np.stack([indices, oids]), np.array(truncates, np.int64).reshape(-1, 2).T])
        order = np.lexsort([indices, oids])
        return indices[order], oids[order]

    def _is_wanted(self, stream: Stream, transactions: np.ndarray) -> np.ndarray:
        lsns = self._lsns[transactions]
        return stream.since.is_before(lsns, self._xids[transactions]) & (lsns < self._end)

    def _wrote_to_a_lost_partition(
        self, stream: Stream, messages: Messages, kinds: np.ndarray, own: np.ndarray, transactions: np.ndarray
    ) -> bool:
        """One that came and went between two runs. The log describes a partition right after its table."""
        if not stream.table.is_partitioned:
            return False
        following = np.minimum(own[kinds[own] == RELATION] + 1, len(kinds) - 1)
        following = following[
            (kinds[following] == RELATION) & self._is_wanted(stream, transactions[following])
        ]
        known = [*self._streams, *(member.oid for member in stream.table.members)]
        return not np.isin(messages.numbers(">u4", messages.starts[following] + 1), known).all()

    def _table_events(
        self, stream: Stream, messages: Messages, starts: np.ndarray, transactions: np.ndarray
    ) -> Iterator[Event]:
        kinds, is_wanted = messages.bytes_at(starts), self._is_wanted(stream, transactions)
        is_row = is_wanted & (kinds != RELATION) & (kinds != TRUNCATE)

        def changes(low: int, high: int) -> Iterator[Changes]:
            if len(rows := low + np.flatnonzero(is_row[low:high])):
                stream.layout = stream.layout or self._plan(stream.table, stream.logged)
                distinct, each = np.unique(transactions[rows], return_inverse=True)
                positions = spell_positions(self._lsns[distinct]).take(each)
                times = self._times[transactions[rows]]
                yield Changes(
                    stream.table.name, stream.layout.batch(messages, starts[rows], positions, times)
                )

        done = 0
        for index in np.flatnonzero((kinds == RELATION) | (is_wanted & (kinds == TRUNCATE))).tolist():
            logged = messages.relation(starts[index]) if kinds[index] == RELATION else None
            if logged == stream.logged:
                continue
            yield from changes(done, index)
            done = index
            if logged is None:
                position = spell_positions(self._lsns[transactions[index : index + 1]])[0].as_py()
                yield Truncated(stream.table.name, position, int(self._times[transactions[index]]))
            else:
                stream.logged, stream.layout = logged, None
        yield from changes(done, len(starts))
