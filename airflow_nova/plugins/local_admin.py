"""Prepares a one-machine home: Airflow's tables, the user `admin`, and that user's token.

The launcher runs this as a program, and only when the home is new or the software has changed.
"""

from __future__ import annotations

import secrets
from typing import Any

from airflow.api_fastapi.app import create_auth_manager
from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager
from airflow.providers.fab.auth_manager.fab_auth_manager import FabAuthManager
from airflow.providers.fab.auth_manager.models import User
from airflow.utils.session import create_session
from sqlalchemy import select

from airflow_nova.client.local_server import password_path, token_path
from airflow_nova.control.directory import ADMIN_ROLE
from airflow_nova.control.principals import add_principal
from airflow_nova.control.store import open_store
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.providers.objects import write_atomically
from airflow_nova.settings import FIRST_GROUP, Settings

ADMIN = "admin"


def renew_token(settings: Settings) -> None:
    """Does nothing in an Airflow that Nova did not set up."""
    if not token_path(settings).exists():
        return
    manager = create_auth_manager()
    admin: Any = None
    if isinstance(manager, FabAuthManager):
        with create_session(scoped=False) as session:
            admin = session.scalars(select(User).filter_by(username=ADMIN)).unique().one_or_none()
    elif isinstance(manager, SimpleAuthManager):
        admin = next((user for user in manager.get_users() if user.username == ADMIN), None)
    if admin:
        write_atomically(token_path(settings), [manager.generate_api_jwt(admin).encode()])


def prepare(settings: Settings) -> None:
    from airflow.utils.db import upgradedb

    upgradedb()
    # Once only: an upgrade must not bring back an `admin` who was deleted.
    is_new = not token_path(settings).exists()
    if is_new:
        with open_store(settings).write() as session:
            add_principal(session, FIRST_GROUP)
    if isinstance(create_auth_manager(), FabAuthManager):
        _prepare_fab(settings, is_new)
    token_path(settings).touch(0o600)
    renew_token(settings)


def _prepare_fab(settings: Settings, is_new: bool) -> None:
    from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder

    with get_application_builder() as builder:
        if is_new and builder.sm.find_user(ADMIN) is None:
            password = secrets.token_urlsafe(16)
            write_atomically(password_path(settings), [password.encode()])
            roles = [builder.sm.find_role(ADMIN_ROLE), builder.sm.add_role(FIRST_GROUP)]
            builder.sm.add_user(ADMIN, ADMIN, "", f"{ADMIN}@localhost", roles, password)


if __name__ == "__main__":
    prepare(airflow_settings())
