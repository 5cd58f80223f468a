"""The one way from a task or a request to an engine."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from copy import copy
from dataclasses import replace

from airflow_nova.errors import ForbiddenError, NotFoundError, SqlError
from airflow_nova.governance.access import Access, Identity
from airflow_nova.governance.sight import Sight, is_governed
from airflow_nova.governance.subject import Subject
from airflow_nova.providers.engine import Answer, Engine, Written, text_rows
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.into import Into
from airflow_nova.resources.lineage import Step
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds, read_condition, read_query, read_statement
from airflow_nova.runtime.lakehouse.derivations import Derivations
from airflow_nova.runtime.lakehouse.expansion import Expansion
from airflow_nova.runtime.lakehouse.screen import Screen, subject_of
from airflow_nova.runtime.lakehouse.view_statements import ViewStatements
from airflow_nova.runtime.lakehouse.write_guard import Fetched, WriteGuard
from airflow_nova.runtime.lineage import Recorder
from airflow_nova.runtime.lineage.statements import Tracer
from airflow_nova.settings import Settings

_CONDITION = "SELECT 1 WHERE\n"
_NO_PLAN = "The statement is valid. Its plan would tell of what a policy hides, so it is not shown."
_ATTEMPTS = 3


def open_engine(
    settings: Settings,
    identity: Identity,
    source: str,
    memory_limit: str | None = None,
    recorder: Recorder | None = None,
    warehouse: str | None = None,
) -> GuardedEngine:
    """`source` and `warehouse` label Trino's statements. `memory_limit`, such as "2GB", binds the other."""
    lake = Lake(settings)
    engine: Engine
    if settings.trino_url:
        from airflow_nova.providers.trino import TrinoEngine

        engine = TrinoEngine(lake, settings, user=identity.user, source=source, warehouse=warehouse)
    else:
        from airflow_nova.providers.embedded import EmbeddedEngine

        engine = EmbeddedEngine(lake, settings, memory_limit=memory_limit)
    return GuardedEngine(engine, lake, settings, identity, recorder)


class GuardedEngine:
    """An `Engine` that reads grants and policies anew for each statement, so a change binds at once."""

    def __init__(
        self,
        engine: Engine,
        lake: Lake,
        settings: Settings,
        identity: Identity,
        recorder: Recorder | None = None,
    ) -> None:
        self._engine = engine
        self._lake = lake
        self._settings = settings
        self._identity = identity
        self._views = lake.views
        self._recorder = recorder
        self._sight = lambda: Sight.of(settings, Subject.of(identity))
        self._waiting: set[threading.Event] = set()
        self._fetched = Fetched() if recorder and recorder.keeps_reads else None

    def granted(self, token: str | None) -> GuardedEngine:
        """For a request: the subject is the one that the server has signed for, or else an unverified one."""
        engine = copy(self)
        engine._sight = lambda: Sight.granted(self._settings, token, self._identity)
        return engine

    @contextmanager
    def execute(self, sql: str, *, write_id: str | None = None) -> Iterator[Answer]:
        statement = read_statement(sql)
        for _ in range(_ATTEMPTS):
            with self._access() as access:
                subject = statement.statement if isinstance(statement, kinds.Explain) else statement
                if isinstance(subject, kinds.Targeted):
                    access.require(subject.verb, subject.name.catalog)
                if isinstance(statement, kinds.Explain) and not isinstance(subject, kinds.EXPLAINABLE):
                    raise SqlError(
                        "EXPLAIN takes a query, or a statement that writes a query's rows or changes rows."
                    )
                expansion = self._expansion(access)
                own_answer = self._view_statements(access, expansion).answer(subject)
                expanded = expansion.expand(sql, statement) if own_answer is None else sql
            if own_answer is not None:
                yield own_answer
                return
            with self._running(statement, expanded, expansion, write_id) as answer:
                # The engine has chosen its snapshots by now. Rows of other origins may have landed before.
                if _changes_the_lake(statement) or expansion.screen.sight.is_current():
                    yield answer
                    return
        raise SqlError("A table was rewritten while the statement was being planned; run it again.")

    def write_into(self, query: str, into: Into, *, write_id: str | None = None) -> Written:
        name = TableName.parse(into.table)
        with self._access() as access:
            access.require("write", name.catalog)
            if into.replaces_table or self._lake.find_table(name) is None:
                access.require("create", name.catalog)
            expansion = self._expansion(access)
            self._view_statements(access, expansion).refuse_view(name)
            query = expansion.expand(query, kinds.Query(read_query(query)))
            if into.where is not None:
                read_condition(into.where)
                as_query = _CONDITION + into.where
                where = expansion.expand(as_query, read_statement(as_query)).removeprefix(_CONDITION)
                into = into.model_copy(update={"where": where})
        with (
            self._recording(lambda: Tracer(self._lake, query, expansion.tables).into(into), is_read=False),
            self._locked([name]),
            self._write_guard(expansion).around_into(name, query, into),
            self._without_values(query, expansion.tables | ({name} if into.where or into.key else set())),
        ):
            return self._engine.write_into(query, into, write_id=write_id)

    def cancel(self) -> None:
        for stop in self._waiting.copy():
            stop.set()
        self._engine.cancel()

    @contextmanager
    def _running(
        self, statement: kinds.Statement, sql: str, expansion: Expansion, write_id: str | None
    ) -> Iterator[Answer]:
        screen, is_read = expansion.screen, isinstance(statement, kinds.Query)
        subject = statement.statement if isinstance(statement, kinds.Explain) else statement
        met = expansion.tables | ({subject.name} if isinstance(subject, kinds.ChangeRows) else set())
        with ExitStack() as running:
            running.enter_context(
                self._recording(
                    lambda: Tracer(self._lake, sql, expansion.tables).statement(statement), is_read
                )
            )
            with ExitStack() as writing:
                if isinstance(statement, kinds.Targeted) and _changes_the_lake(statement):
                    other = statement.to if isinstance(statement, kinds.Rename) else statement.name
                    writing.enter_context(self._locked([statement.name, other]))
                    writing.enter_context(self._write_guard(expansion).around(statement, sql))
                # A query can also fail while its rows are read.
                (running if is_read else writing).enter_context(self._without_values(sql, met))
                answer = running.enter_context(self._engine.execute(sql, write_id=write_id))
            if is_read and self._fetched:
                self._fetched.tables |= expansion.tables
                self._fetched.thinned |= screen.thinned
            if isinstance(statement, kinds.Explain) and (screen.is_used or any(map(screen.restriction, met))):
                answer = text_rows(["Query Plan"], [[_NO_PLAN]])
            # An engine's figures count the rows that it read, hidden or not.
            yield replace(answer, stats={}) if screen.is_used else answer

    @contextmanager
    def _without_values(self, sql: str, tables: set[TableName]) -> Iterator[None]:
        """A pipeline's errors go to logs and notifiers, whose readers a policy may bind."""
        try:
            yield
        except SqlError:
            names = sorted(tables) if self._identity.is_pipeline else []
            governed = [name for name in names if is_governed(self._settings, subject_of(name))]
            if not governed:
                raise
            failure = SqlError(
                f"The statement failed while it ran. Its message could quote {governed[0]}, which a policy "
                "governs, so it is left out; run the statement yourself to see it."
            )
        else:
            return
        if not isinstance(read_statement(sql), kinds.Explain):
            # An error that needs no rows can quote none.
            with self._engine.execute(f"EXPLAIN {sql}"):
                pass
        raise failure

    @contextmanager
    def _locked(self, names: list[TableName]) -> Iterator[None]:
        """So that a table's origins and its rows change in the same order. The engines take these too."""
        stop = threading.Event()

        def stop_if_cancelled() -> None:
            if stop.is_set():
                raise SqlError("The statement was cancelled.")

        with ExitStack() as locks:
            self._waiting.add(stop)
            locks.callback(self._waiting.remove, stop)
            for name in sorted({name for name in names if name.table}):
                locks.enter_context(self._lake.waiting_for(name, stop_if_cancelled))
            yield

    def _expansion(self, access: Access) -> Expansion:
        return Expansion(access, self._views, Screen(self._sight(), self._lake))

    def _view_statements(self, access: Access, expansion: Expansion) -> ViewStatements:
        return ViewStatements(access, self._views, self._lake, self._engine, expansion.screen)

    def _write_guard(self, expansion: Expansion) -> WriteGuard:
        derivations = Derivations(self._lake, self._settings)
        return WriteGuard(self._lake, derivations, self._identity, expansion, self._fetched or Fetched())

    def _recording(self, trace: Callable[[], list[Step]], is_read: bool) -> AbstractContextManager[None]:
        if self._recorder is None or (is_read and not self._recorder.keeps_reads):
            return nullcontext()
        return self._recorder.recording(trace)

    @contextmanager
    def _access(self) -> Iterator[Access]:
        """To a statement, a refusal is one more way to fail."""
        try:
            yield Access.current(self._settings, self._identity)
        except (ForbiddenError, NotFoundError) as error:
            raise SqlError(str(error)) from None


def _changes_the_lake(statement: kinds.Statement) -> bool:
    return isinstance(statement, kinds.Targeted) and statement.verb != "browse"
