"""Everything a task may use while it runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from airflow_nova.governance.access import MACHINE_OWNER, Identity
from airflow_nova.providers.engine import Engine
from airflow_nova.resources.names import TableName
from airflow_nova.resources.placeholders import fill_sql, fill_text
from airflow_nova.resources.run import Run
from airflow_nova.runtime.lineage import Recorder
from airflow_nova.runtime.port import TaskPort
from airflow_nova.settings import Settings


@dataclass
class TaskContext:
    settings: Settings
    run: Run
    port: TaskPort
    files: Mapping[str, Path]
    write_id: str
    """The same for every attempt of this task in this run, and for nothing else."""
    identity: Identity
    recorder: Recorder = field(default_factory=Recorder)

    @cached_property
    def engine(self) -> Engine:
        from airflow_nova.runtime.lakehouse import open_engine

        return open_engine(self.settings, self.identity, source="nova-pipeline", recorder=self.recorder)

    def sql(self, text: str) -> str:
        return fill_sql(text, self._placeholders)

    def table(self, text: str) -> TableName:
        return TableName.parse(self.text(text))

    def text(self, text: str) -> str:
        return fill_text(text, self._placeholders)

    @cached_property
    def _placeholders(self) -> dict[str, str]:
        return self.run.placeholders()


def open_engine(settings: Settings) -> Engine:
    """For commands and notebooks on this machine."""
    from airflow_nova.runtime import lakehouse

    return lakehouse.open_engine(settings, MACHINE_OWNER, source="nova-local")
