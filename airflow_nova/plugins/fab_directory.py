"""The directory protocol on Flask-AppBuilder's users and roles."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, cast

from airflow.api_fastapi.app import get_auth_manager
from airflow.providers.fab.auth_manager.models import Permission, Resource, Role, User
from airflow.providers.fab.www.security.permissions import RESOURCE_WEBSITE
from sqlalchemy import delete, select
from sqlalchemy.orm import Session, lazyload, selectinload
from werkzeug.security import generate_password_hash

from airflow_nova.client.local_server import password_path
from airflow_nova.control.directory import AIRFLOW_ROLES, Account
from airflow_nova.errors import ConflictError
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.plugins.airflow_session import airflow_session
from airflow_nova.plugins.local_admin import ADMIN, renew_token

# In place of a password's hash, before the digest of who they are at the provider. No password matches it.
PROVIDER_MARK = "oidc:"


def is_from_provider(user: Any) -> bool:
    return bool(user.password and user.password.startswith(PROVIDER_MARK))


def account_of(user: Any) -> Account:
    return Account(
        sub=str(user.id),
        name=user.username,
        display_name=f"{user.first_name} {user.last_name}".strip() or user.username,
        email=user.email,
        active=bool(user.active),
        roles=frozenset(role.name for role in user.roles),
        from_provider=is_from_provider(user),
    )


class FabDirectory:
    def users(self) -> list[Account]:
        query = select(User).options(selectinload(User.roles).lazyload(Role.permissions))
        with airflow_session() as session:
            return [account_of(user) for user in session.scalars(query)]

    def add_user(
        self, name: str, display_name: str, email: str, password: str, roles: Collection[str]
    ) -> None:
        user = User(
            username=name, first_name=display_name, last_name="", email=email, password=_hash(password)
        )
        with airflow_session() as session:
            user.roles = roles_named(session, roles)
            session.add(user)

    def set_roles(self, sub: str, roles: Collection[str]) -> None:
        with _changing(sub) as (session, user):
            user.roles = roles_named(session, roles)

    def set_password(self, sub: str, password: str) -> None:
        hashed = _hash(password)
        with _changing(sub) as (_, user):
            user.password = hashed
            user.token_generation += 1
        if user.username == ADMIN:
            # The commands on this machine sign in with a token that has just ended.
            settings = airflow_settings()
            password_path(settings).unlink(missing_ok=True)
            renew_token(settings)

    def set_active(self, sub: str, active: bool) -> None:
        with _changing(sub) as (_, user):
            user.active = active
            if not active:
                user.token_generation += 1

    def delete_user(self, sub: str) -> None:
        with _changing(sub) as (session, user):
            session.delete(user)

    def token(self, sub: str) -> str:
        with airflow_session() as session:
            return get_auth_manager().generate_api_jwt(session.get_one(User, int(sub)))

    def groups(self) -> set[str]:
        with airflow_session() as session:
            return set(session.scalars(select(Role.name))) - AIRFLOW_ROLES

    def add_group(self, name: str) -> None:
        with airflow_session() as session:
            session.add(Role(name=name))

    def require_deletable(self, group: str) -> None:
        with airflow_session() as session:
            if roles_with_permissions(session, [group]):
                raise ConflictError(
                    f"the role {group} has permissions of its own in Airflow, which would go with it; "
                    "remove them there first"
                )

    def delete_group(self, name: str) -> None:
        with airflow_session() as session:
            session.execute(delete(Role).filter_by(name=name))


def roles_with_permissions(session: Session, names: Collection[str]) -> set[str]:
    """FAB lets every role read the website, so that does not count."""
    granting = select(Role.name).join(Role.permissions).join(Permission.resource)
    return set(session.scalars(granting.where(Role.name.in_(names), Resource.name != RESOURCE_WEBSITE)))


@contextmanager
def _changing(sub: str) -> Iterator[tuple[Session, User]]:
    with airflow_session() as session:
        yield session, session.get_one(User, int(sub))


def roles_named(session: Session, names: Collection[str]) -> list[Role]:
    return list(session.scalars(select(Role).where(Role.name.in_(names)).options(lazyload(Role.permissions))))


def _hash(password: str) -> str:
    config = cast(Any, get_auth_manager()).flask_app.config
    return generate_password_hash(password, config.get("FAB_PASSWORD_HASH_METHOD", "scrypt"))
