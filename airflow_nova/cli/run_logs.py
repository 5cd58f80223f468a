"""Prints a run's logs, each line once, however often it looks."""

from __future__ import annotations

import time

from airflow_nova.cli.output import printable
from airflow_nova.cli.remote_runs import RemoteRuns, pauses
from airflow_nova.errors import ConfigError
from airflow_nova.resources.problems import closest
from airflow_nova.resources.run_views import RunDetail, TaskView


class LogPrinter:
    def __init__(self, remote: RemoteRuns, run_id: str, only_task: str | None) -> None:
        self._remote = remote
        self._run_id = run_id
        self._only_task = only_task
        self._attempts: dict[str, int] = {}
        """For each task, the attempt that is being read or is to be read next."""
        self._tokens: dict[str, str | None] = {}

    def print(self, follow: bool) -> None:
        for pause in pauses():
            # Read before the logs, so that the last look finds all that an ended run wrote.
            detail = RunDetail.model_validate(self._remote.call("pipelines_run_get", run_id=self._run_id))
            for task in self._chosen(detail.tasks):
                self._attempts.setdefault(task.task_id, max(task.last_attempt, 1))
                while self._attempts[task.task_id] <= task.last_attempt and self._print_page(task.task_id):
                    pass
            if not (follow and detail.run.is_active):
                return
            time.sleep(max(pause, 0.5))

    def _chosen(self, tasks: list[TaskView]) -> list[TaskView]:
        names = [task.task_id for task in tasks]
        if self._only_task not in (None, *names):
            raise ConfigError(
                f"the run has no task {self._only_task}; {closest(str(self._only_task), names)}"
            )
        return [task for task in tasks if self._only_task in (None, task.task_id)]

    def _print_page(self, task: str) -> bool:
        """Whether there may be more to read right now."""
        query = {"try": self._attempts[task], "token": self._tokens.get(task)}
        page = self._remote.call("pipelines_run_task_logs", run_id=self._run_id, task_id=task, query=query)
        for line in page["lines"]:
            moment, level = (line["timestamp"] or "")[:19], line["level"] or ""
            print(printable(f"{moment} {task} {level}: {line['text']}".expandtabs()), flush=True)
        self._tokens[task] = page["nextToken"]
        if page["nextToken"] is None:
            self._attempts[task] += 1
            return True
        return bool(page["truncated"])
