"""What the services need from the place where users and groups are kept. `plugins` implements it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from airflow_nova.errors import NotFoundError
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS

ADMIN_ROLE = ADMINISTRATORS
# It cannot read Airflow's configuration, connections or variables, nor change a hand-written DAG.
BASE_ROLE = "Viewer"
AIRFLOW_ROLES = frozenset({ADMIN_ROLE, "Op", "User", BASE_ROLE, "Public"})
USER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,63}")
EMAIL = re.compile(r"[^@\s]{1,64}@[^@\s]{1,255}")


@dataclass(frozen=True)
class Account:
    sub: str
    name: str
    display_name: str
    email: str
    active: bool
    roles: frozenset[str]
    from_provider: bool = False
    """The identity provider signs them in, and its claims decide their groups."""

    @property
    def groups(self) -> frozenset[str]:
        """An owner group is any role that is not one of Airflow's own."""
        return self.roles - AIRFLOW_ROLES

    @property
    def is_admin(self) -> bool:
        return ADMIN_ROLE in self.roles


class Directory(Protocol):
    """A change holds from the next request on. A `sub` is never given out twice."""

    def users(self) -> list[Account]: ...

    def add_user(
        self, name: str, display_name: str, email: str, password: str, roles: Collection[str]
    ) -> None: ...

    def set_roles(self, sub: str, roles: Collection[str]) -> None: ...

    def set_password(self, sub: str, password: str) -> None:
        """Ends the user's tokens and sessions."""

    def set_active(self, sub: str, active: bool) -> None:
        """The tokens and sessions of a deactivated user do not come back with them."""

    def delete_user(self, sub: str) -> None: ...

    def token(self, sub: str) -> str: ...

    def groups(self) -> set[str]: ...

    def add_group(self, name: str) -> None: ...

    def require_deletable(self, group: str) -> None:
        """Asked before anything of the group's is removed."""

    def delete_group(self, name: str) -> None: ...


def find_account(directory: Directory, name: str) -> Account:
    for account in directory.users():
        if account.name.lower() == name.lower():
            return account
    raise NotFoundError(f"there is no user {name[:80]!r}; `nova user list` shows them")


def require_group(directory: Directory, group: str) -> None:
    if group not in directory.groups():
        raise NotFoundError(f"there is no group {group[:80]!r}; `nova group list` shows them")
