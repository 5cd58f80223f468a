"""Users and groups under an auth manager other than FAB's. Nova reads them and changes nothing."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import Any, NoReturn

from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager
from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser

from airflow_nova.control.directory import ADMIN_ROLE, AIRFLOW_ROLES, Account
from airflow_nova.errors import ConfigError, ConflictError
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.resources.group_name import is_group_name


class ListedUsers:
    """A user has what `[nova] group_members` lists, and what the wrapped manager's `nova_roles` returns."""

    @cached_property
    def nova_directory(self) -> ListedDirectory:
        known = self.get_users() if isinstance(self, SimpleAuthManager) else []
        return ListedDirectory(airflow_settings().group_members, known)

    def roles_in_nova(self, user: Any) -> frozenset[str]:
        told = self.nova_roles(user) if hasattr(self, "nova_roles") else ()
        return self.nova_directory.roles(user.get_id()) | _simple_roles(user) | frozenset(told)

    def account_in_nova(self, user: Any) -> Account:
        roles = self.roles_in_nova(user)
        return Account(user.get_id(), user.get_name(), user.get_display_name(), "", True, roles)


class ListedDirectory:
    def __init__(self, entries: tuple[str, ...], known: list[SimpleAuthManagerUser]) -> None:
        self._known = {user.get_id(): _simple_roles(user) for user in known}
        self._listed: dict[str, set[str]] = defaultdict(set)
        for entry in entries:
            group, _, member = (part.strip() for part in entry.partition(":"))
            if not is_group_name(group):
                raise ConfigError(f"[nova] group_members has {entry!r}; write group:user, or a group alone")
            self._listed[member].add(group)
        self._groups = set().union(*self._listed.values(), *self._known.values()) - AIRFLOW_ROLES
        self._listed.pop("", None)

    def roles(self, sub: str) -> frozenset[str]:
        return frozenset(self._listed.get(sub, ()))

    def users(self) -> list[Account]:
        return [
            Account(sub, sub, sub, "", True, self.roles(sub).union(self._known.get(sub, ())))
            for sub in {*self._listed, *self._known}
        ]

    def groups(self) -> set[str]:
        return set(self._groups)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise ConflictError(
            "Nova does not manage this Airflow's users and groups; "
            "change them where its auth manager keeps them, or in [nova] group_members"
        )

    add_user = set_roles = set_password = set_active = delete_user = token = _refuse
    add_group = require_deletable = delete_group = _refuse


def _simple_roles(user: Any) -> frozenset[str]:
    if not isinstance(user, SimpleAuthManagerUser):
        return frozenset()
    admin = {ADMIN_ROLE} if (user.role or "").upper() == "ADMIN" else set()
    return frozenset(user.teams) - AIRFLOW_ROLES | admin
