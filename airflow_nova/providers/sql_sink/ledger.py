"""The table `_nova_loads`, with a row for each table that Nova loads into a schema."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
import pyarrow as pa

from airflow_nova.providers.sink_receipt import Receipt
from airflow_nova.providers.sink_values.schemas import packed, unpacked
from airflow_nova.providers.sql_sink.dialect import Column, Layout, Session

LEDGER = "_nova_loads"
_PATIENCE_SECONDS = 60


class OwnColumn(msgspec.Struct, frozen=True):
    name: str
    sql: str
    found_as: str
    """The catalog's spelling of the type. Once that differs, someone has altered the column."""
    arrow: str
    """The database's type may not tell: JSON for a struct, or a small integer for a boolean."""

    @classmethod
    def of(cls, column: Column, layout: Layout) -> OwnColumn:
        return cls(column.name, column.sql, layout.types[column.name], packed(pa.schema({"": column.type})))

    def column(self, *, is_required: bool) -> Column:
        return Column(self.name, unpacked(self.arrow).types[0], self.sql, is_required)


class State(msgspec.Struct, frozen=True):
    receipt: Receipt = Receipt()
    columns: tuple[OwnColumn, ...] = ()
    """While a column is being altered it is here twice, as is the key."""
    keys: tuple[tuple[str, ...], ...] = ()
    """The primary key that Nova gave the table, which may be of no columns."""
    has_rows: bool = False
    database: str = ""
    number: int | None = None

    def own_columns(self, layout: Layout) -> Iterable[OwnColumn]:
        return {c.name: c for c in self.columns if layout.types.get(c.name) == c.found_as}.values()


@dataclass(frozen=True)
class Ledger:
    """A rename that commits by itself cannot share a transaction with the state.

    So the state is first saved as pending on the table to be renamed, and holds once that table is gone.
    """

    session: Session

    @property
    def _table(self) -> str:
        return self.session.table(LEDGER)

    def create(self) -> None:
        session = self.session
        if LEDGER in session.nova_tables():
            return
        session.lock(LEDGER, _PATIENCE_SECONDS)
        session.create_schema()
        if LEDGER not in session.nova_tables():
            name, text = session.name_type, session.text_type
            columns = [f"table_name {name} PRIMARY KEY", f"state {text} NOT NULL"]
            session.create(LEDGER, [*columns, f"pending_on {name}", f"pending_state {text}"])

    def read(self, table: str) -> State:
        if LEDGER not in self.session.nova_tables():
            return State()
        query = f"SELECT state, pending_on, pending_state FROM {self._table} WHERE {self._row(table)}"
        while rows := self.session.fetch(query):
            [(state, pending_on, pending_state)] = rows
            if pending_on is None or pending_on in self.session.nova_tables():
                return _parsed(state)
            if self.session.fetch(query) == rows:  # Else it was withdrawn and dropped, not renamed.
                return _parsed(pending_state)
        return State()

    def save(self, table: str, state: State, pending: tuple[str, State] | None = None) -> None:
        """The caller holds the table's lock."""
        pending_on, pending_state = (pending[0], _text(pending[1])) if pending else (None, None)
        values = {"state": _text(state), "pending_on": pending_on, "pending_state": pending_state}
        session = self.session
        if session.exists(f"{self._table} WHERE {self._row(table)}"):
            changes = ", ".join(f"{name} = {session.literal(value)}" for name, value in values.items())
            session.execute(f"UPDATE {self._table} SET {changes} WHERE {self._row(table)}")
        else:
            row = ", ".join(map(session.literal, (table, *values.values())))
            session.execute(f"INSERT INTO {self._table} (table_name, {', '.join(values)}) VALUES ({row})")

    def withdraw(self, stage: str) -> None:
        """Before the stage is dropped, which would else pass for its renaming."""
        waits = f"pending_on = {self.session.literal(stage)}"
        for (table,) in self.session.fetch(f"SELECT table_name FROM {self._table} WHERE {waits}"):
            self.session.execute(
                f"UPDATE {self._table} SET pending_on = NULL, pending_state = NULL "
                f"WHERE {self._row(table)} AND {waits}"
            )

    def _row(self, table: str) -> str:
        return f"table_name = {self.session.literal(table)}"


def _text(state: State) -> str:
    # In ASCII, which every database's encoding has.
    return json.dumps(msgspec.to_builtins(state))


def _parsed(text: str) -> State:
    return msgspec.convert(json.loads(text), State)
