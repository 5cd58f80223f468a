"""Finds connections in the store."""

from sqlalchemy import ColumnElement, Select, and_, or_, select
from sqlalchemy.orm import Session

from airflow_nova.control.caller import Caller
from airflow_nova.control.store.tables import ConnectionRow


def live_connections() -> Select[ConnectionRow]:
    return select(ConnectionRow).filter_by(deleted_at=None)


def find_connection(session: Session, scope: str, owner: str, name: str) -> ConnectionRow | None:
    return session.scalar(live_connections().filter_by(scope=scope, owner=owner, name=name))


def usable_connection(session: Session, group: str, name: str) -> ConnectionRow | None:
    """The group's own connection, or else a managed one that lists the group."""
    if own := find_connection(session, "group", group, name):
        return own
    managed = find_connection(session, "managed", "", name)
    return managed if managed and group in managed.usable_by else None


def is_lake(row: ConnectionRow) -> bool:
    """An Iceberg connection without a catalog of its own."""
    return row.type == "iceberg" and not (row.config or row.secret_keys or row.secret_refs)


def seen_by(caller: Caller) -> ColumnElement[bool]:
    own = and_(ConnectionRow.scope == "personal", ConnectionRow.owner == caller.sub)
    shared = (
        ConnectionRow.scope != "personal"
        if caller.is_admin
        else and_(ConnectionRow.scope == "group", ConnectionRow.owner.in_(caller.groups))
    )
    return or_(own, shared)
