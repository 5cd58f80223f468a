"""Deploys: all of a bundle's pipelines, projects and policies in one transaction, or none."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.bundle_files import BundleFiles
from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.deploy_governance import GovernanceProposal, is_project_modified, projects_in_scope
from airflow_nova.control.deploy_proposal import Proposal, in_scope, scope_identity
from airflow_nova.control.pipelines import Pipelines, current_pipeline, is_modified, live_pipelines
from airflow_nova.control.policies import Policies
from airflow_nova.control.projects.lifecycle import Lifecycle
from airflow_nova.control.projects.pipeline import own_pipeline
from airflow_nova.control.publisher import Publisher
from airflow_nova.control.scheduler import Scheduler
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import DeployRow, PipelineRow
from airflow_nova.errors import ConflictError
from airflow_nova.resources.deploy import Deployment, DeployOutcome, DeployRequest, DeployScope, LoadState
from airflow_nova.resources.project import pipeline_of


@dataclass
class Deploys:
    store: Store
    audit: Audit
    files: BundleFiles
    connections: Connections
    pipelines: Pipelines
    publisher: Publisher
    scheduler: Scheduler
    projects: Lifecycle
    policies: Policies

    def plan(self, caller: Caller, request: DeployRequest) -> DeployOutcome:
        with self.store.read() as session:
            return self._propose(session, caller, request)[0].outcome

    def deploy(self, caller: Caller, request: DeployRequest) -> DeployOutcome:
        def change(session: Session) -> DeployOutcome:
            proposal, governance = self._propose(session, caller, request)
            if self._apply(session, caller, proposal, governance):
                self._remember(session, caller, request, governance)
            return proposal.outcome

        return self._commit(caller, "bundle.deploy", request, change)

    def roll_back(self, caller: Caller, scope: DeployScope) -> DeployOutcome:
        """Put back what the deploy before the last one left. Each call goes one further back."""

        def change(session: Session) -> DeployOutcome:
            history = select(DeployRow).filter_by(
                **scope_identity(caller, scope), owner_group=scope.owner_group, rolled_back=False
            )
            deploys = session.scalars(history.order_by(DeployRow.id.desc()).limit(2)).all()
            if len(deploys) < 2:
                raise ConflictError(f"{scope.bundle} has no earlier deploy on {scope.target} to go back to")
            request = DeployRequest.model_validate(deploys[1].request | scope.model_dump())
            proposal, governance = self._propose(session, caller, request)
            self._apply(session, caller, proposal, governance)
            deploys[0].rolled_back = not proposal.outcome.refusals
            return proposal.outcome

        return self._commit(caller, "bundle.rollback", scope, change)

    def summary(self, caller: Caller, scope: DeployScope) -> list[LoadState]:
        caller.require_member(scope.owner_group)
        with self.store.read() as session:
            rows = [(row, row.deployment, is_modified(row)) for row in _rows_in_scope(session, caller, scope)]
            rows += [
                (row, project.deployment, is_project_modified(session, project))
                for project in projects_in_scope(session, caller, scope)
                if (row := own_pipeline(session, project))
            ]
        dags = self.scheduler.dags([row.name for row, _, _ in rows])
        return [
            LoadState(
                name=row.name,
                version=row.version,
                loaded=self.publisher.is_current(row, dags.get(row.name)),
                error=self.publisher.load_error(row, dags.get(row.name)),
                deployment=Deployment.model_validate(deployment),
                modified=modified,
            )
            for row, deployment, modified in rows
        ]

    def _commit(
        self, caller: Caller, action: str, scope: DeployScope, change: Callable[[Session], DeployOutcome]
    ) -> DeployOutcome:
        with self.audit.attempt(caller, action, f"{scope.bundle}/{scope.target}") as detail:
            caller.require_member(scope.owner_group)
            with self.store.write() as session:
                outcome = change(session)
            changed = [] if outcome.refusals else [c for c in outcome.changes if c.action != "unchanged"]
            detail.update(changed=[each.name for each in changed], refusals=len(outcome.refusals))
        self.publisher.publish(
            [pipeline_of(c.name) if c.kind == "project" else c.name for c in changed if c.kind != "policy"]
        )
        return outcome

    def _propose(
        self, session: Session, caller: Caller, request: DeployRequest
    ) -> tuple[Proposal, GovernanceProposal]:
        proposal = Proposal(session, caller, request, self.pipelines)
        for name in request.connections:
            with proposal.about("requires.connections"):
                self.connections.require_usable(session, request.owner_group, name)
        return proposal, GovernanceProposal(session, caller, proposal, self.projects, self.policies)

    def _apply(
        self, session: Session, caller: Caller, proposal: Proposal, governance: GovernanceProposal
    ) -> bool:
        """Whether anything was written."""
        request = proposal.request
        for _, pipeline, _ in proposal.saves:
            with proposal.about(pipeline.name):
                self.files.require_uploaded(request.owner_group, pipeline.files)
        if proposal.outcome.refusals:
            return False
        if governance.creates_project or any(row is None for row, _, _ in proposal.saves):
            self.pipelines.creation_limit.take(session, caller)
        origin = {"revision": request.revision, "deployedBy": caller.display_name, "deployedAt": now()}
        deployment = Deployment.model_validate(scope_identity(caller, request) | origin | {"digest": ""})
        for row, pipeline, plan in proposal.saves:
            stamp = deployment.model_copy(update={"digest": pipeline.digest}).model_dump(mode="json")
            self.pipelines.save(session, caller, row, pipeline, plan).deployment = stamp
        for row in proposal.deletes:
            self.pipelines.delete(row)
        return governance.apply(deployment) or bool(proposal.saves or proposal.deletes)

    def _remember(
        self, session: Session, caller: Caller, request: DeployRequest, governance: GovernanceProposal
    ) -> None:
        """Keep a request that brings the scope back to how it is now, with what this one did not prune."""
        pipelines = [current_pipeline(session, row) for row in _rows_in_scope(session, caller, request)]
        restore = request.model_copy(update={"pipelines": pipelines, **governance.current(), "prune": True})
        session.add(
            DeployRow(
                **scope_identity(caller, request),
                owner_group=request.owner_group,
                request=restore.model_dump(mode="json", exclude_defaults=True),
                deployed_by=caller.user,
            )
        )


def _rows_in_scope(session: Session, caller: Caller, scope: DeployScope) -> list[PipelineRow]:
    return [row for row in session.scalars(live_pipelines()) if in_scope(row, caller, scope)]
