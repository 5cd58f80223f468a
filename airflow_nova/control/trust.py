"""Who may have code run on the server's machine."""

from airflow_nova.control.caller import Caller
from airflow_nova.errors import ForbiddenError
from airflow_nova.providers.connectors.types import runs_code
from airflow_nova.settings import Settings


def require_trusted(settings: Settings, caller: Caller, group: str, code: str) -> None:
    """`group` is empty for what belongs to none."""
    if not caller.is_admin and group not in settings.trusted_groups:
        owner = f"{group} is not a trusted group" if group else "this belongs to no trusted group"
        raise ForbiddenError(
            f"{code} are code that runs on the server's machine, and {owner}; "
            "ask an administrator to add the group to [nova] trusted_groups"
        )


def require_trusted_for(settings: Settings, caller: Caller, group: str, connection_type: str) -> None:
    """Before the caller saves, tries or schedules a connection of this type."""
    if runs_code(connection_type):
        require_trusted(settings, caller, group, f"connections of type {connection_type}")
