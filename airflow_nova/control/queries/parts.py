"""Where a held statement's rows wait: in the scratch folder, or in the store if servers share that."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Protocol

from sqlalchemy import delete, select

from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.queries import StatementPartRow
from airflow_nova.providers.storage_faults import reporting_storage_faults


class Parts(Protocol):
    def write(self, statement_id: str, name: str, content: bytes) -> None: ...

    def read(self, statement_id: str, name: str) -> bytes | None: ...

    def statement_ids(self) -> set[str]: ...

    def remove(self, statement_id: str) -> None: ...


class PartFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, statement_id: str, name: str, content: bytes) -> None:
        with reporting_storage_faults():
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            (self._folder / statement_id).mkdir(exist_ok=True)
            (self._folder / statement_id / name).write_bytes(content)

    def read(self, statement_id: str, name: str) -> bytes | None:
        try:
            return (self._folder / statement_id / name).read_bytes()
        except FileNotFoundError:
            return None

    def statement_ids(self) -> set[str]:
        return {path.name for path in self._folder.glob("*")}

    def remove(self, statement_id: str) -> None:
        shutil.rmtree(self._folder / statement_id, ignore_errors=True)


class PartRows:
    """Not objects, which every worker may read."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def write(self, statement_id: str, name: str, content: bytes) -> None:
        with self._store.write_apart() as session:
            session.add(StatementPartRow(statement_id=statement_id, name=name, content=content))

    def read(self, statement_id: str, name: str) -> bytes | None:
        content = select(StatementPartRow.content).filter_by(statement_id=statement_id, name=name)
        with self._store.read() as session:
            return session.scalar(content)

    def statement_ids(self) -> set[str]:
        with self._store.read() as session:
            return set(session.scalars(select(StatementPartRow.statement_id).distinct()))

    def remove(self, statement_id: str) -> None:
        with self._store.write_apart() as session:
            session.execute(delete(StatementPartRow).filter_by(statement_id=statement_id))
