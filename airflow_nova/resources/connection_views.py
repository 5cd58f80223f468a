"""Connections, as the API takes and shows them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from airflow_nova.resources.base import Model
from airflow_nova.resources.managed_by import Manageable

Scope = Literal["personal", "group", "managed"]


class NewConnection(Model):
    name: str
    scope: Scope
    type: str
    """A connector's, such as postgresql, snowflake, rest-api, s3 or sftp; or generic, or folder."""
    owner_group: str | None = None
    """For the scope `group`."""
    usable_by: list[str] = Field(default=[])
    """For the scope `managed`: the groups whose tasks may use it."""
    config: dict[str, str] = Field(default={})
    secret: dict[str, str] = Field(repr=False)
    """Empty for a folder."""
    refresh_interval: str | None = None
    """From `1m` to `24h`. It changes nothing, as each task gets the current values."""


class Sync(Model):
    ready: bool
    reason: str
    message: str | None = None


class BreakGlassNotice(Model):
    by: str
    at: datetime
    reason: str


class ConnectionView(Manageable):
    name: str
    scope: Scope
    type: str
    owner_group: str | None = None
    usable_by: list[str] | None = None
    config: dict[str, str]
    secret_keys: list[str]
    version: int
    last_rotated: datetime | None = None
    member: bool
    """False where an administrator sees the connection of a group that is not theirs."""
    sync: Sync | None = None
    """Whether the server can read the secret."""
    break_glass: BreakGlassNotice | None = None
    """The last emergency read since the secret was set."""


class BreakGlassRead(Model):
    fields: dict[str, str] = Field(repr=False)
    read_at: datetime


class BreakGlassEvent(Model):
    at: datetime
    admin: str
    owner_group: str
    connection: str
    reason: str
    outcome: str
