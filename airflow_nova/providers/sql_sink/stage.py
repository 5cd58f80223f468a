"""Tables that hold a write's rows until it commits. A session's lock on its name says that one is in use."""

from __future__ import annotations

import logging
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import DataError, NovaError
from airflow_nova.providers.sink import DELETED
from airflow_nova.providers.sink_values.casts import Blame, Unfit, cast_exactly, elements, refuse, slices
from airflow_nova.providers.sink_values.kinds import is_bytes, is_text
from airflow_nova.providers.sink_values.text import encoded, spelled
from airflow_nova.providers.sql_sink.dialect import Column, Dialect, Session
from airflow_nova.providers.sql_sink.ledger import Ledger

log = logging.getLogger(__name__)
STAGE_NAME = re.compile("_nova_stage_[0-9a-f]{16}")
_RELEASE_SECONDS = 5


class Piece(NamedTuple):
    rows: int
    bytes: int
    is_frozen: bool = False


@dataclass(frozen=True)
class Stage:
    dialect: Dialect
    name: str
    columns: Sequence[Column]
    blame: Blame

    def write(self, batches: Iterable[pa.RecordBatch]) -> list[Piece]:
        rows = size = 0
        with self.dialect.session(self.blame.table) as session:
            session.begin()
            for batch in slices(batches):
                texts = [self._texts(batch, column) for column in self.columns]
                written, sent = session.insert(self.name, texts, batch, self.blame)
                check_count(self.blame.table, len(batch), written)
                rows, size = rows + written, size + sent
            session.commit()
        return [Piece(rows, size)]

    def _texts(self, batch: pa.RecordBatch, column: Column) -> pa.Array:
        if column.name == DELETED and DELETED not in batch.schema.names:
            return self._checked(pa.repeat(False, len(batch)), column)
        return self.blame.convert(batch, column.name, partial(self._checked, column=column))

    def _checked(self, values: pa.Array, column: Column) -> pa.Array:
        if column.name == DELETED:
            values = values.fill_null(False)
        if column.is_required and values.null_count:
            raise Unfit("cannot be part of a key")
        values = cast_exactly(values, column.type)
        (length, pattern), each = self.dialect.limits(column), elements(values)
        if length is not None and is_text(each.type):
            refuse(pc.greater(pc.utf8_length(each), length), f"is too long for {column.sql}")
        if pattern is not None:
            if pa.types.is_timestamp(each.type):  # Only its fraction matters, and its year may be far.
                each = each.cast(pa.time64("us"))
            text = encoded(each, "hex") if is_bytes(each.type) else spelled(each)
            fits = pc.match_substring_regex(text, f"(?s)^(?:{pattern})$")
            refuse(pc.invert(fits), f"has no exact form as {column.sql}")
        return self.dialect.spell(values, column)


class Staging(NamedTuple):
    stage: Stage
    session: Session
    """It holds the stage's lock."""
    guard: ExitStack
    """Ends that session."""


@contextmanager
def staging(dialect: Dialect, columns: Sequence[Column], blame: Blame) -> Iterator[Staging]:
    stage = Stage(dialect, f"_nova_stage_{secrets.token_hex(8)}", columns, blame)
    with dialect.session(blame.table) as session:
        Ledger(session).create()
        others = {found[0] for name in session.nova_tables() if (found := STAGE_NAME.match(name))}
        session.commit()
    for name in others:
        _clear(dialect, blame.table, name, patience=0)
    try:
        with ExitStack() as guard:
            keeper = guard.enter_context(dialect.session(blame.table))
            keeper.lock(stage.name, 0)
            with dialect.session(blame.table) as session:
                session.create(stage.name, list(map(session.definition, columns)), is_scratch=True)
                session.commit()
            yield Staging(stage, keeper, guard)
    finally:
        _clear(dialect, blame.table, stage.name, _RELEASE_SECONDS)


def _clear(dialect: Dialect, subject: str, stage: str, patience: float) -> None:
    """Drops a stage and the tables named after it, unless it is in use. A later write tries again."""
    try:
        with dialect.session(subject) as session:
            session.lock(stage, patience)
            for name in session.nova_tables():
                if name.startswith(stage):
                    Ledger(session).withdraw(name)
                    session.execute(f"DROP TABLE {session.table(name)}")
            session.commit()
    except NovaError as error:
        log.debug("Left %s: %s", stage, error)


def check_count(table: str, read: int, written: int) -> None:
    if read != written:
        raise DataError(
            f"{table}: {read} rows were read, but the database took {written}, so none was kept; "
            "look for a trigger or rule on the table that skips rows"
        )
