"""The scheduler protocol. Changes go through Airflow's REST API as the caller, so its rules and log hold."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

from starlette.types import Scope

from airflow_nova.control.caller import Caller
from airflow_nova.plugins.airflow_api import AirflowApi
from airflow_nova.plugins.airflow_tables import AirflowTables
from airflow_nova.resources.pipeline import dag_id


class AirflowScheduler(AirflowTables):
    def attach(self, lifespan: Scope) -> None:
        """Called on the API server's event loop, once Airflow's app has started."""
        self._api = AirflowApi(lifespan)

    def set_paused(self, caller: Caller, pipeline: str, paused: bool) -> None:
        self._call(caller, "PATCH", pipeline, body={"is_paused": paused}, missing="no such pipeline")

    def _call(self, caller: Caller, method: str, pipeline: str, *steps: str, **options: Any) -> Any:
        path = "/".join(quote(step, safe="") for step in ("dags", dag_id(pipeline), *steps))
        return self._api.call(self.token_for(caller.user), method, path, **options)
