"""Users, groups, principals and the audit log, on a real Airflow."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import httpx
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from airflow_nova.cli.main import app
from airflow_nova.client import ApiError
from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.services import Services
from airflow_nova.control.store import Store
from airflow_nova.nova_views.rest import create_app
from airflow_nova.providers.objects.catalogs import read_catalogs
from airflow_nova.resources.accounts import AuditQuery
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.settings import Settings
from tests.support.bundles import notebook, unique
from tests.support.nova import Person, json_lines, wait_for

PASSWORD = "correct horse é"


def refusal(client, operation, path=None, **options):
    with pytest.raises(ApiError) as raised:
        client.call(operation, path, **options)
    return raised.value


def new_group(server, name=None, **body):
    return server.client.call("groups_create", body={"name": name or unique("g"), **body})["name"]


def new_user(server, *groups, name=None, **body):
    name = name or unique("u")
    server.client.call("users_create", body={"name": name, "password": PASSWORD, "groups": groups, **body})
    return Person(name, server.url, server.client.call("users_token_create", {"name": name})["token"])


def audited(server, **query):
    events = server.client.call("audit_list", query=query)["events"]
    return [(event["action"], event["outcome"]) for event in reversed(events)]


@pytest.fixture(scope="module")
def member(server):
    return new_user(server, new_group(server), displayName="Ana Núñez")


def test_how_to_sign_in_and_the_document_are_open(server):
    config = httpx.get(f"{server.url}/api/auth/config").json()
    assert config == {"mode": "dev", "issuer": None, "deviceClientId": None}
    assert httpx.get(f"{server.url}/api/openapi.json", timeout=60).json()["openapi"].startswith("3.1")


def test_me_describes_the_caller_and_how_they_came(server, member):
    me = member.me()
    assert me == {
        "user": member.name,
        "auth_mode": "dev",
        "demo": False,
        "warehouse": "warehouse",
        "admin_console_url": None,
        "sub": me["sub"],
        "email": f"{member.name}@localhost",
        "name": "Ana Núñez",
        "groups": [member.call("pipelines_principals")["groups"][0]["group"]],
        "roles": ["Viewer"],
        "groups_overage": False,
        "is_admin": False,
        "admin_group": None,
        "admin_by": None,
        "via": "bearer",
        "identity_forwarding": False,
        "session_expires_at": None,
    }
    admin = httpx.get(
        f"{server.url}/api/me", cookies={"_token": (server.path / "admin.token").read_text()}
    ).json()
    assert (admin["via"], admin["is_admin"], admin["admin_by"]) == ("session", True, "role")
    assert admin["session_expires_at"] > time.time()


@pytest.mark.parametrize("path", ["config", "connections", "variables"])
def test_a_new_user_cannot_read_airflows_secrets(member, path):
    with pytest.raises(ApiError, match="403"):
        member.request("GET", f"/api/v2/{path}")


ADMINISTRATION = [
    ("users_list", None, None),
    ("users_create", None, {"name": "x", "password": PASSWORD}),
    ("users_update", {"name": "nobody"}, {"admin": True}),
    ("users_delete", {"name": "nobody"}, None),
    ("users_password_set", {"name": "nobody"}, {"password": PASSWORD}),
    ("users_token_create", {"name": "nobody"}, None),
    ("users_group_add", {"name": "nobody", "group": "data"}, None),
    ("users_group_add", {"name": "admin", "group": "Op"}, None),
    ("users_group_remove", {"name": "admin", "group": "Admin"}, None),
    ("groups_list", None, None),
    ("groups_create", None, {"name": "x"}),
    ("groups_delete", {"name": "Admin"}, None),
    ("service_principals_create", None, {"ownerGroup": "nobody"}),
    ("service_principals_update", {"name": "nobody"}, {"ready": False}),
    ("service_principals_delete", {"name": "nobody"}, None),
    ("audit_list", None, None),
]


@pytest.mark.parametrize(("operation", "path", "body"), ADMINISTRATION)
def test_only_administrators_administer(member, operation, path, body):
    assert refusal(member, operation, path, body=body).status == 403


@pytest.mark.parametrize(("operation", "path", "body"), [case for case in ADMINISTRATION if case[1]])
def test_an_unknown_name_or_one_of_airflows_roles_is_not_found(server, operation, path, body):
    assert refusal(server.client, operation, path, body=body).status == 404


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("users", {"name": "a b"}, 400),
        ("users", {"name": "a\0" * 10_000}, 400),
        ("users", {"password": "tiny-pw"}, 400),
        ("users", {"password": "unusable \ud800"}, 422),
        ("users", {"displayName": "a\nb"}, 400),
        ("users", {"email": "nowhere"}, 400),
        ("users", {"groups": ["Admin"]}, 404),
        ("users", {"name": "ADMIN"}, 409),
        ("users", {"email": "admin@localhost"}, 409),
        ("users", {"admin": "yes"}, 422),
        ("groups", {"name": "../x"}, 400),
        ("groups", {"name": "runner"}, 400),
        ("groups", {"name": "viewer"}, 400),
        ("groups", {"name": "Data"}, 409),
        ("groups", {}, 422),
        ("service-principals", {"ownerGroup": "\0"}, 404),
        ("service-principals", {"ownerGroup": "data"}, 409),
    ],
)
def test_bad_creations_are_refused_and_audited(server, path, body, status):
    body = {"name": unique("u"), "password": PASSWORD} | body if path == "users" else body
    with pytest.raises(ApiError) as raised:
        server.client.request(
            "POST",
            f"/api/{path}",
            content=json.dumps(body).encode(),
            headers={"Content-Type": "application/json"},
        )
    assert raised.value.status == status
    assert body.get("password", PASSWORD) not in raised.value.message
    if status != 422:
        [(action, outcome)] = audited(server, actor="admin", limit=1)
        assert action.endswith(".create") and outcome.startswith("refused:")


def test_changes_to_a_user_hold_from_the_next_request(server):
    group, person = new_group(server), new_user(server)
    name = {"name": person.name}
    assert person.me()["groups"] == []
    server.client.call("users_group_add", name | {"group": group})
    assert person.me()["groups"] == [group]
    assert {"name": group, "members": [person.name]} in server.client.call("groups_list")["groups"]
    server.client.call("users_group_remove", name | {"group": group})
    assert person.me()["groups"] == []
    for admin in (True, False):
        server.client.call("users_update", name, body={"admin": admin})
        assert person.me()["is_admin"] is admin
    server.client.call("users_update", name, body={"active": False})
    assert refusal(person, "me").status == 401
    assert refusal(server.client, "users_token_create", name).status == 409
    assert server.client.call("users_update", name, body={"active": True})["active"]
    assert refusal(person, "me").status == 401
    assert [action for action, outcome in audited(server, subject=person.name, outcome="ok")] == [
        *("user.create", "user.token", "user.join", "user.leave"),
        *["user.update"] * 4,
    ]


def test_the_last_active_administrator_stays(server):
    spare = {"name": new_user(server, admin=True).name}
    server.client.call("users_update", spare, body={"active": False})
    admin = {"name": "admin"}
    assert refusal(server.client, "users_delete", admin).status == 409
    for change in ({"admin": False}, {"active": False}):
        assert refusal(server.client, "users_update", admin, body=change).status == 409
    server.client.call("users_delete", spare)


def test_local_commands_work_right_after_the_administrators_password_changes(server):
    assert (
        refusal(server.client, "users_password_set", {"name": "admin"}, body={"password": "x"}).status == 400
    )
    server.client.call("users_password_set", {"name": "admin"}, body={"password": PASSWORD})
    assert server.client.me()["user"] == "admin"
    assert not (server.path / "admin.password").exists()


def test_a_recreated_user_is_someone_else(server):
    old = new_user(server, new_group(server))
    sub = old.me()["sub"]
    old.call(
        "connections_create",
        body={
            "name": "mine",
            "scope": "personal",
            "type": "generic",
            "config": {},
            "secret": {"key": "value"},
        },
    )
    server.client.call("users_delete", {"name": old.name})
    new = new_user(server, name=old.name)
    assert new.me()["sub"] != sub
    assert new.me()["groups"] == []
    assert refusal(old, "me").status == 401
    with closing(sqlite3.connect(server.path / "store.db")) as store:
        assert store.execute("SELECT name FROM connections WHERE owner = ?", [sub]).fetchall() == []


def test_a_group_goes_only_when_empty_and_leaves_nothing_to_its_successor(server):
    group, name, digest = server.group(), unique("p"), digest_of(b"rows")
    person = new_user(server, group)
    pipeline, published = {"namespace": "nova", "name": name}, {"group": group, "name": f"{name}.ipynb"}
    connection = {"name": name, "type": "generic", "config": {}, "secret": {"key": "value"}}
    person.request("PUT", f"/api/bundles/files/{group}/{digest}", content=b"rows")
    person.call("pipelines_create", body={"name": name, "ownerGroup": group, "sql": "SELECT 1"})
    person.call("connections_create", body=connection | {"scope": "group", "ownerGroup": group})
    person.call("notebooks_publish", published, body=json.loads(notebook("1")))
    server.client.call(
        "connections_create", body=connection | {"scope": "managed", "usableBy": [group, "data"]}
    )
    wait_for(lambda: person.call("pipelines_get", pipeline)["loaded"])
    for kind, path in (
        ("pipelines", f"nova/{name}"),
        ("connections", f"group/{group}/{name}"),
        ("notebooks", f"{group}/{name}.ipynb"),
    ):
        refused = refusal(server.client, "groups_delete", {"name": group})
        assert refused.status == 409 and f"{kind} ({name}" in refused.message
        person.request("DELETE", f"/api/{kind}/{path}")

    def leftovers():
        files = {"ownerGroup": group, "digests": [digest]}
        dags = person.request("GET", "/api/v2/dags", params={"dag_id_pattern": name, "exclude_stale": False})
        return {
            "upload": digest not in person.request("POST", "/api/bundles/missing-files", json=files).text,
            "history": name in dags.text,
            "principal": bool(person.call("service_principals_list")["principals"]),
            "managed connection": group in json.dumps(server.client.call("connections_list")),
            "grant": group in str(read_catalogs(Settings(server.path))),
        }

    assert all(leftovers().values()), leftovers()
    server.client.call("groups_delete", {"name": group})
    assert person.me()["groups"] == []
    new_group(server, group, principal=False)
    assert person.me()["groups"] == []
    server.client.call("users_group_add", {"name": person.name, "group": group})
    assert not any(leftovers().values()), leftovers()
    server.client.call("connections_managed_delete", {"name": name})
    assert refusal(server.client, "groups_delete", {"name": "data"}).status == 409


def test_a_group_cannot_schedule_without_a_ready_principal(server):
    group = new_group(server, principal=False)
    person, name = new_user(server, group), {"name": f"pipeline-{group}"}

    def standing():
        [entry] = person.call("pipelines_principals")["groups"]
        return entry["principal"], entry["ready"], entry["message"]

    assert standing()[:2] == (None, False) and f"nova principal create {group}" in standing()[2]
    created = server.client.call("service_principals_create", body={"ownerGroup": group})
    ready = {"ownerGroup": group, "purpose": "pipeline", "audiences": [], "ready": True, "message": None}
    assert person.call("service_principals_list")["principals"] == [created] == [name | ready]
    assert created in server.client.call("service_principals_list")["principals"]
    assert group not in json.dumps(server.client.call("pipelines_principals"))
    server.client.call("service_principals_update", name, body={"ready": False})
    assert standing()[:2] == (name["name"], False) and "disabled" in standing()[2]
    document = {"name": unique("p"), "ownerGroup": group, "sql": "SELECT 1"}
    assert refusal(person, "pipelines_create", body=document).status == 409
    server.client.call("service_principals_update", name, body={"ready": True})
    assert standing() == (name["name"], True, None)
    server.client.call("service_principals_delete", name)
    assert standing()[0] is None
    assert audited(server, subject=name["name"]) == [
        (f"principal.{action}", "ok") for action in ("create", "disable", "enable", "delete")
    ]


def test_the_audit_log_is_filtered_and_paged(server, member):
    subject, start = unique("g"), datetime.now(UTC).isoformat()
    refusal(member, "groups_create", body={"name": subject})
    new_group(server, subject)
    server.client.call("groups_delete", {"name": subject})
    refused, created, deleted = (
        ("group.create", "refused:Forbidden"),
        ("group.create", "ok"),
        ("group.delete", "ok"),
    )
    for query, expected in [
        ({"action": "group", "since": start}, [refused, created, deleted]),
        ({"action": "group.delete"}, [deleted]),
        ({"action": "gro"}, []),
        ({"action": "%"}, []),
        ({"outcome": "refused"}, [refused]),
        ({"actor": "admin"}, [created, deleted]),
        ({"until": start}, []),
    ]:
        assert audited(server, subject=subject, **query) == expected, query
    cursor = server.client.call("audit_list", query={"subject": subject, "limit": 2})["nextCursor"]
    last = server.client.call("audit_list", query={"subject": subject, "limit": 1, "cursor": cursor})
    assert ([event["actor"] for event in last["events"]], last["nextCursor"]) == ([member.name], None)
    for query in ({"limit": 1001}, {"cursor": "9" * 30}, {"since": "0001-01-01T00:00:00+10:00"}):
        assert refusal(server.client, "audit_list", query=query).status == 400


def test_the_commands(server):
    group, name, first, second = unique("g"), unique("u"), unique("first "), unique("second ")
    server.nova("group", "create", group)
    assert group in server.nova("user", "create", name, "-g", group, input=f"{first}\r\n").stdout
    token = server.nova("login", name, input=first, NOVA_URL=server.url).stdout.strip()
    assert json.loads(server.nova("whoami", NOVA_TOKEN=token).stdout)["groups"] == [group]
    server.nova("principal", "disable", f"pipeline-{group}")
    [principal] = json_lines(server.nova("principal", "list", "--json", NOVA_TOKEN=token).stdout)
    assert not principal["ready"]
    server.nova("user", "password", name, input=second)
    server.nova("whoami", NOVA_TOKEN=token, code=3)
    assert "wrong" in server.nova("login", name, input=first, code=3).stderr
    assert group not in server.nova("user", "groups", "remove", name, group).stdout
    done = server.nova("audit", "--subject", name, "--since", "2020-01-01", "--limit", "2", "--json")
    assert [event["action"] for event in json_lines(done.stdout)] == ["user.leave", "user.password"]
    assert "older lines" in done.stderr
    for file in (
        *server.path.glob("logs/*"),
        *server.path.glob("store.db*"),
        *server.path.glob("airflow/*.db*"),
    ):
        content = file.read_bytes()
        assert not any(secret.encode() in content for secret in (first, second, token)), file


def test_the_other_commands(server):
    environment = {"NOVA_URL": server.url, "NOVA_TOKEN": (server.path / "admin.token").read_text()}

    def nova(line):
        done = CliRunner().invoke(app, line, input=PASSWORD, env=environment, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    group, name = unique("g"), unique("u")
    nova(f"group create {group} --no-principal")
    nova(f"user create {name}")
    assert group in nova(f"user groups add {name} {group}")
    assert [group, name] in map(str.split, nova("group list").splitlines())
    assert Person(name, server.url, nova(f"user token {name}").strip()).me()["user"] == name
    for verb, admin_and_active in (
        ("promote", ["true", "true"]),
        ("deactivate", ["true", "false"]),
        ("demote", ["false", "false"]),
        ("activate", ["false", "true"]),
    ):
        assert nova(f"user {verb} {name}").split()[-2:] == admin_and_active
    for line in (f"create {group}", f"enable pipeline-{group}", f"delete pipeline-{group}"):
        nova(f"principal {line}")
    assert "principal.enable" in nova(f"audit --subject pipeline-{group}")
    nova(f"user delete {name}")
    nova(f"group delete {group}")
    assert name not in nova("user list") and group not in nova("group list")


def test_a_failing_store_is_a_502(settings):
    async def anyone(request, bearer):
        return Caller("1", "ana", "Ana", frozenset({"data"}), is_admin=False)

    client = TestClient(create_app(Services(settings, None, None), anyone))
    with closing(sqlite3.connect(settings.store_path)) as store:
        store.execute("DROP TABLE principals")
    for path in ("/api/service-principals", "/api/pipelines/principals"):
        assert client.get(path).status_code == 502


def test_an_audit_line_takes_any_text(settings):
    audit, admin = Audit(Store(settings.store_path)), Caller("1", "ana", "Ana", frozenset(), is_admin=True)
    audit.record(admin, "test", "\ud800" + "x" * 10_000, said=["é\udfff"])
    [event] = audit.search(admin, AuditQuery()).events
    assert (event.subject, event.detail) == ("?" + "x" * 511, {"said": ["é?"]})
