"""Airflow's pages find Nova's in the list of plugins, which most roles may not read."""

from __future__ import annotations

from typing import Any

from airflow.api_fastapi.core_api.datamodels.plugins import PluginResponse
from airflow.api_fastapi.core_api.security import bearer_scheme
from airflow.plugins_manager import get_plugin_info
from fastapi import Request
from starlette.responses import JSONResponse
from starlette.routing import get_route_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from airflow_nova.plugins.airflow_user import airflow_user
from airflow_nova.plugins.plugin import NovaPlugin


def _nova_alone() -> dict[str, Any]:
    nova = next(info for info in get_plugin_info() if info["name"] == NovaPlugin.name)
    shown = PluginResponse.model_validate(nova | {"source": ""}).model_dump(mode="json")
    return {"plugins": [shown], "total_entries": 1}


_ANSWERS = {
    "/api/v2/plugins": _nova_alone,
    "/api/v2/plugins/importErrors": lambda: {"import_errors": [], "total_entries": 0},
}


class OwnPluginForAll:
    """Where Airflow refuses a signed-in user the plugins, they are answered as if Nova were the only one."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = _ANSWERS.get(get_route_path(scope)) if scope["type"] == "http" else None
        if answer is None:
            await self._app(scope, receive, send)
            return
        replaced = False

        async def send_unless_refused(message: Message) -> None:
            nonlocal replaced
            if message.get("status") == 403:
                request = Request(scope)
                replaced = await airflow_user(request, await bearer_scheme(request)) is not None
            if not replaced:
                await send(message)

        await self._app(scope, receive, send_unless_refused)
        if replaced:
            await JSONResponse(answer())(scope, receive, send)
