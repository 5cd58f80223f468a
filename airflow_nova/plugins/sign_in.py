"""Turns Airflow's signed-in user into a caller."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import jwt
from airflow.api_fastapi.core_api.security import get_token_cookie, get_user
from fastapi import HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials

from airflow_nova.control.caller import Caller
from airflow_nova.errors import NotSignedInError
from airflow_nova.plugins.fab_directory import account_of


async def authenticate(request: Request, bearer: HTTPAuthorizationCredentials | None) -> Caller:
    try:
        user: Any = await get_user(request, None, bearer)
    except HTTPException:
        user = None
    # An Airflow that lets the public look around does not open Nova to them.
    if user is None or user.is_anonymous:
        raise NotSignedInError("sign in, or send a valid token as `Authorization: Bearer <token>`")
    if bearer is None and (cookie := get_token_cookie(request)):
        # Airflow has just verified it.
        claims = jwt.decode(cookie, options={"verify_signature": False})
        return replace(caller_of(user), session_expires_at=claims["exp"])
    return caller_of(user)


def caller_of(user: Any) -> Caller:
    account = account_of(user)
    return Caller(
        sub=account.sub,
        user=account.name,
        display_name=account.display_name,
        groups=account.groups,
        is_admin=account.is_admin,
        email=account.email,
        roles=account.roles - account.groups,
    )
