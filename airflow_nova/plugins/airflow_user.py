"""Whom Airflow takes a request to be from."""

from typing import Any

from airflow.api_fastapi.core_api.security import get_user
from fastapi import HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials

from airflow_nova.plugins.airflow_session import reporting_outages


async def airflow_user(request: Request, bearer: HTTPAuthorizationCredentials | None) -> Any | None:
    try:
        with reporting_outages():
            user = await get_user(request, None, bearer)
    except HTTPException:
        return None
    # An Airflow that lets the public look around does not open Nova to them.
    return None if getattr(user, "is_anonymous", False) else user
