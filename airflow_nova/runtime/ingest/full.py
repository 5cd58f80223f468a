"""Loads all the rows of a table, in one commit."""

from airflow_nova.providers.source import TableRead
from airflow_nova.runtime.ingest.continuation import Start, how_to_start
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.reads import commit_read


def load_full(destination: Destination) -> None:
    chosen = destination.chosen
    with destination.route.source.read(chosen.source_name, chosen.options) as read:
        destination.take_shape(read)
        commit_whole(destination, read)


def record_full(destination: Destination) -> None:
    """The lineage of a load that a task committed, and did not live to report."""
    chosen = destination.chosen
    with destination.route.source.read(chosen.source_name, chosen.options) as read:
        destination.take_shape(read)
    with destination.recording(chosen.name, destination.write == "replace"):
        pass


def commit_whole(destination: Destination, read: TableRead) -> None:
    write_id = destination.route.context.write_id if destination.write == "append" else None
    if write_id and destination.table.has_landed(write_id):
        # The attempt that wrote it was killed before it could tell those who wait for the table.
        destination.outcome.has_changed = True
        return
    progress = destination.fingerprint("full")
    start = how_to_start(destination, progress)
    commit_read(destination, read, Start.CONTINUE if start is Start.REREAD else start, progress, write_id)
