"""A person's saved queries. Nobody else sees them, administrators included."""

import re
from dataclasses import dataclass

from sqlalchemy import func, select

from airflow_nova.control.caller import Caller
from airflow_nova.control.queries.views import SavedQuery, epoch_ms
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.queries import SavedQueryRow
from airflow_nova.errors import ConfigError, NotFoundError

_MOST_CHARACTERS = {"title": 200, "sql": 100_000, "warehouse": 200}
_MOST_SAVED = 1000


@dataclass
class SavedQueries:
    store: Store

    def all(self, caller: Caller) -> list[SavedQuery]:
        own = select(SavedQueryRow).filter_by(sub=caller.sub).order_by(SavedQueryRow.id.desc())
        with self.store.read() as session:
            return [_view(row) for row in session.scalars(own)]

    def create(self, caller: Caller, title: str, sql: str, warehouse: str) -> SavedQuery:
        fields = {"title": title.strip(), "sql": sql, "warehouse": warehouse.strip()}
        for name, most in _MOST_CHARACTERS.items():
            if name != "warehouse" and not fields[name].strip():
                raise ConfigError(f"{name} is empty")
            if len(fields[name]) > most or "\0" in fields[name]:
                raise ConfigError(f"{name} must be at most {most:,} characters, with no NUL")
        with self.store.write() as session:
            if (
                session.scalars(select(func.count()).where(SavedQueryRow.sub == caller.sub)).one()
                >= _MOST_SAVED
            ):
                raise ConfigError(f"you have {_MOST_SAVED:,} saved queries, which is the limit; delete one")
            session.add(row := SavedQueryRow(sub=caller.sub, **fields))
        return _view(row)

    def remove(self, caller: Caller, number: str) -> None:
        with self.store.write() as session:
            row = session.get(SavedQueryRow, int(number)) if re.fullmatch(r"[0-9]{1,18}", number) else None
            if row is None or row.sub != caller.sub:
                raise NotFoundError("no such saved query")
            session.delete(row)


def _view(row: SavedQueryRow) -> SavedQuery:
    saved_at = epoch_ms(row.created_at)
    return SavedQuery(
        id=row.id,
        title=row.title,
        sql=row.sql,
        warehouse=row.warehouse,
        created_at=saved_at,
        updated_at=saved_at,
    )
