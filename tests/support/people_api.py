"""The API in this process, for four people whose token is their name."""

from fastapi.testclient import TestClient

from airflow_nova.control.caller import Caller
from airflow_nova.control.services import Services
from airflow_nova.errors import NotSignedInError
from airflow_nova.nova_views.rest import create_app

GROUPS = {"ann": "sales", "sam": "sales", "bob": "hr", "admin": "data"}


async def _authenticate(request, bearer):
    name = bearer.credentials
    if name not in GROUPS:
        raise NotSignedInError("sign in")
    return Caller(name, name, name.title(), frozenset([GROUPS[name]]), is_admin=name == "admin")


class IdleScheduler:
    """An Airflow that has loaded nothing yet."""

    def dags(self, _):
        return {}

    reload = forget = dags

    def active_runs(self, *_):
        return []


class PeopleApi:
    def __init__(self, settings, scheduler=None):
        self.services = Services(settings, scheduler, None)
        self._client = TestClient(create_app(self.services, _authenticate))

    def __call__(self, person, request, status=200, body=None):
        method, path = request.split(" ", 1)
        headers = {"Authorization": f"Bearer {person}"}
        self.response = self._client.request(method, f"/api{path}", json=body, headers=headers)
        assert self.response.status_code == status, self.response.text
        assert self.response.headers["cache-control"] == "no-store"
        return self.response.json() if self.response.content else None

    def execute(self, sql):
        with self.services.store.engine.begin() as connection:
            result = connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
            return result.all() if result.returns_rows else None
