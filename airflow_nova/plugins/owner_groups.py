"""Closes each Nova DAG to all but its owner group, on top of any auth manager."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

from airflow.api_fastapi.auth.managers.base_auth_manager import BaseAuthManager
from airflow.api_fastapi.auth.managers.models.resource_details import AccessView, DagAccessEntity
from airflow.models.dag import DagModel
from airflow.utils.session import NEW_SESSION, create_session, provide_session
from sqlalchemy import select

from airflow_nova.control.directory import ADMIN_ROLE, AIRFLOW_ROLES
from airflow_nova.control.ownership import owner_of, owners
from airflow_nova.control.store import Store, open_store
from airflow_nova.errors import NovaError
from airflow_nova.operators.settings import airflow_settings
from airflow_nova.plugins.asset_access import hidden_assets, started_by
from airflow_nova.plugins.own_plugin import OwnPluginForAll
from airflow_nova.plugins.owners_ahead import OWNERS_AHEAD, OwnersAhead
from airflow_nova.plugins.task_state_guard import TaskStateGuard
from airflow_nova.resources.pipeline import dag_id

if TYPE_CHECKING:
    from airflow.api_fastapi.auth.managers.base_auth_manager import ResourceMethod
    from airflow.api_fastapi.auth.managers.models.batch_apis import IsAuthorizedDagRequest
    from airflow.api_fastapi.auth.managers.models.resource_details import AssetDetails, DagDetails
    from sqlalchemy.orm import Session

_PREFIX = dag_id("")


class OwnerGroups(BaseAuthManager[Any]):
    """Membership alone decides on a Nova DAG. On everything else `super()`, the wrapped manager, does.

    A manager may answer for many DAGs without asking `is_authorized_dag`, so each such method is here too.
    """

    roles_in_nova: Callable[[Any], frozenset[str]]

    def is_authorized_dag(
        self,
        *,
        method: ResourceMethod,
        user: Any,
        access_entity: DagAccessEntity | None = None,
        details: DagDetails | None = None,
    ) -> bool:
        if details and details.id and _is_nova(details):
            if self._closed_to(user, self._owner)(details.id):
                return False
            # Event logs outlive a pipeline, so they may tell of another group's that had the same name.
            if access_entity != DagAccessEntity.AUDIT_LOG:
                # The DAG itself goes when its pipeline is deleted.
                return method != "DELETE" or access_entity is not None or self._administers(user)
        return super().is_authorized_dag(  # type: ignore[safe-super]
            method=method, user=user, access_entity=access_entity, details=details
        )

    def batch_is_authorized_dag(self, requests: Sequence[IsAuthorizedDagRequest], *, user: Any) -> bool:
        others = [request for request in requests if not _is_nova(request.get("details"))]
        return all(
            self.is_authorized_dag(user=user, **request)
            for request in requests
            if _is_nova(request.get("details"))
        ) and (not others or super().batch_is_authorized_dag(others, user=user))

    def filter_authorized_dag_ids(
        self, *, dag_ids: set[str], user: Any, method: ResourceMethod = "GET", team_name: str | None = None
    ) -> set[str]:
        others = {dag for dag in dag_ids if not dag.startswith(_PREFIX)}
        allowed = super().filter_authorized_dag_ids(
            dag_ids=others, user=user, method=method, team_name=team_name
        )
        return (allowed & others) | self._open_to(user, dag_ids - others)

    @provide_session
    def get_authorized_dag_ids(
        self, *, user: Any, method: ResourceMethod = "GET", session: Session = NEW_SESSION
    ) -> set[str]:
        allowed = super().get_authorized_dag_ids(user=user, method=method, session=session)
        nova = {dag for dag in session.scalars(select(DagModel.dag_id)) if dag.startswith(_PREFIX)}
        return {dag for dag in allowed if not dag.startswith(_PREFIX)} | self._open_to(user, nova)

    def is_authorized_asset(
        self, *, method: ResourceMethod, user: Any, details: AssetDetails | None = None
    ) -> bool:
        if not super().is_authorized_asset(method=method, user=user, details=details):  # type: ignore[safe-super]
            return False
        if details is None or details.id is None or self._administers(user):
            return True
        # Airflow finds no asset for an id such as `7.0`, though its routes go on to read that as 7.
        if details.uri is None:
            return False
        asset, is_closed = int(details.id), self._closed_to(user, self._owner)
        with create_session(scoped=False) as session:
            if hidden_assets(session, is_closed, only=asset):
                return False
            return method != "POST" or not any(map(is_closed, started_by(session, asset)))

    def filter_authorized_assets(
        self, *, assets: Sequence[AssetDetails], user: Any, method: ResourceMethod = "GET"
    ) -> set[str]:
        allowed = super().filter_authorized_assets(assets=assets, user=user, method=method)
        with create_session(scoped=False) as session:
            return allowed - set(map(str, self._assets_hidden_from(user, session)))

    @provide_session
    def get_authorized_assets(
        self, *, user: Any, method: ResourceMethod = "GET", session: Session = NEW_SESSION
    ) -> set[int]:
        allowed = super().get_authorized_assets(user=user, method=method, session=session)
        return allowed - self._assets_hidden_from(user, session)

    def is_authorized_view(self, *, access_view: AccessView, user: Any, team_name: str | None = None) -> bool:
        # A bundle's list of files names every pipeline.
        if access_view == AccessView.DAG_BUNDLES and not self._administers(user):
            return False
        # Managers that know no teams do not take the argument.
        team = {"team_name": team_name} if team_name else {}
        return super().is_authorized_view(access_view=access_view, user=user, **team)  # type: ignore[safe-super]

    def get_fastapi_middlewares(self) -> list[tuple[Any, dict[str, Any]]]:
        # Only the API server asks for these. Opening the store now keeps that off its event loop.
        self._owners()
        own = [(OwnersAhead, {"read_owners": self._owners}), (TaskStateGuard, {}), (OwnPluginForAll, {})]
        return [*super().get_fastapi_middlewares(), *own]

    @cached_property
    def nova_store(self) -> Store:
        return open_store(airflow_settings())

    def _administers(self, user: Any) -> bool:
        return ADMIN_ROLE in self.roles_in_nova(user)

    def _closed_to(self, user: Any, owner: Callable[[str], str | None]) -> Callable[[str], bool]:
        """An id with the prefix and no pipeline is closed too: a refusal does not say which names exist."""
        roles = self.roles_in_nova(user)
        if ADMIN_ROLE in roles:
            return lambda _: False
        groups = roles - AIRFLOW_ROLES
        return lambda dag: dag.startswith(_PREFIX) and owner(dag.removeprefix(_PREFIX)) not in groups

    def _open_to(self, user: Any, dags: set[str]) -> set[str]:
        return set(filterfalse(self._closed_to(user, self._owners().get), dags)) if dags else dags

    def _assets_hidden_from(self, user: Any, session: Session) -> set[int]:
        if self._administers(user):
            return set()
        return hidden_assets(session, self._closed_to(user, self._owners().get))

    def _owner(self, name: str) -> str | None:
        if (ahead := OWNERS_AHEAD.get()) is not None:
            return ahead.get(name)
        with suppress(NovaError):
            return owner_of(self.nova_store, name)
        return None

    def _owners(self) -> dict[str, str]:
        """While Nova's store is down its DAGs are closed, and Airflow goes on serving the others."""
        with suppress(NovaError):
            return owners(self.nova_store)
        return {}


def _is_nova(details: DagDetails | None) -> bool:
    return bool(details and details.id and details.id.startswith(_PREFIX))
