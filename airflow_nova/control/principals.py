"""The identities that pipelines run as, one for each owner group."""

from sqlalchemy.orm import Session

from airflow_nova.control.store.tables import PrincipalRow
from airflow_nova.errors import ConflictError


def pipeline_principal(group: str) -> str:
    return f"pipeline-{group}"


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
