"""What the sync needs from each kind of thing that it keeps in step."""

from __future__ import annotations

from typing import Any, Protocol

from airflow_nova.control.caller import Caller
from airflow_nova.errors import ConflictError

# Whoever can write the server's folder, or resources in its namespace, has the server.
OUTSIDE = Caller(sub="", user="(outside Nova)", display_name="", groups=frozenset(), is_admin=True)


class Mirror(Protocol):
    noun: str
    removal: str
    """What the audit log calls `remove`."""

    def origins(self) -> dict[str, str]:
        """By name, for each one that is managed outside Nova."""

    def apply(self, wanted: Any, origin: str) -> bool:
        """Whether that changed anything."""

    def remove(self, name: str) -> None: ...


def name_taken(noun: str, name: str) -> ConflictError:
    return ConflictError(f"the name {name} belongs to another {noun}; delete that one first")
