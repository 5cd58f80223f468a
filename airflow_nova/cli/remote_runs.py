"""Drives one pipeline's runs on a server."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from airflow_nova.cli.output import complain, print_json_line
from airflow_nova.client import ApiError, Client
from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.resources.pipeline import NAMESPACE
from airflow_nova.resources.run_views import ACTIVE_STATES

Json = dict[str, Any]


def listed_runs(client: Client, pipeline: str | None, state: str | None = None) -> Iterator[Json]:
    query = {"pipeline": pipeline, "state": state}
    while True:
        page = client.call("pipelines_runs_list", query=query)
        yield from page["runs"]
        if page["nextCursor"] is None:
            return
        query["cursor"] = page["nextCursor"]


def pauses() -> Iterator[float]:
    """Between looks at a run: short at first, as most runs are."""
    seconds = 0.1
    while True:
        yield seconds
        seconds = min(seconds * 1.1, 2)


@dataclass
class RemoteRuns:
    client: Client
    name: str

    def call(
        self, operation: str, *, body: Any = None, query: Mapping[str, Any] | None = None, **path: str
    ) -> Any:
        return self.client.call(operation, {"namespace": NAMESPACE, "name": self.name, **path}, query, body)

    def latest(self) -> str:
        for run in listed_runs(self.client, self.name):
            return str(run["runId"])
        raise NovaError(f"{self.name} has not run yet; start it with `nova trigger {self.name}`")

    def wait(self, run_id: str, deadline: float) -> Json:
        """The run with its tasks, once it has ended or the monotonic clock has passed `deadline`."""
        pause = pauses()
        while True:
            found = self.call("pipelines_run_get", run_id=run_id)
            left = deadline - time.monotonic()
            if found["run"]["state"] not in ACTIVE_STATES or left <= 0:
                return {**found["run"], "tasks": found["tasks"]}
            time.sleep(min(next(pause), left))

    def report(self, runs: Sequence[Json], wait: bool, timeout: float | None) -> None:
        """A line for each run. A timeout implies waiting."""
        if not wait and timeout is None:
            for run in runs:
                print_json_line(run)
            return
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        problems = []
        for run_id in (run["runId"] for run in runs):
            print_json_line(run := self.wait(run_id, deadline))
            if run["state"] in ACTIVE_STATES:
                problems.append(f"{run_id} is still {run['state']} after {timeout:g} s, and goes on")
            elif run["state"] != "success":
                self._explain(run_id)
                problems.append(f"{run_id} failed; see `nova logs {self.name} {run_id}`")
        if problems:
            raise NovaError("\n".join(problems))

    def stop_active(self, every: bool) -> None:
        # Queued runs first, or each would start as the one before it is stopped.
        active = dict.fromkeys(
            run["runId"] for state in ACTIVE_STATES for run in listed_runs(self.client, self.name, state)
        )
        if not active:
            raise NovaError(f"{self.name} has no queued or running run")
        if len(active) > 1 and not every:
            raise ConfigError(f"{self.name} has {len(active)} active runs; name one, or give --all")
        for run_id in active:
            try:
                print_json_line(self.call("pipelines_run_stop", run_id=run_id))
            except ApiError as error:
                if not (every and error.status == 409):  # It has ended by itself meanwhile.
                    raise

    def _explain(self, run_id: str) -> None:
        with suppress(ApiError):  # No task has started.
            for task, result in self.call("pipelines_run_results", run_id=run_id)["tasks"].items():
                if result["error"]:
                    complain(f"{task}: {result['error']}")
