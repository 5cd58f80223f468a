"""A load that fans out: the names of its helper tasks, and what each of its tasks knows of the others."""

from __future__ import annotations

from typing import NamedTuple

from pydantic import Field

from airflow_nova.resources.base import Model

MAX_TASKS = 32
MARK = "."
"""No task of a pipeline has it in its name."""


def helpers_of(load: str) -> str:
    """The id of the mapped task."""
    return f"{load}{MARK}helper"


def load_of(task: str) -> str:
    """A helper's load. Any other task stands for itself."""
    return task.partition(MARK)[0]


class Instance(NamedTuple):
    """A task as Airflow knows it. Nova names the helper at map index 0 of `load` as `load.helper.0`."""

    task_id: str
    map_index: int = -1

    @classmethod
    def parse(cls, name: str) -> Instance:
        task_id, _, index = name.rpartition(MARK)
        return cls(task_id, int(index)) if task_id and index in map(str, range(MAX_TASKS)) else cls(name)

    def __str__(self) -> str:
        return self.task_id if self.map_index < 0 else f"{self.task_id}{MARK}{self.map_index}"


class Roster(Model):
    """Attempts go by Airflow's ids."""

    lead: str | None
    """The attempt of the load itself, while one is running."""
    has_ended: bool
    """No further attempt of the load will run, unless someone asks for one."""
    running: list[str]
    """The attempts of this load and its helpers, in every run of the pipeline."""
    load_id: str
    """The same for each attempt in a run until one succeeds, while the pipeline's version stays."""
    board: str
    """The folder in the lake through which they share work."""
    key: str = Field(repr=False)
    """Encrypts what they put there."""
