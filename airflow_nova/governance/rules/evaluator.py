"""Evaluates expressions on Arrow columns. A row that makes one fail is marked, and the others go on."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from airflow_nova.errors import SqlError
from airflow_nova.governance.rules.expressions import Expression
from airflow_nova.governance.rules.kernels import kernel_for
from airflow_nova.governance.rules.masks import Mask, is_null
from airflow_nova.providers.embedded.session import Session


class Evaluated(NamedTuple):
    values: pa.Array
    failed: Mask


class Evaluator:
    """May be used from several threads."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._sessions: dict[int, Session] = {}

    @property
    def session(self) -> Session:
        """This thread's. It can open no file."""
        thread = threading.get_ident()
        if thread not in self._sessions:
            self._sessions[thread] = Session(frozenset(), self._scratch, None, for_write=False)
        return self._sessions[thread]

    def evaluate(self, expressions: Sequence[Expression], rows: pa.RecordBatch) -> list[Evaluated]:
        quick = [_by_kernel(expression, rows) for expression in expressions]
        others = [expression for expression, found in zip(expressions, quick, strict=True) if found is None]
        results = iter(self._by_engine(others, rows) if others else ())
        return [found or next(results) for found in quick]

    def close(self) -> None:
        for session in self._sessions.values():
            session.close()

    def _by_engine(self, expressions: Sequence[Expression], rows: pa.RecordBatch) -> list[Evaluated]:
        used = sorted({column for expression in expressions for column in expression.columns})
        rows = rows.select(used) if used else pa.record_batch({"_": pa.nulls(len(rows), pa.bool_())})
        plain = [expression.sql for expression in expressions]
        try:
            return self._plainly(plain, rows)
        except SqlError:
            # What fails on no rows at all is the fault of the expression.
            kinds = [column.type for column in self._select(plain, rows[:0])]
        return self._guardedly(plain, kinds, rows)

    def _plainly(self, plain: list[str], rows: pa.RecordBatch) -> list[Evaluated]:
        return [Evaluated(values, np.zeros(len(rows), bool)) for values in self._select(plain, rows)]

    def _guardedly(self, plain: list[str], kinds: list[pa.DataType], rows: pa.RecordBatch) -> list[Evaluated]:
        try:
            # The struct tells a failure from a result that is NULL.
            packed = self._select([f"TRY(struct_pack(v := {sql}))" for sql in plain], rows)
            return [Evaluated(column.flatten()[0], is_null(column)) for column in packed]
        except SqlError:
            return [self._by_halves(sql, kind, rows) for sql, kind in zip(plain, kinds, strict=True)]

    def _by_halves(self, sql: str, kind: pa.DataType, rows: pa.RecordBatch) -> Evaluated:
        """For the few errors that TRY lets through."""
        try:
            return self._plainly([sql], rows)[0]
        except SqlError:
            if len(rows) <= 1:
                return Evaluated(pa.nulls(len(rows), kind), np.ones(len(rows), bool))
        middle = len(rows) // 2
        halves = [self._by_halves(sql, kind, half) for half in (rows[:middle], rows[middle:])]
        values, failed = zip(*halves, strict=True)
        return Evaluated(pa.concat_arrays(values), np.concatenate(failed))

    def _select(self, items: list[str], rows: pa.RecordBatch) -> list[pa.Array]:
        session = self.session
        session.register("batch", pa.Table.from_batches([rows]))
        selected = ", ".join(f"{item} AS _{index}" for index, item in enumerate(items))
        with session.stream(f"SELECT {selected} FROM batch", batch_rows=len(rows) + 1) as reader:
            return [
                each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in reader.read_all()
            ]


def _by_kernel(expression: Expression, rows: pa.RecordBatch) -> Evaluated | None:
    if len(expression.columns) == 1 and (kernel := kernel_for(expression.sql)):
        # The engine says what is wrong with a pattern that Arrow refuses.
        with suppress(pa.ArrowException):
            return Evaluated(kernel(rows[expression.columns[0]]), np.zeros(len(rows), bool))
    return None
