"""A table as it is now: what the catalog says, together with what Nova recorded."""

from __future__ import annotations

from dataclasses import dataclass

from msgspec.structs import replace

from airflow_nova.providers.sink_receipt import Receipt
from airflow_nova.providers.sql_sink.dialect import Column, Dialect, Layout, Session
from airflow_nova.providers.sql_sink.ledger import Ledger, State
from airflow_nova.resources.ingest import TableOptions


@dataclass(frozen=True)
class Held:
    layout: Layout | None
    """None if there is no such table."""
    columns: dict[str, Column]
    state: State
    is_rolled_back: bool = False

    @property
    def key(self) -> list[str]:
        return self.layout.key if self.layout else []

    @property
    def has_own_key(self) -> bool:
        return self.layout is None or tuple(self.key) in self.state.keys

    @property
    def is_all_own(self) -> bool:
        return self.has_own_key and all(
            column.is_own and column.is_required == (name in self.key)
            for name, column in self.columns.items()
        )


def inspect(dialect: Dialect, session: Session, table: str, identity: str) -> Held:
    state, layout = Ledger(session).read(table), session.layout(table)
    if layout is None:
        return Held(None, {}, State())
    columns = {c.name: c.column(is_required=c.name in layout.required) for c in state.own_columns(layout)}
    if others := layout.types.keys() - columns.keys():
        with dialect.source() as source, source.read(table, TableOptions()) as read:
            types = {field.name.lower(): field.type for field in read.schema}
            types |= {field.name: field.type for field in read.schema}
        for name in others:
            columns[name] = Column(name, types[name], layout.types[name], name in layout.required, False)
    # A dump that was restored into another database has new numbers, and brought its ledger along.
    is_remade = state.database == identity and state.number != layout.number
    is_rolled_back = is_remade or (state.has_rows and not session.exists(session.table(table)))
    if is_rolled_back:
        state = replace(state, receipt=Receipt(state.receipt.checkpoint, (), state.receipt.commits))
    return Held(layout, {name: columns[name] for name in layout.types}, state, is_rolled_back)
