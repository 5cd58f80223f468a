"""Published notebooks, as the API shows them."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import PlainSerializer, WithJsonSchema

from airflow_nova.resources.base import Model


def _in_milliseconds(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Upload(Model):
    object_version: str
    size: int
    uploaded_at: Annotated[
        datetime,
        PlainSerializer(_in_milliseconds, when_used="json"),
        WithJsonSchema({"type": "string", "format": "date-time"}),
    ]
    uploaded_by: str


class NotebookVersion(_Upload):
    sha256: str


class LatestNotebook(_Upload):
    group: str
    name: str


class NotebookParameter(Model):
    name: str
    default: str


class NotebookParameters(Model):
    parameters: list[NotebookParameter]
    object_version: str


class PublishedNotebook(NotebookParameters):
    name: str
    group: str
    sha256: str
    size: int
    unchanged: bool


class DeletedNotebook(Model):
    name: str
    group: str
    deleted_versions: int
