"""What a fan-out needs beyond a task's usual port."""

from typing import Protocol, runtime_checkable

from airflow_nova.resources.fan_out import Roster


@runtime_checkable
class CrewPort(Protocol):
    """Only a deployed task has one. Anywhere else, a load that could fan out runs alone."""

    attempt_id: str

    def roster(self) -> Roster: ...
