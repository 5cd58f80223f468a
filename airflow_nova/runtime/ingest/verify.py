"""Compares what a load wrote with its source as it is now, by content."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

import pyarrow as pa

from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.providers.change_log import OP
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.names import quote_identifier
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.ingest.choices import fields_of, last_of_each_key, not_in, older_than_held
from airflow_nova.runtime.ingest.destination import Destination
from airflow_nova.runtime.ingest.load import open_load_sink, opened_source
from airflow_nova.runtime.ingest.pool import WorkerPool
from airflow_nova.runtime.ingest.reads import winners
from airflow_nova.runtime.ingest.route import Route
from airflow_nova.runtime.ingest.scratch import ROW, Mask, Scratch, Spool, all_same, listed
from airflow_nova.runtime.ingest.tables import choose_tables
from airflow_nova.runtime.ingest.unchanged import SEQUENCE

ROWS_NAMED = 10


@dataclass(frozen=True)
class Finding:
    what: str
    rows: int
    examples: list[str]
    """Keys or, in a table without one, whole rows."""
    is_fault: bool = True


@dataclass(frozen=True)
class Comparison:
    table: str
    rows: int = 0
    findings: list[Finding] = field(default_factory=list)
    error: str | None = None

    @property
    def is_same(self) -> bool:
        return self.error is None and not any(finding.is_fault for finding in self.findings)


def verify_load(spec: Ingest, context: TaskContext) -> Iterator[Comparison]:
    with (
        opened_source(spec, context) as (spec, source),
        open_load_sink(spec, context) as sink,
        closing(WorkerPool()) as pool,
    ):
        route = Route(spec, source, sink, context, pool)
        for table in choose_tables(spec, source):
            destination = Destination(route, table)
            try:
                with destination.scratch() as scratch:
                    comparison = _compare(destination, scratch)
            except NovaError as error:
                comparison = Comparison(destination.name, error=str(error))
            yield comparison


def _compare(destination: Destination, scratch: Scratch) -> Comparison:
    route = destination.route
    if destination.table.schema is None:
        raise ConfigError("it has not been loaded")
    source = _source_rows(destination, scratch)
    progress = destination.saved or destination.fingerprint("full")
    if (latest := winners(destination, source, progress, against_table=False)) is not None:
        source = scratch.spool(source.schema, source.batches(latest))
    held = _held_rows(destination, scratch)
    lacking, surplus = not_in(source, held, counting=True), not_in(held, source, counting=True)

    key, is_log = destination.key, route.spec.is_cdc
    has_versions = destination.write == "append" and not is_log
    outdated = lacking & False
    if (version := destination.options.version) and key and lacking.any():
        outdated = older_than_held(source, destination.table, key, destination.column(version, "version"))
        lacking &= ~outdated
    differing = lacking & _has_key_in(source, held, key) if key else lacking & False
    repeated = surplus & False
    if key and not has_versions:
        # A key's second row is one too many, whatever it holds.
        repeated = ~last_of_each_key(held, key)
        surplus &= ~(repeated | _has_key_in(held, source, key))
    # A topic forgets its old messages, and the table does not. Only an upsert or an append can be shared.
    keeps_more = (destination.write in ("append", "upsert") and not is_log) or route.spec.source.topic
    is_partial = route.spec.source.snapshot == "none"
    findings = [
        _finding("only in the source", source, lacking & ~differing, key, is_fault=not is_partial),
        _finding("with other values", source, differing, key),
        _finding("with a greater version in the destination", source, outdated, key, is_fault=False),
        _finding("only in the destination", held, surplus, key, is_fault=not keeps_more),
        _finding("with repeated keys", held, repeated, key),
    ]
    return Comparison(destination.name, source.rows, [finding for finding in findings if finding.rows])


def _source_rows(destination: Destination, scratch: Scratch) -> Spool:
    route, chosen = destination.route, destination.chosen
    if route.spec.source.topic is not None:
        from airflow_nova.providers.kafka.topic import Topic
        from airflow_nova.runtime.ingest.topic import TopicLoad

        assert isinstance(route.source, Topic)
        return TopicLoad(destination, route.source).replayed(scratch)
    with route.source.read(chosen.source_name, chosen.options) as read:
        destination.take_shape(read)
        return destination.spool(scratch, read)


def _held_rows(destination: Destination, scratch: Scratch) -> Spool:
    """The table's rows or, if it is a log of changes, those that it replays to."""
    schema, key = fields_of(destination.schema, destination.schema.names), destination.key
    if not (destination.route.spec.is_cdc and destination.write == "append"):
        return scratch.spool(schema, destination.table.rows(schema))
    if not key:
        raise ConfigError("it is a log of changes to a table without a key, which cannot be replayed")
    logged = pa.schema([*schema, pa.field(OP, pa.large_string()), pa.field(SEQUENCE, pa.int64())])
    events = scratch.spool(logged, destination.table.rows(logged)).view()
    replay = f"""
        SELECT {listed(schema.names)} FROM {events}
        WHERE {SEQUENCE} > (SELECT coalesce(max({SEQUENCE}), 0) FROM {events} WHERE {OP} = 'truncate')
        QUALIFY {SEQUENCE} = max({SEQUENCE}) OVER (PARTITION BY {listed(key)}) AND {OP} <> 'delete'"""
    return scratch.spool(schema, scratch.query(replay, schema))


def _has_key_in(spool: Spool, other: Spool, key: list[str]) -> Mask:
    sql = (
        f"SELECT a.{ROW} FROM {spool.view(key)} a SEMI JOIN {other.view(key)} b ON {all_same(key, 'a', 'b')}"
    )
    return spool.scratch.mask(sql, spool.rows)


def _finding(what: str, spool: Spool, rows: Mask, key: list[str], is_fault: bool = True) -> Finding:
    if not rows.any():
        return Finding(what, 0, [])
    columns = key or spool.schema.names
    shown = ", ".join(f"left({quote_identifier(column)}::VARCHAR, 60)" for column in columns)
    first = spool.scratch.run(
        f"SELECT {shown} FROM {spool.view(columns, rows)} ORDER BY {listed(columns)} LIMIT {ROWS_NAMED}"
    )
    examples = [
        ", ".join(
            f"{column} = {'NULL' if text is None else repr(text)}"
            for column, text in zip(columns, row, strict=True)
        )
        for row in first
    ]
    return Finding(what, int(rows.sum()), examples, is_fault)
