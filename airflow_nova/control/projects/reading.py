"""Reads what projects wrote. Each read is the caller's own query, so grants and policies hold."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from airflow_nova.control.caller import Caller
from airflow_nova.control.projects.commits import Commits
from airflow_nova.control.projects.query_check import require_query
from airflow_nova.control.projects.runs import ProjectRuns
from airflow_nova.control.projects.views import Address, Rows
from airflow_nova.control.queries import Queries
from airflow_nova.control.workers import Limits, Workers
from airflow_nova.errors import ConfigError, ConflictError
from airflow_nova.resources.names import TableName, quote_text
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe.task import RecipeTask

_SOURCE = "nova-governance"
_PARSE_LIMITS = Limits(seconds=30)
_RUNS_SEARCHED = 100


@dataclass
class Reading:
    commits: Commits
    runs: ProjectRuns
    workers: Workers
    queries: Queries

    def final_tables(self, caller: Caller, name: str) -> list[TableName]:
        """The lake tables of main's targets."""
        return RecipeTask(project=name, recipe=self.commits.open(caller, Address(name)).recipe).final_tables

    def query_final_tables(self, caller: Caller, name: str, sql: str, limit: int) -> Rows:
        return self.query(caller, sql, limit, self.final_tables(caller, name))

    def query(
        self, caller: Caller, sql: str, limit: int, allowed: Collection[TableName] | None = None
    ) -> Rows:
        """Refuses all but a query and, with `allowed`, one that reads another table."""
        self.workers.call(_PARSE_LIMITS, require_query, sql, allowed)
        return self._rows(caller, sql, limit)

    def invalid_rows(
        self,
        caller: Caller,
        name: str,
        run_id: str,
        source: str,
        offset: int,
        limit: int,
        *,
        element: str | None = None,
        rule: str | None = None,
    ) -> Rows:
        wanted = {"_nova_element": element, "_nova_rule": rule}
        only = "".join(f" AND {column} = {quote_text(value)}" for column, value in wanted.items() if value)
        rows = self._invalid_set(caller, name, run_id, source)
        sql = f"SELECT * FROM {rows}{only} ORDER BY _nova_row OFFSET {offset} LIMIT {limit + 1}"
        return self._rows(caller, sql, limit)

    def rejections(self, caller: Caller, name: str, run_id: str, source: str, limit: int) -> Rows:
        """The element, rule, one of its reasons and the count of rows, the most frequent first."""
        rows = self._invalid_set(caller, name, run_id, source)
        sql = (
            f"SELECT _nova_element, _nova_rule, min(_nova_reason), count(*) FROM {rows} "
            f"GROUP BY 1, 2 ORDER BY 4 DESC, 1, 2 LIMIT {limit + 1}"
        )
        return self._rows(caller, sql, limit)

    def _invalid_set(self, caller: Caller, name: str, run_id: str, source: str) -> str:
        """Its table and a WHERE clause."""
        run = self.runs.get(caller, name, run_id)
        if not run.invalid:
            raise ConflictError(
                f"this run has no invalid set, as it has not got that far; its state is {run.state}"
            )
        if (table := run.invalid.get(source or min(run.invalid))) is None or (
            not source and len(run.invalid) > 1
        ):
            raise ConfigError(f"source: say whose rejected rows to read; {closest(source[:80], run.invalid)}")
        for later in self.runs.page(caller, name, "", 0, _RUNS_SEARCHED):
            if later.id != run.id and later.created_at > run.created_at and table in later.invalid.values():
                raise ConflictError(
                    f"the run {later.id} has replaced this run's invalid set; read that run's"
                )
        # By the run too, in case something that this project did not start has written the table since.
        return f"{TableName.parse(table).sql} WHERE _nova_run = {quote_text(run.pipeline_run_id)}"

    def _rows(self, caller: Caller, sql: str, limit: int) -> Rows:
        result = self.queries.run(caller, sql, _SOURCE, most_rows=limit)
        return Rows(columns=result.columns, rows=result.rows, has_more=result.truncated)
