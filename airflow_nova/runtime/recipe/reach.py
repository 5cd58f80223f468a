"""What work on a recipe may use, in a task or in one of the server's workers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from airflow_nova.errors import ConfigError
from airflow_nova.governance.access import Identity
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.recipe.places import upload_path
from airflow_nova.settings import Settings


@dataclass(frozen=True)
class Reach:
    settings: Settings
    identity: Identity
    connections: Mapping[str, Connection] = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)
    """The bundle's by path, and uploads by `upload_path`."""
    grant: str | None = None
    """For a request, the caller's signed subject."""

    def file(self, name: str, digest: str | None) -> Path:
        if (path := self.files.get(upload_path(digest) if digest else name)) is None:
            raise ConfigError(
                f"the file {name} is missing; {'upload it again' if digest else 'add it to the bundle'}"
            )
        return path
