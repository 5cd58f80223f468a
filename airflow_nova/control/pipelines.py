"""Pipelines and their versions: the one place where any face writes them."""

from __future__ import annotations

import uuid
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Select, select, true
from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.notebooks import Notebooks
from airflow_nova.control.principals import require_principal
from airflow_nova.control.rate_limits import RateLimit
from airflow_nova.control.run_plans import follow_edit
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import now
from airflow_nova.control.store.tables import PipelineRow, VersionRow
from airflow_nova.control.trust import require_trusted, require_trusted_for
from airflow_nova.errors import ConfigError, ConflictError, NotFoundError
from airflow_nova.governance.access import Access, Identity
from airflow_nova.providers.objects.releases import Releases
from airflow_nova.resources.graph import Graph
from airflow_nova.resources.managed_by import require_no_origin
from airflow_nova.resources.manifest import Manifest
from airflow_nova.resources.names import TableName
from airflow_nova.resources.pipeline import Pipeline, PipelineHeader, Trigger
from airflow_nova.resources.plan import Plan, plan_pipeline
from airflow_nova.settings import Settings

_VERSIONED = {"tasks", "params", "files", "trigger"}
_IN_PLACE = ("name", "owner_group", "description", "schedule", "options", "notify", "workers")
IS_CURRENT_VERSION = (VersionRow.pipeline_id == PipelineRow.id) & (VersionRow.number == PipelineRow.version)


def live_pipelines() -> Select[PipelineRow]:
    return select(PipelineRow).where(PipelineRow.deleted_at.is_(None)).order_by(PipelineRow.name)


def seen_by(caller: Caller) -> ColumnElement[bool]:
    return true() if caller.is_admin else PipelineRow.owner_group.in_(caller.groups)


def find_pipeline(session: Session, name: str) -> PipelineRow | None:
    return session.scalar(live_pipelines().where(PipelineRow.name == name))


def visible_pipeline(session: Session, caller: Caller, name: str) -> PipelineRow:
    row = find_pipeline(session, name)
    if row is None or not caller.sees(row.owner_group):
        raise NotFoundError("no such pipeline")
    return row


def pipeline_by_id(session: Session, caller: Caller, pipeline_id: str) -> PipelineRow:
    """Also a deleted one."""
    if not pipeline_id:
        raise ConfigError("give the pipeline's id")
    row = session.get(PipelineRow, pipeline_id)
    if row is None or not caller.sees(row.owner_group):
        raise NotFoundError("no such pipeline")
    return row


def current_pipeline(session: Session, row: PipelineRow) -> Pipeline:
    header = {key: getattr(row, key) for key in _IN_PLACE}
    if not row.version:
        return without_tasks(PipelineHeader.model_validate(header))
    return Pipeline.model_validate(header | session.get_one(VersionRow, (row.id, row.version)).definition)


def without_tasks(header: PipelineHeader) -> Pipeline:
    """A pipeline that waits for its first version."""
    return Pipeline.model_construct(**dict(header), tasks=[])


def require_live(row: PipelineRow) -> None:
    if row.deleted_at is not None:
        raise ConflictError("this pipeline was deleted; create a new one")


def require_managed_here(row: PipelineRow) -> None:
    require_no_origin("pipeline", row.watched_file)


def starts_itself(pipeline: Pipeline) -> bool:
    return any(start and start.enabled for start in (pipeline.schedule, pipeline.trigger))


def is_modified(row: PipelineRow) -> bool:
    """Whether someone edited it since a bundle deployed it."""
    return row.deployment is not None and row.deployment["digest"] != row.digest


def _sound_plan(pipeline: Pipeline) -> Plan:
    plan = plan_pipeline(pipeline)
    if plan.problems:
        raise ConfigError("; ".join(map(str, plan.problems)))
    return plan


def _check_trigger(
    session: Session, caller: Caller, access: Access, trigger: Trigger, siblings: Collection[str]
) -> None:
    for table in trigger.tables:
        access.require("select", TableName.parse(table).catalog)
    for name in trigger.pipelines:
        other = find_pipeline(session, name)
        if name not in siblings and not (other and caller.sees(other.owner_group)):
            raise ConfigError(f"trigger.pipelines: none of your pipelines is named {name}; create it first")


class Pipelines:
    """Methods work inside the caller's transaction. `Publisher.publish` follows its commit."""

    def __init__(
        self,
        settings: Settings,
        releases: Releases,
        connections: Connections,
        notebooks: Notebooks,
        scheduler: Scheduler,
    ) -> None:
        self._settings = settings
        self._releases = releases
        self._connections = connections
        self._notebooks = notebooks
        self._scheduler = scheduler
        most = settings.creations_per_hour
        self.creation_limit = RateLimit(
            "pipeline.create",
            most,
            timedelta(hours=1),
            f"more than {most} creations in the last hour; try later",
        )

    def check(
        self, session: Session, caller: Caller, pipeline: Pipeline, siblings: Collection[str] = ()
    ) -> Plan:
        """Every rule that holds whichever face the pipeline came through. `siblings` arrive with it."""
        group = pipeline.owner_group
        require_principal(session, group)
        plan = _sound_plan(pipeline)
        access = Access.current(self._settings, Identity.of_pipelines(group))
        for verb, catalog in sorted(plan.grants):
            access.require(verb, catalog)
        if pipeline.trigger and pipeline.trigger.enabled:
            _check_trigger(session, caller, access, pipeline.trigger, siblings)
        if any(task.notebook or (task.recipe and task.recipe.runs_code) for task in pipeline.tasks):
            require_trusted(self._settings, caller, group, "notebooks and Python rules")
        for name in sorted(pipeline.connections):
            row = self._connections.require_usable(session, group, name)
            require_trusted_for(self._settings, caller, group, row.type)
        for notebook in (task.notebook for task in pipeline.tasks):
            if notebook and notebook.name and notebook.object_version:
                self._notebooks.require_version(group, notebook.name, notebook.object_version)
        return plan

    def save(
        self,
        session: Session,
        caller: Caller,
        row: PipelineRow | None,
        pipeline: Pipeline,
        plan: Plan,
        graph: Graph | None = None,
    ) -> PipelineRow:
        """Create the pipeline, or change `row`. Only a graph, or new tasks, params or files, is a version."""
        row = row or self._new_row(session, caller, pipeline)
        definition = pipeline.model_dump(mode="json", include=_VERSIONED, exclude_defaults=True)
        current = session.get(VersionRow, (row.id, row.version))
        is_changed = current is None or current.definition != definition
        is_new_version = bool(pipeline.tasks) and (is_changed or graph is not None)
        row.version += is_new_version
        self._write(session, caller, row, pipeline, plan)
        if is_new_version:
            version = VersionRow(
                pipeline_id=row.id,
                number=row.version,
                definition=definition,
                graph=graph and graph.model_dump(mode="json", exclude_defaults=True),
                created_by=caller.user,
            )
            session.add(version)
        follow_edit(session, row, caller.user)
        return row

    def amend(self, session: Session, caller: Caller, row: PipelineRow, **parts: Any) -> None:
        """Changes the header in place. No grant is asked for, so a schedule can always be stopped."""
        pipeline = current_pipeline(session, row).model_copy(update=parts)
        self._write(session, caller, row, pipeline, _sound_plan(pipeline))
        follow_edit(session, row, caller.user)

    def delete(self, row: PipelineRow, user: str | None = None) -> None:
        row.deleted_at, row.deleted_by = now(), user
        session = Session.object_session(row)
        assert session is not None
        follow_edit(session, row, user or row.created_by)

    def _write(
        self, session: Session, caller: Caller, row: PipelineRow, pipeline: Pipeline, plan: Plan
    ) -> None:
        stored = pipeline.model_dump(mode="json", exclude=_VERSIONED, exclude_defaults=True)
        row.revision += 1
        row.changed_at, row.changed_by = now(), caller.user
        if row.schedule != stored.get("schedule"):
            row.schedule, row.schedule_since = stored.get("schedule"), row.changed_at
        row.description, row.options = pipeline.description, stored.get("options", {})
        row.notify, row.workers = stored.get("notify", []), stored.get("workers")
        row.digest, row.task_kinds = pipeline.digest, {task.name: task.kind for task in pipeline.tasks}
        row.writes = sorted(str(table) for table in plan.use.writes if table.table)
        row.manifest = self._add_manifest(row, pipeline, plan) if row.version else ""
        session.add(row)
        session.flush()

    def _add_manifest(self, row: PipelineRow, pipeline: Pipeline, plan: Plan) -> str:
        manifest = Manifest(
            format=1,
            pipeline_id=row.id,
            version=row.version,
            pipeline=pipeline,
            upstream=plan.upstream,
            schedule_since=row.schedule_since,
        )
        return self._releases.add_manifest(manifest.model_dump_json(exclude_defaults=True).encode())

    def _new_row(self, session: Session, caller: Caller, pipeline: Pipeline) -> PipelineRow:
        # Airflow keeps history by DAG id, so the new pipeline would inherit a deleted one's runs and logs.
        if session.scalar(select(PipelineRow.id).where(PipelineRow.name == pipeline.name).limit(1)):
            self._scheduler.forget(pipeline.name)
        return PipelineRow(
            id=str(uuid.uuid4()),
            name=pipeline.name,
            owner_group=pipeline.owner_group,
            version=0,
            revision=0,
            schedule_since=now(),
            created_by=caller.user,
        )
