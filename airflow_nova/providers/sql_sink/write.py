"""One write to a table, from its stage to its commit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa

from airflow_nova.errors import CommitUnknownError, NovaError, UnavailableError
from airflow_nova.providers.sink import DELETED, Mode, Shape
from airflow_nova.providers.sink_receipt import lost_race
from airflow_nova.providers.sink_values.casts import Blame
from airflow_nova.providers.source import TableRead
from airflow_nova.providers.sql_sink.dialect import Column, Dialect
from airflow_nova.providers.sql_sink.held import Held, inspect
from airflow_nova.providers.sql_sink.ledger import Ledger
from airflow_nova.providers.sql_sink.plan import Plan, plan_write
from airflow_nova.providers.sql_sink.publish import Publication
from airflow_nova.providers.sql_sink.stage import STAGE_NAME, Piece, Stage, Staging, staging

_TURN_SECONDS = 3600
"""For another load's commit of the same table."""
_SETTLE_SECONDS = 60


@dataclass(frozen=True)
class Opened:
    dialect: Dialect
    identity: str
    table: str
    label: str
    held: Held


@contextmanager
def open_write(opened: Opened, shape: Shape, mode: Mode, write_id: str | None) -> Iterator[SqlWrite]:
    dialect, held = opened.dialect, opened.held
    for name in shape.schema.names:
        dialect.check_name(f"{opened.label}, column {name}", name)
    plan = plan_write(dialect, opened.label, held, shape, mode)
    columns = [replace(column, is_required=column.name in shape.key) for column in plan.columns]
    if mode == "merge":
        columns += dialect.columns(pa.schema({DELETED: pa.bool_()}), ())
    with staging(dialect, columns, Blame(opened.label, shape.key)) as staged:
        if held.layout is None or (mode == "replace" and held.is_all_own):
            with dialect.session(opened.label) as session:
                # While it is empty: later, this would write its rows a second time.
                if held.layout is None or session.can_swap(opened.table, staged.stage.name):
                    session.keep(staged.stage.name)
                    session.commit()
        yield SqlWrite(opened, staged, plan, shape, mode, write_id)


@dataclass(frozen=True)
class SqlWrite:
    opened: Opened
    staged: Staging
    plan: Plan
    shape: Shape
    mode: Mode
    write_id: str | None

    @property
    def target(self) -> Stage:
        return self.staged.stage

    def pipe(self, read: TableRead) -> tuple[list[Piece], int] | None:
        with self.opened.dialect.session(self.opened.label) as session:
            if (piped := session.pipe(read, self.target.name, self.target.columns)) is None:
                return None
            session.commit()
        rows, size = piped
        return [Piece(rows, size, is_frozen=True)], rows

    def commit(self, pieces: Sequence[Piece], checkpoint: str) -> int:
        publication = None
        try:
            with self.staged.guard:
                publication = self._publication(pieces, checkpoint)
                publication.run()
        except UnavailableError:
            if not (publication and publication.may_have_landed and self._has_landed()):
                raise
        except NovaError as error:
            # The server names the stage, which means nothing to the user.
            raise type(error)(STAGE_NAME.sub(lambda _: self.opened.table, str(error))) from error
        return sum(piece.bytes for piece in pieces)

    @property
    def _token(self) -> str:
        return self.target.name.rpartition("_")[2]

    def _publication(self, pieces: Sequence[Piece], checkpoint: str) -> Publication:
        opened, session = self.opened, self.staged.session
        session.lock(opened.table, _TURN_SECONDS)
        held = inspect(opened.dialect, session, opened.table, opened.identity)
        receipt = held.state.receipt
        receipt.check(opened.label, opened.held.state.receipt.checkpoint, self.write_id)
        plan = plan_write(opened.dialect, opened.label, held, self.shape, self.mode)
        was_undone = held.is_rolled_back and not opened.held.is_rolled_back and self.mode != "replace"
        if was_undone or _types(plan.columns) != _types(self.plan.columns):
            raise lost_race(opened.label)
        return Publication(
            session=session,
            table=opened.table,
            identity=opened.identity,
            held=held,
            plan=plan,
            stage=self.target,
            mode=self.mode,
            key=self.shape.key,
            receipt=receipt.after(checkpoint, self.write_id, self._token),
            pieces=pieces,
        )

    def _has_landed(self) -> bool:
        opened = self.opened
        try:
            with opened.dialect.session(opened.label) as session:
                # The lost session has the lock for as long as it could still commit.
                session.lock(opened.table, _SETTLE_SECONDS)
                return self._token in Ledger(session).read(opened.table).receipt.commits
        except NovaError as error:
            raise CommitUnknownError(
                f"{opened.label}: the reply to the commit was lost, and the database cannot be asked; "
                "run again, which repeats nothing"
            ) from error


def _types(columns: Sequence[Column]) -> list[str]:
    return [column.sql for column in columns]
