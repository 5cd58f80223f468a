"""The one way from a task or a request to an engine."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from airflow_nova.errors import ForbiddenError, NotFoundError, SqlError
from airflow_nova.governance.access import Access, Identity
from airflow_nova.providers.engine import Answer, Engine, Written
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.into import Into
from airflow_nova.resources.lineage import Step
from airflow_nova.resources.names import TableName
from airflow_nova.resources.statements import kinds, read_condition, read_query, read_statement
from airflow_nova.runtime.lakehouse.expansion import Expansion
from airflow_nova.runtime.lakehouse.view_statements import ViewStatements
from airflow_nova.runtime.lineage import Recorder
from airflow_nova.runtime.lineage.statements import Tracer
from airflow_nova.settings import Settings

_CONDITION = "SELECT 1 WHERE\n"


def open_engine(
    settings: Settings,
    identity: Identity,
    source: str,
    memory_limit: str | None = None,
    recorder: Recorder | None = None,
) -> GuardedEngine:
    """`source` labels the statements in Trino. `memory_limit`, such as "2GB", binds the embedded engine."""
    lake = Lake(settings)
    engine: Engine
    if settings.trino_url:
        from airflow_nova.providers.trino import TrinoEngine

        engine = TrinoEngine(lake, settings, user=identity.user, source=source)
    else:
        from airflow_nova.providers.embedded import EmbeddedEngine

        engine = EmbeddedEngine(lake, settings, memory_limit=memory_limit)
    return GuardedEngine(engine, lake, settings, identity, recorder)


class GuardedEngine:
    """An `Engine` that reads the grants anew for each statement, so a revoked one binds at once."""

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

    @contextmanager
    def execute(self, sql: str, *, write_id: str | None = None) -> Iterator[Answer]:
        statement = read_statement(sql)
        with self._access() as access:
            subject = statement.statement if isinstance(statement, kinds.Explain) else statement
            if isinstance(subject, kinds.Targeted):
                access.require(subject.verb, subject.name.catalog)
            if isinstance(statement, kinds.Explain) and not isinstance(subject, kinds.EXPLAINABLE):
                raise SqlError(
                    "EXPLAIN takes a query, or a statement that writes a query's rows or changes rows."
                )
            own_answer = ViewStatements(access, self._views, self._lake, self._engine).answer(subject)
            expansion = Expansion(access, self._views)
            if own_answer is None:
                sql = expansion.expand(sql, statement)
        if own_answer is not None:
            yield own_answer
        else:
            is_read = isinstance(statement, kinds.Query)
            with (
                self._recording(
                    lambda: Tracer(self._lake, sql, expansion.tables).statement(statement), is_read
                ),
                self._engine.execute(sql, write_id=write_id) as answer,
            ):
                yield answer

    def write_into(self, query: str, into: Into, *, write_id: str | None = None) -> Written:
        name = TableName.parse(into.table)
        with self._access() as access:
            access.require("write", name.catalog)
            if into.replaces_table or self._lake.find_table(name) is None:
                access.require("create", name.catalog)
            ViewStatements(access, self._views, self._lake, self._engine).refuse_view(name)
            expansion = Expansion(access, self._views)
            query = expansion.expand(query, kinds.Query(read_query(query)))
            if into.where is not None:
                read_condition(into.where)
                as_query = _CONDITION + into.where
                where = expansion.expand(as_query, read_statement(as_query)).removeprefix(_CONDITION)
                into = into.model_copy(update={"where": where})
        with self._recording(lambda: Tracer(self._lake, query, expansion.tables).into(into), is_read=False):
            return self._engine.write_into(query, into, write_id=write_id)

    def cancel(self) -> None:
        self._engine.cancel()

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
