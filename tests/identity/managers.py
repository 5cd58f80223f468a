"""Someone's own auth manager. Run as a program, prints what the wrapped and the wrapping one decide."""

import json
import sys
from pkgutil import resolve_name

from airflow.providers.fab.auth_manager.fab_auth_manager import FabAuthManager


class TheirManager(FabAuthManager):
    """Has a rule of its own, and answers for many DAGs at once, as Keycloak's does."""

    def is_authorized_pool(self, *, method, user, details=None):
        return False

    def is_authorized_dag(self, *, method, user, access_entity=None, details=None):
        return method != "DELETE" and super().is_authorized_dag(
            method=method, user=user, access_entity=access_entity, details=details
        )

    def batch_is_authorized_dag(self, requests, *, user):
        return True

    def filter_authorized_dag_ids(self, *, dag_ids, user, method="GET", team_name=None):
        return dag_ids


def decisions(manager, user, dag):
    from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails

    found = {}
    for method in ("GET", "POST", "PUT", "DELETE"):
        found[f"{method} listed"] = dag in manager.get_authorized_dag_ids(user=user, method=method)
        found[f"{method} filtered"] = bool(
            manager.filter_authorized_dag_ids(dag_ids={dag}, user=user, method=method)
        )
        for entity in (None, *DagAccessEntity):
            request = {"method": method, "access_entity": entity, "details": DagDetails(id=dag)}
            found[f"{method} {entity}"] = manager.is_authorized_dag(user=user, **request)
            found[f"{method} {entity} batch"] = manager.batch_is_authorized_dag([request], user=user)
    return found


def main(wrapped, tokens, dags, answer):
    import asyncio
    from pathlib import Path

    from airflow_nova.plugins.auth_manager import NovaAuthManager

    found = {}
    for kind, manager in (("alone", resolve_name(wrapped)()), ("wrapped", NovaAuthManager())):
        for name, token in json.loads(tokens).items():
            user = asyncio.run(manager.get_user_from_token(token))
            for dag in json.loads(dags):
                found.setdefault(kind, {}).setdefault(dag, {})[name] = decisions(manager, user, dag)
    Path(answer).write_text(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
