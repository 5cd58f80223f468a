"""Messages as rows. Slack and mailboxes give the same columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from airflow_nova.errors import ConfigError
from airflow_nova.providers.column_options import choose_columns
from airflow_nova.providers.source import TableRead
from airflow_nova.resources.ingest import TableOptions

_BATCH_ITEMS = 100


class Item(NamedTuple):
    item_id: str
    thread_id: str | None
    sent_at: datetime
    author: str | None
    recipients: str | None
    subject: str | None
    text: str
    attachments: str | None
    """Their names, one a line."""


_SCHEMA = pa.schema(
    (name, pa.timestamp("us", "UTC") if name == "sent_at" else pa.string()) for name in Item._fields
)


def read_of(table: str, options: TableOptions, items: Callable[[], Iterable[Item]]) -> TableRead:
    if options.where or options.types or options.cursor:
        raise ConfigError(f"{table}: messages have no `where`, `types` or `cursor`; filter them in `config`")
    schema = pa.schema(map(_SCHEMA.field, choose_columns(table, _SCHEMA.names, options)))

    def batches() -> Iterator[pa.RecordBatch]:
        rest = iter(items())
        while some := list(islice(rest, _BATCH_ITEMS)):
            yield pa.RecordBatch.from_pylist([item._asdict() for item in some], schema)

    return TableRead(schema, [batches], key=["item_id"])


def read_of_list(table: str, options: TableOptions, items: list[Item]) -> TableRead:
    return replace(read_of(table, options, lambda: items), estimated_rows=len(items))


def storable(text: object) -> str:
    """A sender may write half a character, or a NUL, which no database takes. Both become U+FFFD."""
    return str(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "\ufffd")
