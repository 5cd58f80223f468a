"""The identities that pipelines run as, one for each owner group."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.directory import Directory, require_group
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PrincipalRow
from airflow_nova.errors import ConflictError, NotFoundError
from airflow_nova.resources.accounts import GroupPrincipal, PrincipalView
from airflow_nova.resources.managed_by import manager_of, require_no_origin
from airflow_nova.resources.pipeline_identity import pipeline_principal


def add_principal(session: Session, group: str) -> None:
    if session.get(PrincipalRow, pipeline_principal(group)) is None:
        session.add(PrincipalRow(name=pipeline_principal(group), owner_group=group))


def require_principal(session: Session, group: str) -> None:
    name = pipeline_principal(group)
    principal = session.get(PrincipalRow, name)
    if principal is None or principal.owner_group != group or not principal.ready:
        raise ConflictError(
            f"the group {group} has no ready principal {name}; ask an administrator to create it"
        )


@dataclass
class Principals:
    store: Store
    audit: Audit
    directory: Directory

    def visible(self, caller: Caller) -> list[PrincipalView]:
        with self.store.read() as session:
            rows = session.scalars(select(PrincipalRow).order_by(PrincipalRow.name))
            return [_view(row) for row in rows if caller.sees(row.owner_group)]

    def of_own_groups(self, caller: Caller) -> list[GroupPrincipal]:
        known = {(view.owner_group, view.name): view for view in self.visible(caller)}
        return [
            GroupPrincipal(group=group, principal=view.name, ready=view.ready, message=view.message)
            if (view := known.get((group, pipeline_principal(group))))
            else GroupPrincipal(
                group=group,
                principal=None,
                ready=False,
                message=f"no principal; an administrator creates it with `nova principal create {group}`",
            )
            for group in sorted(caller.groups)
        ]

    def create(self, caller: Caller, group: str) -> PrincipalView:
        name = pipeline_principal(group)
        with self.audit.attempt(caller, "principal.create", name), self.store.write() as session:
            caller.require_admin("create principals")
            require_group(self.directory, group)
            if session.get(PrincipalRow, name):
                raise ConflictError(f"the principal {name} already exists")
            add_principal(session, group)
            return _view(_find(session, name))

    def set_ready(self, caller: Caller, name: str, ready: bool) -> PrincipalView:
        action = "principal.enable" if ready else "principal.disable"
        with self.audit.attempt(caller, action, name), self.store.write() as session:
            caller.require_admin("enable or disable principals")
            row = _changeable(session, name)
            row.ready = ready
            return _view(row)

    def delete(self, caller: Caller, name: str) -> None:
        with self.audit.attempt(caller, "principal.delete", name), self.store.write() as session:
            caller.require_admin("delete principals")
            session.delete(_changeable(session, name))


def _find(session: Session, name: str) -> PrincipalRow:
    row = session.get(PrincipalRow, name)
    if row is None:
        raise NotFoundError(f"there is no principal {name[:80]!r}; `nova principal list` shows them")
    return row


def _changeable(session: Session, name: str) -> PrincipalRow:
    row = _find(session, name)
    require_no_origin("principal", row.origin)
    return row


def _view(row: PrincipalRow) -> PrincipalView:
    disabled = f"disabled; an administrator enables it with `nova principal enable {row.name}`"
    return PrincipalView(
        name=row.name,
        owner_group=row.owner_group,
        purpose=row.purpose,
        # A principal signs in to no outside service.
        audiences=[],
        ready=row.ready,
        message=None if row.ready else disabled,
        managed_by=manager_of(row.origin),
    )
