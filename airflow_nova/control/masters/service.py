"""Who may have a source built, and how often. The building happens in a worker."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

import yaml

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.connection_rows import usable_connection
from airflow_nova.control.connections import Connections
from airflow_nova.control.masters.drafts import Drafts
from airflow_nova.control.projects.service import Projects
from airflow_nova.control.projects.snapshots import Snapshot
from airflow_nova.control.projects.trees import Delta
from airflow_nova.control.projects.views import Address, Saved
from airflow_nova.control.queries.views import Column
from airflow_nova.control.rate_limits import RateLimit
from airflow_nova.control.store import Store
from airflow_nova.errors import ConfigError, ConflictError, NotFoundError
from airflow_nova.providers.model import require_model
from airflow_nova.providers.objects import open_objects
from airflow_nova.resources.base import Model
from airflow_nova.resources.connection_views import NewConnection
from airflow_nova.resources.masters import Blueprint, Master, PublicConnection, Step
from airflow_nova.resources.problems import closest
from airflow_nova.runtime.masters import engine
from airflow_nova.runtime.masters.bench import Bench
from airflow_nova.runtime.masters.briefs import base_of, refuse_secrets
from airflow_nova.runtime.masters.catalogue import MASTERS
from airflow_nova.settings import Settings

BUILDS = RateLimit("master.build", 30, timedelta(hours=1), "you have had 30 sources built this hour; wait")


class SourcePreview(Model):
    draft: str
    """For create_built_source. It is good for you, in this project."""
    expires_at: datetime
    name: str
    source: dict[str, object]
    """As the recipe will hold it."""
    connection: PublicConnection | None
    """Made with the source, unless the group has it already."""
    yaml: str
    """The source, for a project's file in a bundle."""
    steps: list[Step]
    columns: list[Column]
    rows: list[list[object]]


@dataclass
class Masters:
    settings: Settings
    store: Store
    audit: Audit
    connections: Connections
    projects: Projects

    def __post_init__(self) -> None:
        self._drafts = Drafts(open_objects(self.settings))

    def build(
        self, caller: Caller, at: Address, name: str, brief: str, connection: str | None, source: str | None
    ) -> SourcePreview:
        with self.audit.attempt(
            caller, "master.build", at.project, master=name[:80], connection=connection
        ) as detail:
            opened = self.projects.sources.open_unbound(caller, at, "have sources built")
            caller.require_member(opened.project.owner_group)
            master = _master(name, source)
            require_model(self.settings)
            refuse_secrets(brief)
            base = base_of(brief, opened.recipe, source) if master.extends_source else None
            needed = [connection, base.origin.connection if base and base.origin else None]
            reach = self.projects.sources.reach(caller, opened, needed)
            given = reach.connections[connection] if connection else None
            if given and given.type not in master.connection_types:
                takes = " or ".join(master.connection_types)
                advice = f"give one of type {takes}" if takes else "leave `connection` out"
                raise ConfigError(
                    f"the connection {given.name} is of type {given.type}; for {name}, {advice}"
                )
            with self.store.write() as session:
                BUILDS.take(session, caller)
            bench = Bench(brief, reach, given, base, opened.recipe)
            blueprint, sample, steps = self.projects.sources.in_worker(engine.build, name, bench)
            draft, expires_at = self._drafts.keep(caller, opened.project.id, blueprint)
            detail["draft"] = draft
        written = blueprint.source.model_dump(mode="json", exclude_defaults=True)
        return SourcePreview(
            draft=draft,
            expires_at=expires_at,
            name=blueprint.name,
            source=written,
            connection=blueprint.connection,
            yaml=_as_yaml(blueprint, written),
            steps=steps,
            columns=[Column(name=column, type=kind) for column, kind in sample.columns.items()],
            rows=sample.rows,
        )

    def create(self, caller: Caller, at: Address, draft: str, name: str | None, message: str) -> Saved:
        with self.audit.attempt(caller, "master.create", at.project, draft=draft[:80]):
            opened = self.projects.sources.open_unbound(caller, at, "change its recipe")
            blueprint = self._drafts.find(caller, opened.project.id, draft)
            chosen = name or blueprint.name

            def add(head: Snapshot) -> Delta:
                if chosen in head.recipe.sources:
                    raise ConflictError(f"the source {chosen} exists already; give another `name`")
                return {"sources": {chosen: blueprint.source}}

            # So that a refusal leaves no connection behind.
            opened.snapshot.changed(add(opened.snapshot))
            if blueprint.connection:
                self._provide(caller, opened.project.owner_group, blueprint.connection)
            message = message or f"Add the source {chosen}, built by {blueprint.source.built_by}"
            return self.projects.commits.edit(caller, at, add, message)

    def _provide(self, caller: Caller, group: str, wanted: PublicConnection) -> None:
        config = {"baseUrl": wanted.base_url}
        with self.store.read() as session:
            row = usable_connection(session, group, wanted.name)
        if row is None:
            new = NewConnection(
                name=wanted.name, scope="group", type=wanted.type, owner_group=group, config=config, secret={}
            )
            self.connections.create(caller, new)
        elif (row.type, row.config) != (wanted.type, config) or row.secret_keys:
            raise ConflictError(
                f"the group's connection {wanted.name} is not the one that was previewed; build again with "
                "it as `connection`, or delete it"
            )


def _master(name: str, source: str | None) -> Master:
    if name not in MASTERS:
        raise NotFoundError(f"there is no master {name[:80]!r}; {closest(name[:80], MASTERS)}")
    if source and not MASTERS[name].extends_source:
        raise ConfigError(f"{name} builds on no other source; leave `source` out")
    return MASTERS[name]


def _as_yaml(blueprint: Blueprint, written: dict[str, object]) -> str:
    text = yaml.safe_dump({"sources": {blueprint.name: written}}, sort_keys=False, allow_unicode=True)
    if needed := blueprint.connection:
        return f"# Needs the connection {needed.name}: type {needed.type}, baseUrl {needed.base_url}\n{text}"
    return text
