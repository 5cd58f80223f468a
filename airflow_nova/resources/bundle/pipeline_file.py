"""Reads one pipeline file for one target."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from airflow_nova.errors import ConfigError
from airflow_nova.resources.bundle.document import read_text
from airflow_nova.resources.bundle.graph_tasks import with_routes
from airflow_nova.resources.bundle.models import PipelineFile, TaskEntry
from airflow_nova.resources.bundle.report import SourceFile
from airflow_nova.resources.bundle.variables import Variables
from airflow_nova.resources.notebook import strip_notebook
from airflow_nova.resources.patterns import find_files
from airflow_nova.resources.pipeline import MAX_TASKS, SINGLE_TASK, PipelineHeader
from airflow_nova.resources.plan import Plan, plan_tasks
from airflow_nova.resources.problems import KeyPath, Problem
from airflow_nova.resources.task import Task

_SHORTHAND_KEYS = ("sql", "sqlFile", "into", "notebook")


def with_tasks(data: dict[str, Any]) -> dict[str, Any]:
    """A pipeline's keys, with the shorthand for one task written out."""
    shorthand = {key: data[key] for key in _SHORTHAND_KEYS if key in data}
    if "tasks" in data or not shorthand:
        return data
    rest = {key: value for key, value in data.items() if key not in shorthand}
    return rest | {"tasks": [{"name": SINGLE_TASK, **shorthand}]}


@dataclass(frozen=True)
class BundlePipeline:
    header: PipelineHeader
    tasks: list[Task]
    files: dict[str, Path]
    plan: Plan
    is_project: bool = False


class PipelineReader:
    def __init__(
        self,
        source: SourceFile,
        root: Path,
        group: str,
        listed_files: Mapping[str, Path],
        variables: Variables,
    ) -> None:
        self._source = source
        self._root = root
        self._group = group
        self._listed_files = listed_files
        self._variables = variables
        self._files: dict[str, Path] = {}
        self._is_shorthand = False
        self._written_indexes: list[int] = []
        self._sql_files: dict[int, str] = {}

    def read(self, written: dict[str, Any]) -> BundlePipeline:
        """As much of the pipeline as is valid. The rest is reported to the source file."""
        self._is_shorthand = "tasks" not in written
        data = with_tasks(written)
        routed = with_routes(self._take_task_entries(data), self._source)
        self._written_indexes, entries = [index for index, _ in routed], [entry for _, entry in routed]
        header = self._header(data)
        tasks = {i: task for i, entry in enumerate(entries) if (task := self._task(i, entry))}
        unreadable = [e.get("name") for i, e in enumerate(entries) if i not in tasks and isinstance(e, dict)]
        plan = plan_tasks(header, tasks, self._files, [name for name in unreadable if isinstance(name, str)])
        for problem in plan.problems:
            self._source.report(self._as_written(problem))
        return BundlePipeline(header, list(tasks.values()), self._files, plan)

    def _take_task_entries(self, data: dict[str, Any]) -> list[Any]:
        entries = data.pop("tasks", None)
        for key in data.keys() & _SHORTHAND_KEYS:
            self._source.report(Problem((key,), "this pipeline has `tasks`; move this into one of them"))
        if not isinstance(entries, list) or not 0 < len(entries) <= MAX_TASKS:
            message = f"give a list of 1 to {MAX_TASKS:,} tasks, or one of sql, sqlFile and notebook"
            self._source.report(Problem(("tasks",), message))
            return []
        return entries

    def _task_path(self, index: int) -> KeyPath:
        return () if self._is_shorthand else ("tasks", self._written_indexes[index])

    def _header(self, data: dict[str, Any]) -> PipelineHeader:
        if data.setdefault("ownerGroup", self._group) != self._group:
            message = f"found {data['ownerGroup']}, but the bundle belongs to {self._group}; remove this key"
            self._source.report(Problem(("ownerGroup",), message))
        if parsed := self._source.parse(PipelineFile, data):
            return PipelineHeader.model_construct(
                **{key: getattr(parsed, key) for key in PipelineHeader.model_fields}
            )
        # Enough of a header for the tasks to be checked all the same.
        params = data["params"] if isinstance(data.get("params"), dict) else {}
        stand_in = PipelineHeader.model_validate(
            {"name": "x", "ownerGroup": "x", "schedule": {"cron": "0 0 * * *"}}
        )
        return stand_in.model_copy(update={"name": "", "params": {k: str(v) for k, v in params.items()}})

    def _task(self, index: int, entry: Any) -> Task | None:
        path = self._task_path(index)
        if isinstance(entry, dict) and isinstance(entry.get("sqlFile"), str):
            entry = self._with_sql_file(index, entry)
        parsed = self._source.parse(TaskEntry, entry, path)
        if parsed is None:
            return None
        task = Task.model_construct(**{key: getattr(parsed, key) for key in Task.model_fields})
        if task.ingest and task.ingest.source.files and not task.ingest.source.connection:
            # The plan reports a pattern that is refused or matches nothing, but cannot see symlinks.
            with self._source.at(*path, "ingest", "from", "files"):
                self._files |= find_files(self._root, task.ingest.source.files)
        if task.source_code:
            with self._source.at(*path, "ingest", "from", "config", "file"):
                self._files |= find_files(self._root, task.source_code)
        if task.recipe and task.recipe.stored:
            self._source.report(Problem((*path, "recipe"), "give the recipe, or use a `kind: Project` file"))
        for pattern in task.recipe.file_patterns if task.recipe and not task.recipe.problems() else ():
            with self._source.at(*path, "recipe"):
                self._files |= find_files(self._root, pattern)
        if task.notebook and task.notebook.file:
            with self._source.at(*path, "notebook", "file"):
                self._add_notebook(task.notebook.file)
        return task

    def _with_sql_file(self, index: int, entry: dict[str, Any]) -> dict[str, Any]:
        path, name = (*self._task_path(index), "sqlFile"), str(PurePosixPath(entry["sqlFile"]))
        with self._source.at(*path):
            if "sql" in entry:
                raise ConfigError("give either `sql` or `sqlFile`")
            if name not in self._listed_files:
                exists = (self._root / name).is_file()
                raise ConfigError(
                    f"{name} is not among the bundle's files; add it to `files` in bundle.yaml"
                    if exists
                    else f"the bundle has no file {name}; paths start at the folder of bundle.yaml"
                )
            sql = self._variables.fill_one(
                read_text(self._listed_files[name]), self._source, path, is_sql=True
            )
            self._sql_files[index] = name
            return entry | {"sql": sql}
        return entry | {"sql": "SELECT 1"}  # Reported already; the task's other keys are still checked.

    def _add_notebook(self, name: str) -> None:
        if path := find_files(self._root, name).get(name):
            self._files[name] = path
            strip_notebook(path.read_bytes())

    def _as_written(self, problem: Problem) -> Problem:
        """The problem under the key that the author wrote, which a shorthand may have changed."""
        match problem.path:
            case ("tasks", int(index), "sql") if index in self._sql_files:
                return Problem(
                    (*self._task_path(index), "sqlFile"), f"{self._sql_files[index]}: {problem.message}"
                )
            case ("tasks", int(index), *rest):
                return Problem((*self._task_path(index), *rest), problem.message)
        return problem
