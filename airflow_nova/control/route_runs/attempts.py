"""What an attempt has done, whether it reported its end or was killed on the way."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.store.tables import AttemptRow
from airflow_nova.resources.ingest import EVERY_TABLE, Ingest
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.progress import Progress, RunStatus
from airflow_nova.resources.results import TableResult, TaskResult


class TableState(NamedTuple):
    name: str
    """In the source."""
    status: RunStatus
    records: int = 0
    bytes: int = 0
    error: str | None = None


@dataclass(frozen=True)
class Work:
    number: int = 0
    """Of the attempt; 0 if none has begun."""
    result: TaskResult | None = None
    progress: Progress = field(default_factory=Progress)

    @classmethod
    def of(cls, row: AttemptRow | None) -> Work:
        if row is None:
            return cls()
        result = None if row.result is None else TaskResult.model_validate(row.result)
        return cls(row.number, result, Progress.model_validate(row.progress or {}))

    @classmethod
    def latest(cls, session: Session, run: int | None, task: str) -> Work:
        attempts = select(AttemptRow).filter_by(run=run, task=task).order_by(AttemptRow.number.desc())
        return cls.of(session.scalar(attempts.limit(1)))

    @property
    def tables(self) -> list[TableResult]:
        reported = {table.table: table for table in self.result.tables} if self.result else {}
        return list((self.progress.done | reported).values())

    @property
    def landed(self) -> list[TableResult]:
        return [table for table in self.tables if table.error is None]

    @property
    def has_succeeded(self) -> bool:
        return self.result is not None and self.result.error is None

    @property
    def has_ended(self) -> bool:
        return self.result is not None or self.progress.has_ended

    @property
    def failing(self) -> list[str]:
        """The tables that failed, or that it was reading when it ended, by their names in the destination."""
        failed = [table.table for table in self.tables if table.error]
        return failed or sorted(self.progress.reading.keys() - {table.table for table in self.tables})

    def table_states(self, ingest: Ingest, status: RunStatus) -> list[TableState]:
        """Rows that were read and never landed count only while the route runs."""
        named = named_tables(ingest)
        sources = {ingest.tables[name].name or snake_case(name): name for name in named}

        def source_of(table: str) -> str:
            own_name = table.rpartition(".")[2]
            return sources.get(own_name, own_name)

        unfinished: RunStatus = "failed" if status == "partial" else status
        waiting: RunStatus = "requested" if status == "running" else unfinished
        ended = {table.table for table in self.tables}
        states = (
            {} if status == "completed" and ended else {name: TableState(name, waiting) for name in named}
        )
        for table, rows in self.progress.reading.items():
            if table not in ended:
                states[source_of(table)] = TableState(
                    source_of(table), unfinished, rows * (status == "running")
                )
        for result in self.tables:
            name = result.source or source_of(result.table)
            if result.error is None:
                states[name] = TableState(name, "completed", result.rows, result.bytes)
            elif status == "requested":
                states[name] = TableState(name, status)
            else:
                states[name] = TableState(name, "failed", error=result.error)
        return sorted(states.values(), key=lambda state: state.name)


def named_tables(ingest: Ingest) -> list[str]:
    return [name for name in ingest.tables if name != EVERY_TABLE]
