import shutil
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest
import yaml

from airflow_nova.control.principals import add_principal
from airflow_nova.control.services import Services
from airflow_nova.resources.custom_resource_kinds import plural
from tests.support.bundles import unique
from tests.support.kubernetes import running_kubernetes, write_kubeconfig
from tests.support.relay import Relay
from tests.support.stage import ADMIN, StagedAirflow, empty_store  # noqa: F401


class Source:
    """A server's services, and the place that they take resources from."""

    def __init__(self, settings):
        self.settings = settings
        self.services = self.replica()
        with self.services.store.write() as session:
            add_principal(session, "data")

    def replica(self, **settings):
        airflow = StagedAirflow(self.settings)
        airflow.forget = lambda name: None
        directory = SimpleNamespace(groups=lambda: {"data", "hr"})
        return Services(replace(self.settings, **settings), airflow, directory)

    def sync(self, *resources):
        """Applies the resources, syncs, and returns the problems."""
        for resource in resources:
            self.apply(resource)
        self.services.watched.sync()
        return self.services.watched.problems(ADMIN)


class Folder(Source):
    def __init__(self, settings):
        super().__init__(settings)
        self.path = settings.home / "watched"
        self.path.mkdir()

    def origin(self, resource):
        return f"{resource['kind']}-{resource['metadata']['name']}.yaml"

    def apply(self, resource):
        (self.path / self.origin(resource)).write_text(yaml.safe_dump(resource))

    def delete(self, resource):
        (self.path / self.origin(resource)).unlink()

    @contextmanager
    def out_of_reach(self):
        away = self.path.rename(self.path.with_name("away"))
        yield
        away.rename(self.path)


class Cluster(Source):
    def __init__(self, settings, port, relay):
        self.namespace, self.relay = unique("ns"), relay
        super().__init__(replace(settings, kubernetes_namespace=self.namespace))
        base = f"http://127.0.0.1:{port}/apis/stardelt.io/v1alpha1/namespaces/{self.namespace}"
        self.http = httpx.Client(base_url=base)

    def origin(self, resource):
        return f"{self.namespace}/{resource['kind']}/{resource['metadata']['name']}"

    def apply(self, resource):
        """As the API server would: the status stays, and the generation counts."""
        answer = self.http.get(self._path(resource))
        before = answer.json() if answer.is_success else {"metadata": {"generation": 0}}
        if answer.is_success:
            self.delete(resource)
        added = {"generation": before["metadata"]["generation"] + 1, "uid": "u", "managedFields": []}
        body = before | resource | {"metadata": resource["metadata"] | added}
        self.http.post(f"/{plural(resource['kind'])}", json=body).raise_for_status()

    def delete(self, resource):
        self.http.delete(self._path(resource)).raise_for_status()

    def status(self, resource):
        return self.http.get(self._path(resource)).json()["status"]

    @contextmanager
    def out_of_reach(self):
        self.relay.cut()
        yield
        self.relay.mend()

    def _path(self, resource):
        return f"/{plural(resource['kind'])}/{resource['metadata']['name']}"


@pytest.fixture(scope="package")
def kubernetes_port(tmp_path_factory):
    with running_kubernetes(tmp_path_factory.mktemp("kubernetes")) as port:
        yield port


@pytest.fixture
def home(settings, empty_store):  # noqa: F811
    settings.home.mkdir()
    shutil.copy(empty_store, settings.store_path)
    return settings


@pytest.fixture
def folder(home):
    return Folder(home)


@pytest.fixture
def cluster(home, kubernetes_port, tmp_path, monkeypatch):
    with Relay(kubernetes_port) as relay:
        monkeypatch.setenv("KUBECONFIG", write_kubeconfig(tmp_path / "kubeconfig", relay.port))
        source = Cluster(home, kubernetes_port, relay)
        with source.http:
            yield source


@pytest.fixture(params=["folder", "cluster"])
def source(request):
    return request.getfixturevalue(request.param)
