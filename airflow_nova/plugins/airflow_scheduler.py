"""The scheduler protocol. Changes go through Airflow's REST API as the caller, so its rules and log hold."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any
from urllib.parse import quote

from airflow.settings import task_instance_mutation_hook
from starlette.types import Scope

from airflow_nova.control.caller import Caller
from airflow_nova.plugins.airflow_api import AirflowApi
from airflow_nova.plugins.airflow_fan_outs import AirflowFanOuts, with_helpers
from airflow_nova.plugins.airflow_retention import AirflowRetention
from airflow_nova.plugins.airflow_runs import AirflowRuns
from airflow_nova.plugins.airflow_tables import AirflowTables, run_view
from airflow_nova.resources.fan_out import Instance
from airflow_nova.resources.pipeline import dag_id
from airflow_nova.resources.run_request import RunScope
from airflow_nova.resources.run_views import RunView


class AirflowScheduler(AirflowTables, AirflowRuns, AirflowFanOuts, AirflowRetention):
    def attach(self, lifespan: Scope) -> None:
        """Called on the API server's event loop, once Airflow's app has started."""
        self._api = AirflowApi(lifespan)

    def set_paused(self, caller: Caller, pipeline: str, paused: bool) -> None:
        self._call(caller, "PATCH", pipeline, body={"is_paused": paused}, missing="no such pipeline")

    def start(
        self,
        caller: Caller,
        pipeline: str,
        conf: Mapping[str, Any],
        note: str,
        logical_date: datetime | None = None,
        run_id: str | None = None,
    ) -> RunView:
        if RunScope.of(conf).workers:
            # Airflow creates tasks in bulk, past an installed package's policy, unless it is told of one.
            task_instance_mutation_hook.is_noop = False  # type: ignore[attr-defined]
        now = datetime.now(UTC)
        body = {
            "dag_run_id": run_id or f"manual__{now.isoformat(timespec='microseconds')}",
            "logical_date": logical_date and logical_date.isoformat(),
            # The scheduler compares this with SQLite's clock, which counts whole seconds.
            "run_after": (now - timedelta(seconds=1)).isoformat(),
            "conf": conf,
            "note": note,
        }
        return run_view(
            self._call(caller, "POST", pipeline, "dagRuns", body=body, missing="no such pipeline")
        )

    def stop(self, caller: Caller, pipeline: str, run_id: str) -> RunView:
        body = {"state": "failed"}
        return run_view(
            self._call(caller, "PATCH", pipeline, "dagRuns", run_id, body=body, missing="no such run")
        )

    def run_again(
        self, caller: Caller, pipeline: str, run_id: str, tasks: Sequence[str], on_latest: bool
    ) -> None:
        body = {
            "dry_run": False,
            "dag_run_id": run_id,
            "task_ids": with_helpers(pipeline, run_id, tasks),
            "only_failed": False,
            "prevent_running_task": True,
            "run_on_latest_version": on_latest,
        }
        self._call(caller, "POST", pipeline, "clearTaskInstances", body=body, missing="no such run")

    def log_events(
        self, caller: Caller, pipeline: str, run_id: str, task: str, attempt: int, skip: int
    ) -> Iterator[Mapping[str, Any]]:
        # The API reads and sends the whole log for every page, so it serves only logs kept elsewhere.
        if (path := self.log_path(pipeline, run_id, task, attempt)).is_file():
            with path.open("rb") as file:
                # The last line may still be on its way.
                yield from (json.loads(line) for line in islice(file, skip, None) if line.endswith(b"\n"))
        else:
            task_id, map_index = Instance.parse(task)
            steps = ("dagRuns", run_id, "taskInstances", task_id, "logs", str(attempt))
            query = {"map_index": map_index}
            found = self._call(caller, "GET", pipeline, *steps, query=query, missing="no such attempt")
            yield from found["content"][skip:]

    def _call(self, caller: Caller, method: str, pipeline: str, *steps: str, **options: Any) -> Any:
        path = "/".join(quote(step, safe="") for step in ("dags", dag_id(pipeline), *steps))
        return self._api.call(caller.airflow_token(), method, path, **options)
