"""Uploads, and all that looks into a source or a target. The looking happens in a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from airflow_nova.control.audit import Audit
from airflow_nova.control.bundle_files import BundleFiles
from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.projects.commits import Commits, Opened, refuse
from airflow_nova.control.projects.permissions import uploads_of
from airflow_nova.control.projects.snapshots import Snapshot, entry_of
from airflow_nova.control.projects.trees import Delta
from airflow_nova.control.projects.views import MAIN, Address, Rows, Saved
from airflow_nova.control.queries.views import Column
from airflow_nova.control.trust import require_trusted_for
from airflow_nova.control.workers import Limits, Workers
from airflow_nova.errors import ConfigError, ConflictError, DataError, ForbiddenError
from airflow_nova.governance.access import Identity
from airflow_nova.providers.objects import open_objects
from airflow_nova.providers.objects.uploads import UploadedFiles
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.recipe.elements import Element, Mapping
from airflow_nova.resources.recipe.model import Recipe
from airflow_nova.resources.recipe.places import Analysis, upload_path
from airflow_nova.runtime.recipe import inspection
from airflow_nova.settings import Settings

T = TypeVar("T")
_LIMITS = Limits(seconds=300)


@dataclass
class Sources:
    settings: Settings
    audit: Audit
    commits: Commits
    files: BundleFiles
    connections: Connections
    workers: Workers

    def upload(self, caller: Caller, at: Address, content: bytes) -> str:
        digest = digest_of(content)
        with self.audit.attempt(caller, "project.upload", at.project, digest=digest, bytes=len(content)):
            self.files.upload(caller, self.commits.open(caller, at).project.owner_group, digest, [content])
        return digest

    def discover(self, caller: Caller, at: Address, name: str) -> dict[str, dict[str, str]]:
        opened = self.open_unbound(caller, at, "look into its sources")
        return self._on_source(caller, opened, name, inspection.discover_source)

    def check_source(self, caller: Caller, at: Address, name: str) -> None:
        opened = self.open_unbound(caller, at, "look into its sources")
        self._on_source(caller, opened, name, inspection.check_source)

    def check_target(self, caller: Caller, at: Address, name: str) -> None:
        opened = self.commits.open(caller, at)
        reach = self.reach(caller, opened, [entry_of(opened.recipe.targets, "target", name).to.connection])
        principal = Identity.of_pipelines(opened.project.owner_group)
        self.in_worker(inspection.check_target, opened.recipe, name, replace(reach, identity=principal))

    def sample(self, caller: Caller, at: Address, name: str, rows: int) -> Rows:
        with self.audit.attempt(
            caller, "project.sample", at.project, branch=at.branch[:80], source=name[:80]
        ):
            opened = self.commits.open(caller, at)
            source = entry_of(opened.recipe.sources, "source", name)
            if source.extraction or source.knowledge:
                # A text holds whatever is taken from it, which no mask on a column would hide.
                self.commits.policies.require_unbound(caller, at.project, to="sample its texts")
            try:
                sample = self._on_source(caller, opened, name, inspection.sample_source, rows + 1)
            except (ConfigError, DataError):
                if self.commits.restricts(caller, opened.project):
                    raise DataError(
                        "the source could not be read; a policy binds you, so the cause is withheld"
                    ) from None
                raise
            elements = {column: each.element for column, each in opened.recipe.mappings.get(name, {}).items()}
            columns = {column: elements.get(column) for column in sample.columns}
            sight = self.commits.policies.source_sight(caller, at.project, name, columns, at.branch == MAIN)
            if sight.hides_rows:
                raise ForbiddenError(
                    "a policy filters this source's rows for you; query the project's tables instead"
                )
        shown = [
            [None if column in sight.masked else value for column, value in zip(columns, row, strict=True)]
            for row in sample.rows[:rows]
        ]
        types = [Column(name=column, type=kind) for column, kind in sample.columns.items()]
        return Rows(columns=types, rows=shown, has_more=len(sample.rows) > rows)

    def analyse(self, caller: Caller, at: Address, name: str) -> tuple[Analysis, Saved]:
        opened = self.open_unbound(caller, at, "analyse its sources")
        analysis = self._on_source(caller, opened, name, inspection.analyse_source)
        analysed = opened.recipe.sources[name].model_copy(update={"analysis": analysis})

        def store(head: Snapshot) -> Delta:
            source = entry_of(head.recipe.sources, "source", name).model_copy(update={"analysis": analysis})
            if source != analysed:
                raise ConflictError(f"the source {name} changed while it was analysed; analyse it again")
            return {"sources": {name: source}}

        return analysis, self.commits.edit(caller, at, store, f"Analyse {name}")

    def propose(self, caller: Caller, at: Address, name: str) -> dict[str, Mapping]:
        opened = self.open_unbound(caller, at, "have mappings proposed")
        return self._on_source(caller, opened, name, inspection.propose_mappings)

    def data_points(self, caller: Caller, at: Address) -> list[inspection.DataPoint]:
        opened = self.commits.open(caller, at)
        return self.in_worker(inspection.data_points, opened.recipe, self.reach(caller, opened, []))

    def require_compiles(self, before: Recipe, after: Recipe) -> None:
        """The SQL, Python and connector settings that the change bears on."""
        part = _touched(before, after)
        if part.rules or part.elements or part.connector_types:
            refuse(self.in_worker(inspection.compile_problems, part), "nothing was saved")

    def in_worker(self, function: Callable[..., T], *arguments: Any) -> T:
        return self.workers.call(_LIMITS, function, *arguments)

    def open_unbound(self, caller: Caller, at: Address, to: str) -> Opened:
        opened = self.commits.open(caller, at)
        self.commits.policies.require_unbound(caller, at.project, to=to)
        return opened

    def _on_source(
        self, caller: Caller, opened: Opened, name: str, function: Callable[..., T], *more: Any
    ) -> T:
        source = entry_of(opened.recipe.sources, "source", name)
        reach = self.reach(caller, opened, [source.origin.connection] if source.origin else [])
        return self.in_worker(function, opened.recipe, name, reach, *more)

    def reach(self, caller: Caller, opened: Opened, connections: Iterable[str | None]) -> inspection.Reach:
        """The group's uploads and connections, and the lake as the caller may see it."""
        group, objects = opened.project.owner_group, open_objects(self.settings)
        names = list(filter(None, connections))
        if names:
            caller.require_member(group)
        resolved = {name: self.connections.resolve(group, name) for name in names}
        for connection in resolved.values():
            require_trusted_for(self.settings, caller, group, connection.type)
        return inspection.Reach(
            self.settings,
            caller.identity,
            connections=resolved,
            files=UploadedFiles(
                objects, group, {upload_path(each): each for each in uploads_of(opened.recipe)}
            ),
            grant=self.commits.policies.grant(caller),
        )


def _touched(before: Recipe, after: Recipe) -> Recipe:
    """The part that needs compiling again, so that an edit costs no more in a large recipe."""
    changed = {name for name, rule in after.rules.items() if rule != before.rules.get(name)}
    elements = {
        name: element
        for name, element in after.elements.items()
        if changed.intersection(element.rules)
        or (element.rules and _typed_rules(element) != _typed_rules(before.elements.get(name)))
    }
    used = changed.union(*(element.rules for element in elements.values()))
    part: dict[str, Any] = {
        "elements": elements,
        "rules": {name: after.rules[name] for name in used & after.rules.keys()},
    }
    if (before.connector_types, before.sources) != (after.connector_types, after.sources):
        part |= {"connector_types": after.connector_types, "sources": after.sources}
    return Recipe(**part)


def _typed_rules(element: Element | None) -> tuple[str, list[str]] | None:
    return (element.type, element.rules) if element else None
