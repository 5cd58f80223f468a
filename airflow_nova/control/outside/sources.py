"""The two places that outside resources come from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from airflow_nova.control.store import now
from airflow_nova.providers.kubernetes import Namespace
from airflow_nova.resources.bundle.document import DOCUMENT_SUFFIXES, read_document
from airflow_nova.resources.custom_resource import API_GROUP, API_VERSION
from airflow_nova.resources.custom_resource_kinds import KINDS, Condition, Status

# Kubernetes' own limit on a condition's message.
_LONGEST_MESSAGE = 32_768


class Entry(Protocol):
    def stamp(self) -> object:
        """Changes whenever the content does."""

    def read(self) -> dict[str, Any]:
        """With every scalar as text, as in a bundle's files."""

    def report(self, problem: str | None) -> None: ...


class Source(Protocol):
    name: str

    def entries(self) -> Mapping[str, Entry] | None:
        """All of them by origin, or an error. None if the source is absent, which is no fault."""

    def holds(self, origin: str) -> bool: ...


@dataclass
class _File:
    path: Path

    def stamp(self) -> object:
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size

    def read(self) -> dict[str, Any]:
        data: dict[str, Any] = read_document(self.path).data
        return data

    def report(self, problem: str | None) -> None:
        """The folder is someone else's, so nothing is written there."""


class FolderSource:
    name = "the watched folder"

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def entries(self) -> Mapping[str, Entry] | None:
        if not self._folder.is_dir():
            return None  # An unmounted volume must not read as "delete them all".
        return {
            path.name: _File(path)
            for path in sorted(self._folder.iterdir())
            if path.suffix in DOCUMENT_SUFFIXES and not path.name.startswith(".")
        }

    def holds(self, origin: str) -> bool:
        return "/" not in origin


@dataclass
class _Resource:
    namespace: Namespace
    kind: str
    item: dict[str, Any]

    def stamp(self) -> object:
        return self.item

    def read(self) -> dict[str, Any]:
        metadata = self.item["metadata"]
        return {
            "apiVersion": f"{API_GROUP}/{API_VERSION}",
            "kind": self.kind,
            "metadata": {"name": metadata["name"], "labels": metadata.get("labels") or {}},
            "spec": _as_text(self.item.get("spec")),
        }

    def report(self, problem: str | None) -> None:
        metadata, written = self.item["metadata"], self.item.get("status") or {}
        is_ready = problem is None
        [earlier, *_] = written.get("conditions") or [{}]
        since = earlier.get("lastTransitionTime") if written.get("ready") == is_ready else None
        condition = Condition(
            type="Ready",
            status="True" if is_ready else "False",
            reason="Synced" if is_ready else "Refused",
            message=(problem or "")[:_LONGEST_MESSAGE],
            last_transition_time=since or f"{now():%Y-%m-%dT%H:%M:%SZ}",
        )
        status = Status(
            ready=is_ready, observed_generation=metadata.get("generation"), conditions=[condition]
        )
        if not status.model_dump(exclude_none=True).items() <= written.items():
            self.namespace.write_status(self.kind, metadata["name"], status)


class KubernetesSource:
    name = "Kubernetes"

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace

    def entries(self) -> Mapping[str, Entry]:
        return {
            f"{self._namespace.name}/{kind}/{item['metadata']['name']}": _Resource(
                self._namespace, kind, item
            )
            for kind in KINDS
            for item in self._namespace.resources(kind)
        }

    def holds(self, origin: str) -> bool:
        # By namespace, so that a changed or mistyped setting deletes nothing.
        return origin.startswith(f"{self._namespace.name}/")


def _as_text(value: Any) -> Any:
    match value:
        case dict():
            return {key: _as_text(each) for key, each in value.items()}
        case list():
            return [_as_text(each) for each in value]
        case bool() | int() | float():
            return str(value).lower()
    return value
