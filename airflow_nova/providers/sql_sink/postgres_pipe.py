"""Copies rows from one Postgres to another in binary form, without looking at them."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from airflow_nova.providers.postgres.scan import Scan
from airflow_nova.providers.sink_values.kinds import is_text
from airflow_nova.providers.sql_sink.dialect import Column
from airflow_nova.resources.names import quote_identifier

BLOCK_BYTES = 2**16


class _Counted(io.FileIO):
    size = 0
    has_ended = False

    def read(self, size: int | None = -1) -> bytes:
        block = super().read(size)
        self.size += len(block)
        self.has_ended = not block
        return block


def selection(scan: Scan, columns: Sequence[Column]) -> str | None:
    """What to select so that each value is in its column's type, if that leaves every value as it is."""
    expressions = []
    for source, column in zip(scan.columns, columns, strict=False):
        if source.native_type == column.sql:
            expressions.append(f"{quote_identifier(source.name)}::{column.sql}")
        elif is_text(source.type) and column.sql == "text":
            expressions.append(source.spelt)
        else:
            return None
    # What is left over is a merge's flag for deleted rows.
    return ", ".join([*expressions, *["false"] * (len(columns) - len(expressions))])


def copy_part(scan: Scan, selected: str, receive: Callable[[Any], int]) -> tuple[int, int, int]:
    """Returns the rows sent, the rows that `receive` counted, and the bytes."""
    outlet, inlet = os.pipe()
    with ThreadPoolExecutor(1) as thread, _Counted(outlet) as stream:
        # Closing the stream ends the sender too.
        sending = thread.submit(_send, scan, selected, inlet)
        try:
            received = receive(stream)
        except Exception:
            if stream.has_ended:
                sending.result()  # If the source broke off, it knows why.
            raise
        return sending.result(), received, stream.size


def _send(scan: Scan, selected: str, inlet: int) -> int:
    # The buffer keeps Python from running for each row.
    with io.BufferedWriter(io.FileIO(inlet, "w"), BLOCK_BYTES) as stream, scan.opened() as cursor:
        cursor.copy_expert(f"COPY (SELECT {selected} {scan.rows_sql}) TO STDOUT (FORMAT binary)", stream)
        return cursor.rowcount
