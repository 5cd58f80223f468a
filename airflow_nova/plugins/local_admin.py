"""Prepares a one-machine home: Airflow's tables, the user `admin`, and that user's token.

The launcher runs this as a program, and only when the home is new or the software has changed.
"""

from __future__ import annotations

import secrets

from airflow.api_fastapi.app import create_auth_manager
from airflow.providers.fab.auth_manager.models import User
from airflow.utils.session import create_session
from sqlalchemy import select

from airflow_nova.client.local_server import password_path, token_path
from airflow_nova.control.directory import ADMIN_ROLE
from airflow_nova.control.principals import add_principal
from airflow_nova.control.store import Store
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.providers.objects import write_atomically
from airflow_nova.settings import FIRST_GROUP, Settings

ADMIN = "admin"


def renew_token(settings: Settings) -> None:
    """Does nothing in an Airflow that Nova did not set up."""
    if not token_path(settings).exists():
        return
    with create_session(scoped=False) as session:
        if admin := session.scalars(select(User).filter_by(username=ADMIN)).unique().one_or_none():
            write_atomically(token_path(settings), [create_auth_manager().generate_api_jwt(admin).encode()])


def prepare(settings: Settings) -> None:
    from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder
    from airflow.utils.db import upgradedb

    upgradedb()
    with get_application_builder() as builder:
        # Once only: an upgrade must not bring back an `admin` who was deleted.
        if not token_path(settings).exists() and builder.sm.find_user(ADMIN) is None:
            with Store(settings.store_path).write() as session:
                add_principal(session, FIRST_GROUP)
            password = secrets.token_urlsafe(16)
            write_atomically(password_path(settings), [password.encode()])
            roles = [builder.sm.find_role(ADMIN_ROLE), builder.sm.add_role(FIRST_GROUP)]
            builder.sm.add_user(ADMIN, ADMIN, "", f"{ADMIN}@localhost", roles, password)
    token_path(settings).touch(0o600)
    renew_token(settings)


if __name__ == "__main__":
    prepare(airflow_settings())
