"""Everything a task may use while it runs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from airflow_nova.providers.engine import Engine
from airflow_nova.resources.names import TableName
from airflow_nova.resources.placeholders import fill_sql, fill_text
from airflow_nova.resources.run import Run
from airflow_nova.runtime.port import TaskPort
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.providers.iceberg import Lake


def open_lake(settings: Settings) -> Lake:
    from airflow_nova.providers.iceberg import Lake

    return Lake(settings)


def open_engine(settings: Settings) -> Engine:
    from airflow_nova.providers.embedded import EmbeddedEngine

    return EmbeddedEngine(open_lake(settings), settings)


@dataclass
class TaskContext:
    settings: Settings
    run: Run
    port: TaskPort
    files: Mapping[str, Path]
    write_id: str
    """The same for every attempt of this task in this run, and for nothing else."""

    @cached_property
    def engine(self) -> Engine:
        return open_engine(self.settings)

    def sql(self, text: str) -> str:
        return fill_sql(text, self._placeholders)

    def table(self, text: str) -> TableName:
        return TableName.parse(fill_text(text, self._placeholders))

    @cached_property
    def _placeholders(self) -> dict[str, str]:
        return self.run.placeholders()
