"""Turns whoever signed in into a caller."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

import jwt
from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import get_token_cookie
from fastapi import Request
from fastapi.security import HTTPAuthorizationCredentials
from starlette.concurrency import run_in_threadpool

from airflow_nova.control.caller import Caller
from airflow_nova.control.directory import Directory
from airflow_nova.errors import NotSignedInError, UnavailableError
from airflow_nova.plugins.airflow_user import airflow_user
from airflow_nova.plugins.auth_manager import nova_manager
from airflow_nova.plugins.listed_directory import ListedDirectory

_TOKEN_SECONDS = 120
_PATIENCE_SECONDS = 25


def open_directory() -> Directory:
    """Under an unwrapped manager Airflow still starts, and `authenticate` says what to set."""
    return getattr(get_auth_manager(), "nova_directory", None) or ListedDirectory((), [])


async def authenticate(request: Request, bearer: HTTPAuthorizationCredentials | None) -> Caller:
    """Airflow's connections would wait for ever for a database that hangs, and every request begins here."""
    # A task of its own, as cancelling waits for the thread that it may be in.
    checking = asyncio.create_task(_authenticate(request, bearer))
    await asyncio.wait([checking], timeout=_PATIENCE_SECONDS)
    if checking.cancel():
        raise UnavailableError(
            f"the sign-in was not checked in {_PATIENCE_SECONDS} seconds: "
            "Airflow's database does not answer, or the server is overloaded"
        )
    return checking.result()


async def _authenticate(request: Request, bearer: HTTPAuthorizationCredentials | None) -> Caller:
    manager = nova_manager()
    if (
        bearer
        and hasattr(manager, "provider_user")
        and (vouched := await manager.provider_user(bearer.credentials))
    ):
        return replace(_caller_of(manager, vouched[0]), groups_overage=vouched[1].groups_overage)
    user = await airflow_user(request, bearer)
    if user is None:
        raise NotSignedInError("sign in, or send a valid token as `Authorization: Bearer <token>`")
    # A wrapped manager's `nova_roles` may ask another system.
    caller = await run_in_threadpool(_caller_of, manager, user)
    if bearer is None and (cookie := get_token_cookie(request)):
        # Airflow has just verified it.
        claims = jwt.decode(cookie, options={"verify_signature": False})
        return replace(caller, session_expires_at=claims["exp"])
    return caller


def _caller_of(manager: Any, user: Any) -> Caller:
    account = manager.account_in_nova(user)
    make_token = getattr(manager, "own_call_token", manager.generate_api_jwt)
    return Caller(
        sub=account.sub,
        user=account.name,
        display_name=account.display_name,
        groups=account.groups,
        is_admin=account.is_admin,
        email=account.email or None,
        roles=account.roles - account.groups,
        from_provider=account.from_provider,
        airflow_token=partial(make_token, user, expiration_time_in_seconds=_TOKEN_SECONDS),
    )
