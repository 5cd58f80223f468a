"""One behaviour over each auth manager: Nova's DAGs follow owner groups, and the others are as they were."""

import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from airflow_nova.client import ApiError, Client
from tests.support.bundles import unique
from tests.support.nova import Server, running_server, wait_for

FAB = "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager"
SIMPLE = "airflow.api_fastapi.auth.managers.simple.simple_auth_manager.SimpleAuthManager"
THEIRS = "tests.identity.managers.TheirManager"
SIMPLE_ENVIRONMENT = {
    "AIRFLOW__NOVA__WRAPPED_AUTH_MANAGER": SIMPLE,
    "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,member:viewer,outsider:op",
    "AIRFLOW__NOVA__GROUP_MEMBERS": "data:member, hr:outsider, empty",
}


@dataclass
class Airflow:
    server: Server
    manager: str
    environment: dict
    tokens: dict
    """Of `admin`, of `member`, who may only view in Airflow, and of `outsider`, who is an operator there."""
    group: str
    theirs: str
    pipeline: str = ""

    @property
    def dag(self):
        return f"nova__{self.pipeline}"

    def client(self, who):
        return Client(self.server.url, self.tokens[who])

    def ask(self, who, method, path, **options):
        headers = {"Authorization": f"Bearer {self.tokens[who]}"}
        return httpx.request(method, self.server.url + path, headers=headers, timeout=60, **options)

    def decisions(self, manager, tmp_path):
        answer = tmp_path / "decisions.json"
        arguments = [manager, json.dumps(self.tokens), json.dumps([self.theirs, self.dag]), answer]
        environment = self.environment | {"AIRFLOW__NOVA__WRAPPED_AUTH_MANAGER": manager}
        subprocess.run(
            [sys.executable, "-m", "tests.identity.managers", *arguments],
            env=self.server.environment(AIRFLOW_HOME=str(self.server.path / "airflow"), **environment),
            cwd=Path(__file__).parents[2],
            check=True,
        )
        return json.loads(answer.read_text())


@contextmanager
def hand_written_dag(server):
    name = unique("theirs")
    file = server.path / "airflow" / "dags" / f"{name}.py"
    file.write_text(f"from airflow.sdk import DAG\n\ndag = DAG({name!r})\n")
    wait_for(lambda: server.airflow("GET", f"/dags?dag_id_pattern={name}")["dags"])
    yield name
    file.unlink()


def role_for(server, dag):
    """One of their own roles, which may read and change this DAG alone."""
    role = unique("r")
    actions = [
        {"action": {"name": name}, "resource": {"name": f"DAG:{dag}"}} for name in ("can_read", "can_edit")
    ]
    server.client.request("POST", "/auth/fab/v1/roles", json={"name": role, "actions": actions})
    return role


@contextmanager
def over_fab(server):
    group = server.group()
    with hand_written_dag(server) as theirs:
        tokens = {"admin": (server.path / "admin.token").read_text()}
        for who, roles in (
            ("member", ["Viewer", group]),
            ("outsider", ["Op"]),
            ("team", [role_for(server, theirs)]),
        ):
            person = server.user()
            body = {"roles": [{"name": role} for role in roles]}
            server.client.request("PATCH", f"/auth/fab/v1/users/{person.name}?update_mask=roles", json=body)
            tokens[who] = person.environment["NOVA_TOKEN"]
        yield Airflow(server, FAB, {}, tokens, group, theirs)


@contextmanager
def over_simple(home):
    with running_server(home, **SIMPLE_ENVIRONMENT) as server, hand_written_dag(server) as theirs:
        passwords = json.loads(
            (home / "airflow" / "simple_auth_manager_passwords.json.generated").read_text()
        )
        login = {"NOVA_URL": server.url}
        tokens = {
            who: server.nova("login", who, input=secret, **login).stdout.strip()
            for who, secret in passwords.items()
        }
        yield Airflow(server, SIMPLE, SIMPLE_ENVIRONMENT, tokens, "data", theirs)


@pytest.fixture(scope="module", params=["fab", "simple"])
def airflow(request, server, tmp_path_factory):
    opened = over_fab(server) if request.param == "fab" else over_simple(tmp_path_factory.mktemp("simple"))
    with opened as found:
        found.pipeline = unique("p")
        body = {"name": found.pipeline, "ownerGroup": found.group, "sql": "SELECT 1"}
        found.ask("member", "POST", "/api/pipelines", json=body).raise_for_status()
        wait_for(lambda: found.ask("admin", "GET", f"/api/v2/dags/{found.dag}").is_success)
        yield found
        found.ask("member", "DELETE", f"/api/pipelines/nova/{found.pipeline}")


def test_nova_learns_groups_and_administrators(airflow):
    member, outsider, admin = (airflow.client(who).me() for who in ("member", "outsider", "admin"))
    assert member["groups"] == [airflow.group] and airflow.group not in outsider["groups"]
    assert [me["is_admin"] for me in (member, outsider, admin)] == [False, False, True]


def test_their_dags_permissions_stay_and_no_method_goes_around_the_owner_group(airflow, tmp_path):
    for manager in (FAB, THEIRS) if airflow.manager == FAB else (SIMPLE,):
        found = airflow.decisions(manager, tmp_path)
        theirs = found["wrapped"][airflow.theirs]
        assert theirs == found["alone"][airflow.theirs]
        assert theirs["outsider"]["PUT None"] and not theirs["member"]["PUT None"]
        assert theirs["admin"]["DELETE None"] == (manager != THEIRS)
        nova = found["wrapped"][airflow.dag]
        assert found["alone"][airflow.dag]["outsider"]["PUT None batch"]
        assert not any(nova["outsider"].values())
        assert all(nova["member"][f"PUT {way}"] for way in ("None", "None batch", "listed", "filtered"))
        assert not nova["member"]["DELETE None batch"]


def test_airflows_api_follows_the_owner_group(airflow):
    for who, status in (("member", 200), ("outsider", 403), ("admin", 200)):
        assert airflow.ask(who, "GET", f"/api/v2/dags/{airflow.dag}").status_code == status
        listed = airflow.ask(who, "GET", f"/api/v2/dags?dag_id_pattern={airflow.dag}|{airflow.theirs}").text
        assert airflow.theirs in listed and (airflow.dag in listed) == (status == 200)


def test_nova_acts_in_airflow_as_the_member(airflow):
    answer = airflow.ask("member", "POST", f"/api/pipelines/nova/{airflow.pipeline}/pause")
    assert answer.json()["paused"] is True


def test_a_member_finds_novas_pages_and_gains_nothing_else(airflow):
    [nova] = [
        p for p in airflow.ask("member", "GET", "/api/v2/plugins").json()["plugins"] if p["name"] == "nova"
    ]
    assert nova["react_apps"][0]["destination"] == "nav"
    for headers in ({}, {"Authorization": "Bearer no"}):
        assert httpx.get(f"{airflow.server.url}/api/v2/plugins", headers=headers).status_code in (401, 403)
    if airflow.manager == FAB:
        assert not nova["source"]
        assert "Plugins" not in airflow.ask("member", "GET", "/ui/auth/menus").text


def test_what_is_not_novas_to_manage_is_refused(airflow):
    admin = airflow.client("admin")
    if airflow.manager == FAB:
        role = role_for(airflow.server, airflow.theirs)
        refused = [("groups_delete", {"name": role}, None)]
    else:
        role = "empty"
        refused = [
            ("users_create", None, {"name": "new", "password": "long enough"}),
            ("users_update", {"name": "member"}, {"admin": True}),
            ("users_password_set", {"name": "member"}, {"password": "long enough"}),
            ("users_token_create", {"name": "member"}, None),
            ("users_delete", {"name": "member"}, None),
            ("groups_create", None, {"name": "new"}),
            ("groups_delete", {"name": role}, None),
        ]
    admin.call("service_principals_create", body={"ownerGroup": role})
    for operation, path, body in refused:
        with pytest.raises(ApiError, match=r"(does not manage|has permissions of its own).*409"):
            admin.call(operation, path, body=body)
    assert role in [group["name"] for group in admin.call("groups_list")["groups"]]
    assert role in [each["ownerGroup"] for each in admin.call("service_principals_list")["principals"]]
