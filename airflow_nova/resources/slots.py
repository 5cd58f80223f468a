"""Replication slots, as people see them."""

from airflow_nova.resources.base import Model

LARGE_LAG_BYTES = 2**30


class SlotView(Model):
    name: str
    connection: str
    owner_group: str | None
    """The connection's, if it is a group's."""
    retained_bytes: int
    """How much log the source keeps for it."""
    active: bool
    """A load is reading it now."""
    destination: str
    """What it was last read for; empty where Nova does not manage the publication."""
    pipelines: list[str]
    """Those of yours that read it, paused or not."""
    used: bool
    """A pipeline of this server reads it. One that `nova run` or another server reads does not count."""
    warning: str | None


class UnreadConnection(Model):
    connection: str
    error: str


class SlotList(Model):
    slots: list[SlotView]
    unread: list[UnreadConnection]
    """The connections that did not answer, whose slots are missing here."""
