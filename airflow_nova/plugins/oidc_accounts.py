"""Gives whomever the identity provider vouches for a FAB user, and keeps its roles in step."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from airflow.providers.fab.auth_manager.models import Role, User
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, selectinload

from airflow_nova.control.claims import Claims
from airflow_nova.control.directory import ADMIN_ROLE
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PrincipalRow
from airflow_nova.errors import ForbiddenError
from airflow_nova.plugins.airflow_session import airflow_session
from airflow_nova.plugins.fab_directory import PROVIDER_MARK, roles_named, roles_with_permissions

# No claim gives these, so an administrator did.
_KEPT_ROLES = frozenset({"Op", "User"})


@dataclass
class ProviderAccounts:
    """`last_login` holds when the newest claims were issued, so an older token brings no group back."""

    store: Store
    member_role: str

    def user_for(self, claims: Claims) -> User:
        try:
            return self._in_step(claims)
        except IntegrityError:
            # Another request, perhaps to another replica, made the same change first.
            return self._in_step(claims)

    def _in_step(self, claims: Claims) -> User:
        issued_at = claims.issued_at.replace(tzinfo=None)
        with airflow_session() as session:
            user = _find(session, User.password == PROVIDER_MARK + claims.digest) or _add(session, claims)
            if not user.active:
                raise ForbiddenError(f"the user {user.username} is deactivated; ask an administrator")
            if _is_news(user, issued_at):
                roles = self._roles(session, user, claims)
                if (user.last_login, {role.name for role in user.roles}) != (issued_at, roles):
                    session.refresh(user, ["last_login", "roles"], with_for_update={"of": User})
                    if _is_news(user, issued_at):
                        user.last_login, user.roles = issued_at, roles_named(session, roles)
            return user

    def _roles(self, session: Session, user: User, claims: Claims) -> set[str]:
        held = {role.name for role in user.roles}
        # MySQL compares names without their case.
        groups = claims.groups & set(session.scalars(select(Role.name).where(Role.name.in_(claims.groups))))
        if (joining := groups - held) and (powerful := roles_with_permissions(session, joining)):
            # Such a role is that Airflow's own, until an administrator gives it a principal.
            with self.store.read() as nova:
                groups -= powerful - set(nova.scalars(select(PrincipalRow.owner_group)))
        roles = {*groups, *(held & _KEPT_ROLES - {self.member_role})}
        if groups and self.member_role:
            roles.add(self.member_role)
        return roles | {ADMIN_ROLE} if claims.is_admin else roles


def _is_news(user: User, issued_at: datetime) -> bool:
    return user.last_login is None or user.last_login <= issued_at


def _find(session: Session, condition: ColumnElement[bool]) -> User | None:
    query = select(User).where(condition).options(selectinload(User.roles).lazyload(Role.permissions))
    return session.scalars(query).first()


def _add(session: Session, claims: Claims) -> User:
    mark = PROVIDER_MARK + claims.digest
    name, email = claims.name, claims.email
    if name and (namesake := _find(session, func.lower(User.username) == name.lower())):
        if namesake.password == mark:
            return namesake
        name = f"{name[:55]}-{claims.digest[:8]}"
    name = name or f"user-{claims.digest[:12]}"
    if not email or _find(session, func.lower(User.email) == email.lower()):
        email = f"{claims.digest[:32]}@localhost"
    first_name = claims.display_name or name
    user = User(username=name, first_name=first_name, last_name="", email=email, password=mark, active=True)
    session.add(user)
    session.flush()
    return user
