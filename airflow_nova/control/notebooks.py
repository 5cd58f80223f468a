"""A group's published notebooks, each with its immutable versions."""

from __future__ import annotations

import re
from datetime import timedelta

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.rate_limits import RateLimit
from airflow_nova.control.store import Store
from airflow_nova.errors import ConfigError, NotFoundError
from airflow_nova.providers.notebook_storage import open_notebook_storage
from airflow_nova.resources.group_name import is_group_name
from airflow_nova.resources.notebook import (
    NOTEBOOK_NAME,
    NOTEBOOK_NAME_RULE,
    OBJECT_VERSION,
    declared_parameters,
    strip_notebook,
)
from airflow_nova.resources.notebook_views import (
    DeletedNotebook,
    LatestNotebook,
    NotebookParameter,
    NotebookParameters,
    NotebookVersion,
    PublishedNotebook,
)
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.settings import Settings

_LISTED_VERSIONS = 50
_PUBLISH_LIMIT = RateLimit(
    "notebook.publish", 60, timedelta(hours=1), "more than 60 publishes in the last hour; try later"
)


class Notebooks:
    """Only a group's members reach its notebooks. Administrators are not exempt."""

    def __init__(self, settings: Settings, store: Store, audit: Audit) -> None:
        self._storage = open_notebook_storage(settings)
        self._store = store
        self._audit = audit

    def latest(self, caller: Caller) -> list[LatestNotebook]:
        notebooks = [
            LatestNotebook(group=group, name=name, **version.model_dump(exclude={"sha256"}))
            for group in sorted(filter(is_group_name, caller.groups))
            for name, version in sorted(self._storage.latest(group).items())
            if re.fullmatch(NOTEBOOK_NAME, name)
        ]
        return sorted(notebooks, key=lambda notebook: notebook.uploaded_at, reverse=True)

    def publish(
        self, caller: Caller, group: str, name: str, body: bytes, dry_run: bool = False
    ) -> PublishedNotebook:
        _authorise(caller, group, name)
        content = strip_notebook(body)
        digest, parameters = digest_of(content), _parameters(content)
        newest = self._storage.versions(group, name, 1)
        unchanged = bool(newest) and newest[0].sha256 == digest
        if unchanged:
            version = newest[0].object_version
        elif dry_run:
            version = ""
        else:
            # Taken first, so that the store is not locked while a bucket answers.
            with self._store.write() as session:
                _PUBLISH_LIMIT.take(session, caller)
            version = self._storage.add(group, name, content, caller.display_name)
            self._audit.record(
                caller, "notebook.publish", name, group=group, version=version, size=len(content)
            )
        return PublishedNotebook(
            name=name,
            group=group,
            object_version=version,
            sha256=digest,
            size=len(content),
            parameters=parameters,
            unchanged=unchanged,
        )

    def versions(self, caller: Caller, group: str, name: str) -> list[NotebookVersion]:
        _authorise(caller, group, name)
        return self._storage.versions(group, name, _LISTED_VERSIONS)

    def parameters(self, caller: Caller, group: str, name: str, version: str) -> NotebookParameters:
        version, content = self.get(caller, group, name, version)
        return NotebookParameters(parameters=_parameters(content), object_version=version)

    def get(self, caller: Caller, group: str, name: str, version: str) -> tuple[str, bytes]:
        """The version, which is the newest if none is named, and its content."""
        _authorise(caller, group, name)
        version = version or next((v.object_version for v in self._storage.versions(group, name, 1)), "")
        content = self._read(group, name, version)
        if content is None:
            raise NotFoundError("no such notebook version")
        return version, content

    def delete(self, caller: Caller, group: str, name: str) -> DeletedNotebook:
        _authorise(caller, group, name)
        count = self._storage.delete(group, name)
        if not count:
            raise NotFoundError("no such notebook")
        self._audit.record(caller, "notebook.delete", name, group=group, versions=count)
        return DeletedNotebook(name=name, group=group, deleted_versions=count)

    def require_version(self, group: str, name: str, version: str) -> None:
        if self._read(group, name, version) is None:
            raise ConfigError(f"that notebook version does not exist in group {group}")

    def content(self, group: str, name: str, version: str) -> bytes:
        """For a task of this group, which was pinned to a version that existed."""
        content = self._read(group, name, version)
        if content is None:
            raise NotFoundError(
                f"version {version} of the notebook {group}/{name} was deleted; "
                "publish the notebook again and pin the new version"
            )
        return content

    def _read(self, group: str, name: str, version: str) -> bytes | None:
        if (
            is_group_name(group)
            and re.fullmatch(NOTEBOOK_NAME, name)
            and re.fullmatch(OBJECT_VERSION, version)
        ):
            return self._storage.read(group, name, version)
        return None


def _authorise(caller: Caller, group: str, name: str) -> None:
    caller.require_member(group)
    if not is_group_name(group):
        raise ConfigError(f"the group {group} cannot own notebooks, as its name is not a group name")
    if not re.fullmatch(NOTEBOOK_NAME, name):
        raise ConfigError(f"a notebook's name is {NOTEBOOK_NAME_RULE}, and starts with a letter or digit")


def _parameters(content: bytes) -> list[NotebookParameter]:
    return [NotebookParameter(name=name, default=text) for name, text in declared_parameters(content).items()]
