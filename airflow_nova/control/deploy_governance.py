"""The projects and policies of a deploy: what would change, and changing it."""

from __future__ import annotations

from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.deploy_proposal import Proposal, in_scope, scope_identity
from airflow_nova.control.policies import Policies, bundle_scope
from airflow_nova.control.projects.lifecycle import Lifecycle
from airflow_nova.control.projects.rows import branch_row, live_projects
from airflow_nova.control.projects.views import MAIN
from airflow_nova.control.store.tables.projects import ProjectRow
from airflow_nova.resources.deploy import Action, Change, Deployment, DeployScope
from airflow_nova.resources.names import TableName
from airflow_nova.resources.policy import TablePolicy
from airflow_nova.resources.project import Project
from airflow_nova.resources.recipe.task import RecipeTask


def projects_in_scope(session: Session, caller: Caller, scope: DeployScope) -> list[ProjectRow]:
    return [row for row in session.scalars(live_projects()) if in_scope(row, caller, scope)]


def is_project_modified(session: Session, row: ProjectRow) -> bool:
    """A project's deployment has main's commit as its digest."""
    return row.deployment is not None and row.deployment["digest"] != branch_row(session, row, MAIN).head


class GovernanceProposal:
    """Adds its changes and refusals to those of the pipelines' proposal."""

    def __init__(
        self, session: Session, caller: Caller, proposal: Proposal, projects: Lifecycle, policies: Policies
    ) -> None:
        self._session, self._caller, self._proposal = session, caller, proposal
        self._projects, self._policies = projects, policies
        self._request = request = proposal.request
        self._scope = bundle_scope(request.owner_group, **scope_identity(caller, request))
        self._project_saves: list[Project] = []
        self._project_deletes: list[ProjectRow] = []
        self._policy_changes: dict[str, TablePolicy | None] = {}
        self.creates_project = False
        for kind, named in (("projects", request.projects), ("policies", request.policies)):
            if len({each.name for each in named}) < len(named):
                proposal.outcome.refusals.append(f"the bundle has two {kind} of one name; rename one")
        self._propose_projects()
        self._propose_policies()

    def apply(self, deployment: Deployment) -> bool:
        """Whether anything was written. `deployment` lacks its digest."""
        session, caller, group = self._session, self._caller, self._request.owner_group
        for project in self._project_saves:
            message = f"Deploy the bundle {self._request.bundle}"
            row = self._projects.save(session, caller, project, message, deployment.model_dump(mode="json"))
            stamp = deployment.model_copy(update={"digest": branch_row(session, row, MAIN).head})
            row.deployment = stamp.model_dump(mode="json")
        for row in self._project_deletes:
            self._projects.delete(session, caller, row)
        for name, policy in self._policy_changes.items():
            if policy is None:
                self._policies.delete(session, caller, self._scope, name)
            else:
                self._policies.save(session, caller, self._scope, group, policy)
        return bool(self._project_saves or self._project_deletes or self._policy_changes)

    def current(self) -> dict[str, list[Project] | list[TablePolicy]]:
        """What the scope has now, as the fields of a request that would bring it back."""
        rows = projects_in_scope(self._session, self._caller, self._request)
        return {
            "projects": [self._projects.current(self._session, row) for row in rows],
            "policies": list(self._policies.in_scope(self._session, self._scope).values()),
        }

    def _propose_projects(self) -> None:
        request = self._request
        rows = {row.name: row for row in self._session.scalars(live_projects())}
        for project in request.projects:
            with self._proposal.about(f"project {project.name}"):
                self._propose_project(project, rows.get(project.name))
        names = {project.name for project in request.projects}
        for name, row in rows.items():
            if request.prune and name not in names and in_scope(row, self._caller, request):
                with self._proposal.about(f"project {name}"):
                    self._policies.require_unbound(self._caller, name, to="delete it")
                    modified = self._proposal.check_drift(is_project_modified(self._session, row))
                    self._note(Change(kind="project", name=name, action="deleted", modified=modified))
                    self._project_deletes.append(row)

    def _propose_project(self, project: Project, row: ProjectRow | None) -> None:
        starts_itself = bool(project.schedule and project.schedule.enabled)
        self._proposal.check_ownership("project", project, starts_itself, row)
        changes = self._projects.check(self._session, self._caller, project)
        if not (task := RecipeTask(project=project.name, recipe=project.recipe)).problems():
            self._proposal.production_tables.refuse(task.writes)
        if row is None:
            self.creates_project = True
            change = Change(kind="project", name=project.name, action="created")
        elif changes or row.deployment is None or is_project_modified(self._session, row):
            modified = bool(changes) and self._proposal.check_drift(is_project_modified(self._session, row))
            parts = changes or ["deployment"]
            change = Change(kind="project", name=row.name, action="updated", changes=parts, modified=modified)
        else:
            change = Change(kind="project", name=project.name, action="unchanged")
        self._note(change)
        if change.action != "unchanged":
            self._project_saves.append(project)

    def _propose_policies(self) -> None:
        request = self._request
        held = self._policies.in_scope(self._session, self._scope)
        wanted: dict[str, TablePolicy | None] = dict.fromkeys(held) if request.prune else {}
        for name, policy in (wanted | {policy.name: policy for policy in request.policies}).items():
            if policy == held.get(name):
                self._note(Change(kind="policy", name=name, action="unchanged"))
                continue
            with self._proposal.about(f"policy {name}"):
                if policy:
                    self._proposal.production_tables.refuse(map(TableName.parse_pattern, policy.tables))
                self._policies.check(
                    self._session, self._caller, self._scope, request.owner_group, name, policy
                )
                action: Action = "deleted" if policy is None else "updated" if name in held else "created"
                self._note(Change(kind="policy", name=name, action=action))
                self._policy_changes[name] = policy

    def _note(self, change: Change) -> None:
        self._proposal.outcome.changes.append(change)
