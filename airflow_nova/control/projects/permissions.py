"""What a group may put into a recipe: the rules that hold for any pipeline's tasks."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.projects.trees import Delta
from airflow_nova.control.trust import require_trusted, require_trusted_for
from airflow_nova.errors import ConfigError
from airflow_nova.governance.access import Access, Identity
from airflow_nova.providers.objects import open_objects
from airflow_nova.resources.names import TableName
from airflow_nova.resources.object_keys import file_key
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.places import Source, Target
from airflow_nova.settings import Settings


@dataclass
class Permissions:
    settings: Settings
    connections: Connections

    def check_change(
        self, session: Session, caller: Caller, group: str, recipe: Recipe, delta: Delta
    ) -> None:
        """Only what changed, so that a grant which was withdrawn does not block the edit that repairs it."""
        changed = {
            section: [name for name, entry in delta[section].items() if entry is not None]
            for section in delta
        }
        if any(recipe.rules[name].python for name in changed.get("rules", ())):
            require_trusted(self.settings, caller, group, "Python rules")
        sources = [recipe.sources[name] for name in changed.get("sources", ())]
        for name, source in zip(changed.get("sources", ()), sources, strict=True):
            if source.file_pattern and not source.uploads:
                raise ConfigError(
                    f"sources.{name}: upload the file and give its `digest`, or give a `connection`"
                )
            if source.origin and source.origin.connection:
                row = self.connections.require_usable(session, group, source.origin.connection)
                require_trusted_for(self.settings, caller, group, row.type)
        self.check_places(
            session, group, sources, [recipe.targets[name] for name in changed.get("targets", ())]
        )

    def require_uploads(self, group: str, digests: Iterable[str]) -> None:
        for digest in digests:
            if not open_objects(self.settings).exists(file_key(group, digest)):
                raise ConfigError(
                    f"the group {group} has uploaded no file with the digest {digest}; upload it first"
                )

    def check_places(
        self, session: Session, group: str, sources: Iterable[Source], targets: Iterable[Target]
    ) -> None:
        access = Access.current(self.settings, Identity.of_pipelines(group))
        for source in sources:
            if source.lake:
                access.require("select", TableName.parse(source.lake).catalog)
            if source.invalid:
                access.require("create", TableName.parse(source.invalid).catalog)
            if source.origin and source.origin.connection:
                self.connections.require_usable(session, group, source.origin.connection)
        for target in targets:
            if target.to.connection:
                self.connections.require_usable(session, group, target.to.connection)
            else:
                access.require("create", target.to.catalog)


def uploads_of(recipe: Recipe) -> set[str]:
    """The digests of its sources' files and its nodes' models."""
    models = (node.params.get("digest") for node in recipe.nodes.values() if node.kind == "model_prediction")
    data = (digest for source in recipe.sources.values() for digest in source.uploads.values())
    return {str(digest) for digest in (*data, *models) if digest}
