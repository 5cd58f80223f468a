"""Closes each Nova DAG to all but its owner group."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from airflow.api_fastapi.auth.managers.models.resource_details import AccessView, DagAccessEntity
from airflow.models.dag import DagModel
from airflow.providers.fab.auth_manager.fab_auth_manager import FabAuthManager
from airflow.providers.fab.auth_manager.models import User
from airflow.utils.session import NEW_SESSION, create_session, provide_session
from sqlalchemy import Connection, event, select
from starlette.responses import JSONResponse
from starlette.routing import get_route_path

from airflow_nova.control.directory import ADMIN_ROLE, AIRFLOW_ROLES
from airflow_nova.control.ownership import owner_of, owners
from airflow_nova.control.store import Store
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.plugins.asset_access import hidden_assets, started_by
from airflow_nova.resources.pipeline import dag_id

if TYPE_CHECKING:
    from airflow.api_fastapi.auth.managers.base_auth_manager import ResourceMethod
    from airflow.api_fastapi.auth.managers.models.resource_details import (
        AssetDetails,
        DagDetails,
    )
    from sqlalchemy.orm import Session
    from starlette.types import ASGIApp, Receive, Scope, Send

_PREFIX = dag_id("")
_TASK_STATE = re.compile(rf"/api/v2/dags/{_PREFIX}[^/]*/dagRuns/[^/]+/taskInstances/[^/]+/state-store")


class NovaAuthManager(FabAuthManager):
    """Membership alone decides on a Nova DAG. For administrators and all other DAGs, FAB does."""

    _loading_user = threading.Lock()

    def is_authorized_dag(
        self,
        *,
        method: ResourceMethod,
        user: User,
        access_entity: DagAccessEntity | None = None,
        details: DagDetails | None = None,
    ) -> bool:
        if details and details.id and details.id.startswith(_PREFIX) and not _is_admin(user):
            # Airflow sometimes asks on its event loop. This reads one row, and waits for no writer.
            if _is_closed(_groups(user), partial(owner_of, self._store), details.id):
                return False
            # Event logs outlive a pipeline, so they may tell of another group's that had the same name.
            if access_entity != DagAccessEntity.AUDIT_LOG:
                # The DAG itself goes when its pipeline is deleted.
                return not (method == "DELETE" and access_entity is None)
        return super().is_authorized_dag(
            method=method, user=user, access_entity=access_entity, details=details
        )

    @provide_session
    def get_authorized_dag_ids(
        self, *, user: User, method: ResourceMethod = "GET", session: Session = NEW_SESSION
    ) -> set[str]:
        allowed = super().get_authorized_dag_ids(user=user, method=method, session=session)
        if _is_admin(user):
            return allowed
        is_closed = self._closed_to(user)
        nova = {dag for dag in session.scalars(select(DagModel.dag_id)) if dag.startswith(_PREFIX)}
        others = {dag for dag in allowed if not dag.startswith(_PREFIX)}
        return others | {dag for dag in nova if not is_closed(dag)}

    def is_authorized_asset(
        self, *, method: ResourceMethod, user: User, details: AssetDetails | None = None
    ) -> bool:
        if not super().is_authorized_asset(method=method, user=user, details=details):
            return False
        if details is None or details.id is None or _is_admin(user):
            return True
        # Airflow finds no asset for an id such as `7.0`, though its routes go on to read that as 7.
        if details.uri is None:
            return False
        asset, is_closed = int(details.id), self._closed_to(user)
        with create_session(scoped=False) as session:
            if hidden_assets(session, is_closed, only=asset):
                return False
            return method != "POST" or not any(map(is_closed, started_by(session, asset)))

    @provide_session
    def get_authorized_assets(
        self, *, user: User, method: ResourceMethod = "GET", session: Session = NEW_SESSION
    ) -> set[int]:
        allowed = super().get_authorized_assets(user=user, method=method, session=session)
        return allowed if _is_admin(user) else allowed - hidden_assets(session, self._closed_to(user))

    def is_authorized_view(
        self, *, access_view: AccessView, user: User, team_name: str | None = None
    ) -> bool:
        # A bundle's list of files names every pipeline.
        if access_view == AccessView.DAG_BUNDLES and not _is_admin(user):
            return False
        return super().is_authorized_view(access_view=access_view, user=user, team_name=team_name)

    def get_fastapi_middlewares(self) -> list[tuple[Any, dict[str, Any]]]:
        # Only the API server asks for these. Opening the store now keeps that off its event loop.
        self._store.is_up()
        return [*super().get_fastapi_middlewares(), (TaskStateGuard, {})]

    def deserialize_user(self, token: dict[str, Any]) -> User:
        with self._loading_user:
            return super().deserialize_user(token)

    def forget_users(self) -> None:
        """Call after a change has committed. Waits for a load under way, which may have read the old user."""
        with self._loading_user, self.cache_lock:
            self.cache.clear()

    @cached_property
    def _store(self) -> Store:
        return Store(airflow_settings().store_path)

    def _closed_to(self, user: User) -> Callable[[str], bool]:
        """For asking about many DAGs: it reads all owners at once."""
        return partial(_is_closed, _groups(user), owners(self._store).get)


class TaskStateGuard:
    """A task proves itself by what is in its state store, so no person may write there.

    Airflow authorises those writes as it does clearing a task, and the auth manager cannot tell them apart.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] != "GET" and _TASK_STATE.match(get_route_path(scope)):
            refusal = JSONResponse({"detail": "Only a Nova task itself may write its state store"}, 403)
            await refusal(scope, receive, send)
        else:
            await self._app(scope, receive, send)


@event.listens_for(User, "before_insert")
def _give_fresh_id(_: object, connection: Connection, user: User) -> None:
    """SQLite would hand out a deleted user's id again, and with it their tokens and personal connections."""
    if connection.dialect.name == "sqlite":
        user.id = time.time_ns() // 1000


def _is_closed(groups: set[str], owner: Callable[[str], str | None], dag: str) -> bool:
    """An id with the prefix and no pipeline is closed too, so a refusal does not say which names exist."""
    return dag.startswith(_PREFIX) and owner(dag.removeprefix(_PREFIX)) not in groups


def _groups(user: User) -> set[str]:
    return {role.name for role in user.roles} - AIRFLOW_ROLES


def _is_admin(user: User) -> bool:
    return any(role.name == ADMIN_ROLE for role in user.roles)
