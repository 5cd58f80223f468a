"""Users, owner groups, principals and audit lines, as the API takes and shows them."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AwareDatetime, Field, SecretStr, StrictBool

from airflow_nova.resources.base import Model
from airflow_nova.resources.managed_by import Manageable

# Within these, a moment in any zone can be converted to UTC.
_Moment = Annotated[
    AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))
]


class NewUser(Model):
    name: str
    password: SecretStr
    display_name: str | None = None
    email: str | None = None
    groups: list[str] = Field(default_factory=list)
    admin: StrictBool = False


class UserChange(Model):
    """What is left out stays as it is."""

    active: StrictBool | None = None
    admin: StrictBool | None = None


class UserView(Model):
    name: str
    display_name: str
    email: str
    groups: list[str]
    admin: bool
    active: bool


class GroupView(Model):
    name: str
    members: list[str]


class PrincipalView(Manageable):
    name: str
    owner_group: str
    purpose: str
    audiences: list[str]
    ready: bool
    message: str | None


class GroupPrincipal(Model):
    group: str
    principal: str | None
    ready: bool
    message: str | None


class AuditQuery(Model):
    actor: str | None = None
    action: str | None = None
    """A whole action, such as `user.create`, or its first part, such as `user`."""
    subject: str | None = None
    outcome: str | None = None
    """A whole outcome, such as `refused:Forbidden`, or its first part."""
    since: _Moment | None = None
    until: _Moment | None = None
    """Lines written at this very moment are left out."""
    limit: int = Field(default=100, ge=1, le=1000)
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,18}$")
    """The `nextCursor` of the page before."""


class AuditEvent(Model):
    id: int
    at: datetime
    actor: str
    action: str
    subject: str
    outcome: str
    detail: dict[str, Any]


class AuditPage(Model):
    events: list[AuditEvent]
    next_cursor: str | None
