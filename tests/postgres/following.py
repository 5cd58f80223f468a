"""A follower that keeps its copy of each table in a dictionary."""

from contextlib import contextmanager

from airflow_nova.providers.change_log import (
    OP,
    UNCHANGED,
    Altered,
    Changes,
    Failed,
    Follower,
    Reached,
    Truncated,
)
from airflow_nova.providers.connectors import open_source
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from tests.postgres.reading import read_table, rows_of


class Mirror:
    """Rows are keyed by their column `id`."""

    def __init__(self, database, tables=("t",), name="mirror", **config):
        self.database, self.config, self.follower = database, config, Follower(name, "warehouse.bronze")
        self.tables = tables if isinstance(tables, dict) else {table: {} for table in tables}
        self.rows, self.saved = {}, {}

    @contextmanager
    def following(self):
        options = SourceOptions(connection="shop", replication="cdc", config=self.config)
        tables = {table: TableOptions(**given) for table, given in self.tables.items()}
        saved = {table: position for table, position in self.saved.items() if table in tables}
        with open_source(self.database.connection, options) as source:
            source.select(tables)
            with source.follow(self.follower, tables, saved) as log:
                self.lost, self.refused = (
                    log.lost,
                    {table: str(error) for table, error in log.refused.items()},
                )
                yield log

    def copy(self, log, table):
        with log.snapshot(table, TableOptions(**self.tables[table])) as (read, position):
            self.rows[table] = {row["id"]: row for row in rows_of(read).to_pylist()}
        self.saved[table] = position

    def sync(self):
        with self.following() as log:
            tables = [table for table in self.tables if table not in log.refused]
            for table in tables:
                if table not in self.saved or table in log.lost:
                    self.copy(log, table)
            self.catch_up(log, tables)
        return self

    def catch_up(self, log, tables):
        self.events = list(log.read({table: self.saved[table] for table in tables}))
        assert isinstance(self.events[-1], Reached)
        self.failed = {event.table: str(event.error) for event in self.events if isinstance(event, Failed)}
        self.altered = {event.table for event in self.events if isinstance(event, Altered)}
        for event in self.events:
            if isinstance(event, Truncated):
                self.rows[event.table].clear()
            elif isinstance(event, Changes) and event.table not in self.altered:
                event.batch.validate(full=True)
                apply(self.rows[event.table], event.batch)
        self.saved |= {table: self.events[-1].position for table in tables if table not in self.failed}
        for table in self.altered:
            self.copy(log, table)
        log.acknowledge([self.saved[table] for table in tables])

    def batches(self, table="t"):
        return [event.batch for event in self.events if isinstance(event, Changes) and event.table == table]

    def changes(self, *columns):
        rows = [row for batch in self.batches() for row in batch.to_pylist()]
        return [(row[OP], *(row[column] for column in columns)) for row in rows]

    def assert_equal(self):
        assert not self.refused
        assert not self.failed
        for table, options in self.tables.items():
            expected = read_table(self.database, table, **options).to_pylist()
            assert self.rows[table] == {row["id"]: row for row in expected}


def apply(rows, batch):
    """Strict, so that a change which comes twice or not at all shows."""
    before = None
    for change in batch.to_pylist():
        assert (change["id"] in rows) == (change[OP] != "insert"), change
        before = rows.pop(change["id"], before)
        if change[OP] != "delete":
            rows[change["id"]] = {
                name: before[name] if change.get(UNCHANGED + name) else value
                for name, value in change.items()
                if not name.startswith("_nova")
            }
