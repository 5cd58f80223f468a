"""What is managed outside Nova has an origin: a watched file's name, or `namespace/Kind/name`."""

from typing import Literal

from pydantic import Field

from airflow_nova.errors import ConflictError
from airflow_nova.resources.base import Model

ManagedBy = Literal["nova", "other"]


class Manageable(Model):
    managed_by: ManagedBy = Field(default="nova", exclude_if=lambda manager: manager == "nova")
    """`other` if a watched file or a Kubernetes resource defines it, which makes it read-only here."""


def manager_of(origin: str | None) -> ManagedBy:
    return "nova" if origin is None else "other"


def require_no_origin(noun: str, origin: str | None) -> None:
    if origin is not None:
        namespace, _, resource = origin.partition("/")
        place = f"{resource} in the namespace {namespace}" if resource else f"{origin} in the watched folder"
        raise ConflictError(f"this {noun} is managed outside Nova; change {place}")
