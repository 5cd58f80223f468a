"""Serves Nova's routes inside Airflow's API server.

An app mounted at `/api` would hide Airflow's own `/api/v2`, so requests are divided here instead.
"""

from __future__ import annotations

import asyncio
import gc

import httpx
from starlette.routing import get_route_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from airflow_nova.control import stats
from airflow_nova.control.services import Services
from airflow_nova.nova_views.ingestion_rpc import SERVICE_PATH, create_rpc_app
from airflow_nova.nova_views.rest import create_app
from airflow_nova.nova_views.token_rpc import TOKEN_PATH, create_token_app
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.plugins.airflow_api import transport_into
from airflow_nova.plugins.airflow_scheduler import AirflowScheduler
from airflow_nova.plugins.airflow_stats import AirflowStats
from airflow_nova.plugins.chores import Chores
from airflow_nova.plugins.local_admin import renew_token
from airflow_nova.plugins.sign_in import authenticate, open_directory


class NovaMiddleware:
    def __init__(self, airflow: ASGIApp) -> None:
        stats.send_to(AirflowStats.if_enabled())
        self._airflow = airflow
        self._scheduler = AirflowScheduler()
        self._services = Services(airflow_settings(), self._scheduler, open_directory())
        self._nova = create_app(self._services, authenticate)
        self._rpc = create_rpc_app(self._services, authenticate)
        self._tokens = create_token_app(self._services.settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(scope, receive, send)
        elif scope["type"] == "http" and _is_nova_path(get_route_path(scope)):
            await self._nova(scope, receive, send)
        elif scope["type"] == "http" and get_route_path(scope).startswith(SERVICE_PATH):
            await self._rpc(scope, receive, send)
        elif scope["type"] == "http" and get_route_path(scope) == TOKEN_PATH:
            await self._tokens(scope, receive, send)
        else:
            await self._airflow(scope, receive, send)

    async def _lifespan(self, scope: Scope, receive: Receive, send: Send) -> None:
        chores = Chores(self._services)

        async def send_and_follow(message: Message) -> None:
            if message["type"] == "lifespan.startup.complete":
                self._scheduler.attach(scope)
                await asyncio.to_thread(renew_token, self._services.settings)
                await self._warm_up(scope)
                # Every client asks for the document first, and making it takes a second.
                asyncio.get_running_loop().run_in_executor(None, self._nova.openapi)
                chores.start()
            elif message["type"] == "lifespan.shutdown.complete":
                await asyncio.to_thread(chores.stop)
            await send(message)

        await self._airflow(scope, receive, send_and_follow)

    async def _warm_up(self, lifespan: Scope) -> None:
        # Airflow builds its tasks' API on the first request, and answers no other for those seconds.
        async with httpx.AsyncClient(transport=transport_into(lifespan)) as client:
            await client.get("http://localhost/execution/health")
        # What exists now stays, and each full look through it for garbage would stall every request.
        gc.freeze()


def _is_nova_path(path: str) -> bool:
    return path.split("/")[1:2] in (["mcp"], ["nova"]) or (
        path.startswith("/api/") and path.split("/")[2] not in ("v1", "v2")
    )
