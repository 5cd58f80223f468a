"""The type-2 history of a table: every version of each row, and from when to when it held.

It commits before the table does. Adding what it has already adds nothing, so a load that is killed between
the two commits does no harm by reading the same rows again.
"""

from __future__ import annotations

from datetime import UTC, datetime

import pyarrow as pa

from airflow_nova.errors import ConfigError
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.sink import Shape
from airflow_nova.resources.names import TableName, quote_identifier
from airflow_nova.runtime.ingest.checkpoint import Checkpoint, Position, Progress
from airflow_nova.runtime.ingest.choices import fields_of, rows_with_keys
from airflow_nova.runtime.ingest.columns import Drift, column_types
from airflow_nova.runtime.ingest.destination import Destination, staged
from airflow_nova.runtime.ingest.scratch import ROW, Mask, Spool, listed
from airflow_nova.runtime.lakehouse.derivations import Derivations

VERSION, VALID_FROM, VALID_TO = "_nova_version", "_nova_valid_from", "_nova_valid_to"
GONE, AT = "_nova__gone", "_nova__at"
_MOMENT = pa.timestamp("us", "UTC")
_AFTER_ALL = 2**62


class History:
    def __init__(self, destination: Destination) -> None:
        assert destination.options.history is not None
        self._destination = destination
        self._table_name = destination.options.history
        self._table = destination.route.sink.open(self._table_name)
        name = destination.route.sink.name_of(self._table_name)
        self._checkpoint = Checkpoint.parse(self._table.checkpoint, name)
        if self._table.schema is not None and VERSION not in self._table.schema.names:
            raise ConfigError(f"{name} is not a history table; give `history` another name")
        self._columns = column_types(destination.schema)
        for load in self._checkpoint.loads:
            differs = {
                "of another source": not load.origin.is_like(destination.origin),
                "by another key": load.key != destination.key,
                "with other types": Drift.between(load.columns, self._columns, destination.options).retyped,
            }
            if how := next((how for how, is_so in differs.items() if is_so), None):
                raise ConfigError(f"{name} keeps versions {how}; give `history` a new name")

        sink, settings = destination.route.spec.sink, destination.route.context.settings
        if sink.connection is None:
            own, of = (
                TableName(sink.catalog, sink.schema_name, each)
                for each in (self._table_name, destination.chosen.name)
            )
            Derivations(Lake(settings), settings).mirror(own, of=of)

    @property
    def position(self) -> Position:
        return self._checkpoint.loads[0].position if self._checkpoint.loads else {}

    def add_rows(
        self, spool: Spool, chosen: Mask | None, *, is_whole: bool, position: Position | None = None
    ) -> None:
        """Rows as a read found them. After a whole read, a key that it lacks is gone."""
        events = f"SELECT *, false AS {GONE}, {_now()} AS {AT} FROM {spool.view(chosen=chosen)}"
        key = listed(self._destination.key)
        unread = f"""SELECT {key}, {_AFTER_ALL} AS {ROW}, {_now()} AS {AT}
                     FROM steps GROUP BY {key} HAVING max({ROW}) < 0"""
        self._add(spool, events, unread if is_whole else None, position)

    def add_changes(self, spool: Spool, events: str, truncates: str | None, position: Position) -> None:
        """`events` is SQL for the table's columns, ROW, GONE and AT, and `truncates` for ROW and AT."""
        emptied = f"""SELECT DISTINCT {listed(self._destination.key, "steps")}, t.{ROW}, t.{AT}
                      FROM steps ASOF JOIN ({truncates}) t ON steps.{ROW} < t.{ROW}"""
        self._add(spool, events, emptied if truncates else None, position)

    def _add(self, spool: Spool, events: str, endings: str | None, position: Position | None) -> None:
        """`endings` is SQL over `steps` for the keys that go without an event, with ROW and AT."""
        destination, key = self._destination, self._destination.key
        own = [pa.field(VERSION, pa.int64()), pa.field(VALID_FROM, _MOMENT), pa.field(VALID_TO, _MOMENT)]
        names = destination.schema.names
        # A dropped column's values stay in the versions that have them.
        kept = [f for f in self._table.schema or () if f.name not in (*names, VERSION, VALID_FROM, VALID_TO)]
        schema = pa.schema([*fields_of(destination.schema, names), *kept, *own])
        if endings is None:
            held = rows_with_keys(spool, self._table, key, schema)
        else:
            held = spool.scratch.spool(schema, self._table.rows(schema))
        sql = _versions(events, held.view(), names, [field.name for field in kept], key, endings)
        progress = Progress(
            origin=destination.origin,
            reading="log",
            write="append",
            key=key,
            columns=self._columns,
            position=position or {},
        )
        with (
            destination.recording(self._table_name, is_whole=False),
            self._table.write(Shape(schema, [*key, VERSION]), "merge") as write,
        ):
            pieces, rows = staged(write, spool.scratch.query(sql, schema, 2**11))
            if rows or self._table.schema is None or progress.position != self.position:
                write.commit(pieces, self._checkpoint.after(progress))


def _versions(
    events: str, held: str, columns: list[str], kept: list[str], key: list[str], endings: str | None
) -> str:
    """The versions to write: new ones, and open ones that they end. Each key's latest version is step -1."""
    values, by_key = listed(columns), listed(key)
    no_kept = "".join(f", NULL AS {quote_identifier(name)}" for name in kept)
    with_kept = listed([*columns, *kept])
    steps = f"""
        SELECT {with_kept}, -1 AS {ROW}, {VALID_TO} IS NOT NULL AS {GONE},
               coalesce({VALID_TO}, {VALID_FROM}) AS {AT}, {VERSION}
        FROM {held} QUALIFY {VERSION} = max({VERSION}) OVER (PARTITION BY {by_key})
        UNION ALL SELECT {values}{no_kept}, {ROW}, {GONE}, {AT}, NULL FROM ({events})"""
    ended = f"UNION ALL BY NAME SELECT *, true AS {GONE} FROM ({endings})" if endings else ""
    state = f"CASE WHEN NOT {GONE} THEN struct_pack({values}) END"
    return f"""
        WITH steps AS MATERIALIZED ({steps}),
        changes AS (
            SELECT * FROM (SELECT * FROM steps {ended})
            QUALIFY {ROW} = -1
                OR {state} IS DISTINCT FROM lag({state}) OVER (PARTITION BY {by_key} ORDER BY {ROW})
        ),
        dated AS (
            SELECT {with_kept}, {ROW}, {GONE}, max({AT}) OVER so_far AS {VALID_FROM},
                   coalesce(max({VERSION}) OVER so_far, 0)
                       + count(*) FILTER ({ROW} >= 0 AND NOT {GONE}) OVER so_far AS {VERSION}
            FROM changes WINDOW so_far AS (PARTITION BY {by_key} ORDER BY {ROW})
        )
        SELECT {with_kept}, {VERSION}, {VALID_FROM},
               lead({VALID_FROM}) OVER (PARTITION BY {by_key} ORDER BY {ROW}) AS {VALID_TO}
        FROM dated QUALIFY NOT {GONE} AND ({ROW} >= 0 OR {VALID_TO} IS NOT NULL)"""


def _now() -> str:
    return f"TIMESTAMPTZ '{datetime.now(UTC).isoformat()}'"
