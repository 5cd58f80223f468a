"""Serves Nova's routes inside Airflow's API server.

An app mounted at `/api` would hide Airflow's own `/api/v2`, so requests are divided here instead.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable

from starlette.routing import get_route_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from airflow_nova.control.services import Services
from airflow_nova.nova_views.ingestion_rpc import SERVICE_PATH, create_rpc_app
from airflow_nova.nova_views.rest import create_app
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.plugins.airflow_scheduler import AirflowScheduler
from airflow_nova.plugins.fab_directory import FabDirectory
from airflow_nova.plugins.local_admin import renew_token
from airflow_nova.plugins.sign_in import authenticate

log = logging.getLogger(__name__)
_RECONCILE_SECONDS = 2
_RUNS_SECONDS = 1
_SWEEP_SECONDS = 10
_TOKEN_SECONDS = 30
_SELDOM_SECONDS = 600


class NovaMiddleware:
    def __init__(self, airflow: ASGIApp) -> None:
        self._airflow = airflow
        self._scheduler = AirflowScheduler()
        self._services = Services(airflow_settings(), self._scheduler, FabDirectory())
        self._nova = create_app(self._services, authenticate)
        self._rpc = create_rpc_app(self._services, authenticate)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(scope, receive, send)
        elif scope["type"] == "http" and _is_nova_path(get_route_path(scope)):
            await self._nova(scope, receive, send)
        elif scope["type"] == "http" and get_route_path(scope).startswith(SERVICE_PATH):
            await self._rpc(scope, receive, send)
        else:
            await self._airflow(scope, receive, send)

    async def _lifespan(self, scope: Scope, receive: Receive, send: Send) -> None:
        chores: list[asyncio.Task[object]] = []

        def renew() -> None:
            renew_token(self._services.settings)

        async def send_and_follow(message: Message) -> None:
            if message["type"] == "lifespan.startup.complete":
                self._scheduler.attach(scope)
                await asyncio.to_thread(renew)
                # Every client asks for the document first, and making it takes a second.
                chores.append(asyncio.create_task(asyncio.to_thread(self._nova.openapi)))
                chores.extend(
                    asyncio.create_task(_repeat(chore, seconds))
                    for chore, seconds in (
                        (renew, _TOKEN_SECONDS),
                        (self._services.queries.tidy, _TOKEN_SECONDS),
                        (self._services.watched.sync, _RECONCILE_SECONDS),
                        (self._services.publisher.reconcile, _RECONCILE_SECONDS),
                        (self._services.outbox.deliver, _RUNS_SECONDS),
                        (self._services.runs.watch, _RUNS_SECONDS),
                        (self._services.runs.tracker.sweep, _SWEEP_SECONDS),
                        (self._services.lineage.tidy, _SELDOM_SECONDS),
                        (self._services.slot_chores.release_deleted, _RECONCILE_SECONDS),
                        (self._services.slot_chores.report_lag, _SELDOM_SECONDS),
                    )
                )
            await send(message)

        try:
            await self._airflow(scope, receive, send_and_follow)
        finally:
            for chore in chores:
                chore.cancel()


def _is_nova_path(path: str) -> bool:
    return path.split("/")[1:2] in (["mcp"], ["nova"]) or (
        path.startswith("/api/") and path.split("/")[2] not in ("v1", "v2")
    )


async def _repeat(chore: Callable[[], object], seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            await asyncio.to_thread(chore)
        except Exception:
            log.exception("%s failed and will be tried again", chore.__name__)
