"""Starts a deployed pipeline from a hand-written DAG, as the Nova user that an Airflow connection names."""

from __future__ import annotations

import time
import uuid
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator, Connection
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException
from airflow.sdk.log import mask_secret

from airflow_nova.client import ApiError, Client
from airflow_nova.errors import ConfigError, TaskError
from airflow_nova.operators.settings import server_url
from airflow_nova.resources.pipeline import NAMESPACE
from airflow_nova.resources.run_views import ACTIVE_STATES

if TYPE_CHECKING:
    from airflow.sdk import Context

_FINAL_STATUSES = (400, 403, 404, 422)
_LONGEST_PAUSE_SECONDS = 10


class StartPipelineOperator(BaseOperator):
    """Start one run of a pipeline, and wait for it. Returns the run's id.

    A retry of this task goes on with the same run. Clearing the task starts a new one.
    """

    template_fields = ("date",)
    ui_color = "#dcd6ff"

    def __init__(
        self,
        *,
        pipeline: str,
        nova_conn_id: str = "nova_default",
        parameters: Mapping[str, str] | None = None,
        date: str | None = None,
        wait: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.pipeline, self.nova_conn_id, self.date, self.wait = pipeline, nova_conn_id, date, wait
        self.parameters = dict(parameters or {})
        for name, value in self.parameters.items():
            if not isinstance(value, str):
                raise ConfigError(f"{self.task_id}: parameters.{name} is {type(value).__name__}; give text")

    def execute(self, context: Context) -> str:
        try:
            return self._run(_client(self.nova_conn_id), context)
        except ApiError as error:
            if error.status in _FINAL_STATUSES:
                raise AirflowFailException(f"{self.pipeline}: {error}") from None
            raise

    def _run(self, client: Client, context: Context) -> str:
        from airflow_nova.operators.server_port import patiently

        # Clearing a task raises its `max_tries`, and a retry does not.
        state, name = context["task_state_store"], f"nova_start_{context['ti'].max_tries}"
        earlier_key = state.get(name)
        state.set(name, key := earlier_key or uuid.uuid4().hex)
        call = patiently(client.call)
        path = {"namespace": NAMESPACE, "name": self.pipeline}
        body = {"date": self.date, "params": self.parameters, "idempotencyKey": key}
        run = call("pipelines_run_trigger", path, body=body)
        path["run_id"] = run_id = run["runId"]
        self.log.info("The run of %s is %s", self.pipeline, run_id)
        if not self.wait:
            return str(run_id)
        if earlier_key and run["state"] == "failed":
            run = client.call("pipelines_run_retry", path)
        pause = 0.5
        while run["state"] in ACTIVE_STATES:
            time.sleep(pause := min(pause * 1.2, _LONGEST_PAUSE_SECONDS))
            run = call("pipelines_run_get", path)["run"]
        if run["state"] != "success":
            raise TaskError(f"the run failed; see `nova logs {self.pipeline} {run_id}`")
        return str(run_id)


def _client(conn_id: str) -> Client:
    """Without a token of its own, a client would sign in as the machine's administrator."""
    needs = "a Nova user's login and password, or no login and a token as the password"
    try:
        found = Connection.get(conn_id)
    except AirflowNotFoundException:
        raise AirflowFailException(f"Airflow has no connection {conn_id}; add one with {needs}") from None
    if not (secret := found.password or "").strip():
        raise AirflowFailException(f"the connection {conn_id} has no password; give it {needs}")
    url = server_url()
    if found.host:
        site = found.host if "://" in found.host else f"{found.schema or 'https'}://{found.host}"
        url = f"{site.rstrip('/')}:{found.port}" if found.port else site
    if not found.login:
        return Client(url, secret.strip())
    try:
        answer = Client(url, "none").request(
            "POST", "/auth/token", json={"username": found.login, "password": secret}
        )
    except ApiError as error:
        if error.status >= 500:
            raise
        raise AirflowFailException(
            f"{url} refused the login and password of the connection {conn_id}"
        ) from None
    mask_secret(token := answer.json()["access_token"])
    return Client(url, token)
