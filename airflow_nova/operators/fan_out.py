"""The mapped tasks that help a load."""

from __future__ import annotations

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, cast

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowRescheduleException, AirflowTaskTerminated

from airflow_nova.operators.base import NovaOperator
from airflow_nova.resources.fan_out import load_of

if TYPE_CHECKING:
    from airflow.sdk import Context

_PATIENCE_SECONDS = 15
_POLL_SECONDS = 1
_PAUSE = timedelta(seconds=20)


class HelperOperator(BaseOperator):
    """Take tables and ranges from a load for as long as it runs."""

    ui_color = "#e9f8ec"

    def __init__(self, *, number: int, **kwargs: Any) -> None:
        """Airflow needs an argument to map over. All helpers are alike."""
        super().__init__(**kwargs)
        self.number = number

    def execute(self, context: Context) -> None:
        from airflow_nova.operators.server_port import ServerPort
        from airflow_nova.operators.task_context import deployed_context
        from airflow_nova.runtime.ingest.fan_out.tasks import help_load

        load = cast(NovaOperator, context["dag"].get_task(load_of(self.task_id)))
        assert load.manifest and load.work.ingest
        own = deployed_context(load.manifest, context)
        surroundings = replace(own, write_id=own.write_id.removesuffix(self.task_id) + load.task_id)
        port, idle_since = cast(ServerPort, own.port), time.monotonic()
        while not (roster := port.roster()).has_ended:
            if roster.lead:
                help_load(load.work.ingest, surroundings, port)
                idle_since = time.monotonic()
            elif time.monotonic() - idle_since > _PATIENCE_SECONDS:
                # The load may be waiting for the very slot that this task has.
                raise AirflowRescheduleException(datetime.now(UTC) + _PAUSE)
            else:
                time.sleep(_POLL_SECONDS)

    def on_kill(self) -> None:
        raise AirflowTaskTerminated("the task was stopped")
