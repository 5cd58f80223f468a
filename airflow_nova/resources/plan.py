"""Checks a pipeline's tasks against each other and puts them in order. Opens no connection."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from airflow_nova.errors import ConfigError
from airflow_nova.resources.catalog import Verb
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName
from airflow_nova.resources.order import OrderError, TableUse, Upstream, infer_upstream
from airflow_nova.resources.patterns import matching
from airflow_nova.resources.pipeline import Pipeline, PipelineHeader
from airflow_nova.resources.placeholders import fill_sql, fill_text
from airflow_nova.resources.problems import KeyPath, Problem, closest
from airflow_nova.resources.quality import Check
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.run import Run
from airflow_nova.resources.task import Task


@dataclass
class Plan:
    upstream: Upstream = field(default_factory=dict)
    use: TableUse = field(default_factory=TableUse)
    grants: set[tuple[Verb, str]] = field(default_factory=set)
    """What the tasks need, and on which catalog."""
    problems: list[Problem] = field(default_factory=list)


def plan_pipeline(pipeline: Pipeline) -> Plan:
    return plan_tasks(pipeline, dict(enumerate(pipeline.tasks)), pipeline.files)


def plan_tasks(
    header: PipelineHeader,
    tasks: Mapping[int, Task],
    files: Collection[str],
    unreadable: Collection[str] = (),
) -> Plan:
    """`tasks` is keyed by position. `unreadable` names those whose own faults are reported elsewhere."""
    checker = _TaskChecker(header, files)
    plan = Plan(grants=checker.grants, problems=checker.problems)
    if header.schedule and "run.start" not in checker.values:
        plan.problems.append(
            Problem(("schedule", "cron"), "no date matches this cron; check its day and month")
        )
    names = {task.name: None for task in tasks.values()}
    uses: dict[str, TableUse] = {}
    for index, task in tasks.items():
        if task.name in uses:
            plan.problems.append(
                Problem(("tasks", index, "name"), f"two tasks are named {task.name}; rename one")
            )
        uses[task.name] = use = checker.check(task, ("tasks", index))
        plan.use.reads |= use.reads
        plan.use.writes |= use.writes
        plan.use.changes |= use.changes
        plan.problems += [
            Problem(
                ("tasks", index, "dependsOn", n),
                f"no task is named {other}; {closest(other, [*names, *unreadable])}",
            )
            for n, other in enumerate(task.depends_on)
            if other not in names and other not in unreadable
        ]
    if header.trigger and (
        header.name in header.trigger.pipelines or set(header.trigger.tables) & set(map(str, plan.use.writes))
    ):
        message = (
            "the pipeline would start itself; name only other pipelines, and tables that it does not write"
        )
        plan.problems.append(Problem(("trigger",), message))
    try:
        declared = {
            task.name: [other for other in task.depends_on if other in names] for task in tasks.values()
        }
        plan.upstream = infer_upstream(uses, declared)
    except OrderError as error:
        index = next(index for index, task in tasks.items() if task.name == error.step)
        plan.problems.append(Problem(("tasks", index), str(error)))
    return plan


class _TaskChecker:
    def __init__(self, header: PipelineHeader, files: Collection[str]) -> None:
        self.values = Run("check", datetime.now(UTC), header.schedule, header.params).placeholders()
        self.problems: list[Problem] = []
        self.grants: set[tuple[Verb, str]] = set()
        self._files = files
        self._use = TableUse()

    def check(self, task: Task, path: KeyPath) -> TableUse:
        self._use = TableUse()
        if task.sql is not None:
            with self._at(*path, "sql"):
                self._statement(task.sql, query_for="`into`" if task.into else None)
        if task.into:
            self._into(task.into, (*path, "into"))
        if task.ingest:
            self._ingest(task.ingest, (*path, "ingest"))
        if task.source_code:
            self._require_files(task.source_code, (*path, "ingest", "from", "config", "file"))
        if task.recipe:
            self._recipe(task.recipe, (*path, "recipe", "recipe"))
        for index, check in enumerate(task.quality or ()):
            self._check(check, (*path, "quality", index))
        for index, pattern in enumerate(task.optimize or ()):
            with self._at(*path, "optimize", index):
                table = TableName.parse_pattern(fill_text(pattern, self.values))
                # It changes no row, so no one need wait for it; it goes after the tables' writers.
                self._use.reads.add(table)
                self.grants.add(("manage", table.catalog))
        if task.notebook and task.notebook.file and task.notebook.file not in self._files:
            message = f"the bundle has no file {task.notebook.file}; paths start at the folder of bundle.yaml"
            self.problems.append(Problem((*path, "notebook", "file"), message))
        # Creating a schema counts as writing its table "", which every writer into that schema reads.
        self._use.reads |= {table._replace(table="") for table in self._use.writes if table.table}
        return self._use

    @contextmanager
    def _at(self, *path: str | int) -> Iterator[None]:
        try:
            yield
        except ConfigError as error:
            self.problems.append(Problem(path, str(error)))

    def _statement(self, sql: str, query_for: str | None) -> None:
        # sqlglot takes a while to import, and a pipeline of loads does not need it.
        from airflow_nova.resources.statements import kinds, read_statement, table_name, tables_in

        statement = read_statement(fill_sql(sql, self.values))
        if query_for and not isinstance(statement, kinds.Query):
            raise ConfigError(f"{query_for} needs a query; write a SELECT")
        for table in map(table_name, tables_in(statement)):
            self._note("select", table.subject)
        if isinstance(statement, kinds.Targeted):
            self._note(statement.verb, statement.name)
            if statement.verb in ("write", "manage"):
                self._use.changes.add(statement.name)
        if isinstance(statement, kinds.Rename):
            self._note(statement.verb, statement.to)

    def _note(self, verb: Verb, table: TableName) -> None:
        self.grants.add((verb, table.catalog))
        (self._use.reads if verb in ("browse", "select") else self._use.writes).add(table)

    def _table(self, text: str) -> TableName:
        return TableName.parse(fill_text(text, self.values))

    def _into(self, into: Into, path: KeyPath) -> None:
        with self._at(*path, "table"):
            self._note("create" if into.replaces_table else "write", self._table(into.table))
        if into.where is not None:
            with self._at(*path, "where"):
                self._statement(f"SELECT 1 WHERE {into.where}", query_for="`where`")

    def _ingest(self, ingest: Ingest, path: KeyPath) -> None:
        source, sink = ingest.source, ingest.sink
        for table in ingest.destinations if sink.connection is None else ():
            self._note("create", TableName(sink.catalog, sink.schema_name, table))
        for name, options in ingest.tables.items():
            with self._at(*path, "tables", name, "where"):
                fill_sql(options.where or "", self.values)
        if source.files and not source.connection:
            self._require_files(source.files, (*path, "from", "files"))

    def _recipe(self, task: RecipeTask, path: KeyPath) -> None:
        if problems := task.problems():
            self.problems += [Problem((*path, *each.path), each.message) for each in problems]
            return
        for table in task.reads:
            self._note("select", table)
        for table in task.writes:
            self._note("create", table)
        for pattern in task.file_patterns:
            self._require_files(pattern, path)

    def _require_files(self, pattern: str, path: KeyPath) -> None:
        with self._at(*path):
            if not matching(pattern, self._files):
                raise ConfigError(f"no file matches {pattern}; paths start at the folder of bundle.yaml")

    def _check(self, check: Check, path: KeyPath) -> None:
        if check.sql is not None:
            with self._at(*path, "sql"):
                self._statement(check.sql, query_for="a check")
        if check.table is not None:
            with self._at(*path, "table"):
                self._note("select", self._table(check.table))
        for column, reference in check.references.items():
            with self._at(*path, "references", column):
                self._note("select", self._table(reference.rpartition(".")[0]))
