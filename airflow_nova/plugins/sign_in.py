"""Turns Airflow's signed-in user into a caller."""

from __future__ import annotations

from typing import Any

from airflow.api_fastapi.core_api.security import get_user
from fastapi import HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials

from airflow_nova.control.caller import Caller
from airflow_nova.errors import NotSignedInError

ADMIN_ROLE = "Admin"
AIRFLOW_ROLES = frozenset({ADMIN_ROLE, "Op", "User", "Viewer", "Public"})


async def authenticate(request: Request, bearer: HTTPAuthorizationCredentials | None) -> Caller:
    try:
        user: Any = await get_user(request, None, bearer)
    except HTTPException:
        user = None
    # An Airflow that lets the public look around does not open Nova to them.
    if user is None or user.is_anonymous:
        raise NotSignedInError("sign in, or send a valid token as `Authorization: Bearer <token>`")
    return caller_of(user)


def caller_of(user: Any) -> Caller:
    """An owner group is any role that is not one of Airflow's own."""
    roles = {role.name for role in user.roles}
    return Caller(
        sub=str(user.id),
        user=user.username,
        display_name=f"{user.first_name} {user.last_name}".strip() or user.username,
        groups=frozenset(roles - AIRFLOW_ROLES),
        is_admin=ADMIN_ROLE in roles,
    )
