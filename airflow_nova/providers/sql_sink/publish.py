"""Puts staged rows, changed columns and the new state in place, so that they take effect together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from airflow_nova.errors import ConfigError
from airflow_nova.providers.sink import DELETED, Mode
from airflow_nova.providers.sink_receipt import Receipt, lost_race
from airflow_nova.providers.sql_sink.dialect import Column, Layout, Session
from airflow_nova.providers.sql_sink.held import Held
from airflow_nova.providers.sql_sink.ledger import Ledger, OwnColumn, State
from airflow_nova.providers.sql_sink.moves import Moves
from airflow_nova.providers.sql_sink.plan import Plan
from airflow_nova.providers.sql_sink.stage import Piece, Stage, check_count


@dataclass
class Publication:
    """The session holds the table's lock, and `held` and `plan` were made under it."""

    session: Session
    table: str
    identity: str
    held: Held
    plan: Plan
    stage: Stage
    mode: Mode
    key: Sequence[str]
    receipt: Receipt
    pieces: Sequence[Piece]
    may_have_landed: bool = field(default=False, init=False)

    def run(self) -> None:
        layout = self.held.layout
        if layout is None:
            self._finish_stage()
            return self._swap(self.stage.name)
        self._refuse_nulls()
        if self.mode == "replace" and self._can_swap():
            return self._swap(self.stage.name)
        if self.plan.needs_old_rows_gone and not self.session.can_undo_ddl:
            return self._rebuild()
        return self._write_in_place(layout)

    @property
    def _rows(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    @property
    def _is_frozen(self) -> bool:
        return [piece.is_frozen for piece in self.pieces] == [True]

    def _columns(self, names: Sequence[str]) -> list[Column]:
        return [column for column in self.plan.columns if column.name in names]

    def _layout(self, table: str) -> Layout:
        if (layout := self.session.layout(table)) is None:
            raise lost_race(self.session.subject)
        return layout

    def _can_swap(self) -> bool:
        session, stage = self.session, self.stage.name
        if not (self.held.is_all_own and session.can_swap(self.table, stage)):
            return False
        self._finish_stage()
        return session.seize(self.table, stage, is_frozen=self._is_frozen)

    def _finish_stage(self) -> None:
        """Makes it fit to be the table. The key's index is built at once, not row by row."""
        session, stage = self.session, self.session.table(self.stage.name)
        if not self._is_frozen:
            check_count(session.subject, self._rows, session.fetch(f"SELECT count(*) FROM {stage}")[0][0])
        if self.mode == "merge":
            session.execute(f"DELETE FROM {stage} WHERE {session.quote(DELETED)}")
            session.execute(f"ALTER TABLE {stage} DROP COLUMN {session.quote(DELETED)}")
        session.keep(self.stage.name)
        self._add_key(self.stage.name, self.key)

    def _add_key(self, table: str, key: Sequence[str]) -> None:
        if key:
            session = self.session
            session.execute(f"ALTER TABLE {session.table(table)} ADD PRIMARY KEY ({session.names(key)})")

    def _swap(self, stage: str) -> None:
        session, ledger = self.session, Ledger(self.session)
        state = self._state(stage)
        if not session.can_undo_ddl:
            ledger.save(self.table, self.held.state, pending=(stage, state))
        self.may_have_landed = not session.can_undo_ddl
        session.swap(self.table, stage, exists=self.held.layout is not None)
        ledger.save(self.table, state)
        self.may_have_landed = True
        session.commit()

    def _rebuild(self) -> None:
        session, copy = self.session, f"{self.stage.name}_new"
        session.empty_copy(self.table, copy)
        if self.plan.alters:
            session.alter(copy, self.plan)
        self._add_key(copy, self.plan.new_key)
        check_count(session.subject, self._rows, Moves(session, copy, self.stage.name, self.plan).insert())
        self._swap(copy)

    def _write_in_place(self, layout: Layout) -> None:
        session, table = self.session, self.session.table(self.table)
        key = self._columns(self.key if self.mode == "merge" else self._mirror_key(layout))
        moves = Moves(session, self.table, self.stage.name, self.plan, key, is_distinct=bool(self.key))
        if key:
            session.prepare_join(self.stage.name, key)
        empties = self.mode == "replace" and not key
        empties_first = empties and self.plan.needs_old_rows_gone
        if empties_first:
            session.execute(f"DELETE FROM {table}")
        self._alter()
        session.begin()
        if empties and not empties_first:
            session.execute(f"DELETE FROM {table}")
        is_unique = set(self._layout(self.table).key) == {column.name for column in key}
        if not key:
            written = moves.insert()
        else:
            written = (moves.merge if self.mode == "merge" else moves.mirror)(is_unique=is_unique)
        check_count(session.subject, self._rows, written)
        Ledger(session).save(self.table, self._state(self.table))
        self.may_have_landed = True
        session.commit()

    def _mirror_key(self, layout: Layout) -> Sequence[str]:
        """By which a replace matches old rows with new. Deleting them all could cascade to other tables."""
        if self.mode != "replace" or not layout.may_be_referenced:
            return ()
        key = self.key or layout.key
        if key and len(self._columns(key)) == len(key) and not self.plan.drops_key:
            return key
        if layout.is_referenced:
            raise ConfigError(
                f"{self.session.subject}: a foreign key refers to it, so a replace must match its rows; "
                "set `key` to the columns that are referred to"
            )
        return ()

    def _alter(self) -> None:
        session, plan, old = self.session, self.plan, self.held.state
        key = plan.new_key
        if not (plan.alters or key):
            return
        if not session.can_undo_ddl:
            # Whether or not the load gets further, the table's columns and key stay known as Nova's.
            keys = (*old.keys, (), tuple(key)) if plan.drops_key or key else old.keys
            columns = (*old.columns, *self._own_columns(self._layout(self.stage.name)))
            Ledger(session).save(self.table, replace(old, columns=columns, keys=keys))
        if plan.alters:
            session.alter(self.table, plan)
        if key and session.can_index(self._columns(key)) and self._is_unique(key):
            self._add_key(self.table, key)

    def _is_unique(self, key: Sequence[str]) -> bool:
        session = self.session
        has_null = " OR ".join(f"count({session.quote(name)}) = 0" for name in key)
        groups = f"{session.table(self.table)} GROUP BY {session.names(key)}"
        return not session.exists(f"{groups} HAVING count(*) > 1 OR {has_null}")

    def _refuse_nulls(self) -> None:
        """Before anything is altered. MySQL would also put a time or a serial number in place of one."""
        session, blame = self.session, self.stage.blame
        required = [c.name for c in self.plan.columns if c.is_required and c.name not in self.key]
        if not required:
            return
        shown = blame.row_columns([column.name for column in self.plan.columns])
        tests = [f"{session.quote(name)} IS NULL" for name in required]
        is_kept = f"NOT {session.quote(DELETED)}" if self.mode == "merge" else "TRUE"
        for row in session.fetch(
            f"SELECT {session.names(shown)}, {', '.join(tests)} FROM {session.table(self.stage.name)} "
            f"WHERE {is_kept} AND ({' OR '.join(tests)}) LIMIT 1"
        ):
            column = required[row[len(shown) :].index(True)]
            named = dict(zip(shown, row, strict=False))
            raise blame.of_row(named, column, "found NULL, but the table's column is NOT NULL")

    def _own_columns(self, layout: Layout) -> list[OwnColumn]:
        return [OwnColumn.of(column, layout) for column in self.plan.columns if column.is_own]

    def _state(self, table: str) -> State:
        """Of the write as `table` now holds it."""
        layout, old = self._layout(table), self.held.state
        lacking = {column.name for column in self.plan.lacking}
        return State(
            receipt=self.receipt,
            columns=(*(c for c in old.own_columns(layout) if c.name in lacking), *self._own_columns(layout)),
            keys=(tuple(layout.key),) if self.held.has_own_key else (),
            has_rows=self.session.exists(self.session.table(table)),
            database=self.identity,
            number=layout.number,
        )
