"""`[core] auth_manager` names the class here, which wraps the one that `[nova] wrapped_auth_manager` names.

It wraps by inheriting, because a manager's own routes check the type of the one that Airflow runs.
"""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.base_auth_manager import BaseAuthManager
from airflow.providers.fab.auth_manager.fab_auth_manager import FabAuthManager

from airflow_nova.errors import ConfigError, NotConfiguredError
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.plugins.listed_directory import ListedUsers
from airflow_nova.plugins.owner_groups import OwnerGroups
from airflow_nova.settings import Settings


def _wrapped(path: str) -> type:
    try:
        found = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"[nova] wrapped_auth_manager: {path} cannot be imported ({error})") from error
    if not (isinstance(found, type) and issubclass(found, BaseAuthManager)):
        raise ConfigError(f"[nova] wrapped_auth_manager: {path} is not the class of an auth manager")
    return found


def _bases(settings: Settings) -> tuple[type, ...]:
    wrapped = _wrapped(settings.wrapped_auth_manager) if settings.wrapped_auth_manager else FabAuthManager
    if not issubclass(wrapped, FabAuthManager):
        if settings.oidc_issuer:
            raise ConfigError(
                f"[nova] oidc_issuer needs FAB's auth manager; {wrapped.__name__} has its own sign-in"
            )
        return ListedUsers, OwnerGroups, wrapped
    from airflow_nova.plugins.fab_users import FabUsers
    from airflow_nova.plugins.oidc import ProviderSignIn

    return OwnerGroups, ProviderSignIn if settings.oidc_issuer else FabUsers, wrapped


class NovaAuthManager(*_bases(airflow_settings())):  # type: ignore[misc]
    """The wrapped manager, with each Nova DAG closed to all but its owner group."""


def nova_manager() -> Any:
    manager = get_auth_manager()
    if not isinstance(manager, NovaAuthManager):
        raise NotConfiguredError(
            f"set [core] auth_manager to {__name__}.NovaAuthManager, "
            "and [nova] wrapped_auth_manager to what it is now"
        )
    return manager
