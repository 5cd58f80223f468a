from contextlib import contextmanager

import pyarrow as pa

from airflow_nova.providers.change_log import OP, Altered, Changes, Failed, Follower, Reached, Truncated
from airflow_nova.providers.connectors import open_source
from airflow_nova.resources.ingest import SourceOptions, TableOptions

FOLLOWER = Follower("test", "a test")


def opened(database, **options):
    return open_source(database.connection, SourceOptions(connection="shop", **options))


def rows_of(read):
    table = pa.Table.from_batches([batch for part in read.parts for batch in part()], read.schema)
    table.validate(full=True)
    return table


def read_table(database, table="t", within=None, **options):
    with opened(database) as source, source.read(table, TableOptions(**options), within) as read:
        return rows_of(read)


@contextmanager
def following(database, tables=("t",), saved=None, **options):
    with (
        opened(database, replication="cdc") as source,
        source.follow(FOLLOWER, dict.fromkeys(tables, TableOptions(**options)), saved or {}) as log,
    ):
        yield log


class Follow:
    """Takes snapshots now, and each `read` goes on where the last one ended, as another run would."""

    def __init__(self, database, tables=("t",), **options):
        self.database, self.options = database, options
        self.snapshots, self.positions = {}, {}
        for table in tables:
            self.snapshot(table)

    def snapshot(self, table):
        with following(self.database, [table], **self.options) as log:
            assert not log.refused
            with log.snapshot(table, TableOptions(**self.options)) as (read, self.positions[table]):
                self.snapshots[table] = rows_of(read)

    def read(self):
        with following(self.database, self.positions, self.positions, **self.options) as log:
            assert not log.lost
            events = list(log.read(self.positions))
        assert isinstance(events[-1], Reached)
        self.positions = dict.fromkeys(self.positions, events[-1].position)
        return events

    def changes(self):
        events = [event for event in self.read() if not isinstance(event, Reached)]
        assert all(isinstance(event, Changes) for event in events), events
        table = pa.Table.from_batches([event.batch for event in events])
        table.validate(full=True)
        return table

    def story(self):
        """Each table's events in order: a change as its operation and values, any other by its kind."""
        stories = {}
        for event in self.read():
            match event:
                case Changes(table, batch):
                    rows = batch.select([OP, *batch.schema.names[:-3]]).to_pylist()
                    stories.setdefault(table, []).extend(tuple(row.values()) for row in rows)
                case Failed(table, error):
                    stories.setdefault(table, []).append(str(error))
                case Altered(table, gap) if gap:
                    stories.setdefault(table, []).append("Gap")
                case Truncated(table) | Altered(table):
                    stories.setdefault(table, []).append(type(event).__name__)
        return stories
