"""The custom resources of one Kubernetes namespace."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from airflow_nova.errors import NotConfiguredError, UnavailableError
from airflow_nova.providers.extras import needs_extra
from airflow_nova.resources.custom_resource import API_GROUP, API_VERSION
from airflow_nova.resources.custom_resource_kinds import KINDS, Status, plural
from airflow_nova.settings import Settings

_TIMEOUT_SECONDS = (5, 30)
_FIXES = {
    401: "check the service account's token",
    403: "bind the role of deploy/rbac.yaml to the API server's service account",
    404: "run `nova kubernetes crds | kubectl apply -f -`",
}


def check_kubernetes(settings: Settings) -> str:
    """For `nova doctor`: what was found, or an error that names the fix."""
    namespace = Namespace(settings.kubernetes_namespace)
    count = sum(len(namespace.resources(kind)) for kind in KINDS)
    return f"resources in the namespace {namespace.name}: {count}"


class Namespace:
    def __init__(self, name: str) -> None:
        self.name = name

    def resources(self, kind: str) -> list[dict[str, Any]]:
        """All of them. Asked for with no limit, Kubernetes gives one consistent list."""
        with self._asking(f"list {plural(kind)}") as api:
            answer = api.list_namespaced_custom_object(
                API_GROUP, API_VERSION, self.name, plural(kind), _request_timeout=_TIMEOUT_SECONDS
            )
        items = answer.get("items") if isinstance(answer, dict) else None
        if not isinstance(items, list) or answer.get("metadata", {}).get("continue"):
            raise UnavailableError(f"Kubernetes did not give the whole list of {plural(kind)}")
        return items

    def write_status(self, kind: str, name: str, status: Status) -> None:
        with self._asking(f"write the status of {kind}/{name}") as api:
            api.patch_namespaced_custom_object_status(
                API_GROUP,
                API_VERSION,
                self.name,
                plural(kind),
                name,
                {"status": status.model_dump(exclude_none=True)},
                _request_timeout=_TIMEOUT_SECONDS,
            )

    @contextmanager
    def _asking(self, request: str) -> Iterator[Any]:
        api = self._api

        from kubernetes.client import ApiException
        from urllib3.exceptions import HTTPError

        failed = f"Nova could not {request} in the namespace {self.name}"
        try:
            yield api
        except ApiException as error:
            if error.status in _FIXES:
                raise NotConfiguredError(f"{failed} (HTTP {error.status}); {_FIXES[error.status]}") from None
            cause = f"HTTP {error.status}" if error.status else error.reason
            raise UnavailableError(f"{failed} ({cause})") from None
        except (HTTPError, ValueError) as error:
            raise UnavailableError(f"{failed}: Kubernetes did not answer ({type(error).__name__})") from None

    @cached_property
    def _api(self) -> Any:
        """The pod's own cluster, unless KUBECONFIG names a file. A developer's ~/.kube is never read."""
        with needs_extra("kubernetes", "[nova] kubernetes_namespace"):
            from kubernetes import client, config
        configuration = client.Configuration()
        # The next sync is the retry.
        configuration.retries = 0
        try:
            if path := os.environ.get("KUBECONFIG"):
                config.load_kube_config(path, client_configuration=configuration, persist_config=False)
            else:
                config.load_incluster_config(configuration)
        except config.ConfigException as error:
            raise NotConfiguredError(
                f"no Kubernetes cluster was found ({error}); run in a pod, or set KUBECONFIG"
            ) from None
        return client.CustomObjectsApi(client.ApiClient(configuration))
