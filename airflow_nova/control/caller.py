"""Who is asking."""

from collections.abc import Callable
from dataclasses import dataclass, field

from airflow_nova.errors import ForbiddenError
from airflow_nova.governance.access import Identity


@dataclass(frozen=True)
class Caller:
    sub: str
    """Stable across renames. Ownership and rate limits go by it."""
    user: str
    display_name: str
    groups: frozenset[str]
    is_admin: bool
    email: str | None = None
    roles: frozenset[str] = frozenset()
    """Airflow's own roles, which are not groups."""
    session_expires_at: int | None = None
    """In Unix seconds, if the caller came with a browser's cookie."""
    from_provider: bool = False
    groups_overage: bool = False
    """The identity provider left their groups out of the token, as too many."""
    airflow_token: Callable[[], str] = field(default=str, repr=False, compare=False)
    """Makes a short-lived token with which the server calls Airflow as this person."""

    @property
    def identity(self) -> Identity:
        """Whom catalog grants and the engines see."""
        return Identity(self.user, self.groups, self.is_admin)

    def sees(self, group: str) -> bool:
        return self.is_admin or group in self.groups

    def require_member(self, group: str) -> None:
        """Administrators too: they may look after a group's things, but not act in its name."""
        if group not in self.groups:
            raise ForbiddenError(f"you are not a member of the group {group}")

    def require_admin(self, to: str) -> None:
        if not self.is_admin:
            raise ForbiddenError(f"only administrators may {to}")
