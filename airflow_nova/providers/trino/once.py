"""Runs a statement that changes rows once per write id.

Trino cannot put our id in its commit, but it stamps each snapshot with its own query id. That id is noted
beside the lake before the statement starts. Once its snapshot is seen, the write id joins the table's list,
which both engines consult, and the note goes.
"""

from __future__ import annotations

import hashlib
from contextlib import suppress

from pyiceberg.table import Table, update
from pyiceberg.table.snapshots import Snapshot

from airflow_nova.errors import CommitUnknownError
from airflow_nova.providers.iceberg import Lake, alterations, write_ids
from airflow_nova.providers.iceberg.snapshots import ancestors
from airflow_nova.providers.objects import Objects
from airflow_nova.providers.trino.client import Client
from airflow_nova.resources.names import TableName

_UNFINISHED = (
    "SELECT 1 FROM system.runtime.queries WHERE query_id = '{}' AND state NOT IN ('FINISHED', 'FAILED')"
)


def snapshot_by(query_id: str, table: Table | None) -> Snapshot | None:
    """None too if a rollback has undone it."""
    history = ancestors(table.metadata, table.current_snapshot()) if table else ()
    return next(
        (each for each in history if each.summary and each.summary["trino_query_id"] == query_id), None
    )


class Once:
    """The caller holds the table's lock."""

    def __init__(self, lake: Lake, notes: Objects, name: TableName, write_id: str) -> None:
        self._lake = lake
        self._name = name
        self._write_id = write_id
        self._notes = notes
        self._key = hashlib.sha256(f"{name} {write_id}".encode()).hexdigest()

    def has_landed(self, client: Client) -> bool:
        """Waits for an earlier try that Trino is still running."""
        if self._lake.has_landed(self._name, self._write_id):
            return True
        if (note := self._notes.read_if_exists(self._key)) is None:
            return False
        query_id, commits_before = note.decode().split()
        while True:
            # In this order: the table can be trusted only if the statement had ended before it was read.
            is_running = client.run(_UNFINISHED.format(query_id))
            table = self._lake.find_table(self._name)
            if snapshot_by(query_id, table):
                self.confirm(query_id)
                return True
            if not is_running:
                break
            client.pause()
        if table and _lacks_a_commit(table, after=int(commits_before)):
            raise CommitUnknownError(
                f"Trino's query {query_id} may have written {self._name}, and the snapshots that would tell "
                "have expired; look at the table, and start a new run if the rows are missing"
            )
        return False

    def begin(self, query_id: str) -> None:
        table = self._lake.find_table(self._name)
        self._notes.write(self._key, [f"{query_id} {table.last_sequence_number if table else 0}".encode()])

    def confirm(self, query_id: str) -> None:
        # The rows have landed whatever fails here, and then the note stays to say so.
        with suppress(Exception):
            table = self._lake.find_table(self._name)
            if table and (snapshot := snapshot_by(query_id, table)):
                landed = write_ids.property_after(table.metadata, snapshot, self._write_id)
                alterations.commit_updates(table, [update.SetPropertiesUpdate(updates=landed)])
            self.forget()

    def forget(self) -> None:
        self._notes.delete(self._key)


def _lacks_a_commit(table: Table, after: int) -> bool:
    kept = {snapshot.sequence_number for snapshot in table.snapshots()}
    return not kept.issuperset(range(after + 1, table.last_sequence_number + 1))
