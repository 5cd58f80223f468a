"""What the API says of policies."""

from datetime import datetime

from airflow_nova.resources.attributes import Attributes
from airflow_nova.resources.base import Model
from airflow_nova.resources.policy import Policy


class StoredPolicy(Model):
    name: str
    scope: str
    """What keeps it: `api`, `bundle/GROUP/BUNDLE/TARGET` or `project/NAME`."""
    owner_group: str
    policy: Policy
    retired: bool
    """Its project was deleted. It still governs the tables that the project wrote."""
    updated_by: str
    updated_at: datetime


class Membership(Model):
    user: str
    group: str
    attributes: Attributes


class AttributeProvider(Model):
    group: str
    url: str
    path: str
    cache_seconds: int
    header_names: list[str]
    """Their values are secret."""


class CompiledPolicy(Model):
    name: str
    datasets: list[str]
    row_filter: str | None
    """With the user's attributes written in; `false` if one is missing."""
    masks: dict[str, str]


class TableSight(Model):
    table: str
    policies: list[str]
    row_filters: list[str]
    masks: dict[str, str]
    closed_because: list[str]


class Preview(Model):
    user: str
    is_admin: bool
    attributes: Attributes
    policies: list[CompiledPolicy]
    """Those that hide something from the user."""
    table: TableSight | None


class Opening(Model):
    table: str
    accepted: list[str]
    """Why the table was closed."""
    still_closed_because: list[str]
