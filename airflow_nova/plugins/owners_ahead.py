"""Airflow authorises a few routes on its event loop, where a store that hangs would stop the whole server."""

import re
from collections.abc import Callable
from contextvars import ContextVar

from starlette.concurrency import run_in_threadpool
from starlette.routing import get_route_path
from starlette.types import ASGIApp, Receive, Scope, Send

OWNERS_AHEAD: ContextVar[dict[str, str] | None] = ContextVar("owners_ahead", default=None)
"""Each pipeline's owner group, during a request to such a route."""
_ON_THE_LOOP = re.compile(r"/(api/v2|ui)/(backfills|eventLogs)")


class OwnersAhead:
    def __init__(self, app: ASGIApp, read_owners: Callable[[], dict[str, str]]) -> None:
        self._app = app
        self._read_owners = read_owners

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_on_loop = scope["type"] == "http" and _ON_THE_LOOP.match(get_route_path(scope))
        token = OWNERS_AHEAD.set(await run_in_threadpool(self._read_owners) if is_on_loop else None)
        try:
            await self._app(scope, receive, send)
        finally:
            OWNERS_AHEAD.reset(token)
