"""What a deploy would change, and every reason to refuse it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.pipelines import (
    Pipelines,
    current_pipeline,
    is_modified,
    live_pipelines,
    require_managed_here,
    starts_itself,
)
from airflow_nova.control.production_tables import ProductionTables
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.control.store.tables.projects import ProjectRow
from airflow_nova.errors import ConfigError, ConflictError, ForbiddenError, NotFoundError
from airflow_nova.resources.bundle.loader import development_prefix
from airflow_nova.resources.deploy import Change, DeployOutcome, DeployRequest, DeployScope
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.plan import Plan
from airflow_nova.resources.project import Project


def scope_identity(caller: Caller, scope: DeployScope) -> dict[str, str]:
    developer = caller.sub if scope.mode == "development" else ""
    return {"bundle": scope.bundle, "target": scope.target, "developer": developer}


def in_scope(row: PipelineRow | ProjectRow, caller: Caller, scope: DeployScope) -> bool:
    deployed = scope_identity(caller, scope).items() <= (row.deployment or {}).items()
    return deployed and row.owner_group == scope.owner_group


class Proposal:
    def __init__(
        self, session: Session, caller: Caller, request: DeployRequest, pipelines: Pipelines
    ) -> None:
        caller.require_member(request.owner_group)
        self.request = request
        self.outcome = DeployOutcome(changes=[], refusals=[])
        self.saves: list[tuple[PipelineRow | None, Pipeline, Plan]] = []
        self.deletes: list[PipelineRow] = []
        self._session = session
        self._caller = caller
        self._pipelines = pipelines
        self._rows = {row.name: row for row in session.scalars(live_pipelines())}
        self._names = {pipeline.name for pipeline in request.pipelines}
        self.production_tables = ProductionTables(
            self._rows.values() if request.mode == "development" else (), caller.sees
        )
        names: set[str] = set()
        for pipeline in request.pipelines:
            with self.about(pipeline.name):
                if pipeline.name in names:
                    raise ConfigError("the bundle has two pipelines of this name; rename one")
                names.add(pipeline.name)
                self._propose(pipeline)
        for name, row in self._rows.items():
            if request.prune and name not in names and in_scope(row, caller, request):
                with self.about(name):
                    modified = self.check_drift(is_modified(row))
                    self.outcome.changes.append(Change(name=name, action="deleted", modified=modified))
                    self.deletes.append(row)

    @contextmanager
    def about(self, subject: str) -> Iterator[None]:
        """Note a refusal and go on, so that one deploy names them all."""
        try:
            yield
        except (ConfigError, ConflictError, ForbiddenError, NotFoundError) as error:
            self.outcome.refusals.append(f"{subject}: {error}")

    def _propose(self, pipeline: Pipeline) -> None:
        row = self._rows.get(pipeline.name)
        self.check_ownership("pipeline", pipeline, starts_itself(pipeline), row)
        plan = self._pipelines.check(self._session, self._caller, pipeline, self._names)
        self.production_tables.refuse(plan.use.writes)
        change = Change(name=pipeline.name, action="created") if row is None else self._update(row, pipeline)
        self.outcome.changes.append(change)
        if change.action != "unchanged":
            self.saves.append((row, pipeline, plan))

    def _update(self, row: PipelineRow, pipeline: Pipeline) -> Change:
        before = current_pipeline(self._session, row)
        changes = pipeline.differences(before)
        modified = bool(changes) and self.check_drift(is_modified(row))
        # The bundle now says what someone had typed in by hand: it only takes the pipeline over.
        if not changes and (row.deployment is None or is_modified(row)):
            changes = ["deployment"]
        if not changes:
            return Change(name=row.name, action="unchanged")
        return Change(name=row.name, action="updated", changes=changes, modified=modified, before=before)

    def check_ownership(
        self, kind: str, wanted: Pipeline | Project, is_automatic: bool, row: PipelineRow | ProjectRow | None
    ) -> None:
        request, prefix = self.request, development_prefix(self._caller.user)
        if wanted.owner_group != request.owner_group:
            raise ConfigError(f"its group is {wanted.owner_group}, but the bundle's is {request.owner_group}")
        if request.mode == "development" and (is_automatic or not wanted.name.startswith(prefix)):
            raise ConfigError(f"a development {kind} is named {prefix}<name> and starts only by hand")
        if row is not None and row.owner_group != request.owner_group:
            raise ConflictError(f"another group has a {kind} of this name; rename yours")
        if isinstance(row, PipelineRow):
            require_managed_here(row)
        if row is not None and row.deployment and not in_scope(row, self._caller, request):
            origin = "the bundle {bundle}, target {target}".format_map(row.deployment)
            raise ConflictError(f"it was deployed from {origin}; rename yours, or destroy that deploy first")

    def check_drift(self, modified: bool) -> bool:
        if modified and self.request.block_drift:
            raise ConflictError(
                "it was edited since its last deploy; pass --accept-drift to overwrite the edit"
            )
        return modified
