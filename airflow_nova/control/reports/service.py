"""Who may use an endpoint or a report. Each read is the caller's own query, so grants and policies hold."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from airflow_nova.control.caller import Caller
from airflow_nova.control.projects.commits import Commits, refuse
from airflow_nova.control.projects.query_check import require_query
from airflow_nova.control.projects.rows import find_project
from airflow_nova.control.projects.views import MAIN, Address, Rows
from airflow_nova.control.queries import Queries
from airflow_nova.control.reports import charts, checks, rendering
from airflow_nova.control.reports.values import Given
from airflow_nova.control.workers import Limits, StoppedError, Workers
from airflow_nova.errors import ConfigError, NotFoundError
from airflow_nova.resources.names import TableName
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe import Endpoint, Recipe, Report
from airflow_nova.resources.recipe.task import RecipeTask

T = TypeVar("T")
E = TypeVar("E", bound=Endpoint)
_SOURCE = "nova-reports"
_LIMITS = Limits(seconds=20, memory_bytes=2**30)


class Published(NamedTuple):
    """What one caller may use."""

    endpoints: dict[str, Endpoint]
    reports: dict[str, Report]
    tables: list[TableName]


@dataclass
class Reports:
    commits: Commits
    queries: Queries
    workers: Workers

    def published(self, caller: Caller, at: Address) -> Published:
        try:
            recipe = self.commits.open(caller, at).recipe
        except NotFoundError:
            if at.branch == MAIN and (shared := self._shared_with(caller, at.project)):
                return shared
            raise
        return Published(recipe.endpoints, recipe.reports, _final_tables(at.project, recipe))

    def require_compiles(self, project: str, before: Recipe, after: Recipe) -> None:
        """Those that the change adds or alters."""
        endpoints = {name: e for name, e in after.endpoints.items() if e != before.endpoints.get(name)}
        reports = {name: r for name, r in after.reports.items() if r != before.reports.get(name)}
        tables = _final_tables(project, after)
        refuse(self._in_worker(checks.published_problems, endpoints, reports, tables), "nothing was saved")

    def call(self, caller: Caller, at: Address, name: str, given: Mapping[str, Given], limit: int) -> Rows:
        published = self.published(caller, at)
        endpoint = _entry(published.endpoints, "endpoint", name)
        sql, _ = self._in_worker(checks.prepared, endpoint, published.tables, given)
        result = self.queries.run(caller, sql, _SOURCE, limit)
        return Rows(columns=result.columns, rows=result.rows, has_more=result.truncated)

    def render(self, caller: Caller, at: Address, name: str, given: Mapping[str, Given]) -> str:
        published = self.published(caller, at)
        report = _entry(published.reports, "report", name)
        sql, values = self._in_worker(checks.prepared, report, published.tables, given)
        result = self.queries.start(caller, sql, _SOURCE, rendering.MOST_ROWS).as_json()
        return self._in_worker(rendering.render, report, report.title or name, values, result)

    def chart(
        self, caller: Caller, project: str, sql: str, drawing: charts.Drawing
    ) -> tuple[dict[str, Any], str | None]:
        tables = _final_tables(project, self.commits.open(caller, Address(project)).recipe)
        self._in_worker(require_query, sql, tables)
        result = self.queries.start(caller, sql, _SOURCE, charts.MOST_POINTS).as_json()
        return self._in_worker(charts.draw, drawing, result)

    def _shared_with(self, caller: Caller, project: str) -> Published | None:
        """None if nothing is, so that the caller does not learn of the project."""
        with self.commits.store.read() as session:
            if (row := find_project(session, project)) is None:
                return None
            recipe = self.commits.main(session, row).recipe
        endpoints, reports = _naming(caller, recipe.endpoints), _naming(caller, recipe.reports)
        return Published(endpoints, reports, _final_tables(project, recipe)) if endpoints or reports else None

    def _in_worker(self, function: Callable[..., T], *arguments: Any) -> T:
        try:
            return self.workers.call(_LIMITS, function, *arguments)
        except StoppedError as error:
            raise ConfigError(f"{error}; leave the heavy work to the query") from None


def _final_tables(project: str, recipe: Recipe) -> list[TableName]:
    return RecipeTask(project=project, recipe=recipe).final_tables


def _naming(caller: Caller, entries: Mapping[str, E]) -> dict[str, E]:
    return {name: entry for name, entry in entries.items() if caller.groups.intersection(entry.callers)}


def _entry(entries: Mapping[str, E], noun: str, name: str) -> E:
    if name not in entries:
        raise NotFoundError(f"you have no {noun} {name[:80]!r} here; {closest(name[:80], entries)}")
    return entries[name]
