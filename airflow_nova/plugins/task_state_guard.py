"""A task proves itself by what is in its state store, so no person may write there."""

import re

from starlette.responses import JSONResponse
from starlette.routing import get_route_path
from starlette.types import ASGIApp, Receive, Scope, Send

from airflow_nova.resources.pipeline import dag_id

_TASK_STATE = re.compile(rf"/api/v2/dags/{dag_id('')}[^/]*/dagRuns/[^/]+/taskInstances/[^/]+/state-store")


class TaskStateGuard:
    """Airflow authorises those writes as it does clearing a task; an auth manager cannot tell them apart."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] != "GET" and _TASK_STATE.match(get_route_path(scope)):
            refusal = JSONResponse({"detail": "Only a Nova task itself may write its state store"}, 403)
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)
