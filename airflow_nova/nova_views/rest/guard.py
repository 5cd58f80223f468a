"""What holds for every request: a limit on the body's size, and no caching of the answer."""

from __future__ import annotations

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.routing import get_route_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from airflow_nova.resources.deploy import MAX_FILE_BYTES
from airflow_nova.resources.project import MAX_REQUEST_BYTES

_MIB = 2**20
_DEFAULT_LIMIT = 2 * _MIB
# The first prefix that fits decides.
_LIMITS = {
    "/api/notebooks/": 5 * _MIB,
    "/api/bundles/files/": MAX_FILE_BYTES,
    "/api/bundles/": 32 * _MIB,
    "/api/governance/": MAX_REQUEST_BYTES,
    "/mcp": MAX_REQUEST_BYTES,
    "/api/tasks/": 256 * _MIB,
}


class GuardMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = get_route_path(scope)
        limit = next((most for prefix, most in _LIMITS.items() if path.startswith(prefix)), _DEFAULT_LIMIT)
        declared = int(Headers(scope=scope).get("content-length", 0))
        received = 0

        async def limited_receive() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"the body is larger than {limit // _MIB:,} MiB")

        async def uncached_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Cache-Control", "no-store")
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        await self._app(scope, limited_receive, uncached_send)
