"""Calls Airflow's stable REST API inside its own process, as a given user."""

from __future__ import annotations

import asyncio
from typing import Any

import httpx
from starlette.types import Receive, Scope, Send

from airflow_nova.errors import ConflictError, ForbiddenError, NotFoundError, UnavailableError

_PATIENCE_SECONDS = 60
_REFUSALS = {
    401: (ForbiddenError, "Airflow no longer accepts your account"),
    403: (ForbiddenError, "your roles in Airflow do not allow this; ask an administrator"),
    409: (ConflictError, "the scheduler changed this at the same moment; try again"),
}


def transport_into(lifespan: Scope) -> httpx.ASGITransport:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        # A server hands each request the state that the app's start left.
        await lifespan["app"]({**scope, "state": dict(lifespan.get("state", {}))}, receive, send)

    return httpx.ASGITransport(app, raise_app_exceptions=False)


class AirflowApi:
    """Made on the API server's event loop, and used from worker threads."""

    def __init__(self, lifespan: Scope) -> None:
        self._loop = asyncio.get_running_loop()
        self._client = httpx.AsyncClient(
            transport=transport_into(lifespan),
            base_url="http://localhost/api/v2",
            headers={"Accept": "application/json", "Accept-Encoding": "identity"},
        )

    def call(
        self,
        token: str,
        method: str,
        path: str,
        *,
        missing: str,
        body: Any = None,
        query: dict[str, int] | None = None,
    ) -> Any:
        """`missing` is what a 404 means."""
        headers = {"Authorization": f"Bearer {token}"}
        request = self._client.request(method, path, params=query, json=body, headers=headers)
        try:
            response = asyncio.run_coroutine_threadsafe(request, self._loop).result(_PATIENCE_SECONDS)
        except TimeoutError:
            raise UnavailableError("the scheduler did not answer") from None
        if response.status_code == 404:
            raise NotFoundError(missing)
        if response.is_error:
            failure = (UnavailableError, f"the scheduler answered with the status {response.status_code}")
            kind, message = _REFUSALS.get(response.status_code, failure)
            raise kind(message)
        return response.json()
