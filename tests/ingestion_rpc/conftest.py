from dataclasses import dataclass, replace

import httpx
import pytest
from fastapi.testclient import TestClient

from airflow_nova.control import services
from airflow_nova.control.pipelines import current_pipeline
from airflow_nova.control.principals import add_principal
from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.control.workers import Workers
from airflow_nova.nova_views.ingestion_rpc import SERVICE_PATH, create_rpc_app
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.providers.objects.catalogs import read_catalogs, write_catalogs
from airflow_nova.providers.objects.releases import Releases
from airflow_nova.resources.catalog import Grant
from airflow_nova.resources.manifest import Manifest
from tests.ingestion_rpc.support import Rpc
from tests.support.nova import Person
from tests.support.people_api import IdleScheduler, PeopleApi


class Local:
    """Both APIs in this process. ann and sam are in sales, which may write the lake, and bob is in hr."""

    def __init__(self, settings):
        self.rest = PeopleApi(settings, IdleScheduler())
        self.services = self.rest.services
        app = create_rpc_app(self.services, self.rest._client.app.state.authenticate)
        self.http = TestClient(app)
        self._relay = httpx.Client(transport=httpx.MockTransport(self._forward))
        self.ann, self.sam, self.bob, self.admin = map(self.client, ("ann", "sam", "bob", "admin"))

    def client(self, person, **options):
        return Rpc(base_url="http://testserver", token=person, httpx_client=self._relay, **options)

    def _forward(self, request):
        response = self.http.post(request.url.path, headers=dict(request.headers), content=request.content)
        return httpx.Response(response.status_code, content=response.content)

    def post(self, name, body=None, person="ann", **options):
        headers = {"Authorization": f"Bearer {person}", "Content-Type": "application/json"}
        return self.http.post(
            SERVICE_PATH + name, json=body, headers=headers | options.pop("headers", {}), **options
        )

    def stored(self, pipeline):
        with self.services.store.read() as session:
            return current_pipeline(session, session.get(PipelineRow, pipeline.id))

    def published(self):
        """What Airflow would read, by pipeline."""
        releases = Releases(FolderObjects(self.services.settings.objects_dir))
        digests = releases.manifests(releases.latest())
        return {name: Manifest.model_validate_json(releases.manifest(d)) for name, d in digests.items()}


@pytest.fixture(scope="session")
def warm_workers():
    return Workers()


@pytest.fixture
def local_with(settings, warm_workers, monkeypatch):
    """Starts the APIs on one home, with these settings."""
    monkeypatch.setattr(services, "Workers", lambda: warm_workers)
    return lambda **changes: Local(replace(settings, **changes))


@pytest.fixture
def local(local_with, settings):
    local = local_with(egress_allow=("127.0.0.1",))
    with local.services.store.write() as session:
        for group in ("sales", "hr"):
            add_principal(session, group)
    catalogs = read_catalogs(settings)
    catalogs["warehouse"].grants.append(Grant(group="sales", verb="manage"))
    write_catalogs(settings, catalogs.values())
    return local


@dataclass
class Team:
    group: str
    person: Person
    rpc: Rpc


@pytest.fixture(scope="session")
def team(server):
    """A group of one on the real server."""
    group = server.group()
    person = server.user(group)
    return Team(group, person, Rpc(base_url=server.url, token=person.environment["NOVA_TOKEN"]))


@pytest.fixture(scope="session")
def admin_rpc(server):
    """Only an administrator's connections may lead to the tests' own servers on loopback."""
    return Rpc(base_url=server.url, token=(server.path / "admin.token").read_text)
