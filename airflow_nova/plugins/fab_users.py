"""What the wrapper adds to Flask-AppBuilder's auth manager, whose roles are Nova's groups."""

from __future__ import annotations

import time
from typing import Any, cast

from airflow.providers.fab.auth_manager.fab_auth_manager import FabAuthManager
from airflow.providers.fab.auth_manager.models import Role, User
from airflow.utils.session import create_session
from sqlalchemy import Connection, event, select
from starlette.concurrency import run_in_threadpool

from airflow_nova.control.directory import Account
from airflow_nova.plugins.fab_directory import FabDirectory, account_of


class FabUsers(FabAuthManager):
    nova_directory = FabDirectory()

    def roles_in_nova(self, user: User) -> frozenset[str]:
        return frozenset(role.name for role in user.roles)

    def account_in_nova(self, user: User) -> Account:
        return account_of(user)

    async def get_user_from_token(self, token: str) -> Any:
        """FAB keeps a user for `[fab] cache_ttl` in each process, whatever another process changes."""
        user = cast(User, await super().get_user_from_token(token))
        if await run_in_threadpool(_has_changed, user):
            self.evict_cached_user(user.id)
            return await super().get_user_from_token(token)
        return user


def _has_changed(user: User) -> bool:
    query = select(User.active, User.token_generation, User.last_login, Role.name).outerjoin(User.roles)
    with create_session(scoped=False) as session:
        stored = {tuple(row) for row in session.execute(query.where(User.id == user.id))}
    names: list[str | None] = [role.name for role in user.roles] or [None]
    return stored != {(user.active, user.token_generation, user.last_login, name) for name in names}


@event.listens_for(User, "before_insert")
def _give_fresh_id(_: object, connection: Connection, user: User) -> None:
    """SQLite would hand out a deleted user's id again, and with it their tokens and personal connections."""
    if connection.dialect.name == "sqlite":
        user.id = time.time_ns() // 1000
