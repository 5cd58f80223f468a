import json

import pytest
from cryptography.fernet import Fernet

from airflow_nova.errors import ConfigError, NotFoundError
from airflow_nova.providers import egress
from tests.support.bundles import unique
from tests.support.people_api import PeopleApi

SECRET = {"user": "reader", "password": "planted-hunter2"}
BASE = {"name": "crm", "type": "postgresql", "config": {"host": "db.test"}, "secret": SECRET}
GROUP = BASE | {"scope": "group", "ownerGroup": "sales"}
PERSONAL = BASE | {"scope": "personal"}
MANAGED = BASE | {"scope": "managed", "usableBy": ["hr"]}
SCOPES = [("ann", GROUP, "group/sales"), ("ann", PERSONAL, "personal"), ("admin", MANAGED, "managed")]
REASON = {"reason": "the nightly load is down"}
BREAK = "POST /connections/group/sales/crm/break-glass"


@pytest.fixture
def dns(monkeypatch):
    names = {"db.test": ["8.8.8.8"]}
    monkeypatch.setattr(egress, "look_up", lambda name: names.get(name, []))
    return names


@pytest.fixture
def api(settings, dns):
    return PeopleApi(settings)


@pytest.mark.parametrize(("person", "body", "path"), SCOPES)
def test_a_connection_from_creation_to_deletion(api, person, body, path):
    rotate, delete = f"PUT /connections/{path}/crm/secret", f"DELETE /connections/{path}/crm"
    shown = {key: value for key, value in body.items() if key != "secret"}
    shown |= {"secretKeys": ["password", "user"], "version": 1, "member": True}
    assert api(person, "POST /connections", 201, body) == shown
    api(person, "POST /connections", 409, body)
    for secret in ({}, {"other": "x"}, {"password": ""}):
        api(person, rotate, 400, {"secret": secret})
    api(person, rotate, 400 if path == "managed" else 200, {"secret": {"password": "new"}})
    rotated = api(person, rotate, 200, {"secret": SECRET})
    assert rotated["version"] > 1 and "lastRotated" in rotated and ("sync" in rotated) == (path != "personal")
    assert api(person, "GET /connections") == {"connections": [rotated]}
    assert api("bob", "GET /connections") == {"connections": []}
    requests = {rotate: {"secret": SECRET}, delete: None}
    for request, sent in requests.items():
        api("bob", request, 404 if path == "personal" else 403, sent)
    api(person, delete, 204)
    for request, sent in requests.items():
        api(person, request, 404, sent)
    assert "planted" not in str(api.execute("SELECT * FROM audit"))
    api("nobody", f"POST /connections/{path}/crm/break-glass", 401, REASON)
    api.execute("DROP TABLE connections")
    for request, sent in (requests | {"GET /connections": None, "POST /connections": body}).items():
        api("nobody", request, 401, sent)
        api(person, request, 502, sent)


def test_who_may_create_and_which_task_gets_it(api):
    folder = GROUP | {"type": "folder", "config": {"path": "/srv"}, "secret": {}}
    for person, body in (("bob", GROUP), ("admin", GROUP), ("ann", MANAGED), ("ann", folder)):
        api(person, "POST /connections", 403, body)
    api("admin", "POST /connections", 201, folder | {"ownerGroup": "data", "name": "files"})
    api("ann", "POST /connections", 201, PERSONAL)
    api("admin", "POST /connections", 201, MANAGED)
    resolve = api.services.connections.resolve
    assert resolve("hr", "crm").secret == SECRET
    with pytest.raises(NotFoundError):
        resolve("sales", "crm")
    api("ann", "POST /connections", 201, GROUP)
    api("sam", "PUT /connections/group/sales/crm/secret", 200, {"secret": {"password": "new"}})
    assert resolve("sales", "crm").secret == {"user": "reader", "password": "new"}
    listed = [(c["name"], c["scope"], c["member"]) for c in api("admin", "GET /connections")["connections"]]
    assert listed == [("crm", "group", False), ("files", "group", True), ("crm", "managed", True)]
    api("admin", "PUT /connections/group/sales/crm/secret", 403, {"secret": SECRET})
    api("admin", "DELETE /connections/group/sales/crm", 204)


def test_rules_and_the_guard_refuse_without_quoting_a_value(api, dns):
    configs = [{"apiToken": "planted"}, {"x": "planted" * 99}, {"x": "a://b:planted@c"}, {"host": "10.0.0.1"}]
    configs += [{"host": host} for host in ("", "/var/run", "db.test,10.0.0.1")]
    configs += [{key: "planted"} for key in ("hostaddr", "service", "passfile", "sslkey")]
    changes = [{"config": BASE["config"] | config} for config in configs]
    changes += [{"name": "Crm"}, {"type": "x"}, {"usableBy": ["hr"]}, {"refreshInterval": "25h"}]
    changes += [{"secret": {"user": "planted"}}, {"secret": SECRET | {"x": "\0"}}, {"ownerGroup": None}]
    changes += [{"type": "kafka", "config": {"bootstrapServers": "db.test:1,[::1]:2"}}]
    for change in changes:
        assert "planted" not in api("ann", "POST /connections", 400, GROUP | change)["error"]
    api("ann", "POST /connections", 422, BASE)
    api("ann", "POST /connections", 201, GROUP)
    assert egress.checked_address(api.services.connections.resolve("sales", "crm"), "db.test") == "8.8.8.8"
    for addresses, refusal in ((["10.0.0.1"], "egress_allow"), ([], "DNS does not know")):
        dns["db.test"] = addresses
        with pytest.raises(ConfigError, match=refusal):
            api.services.connections.resolve("sales", "crm")


def test_break_glass(api):
    api("admin", BREAK, 404, REASON)
    api("ann", "POST /connections", 201, GROUP)
    api("ann", BREAK, 403, REASON)
    api("admin", BREAK, 400, {"reason": "short" + " " * 20})
    for scope in ("personal", "managed"):
        api("admin", f"POST /connections/{scope}/crm/break-glass", 403, REASON)
    api.execute("CREATE TRIGGER broken BEFORE UPDATE ON connections BEGIN SELECT * FROM absent; END")
    api("admin", BREAK, 502, REASON)
    api.execute("DROP TRIGGER broken")
    assert [api("admin", BREAK, 200, REASON)["fields"] for _ in range(5)] == [SECRET] * 5
    assert api.response.headers["pragma"] == "no-cache"
    api("admin", BREAK, 429, REASON)
    assert api("ann", "GET /connections")["connections"][0]["breakGlass"]["by"] == "Admin"
    assert "breakGlass" not in api("ann", "PUT /connections/group/sales/crm/secret", 200, {"secret": SECRET})
    api("ann", "GET /connections/break-glass-log", 403)
    outcomes = [event["outcome"] for event in api("admin", "GET /connections/break-glass-log")["events"]]
    refused = ["refused:not-admin", "refused:reason", "refused:scope", "refused:scope", "notice-failed"]
    assert outcomes[::-1] == ["not-found", *refused, *["read"] * 5, "refused:rate"]


@pytest.mark.parametrize("replacement", [None, b"junk", Fernet.generate_key()], ids=["lost", "junk", "wrong"])
def test_a_lost_or_wrong_key_is_named_and_can_be_restored(api, settings, replacement):
    for person, body, _ in SCOPES:
        api(person, "POST /connections", 201, body)
    key, backup = settings.home / "secret.key", settings.home / "backup"
    key.rename(backup)
    if replacement:
        key.write_bytes(replacement)
    assert "secret.key" in api("ann", "POST /connections", 503, GROUP | {"name": "b"})["error"]
    for person, _, path in SCOPES:
        api(person, f"PUT /connections/{path}/crm/secret", 503, {"secret": SECRET})
    api("admin", BREAK, 503, REASON)
    assert api("sam", "GET /connections")["connections"][0]["sync"]["ready"] is False
    backup.replace(key)
    assert api.services.connections.resolve("sales", "crm").secret == SECRET


def test_the_commands(server):
    name = unique("c")
    server.nova("connection", "create", name, "-g", "data", input="postgres://u:a%2Fb@127.0.0.1:1/shop\n")
    server.nova("connection", "rotate", name, "-g", "data", "--secret-env", "user=LOGIN", LOGIN="v")
    read = server.nova("connection", "break-glass", name, "-g", "data", "--reason", REASON["reason"])
    assert json.loads(read.stdout)["fields"] == {"user": "v", "password": "a/b"}
    assert REASON["reason"] in server.nova("connection", "list").stdout
    server.nova("connection", "delete", name, "-g", "data")
    assert name not in str(server.client.call("connections_list"))


def test_a_member_needs_no_group_option(server):
    group = server.group()
    member = server.user(group).environment
    refused = server.nova("connection", "create", "a", input="postgres://u:p@127.0.0.1/d", code=1, **member)
    assert "egress_allow" in refused.stderr
    options = ("--type", "generic", "--secret", "key")
    created = server.nova("connection", "create", "a", *options, input="k", **member)
    assert json.loads(created.stdout)["ownerGroup"] == group
