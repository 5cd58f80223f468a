"""One source, one sink, and what the loads of their tables share."""

from __future__ import annotations

import hashlib
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from filelock import FileLock

from airflow_nova.errors import NovaError
from airflow_nova.providers.sink import LostRaceError, Sink
from airflow_nova.providers.source import Source
from airflow_nova.providers.storage_faults import explained
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.names import TableName
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.ingest.job import describe
from airflow_nova.runtime.ingest.pool import WorkerPool
from airflow_nova.runtime.ingest.tables import ChosenTable

if TYPE_CHECKING:
    from airflow_nova.runtime.ingest.fan_out.crew import Crew

log = logging.getLogger(__name__)
_RACES = 5


@dataclass
class Outcome:
    """What the load of one table has committed so far."""

    rows: int = 0
    bytes: int = 0
    has_changed: bool = False
    is_reloaded: bool = False
    notes: list[str] = field(default_factory=list)
    error: str | None = None
    started: float = field(default_factory=time.monotonic)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


@dataclass
class Route:
    spec: Ingest
    source: Source
    sink: Sink
    context: TaskContext
    pool: WorkerPool
    crew: Crew | None = None
    """The other tasks, while the load fans out."""
    lasting_writers: set[str] = field(default_factory=set)
    """Transactions that one table has waited for in vain, so that the next need not."""
    _outcomes: dict[str, Outcome] = field(default_factory=dict)

    def outcome(self, table: ChosenTable) -> Outcome:
        return self._outcomes.setdefault(table.name, Outcome())

    def must_reload(self, table: ChosenTable) -> bool:
        is_named = not self.names_of(table).isdisjoint(self.context.run.reload)
        return is_named and not self.outcome(table).is_reloaded

    def without_reloads(self, tables: Iterable[ChosenTable]) -> Route:
        """With outcomes of its own."""
        return replace(self, _outcomes={table.name: Outcome(is_reloaded=True) for table in tables})

    def names_of(self, table: ChosenTable) -> set[str]:
        return {table.source_name, table.name, self.sink.name_of(table.name)}

    def lock(self, subject: str) -> FileLock:
        """Runs on one home take turns. Elsewhere the checkpoint's compare-and-swap decides."""
        folder = self.context.settings.lake_dir / "_locks"
        folder.mkdir(parents=True, exist_ok=True)
        digest = hashlib.sha256(f"load {self.sink.identity} {subject}".encode()).hexdigest()
        return FileLock(folder / f"{digest[:32]}.lock")

    @contextmanager
    def sparing_others(self, table: ChosenTable) -> Iterator[None]:
        """An error fails this table alone. A lost race is left to `until_won`."""
        outcome = self.outcome(table)
        try:
            yield
        except LostRaceError:
            raise
        except Exception as error:
            if not isinstance(explained(error), NovaError):
                log.exception("Loading %s failed", table.name)
            outcome.error = describe(error)

    def until_won(self, load: Callable[[], None], *tables: ChosenTable) -> None:
        """The loser of a race reads again, from the winner's checkpoint."""
        for races_left in reversed(range(_RACES)):
            try:
                load()
                return
            except LostRaceError as error:
                for table in tables:
                    self.outcome(table).error = None if races_left else str(error)

    def report(self, table: ChosenTable) -> TableResult:
        outcome = self.outcome(table)
        result = TableResult(
            table=self.sink.name_of(table.name),
            source=table.source_name,
            rows=outcome.rows,
            bytes=outcome.bytes,
            seconds=time.monotonic() - outcome.started,
            error=outcome.error and self._shown(table, outcome.error),
            is_unchanged=not (outcome.has_changed or outcome.error),
            notes=outcome.notes,
        )
        self.context.port.table_done(result)
        return result

    def _shown(self, table: ChosenTable, error: str) -> str:
        """A deployed task's error reaches logs and results, whose readers a policy may bind."""
        sink, context = self.spec.sink, self.context
        if sink.connection is not None or not context.identity.is_pipeline:
            return error

        from airflow_nova.governance.messages import without_values
        from airflow_nova.governance.sight import is_governed

        name = TableName(sink.catalog, sink.schema_name, table.name)
        return without_values(error) if is_governed(context.settings, name) else error
