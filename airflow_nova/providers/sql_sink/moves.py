"""The statements that move rows from a stage into its table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from airflow_nova.errors import DataError
from airflow_nova.providers.sink import DELETED
from airflow_nova.providers.sink_values.kinds import is_text
from airflow_nova.providers.sql_sink.dialect import Column, Session
from airflow_nova.providers.sql_sink.plan import Plan


def matching(session: Session, table: str, stage: str, key: Sequence[Column]) -> str:
    """Someone else's column may ignore case or trailing spaces. Keys that differ so are still two keys."""
    conditions = []
    for column in key:
        held, staged = (f"{session.table(name)}.{session.quote(column.name)}" for name in (table, stage))
        conditions.append(f"{held} = {staged}")
        if is_text(column.type) and not column.is_own:
            conditions.append(f"{session.exactly(held)} = {session.exactly(staged)}")
    return " AND ".join(conditions)


@dataclass(frozen=True)
class Moves:
    """Each returns the number of staged rows that it accounted for."""

    session: Session
    table: str
    stage: str
    plan: Plan
    key: Sequence[Column] = ()
    is_distinct: bool = True
    """The write promised that no two of its rows share this key."""

    @property
    def _match(self) -> str:
        return matching(self.session, self.table, self.stage, self.key)

    def insert(self) -> int:
        session = self.session
        names = session.names(column.name for column in self.plan.columns)
        return session.execute(
            f"INSERT INTO {session.table(self.table)} ({names}) {session.insert_option} "
            f"SELECT {names} FROM {session.table(self.stage)}"
        )

    def merge(self, *, is_unique: bool) -> int:
        session, stage = self.session, self.session.table(self.stage)
        is_deleted = f"{stage}.{session.quote(DELETED)}"
        session.delete_matched(self.table, self.stage, f"{self._match} AND {is_deleted}")
        return session.execute(f"DELETE FROM {stage} WHERE {is_deleted}") + self._upsert(is_unique=is_unique)

    def mirror(self, *, is_unique: bool) -> int:
        """Replaces the rows, but deletes only those whose key is gone: others may refer to the rest."""
        table, stage = map(self.session.table, (self.table, self.stage))
        self.session.execute(
            f"DELETE FROM {table} WHERE NOT EXISTS (SELECT 1 FROM {stage} WHERE {self._match})"
        )
        return self._upsert(is_unique=is_unique)

    def _upsert(self, *, is_unique: bool) -> int:
        """Only by inner joins, which the stage's index alone keeps linear."""
        session = self.session
        if not (self.is_distinct and all(column.is_own for column in self.key)):
            self._refuse_repeats()
        if not is_unique and self._matches_several():
            session.delete_matched(self.table, self.stage, self._match)
            return self.insert()
        stage = session.table(self.stage)
        values = {c.name: f"{stage}.{session.quote(c.name)}" for c in self.plan.columns if c not in self.key}
        if values := values | {column.name: "NULL" for column in self.plan.lacking}:
            session.update_matched(self.table, self.stage, self._match, values)
        return session.delete_matched(self.stage, self.table, self._match) + self.insert()

    def _refuse_repeats(self) -> None:
        """Two staged rows would both update one of the table's, and one of them would be lost."""
        session = self.session
        names = (session.quote(column.name) for column in self.key)
        key = ", ".join(
            session.exactly(name) if is_text(column.type) else name
            for name, column in zip(names, self.key, strict=True)
        )
        repeated = f"SELECT {key} FROM {session.table(self.stage)} GROUP BY {key} HAVING count(*) > 1 LIMIT 1"
        for row in session.fetch(repeated):
            values = (value.decode(errors="replace") if isinstance(value, bytes) else value for value in row)
            named = ", ".join(
                f"{column.name} = {value}" for column, value in zip(self.key, values, strict=True)
            )
            raise DataError(
                f"{session.subject}: several rows have {named[:200]}, which the table takes for one key; "
                "remove the repeats, or change the table's key"
            )

    def _matches_several(self) -> bool:
        table, stage = map(self.session.table, (self.table, self.stage))
        key = ", ".join(f"{stage}.{self.session.quote(column.name)}" for column in self.key)
        return self.session.exists(
            f"{table} JOIN {stage} ON {self._match} GROUP BY {key} HAVING count(*) > 1"
        )
