"""One behaviour over both secret stores, and then what only Vault can do or suffer."""

import json
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import certifi
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from airflow_nova.control import connections
from airflow_nova.control.notifiers.service import NotifierSettings
from airflow_nova.control.secrets import Secrets
from airflow_nova.errors import NotConfiguredError, UnavailableError
from airflow_nova.providers import vault
from tests.support.people_api import PeopleApi
from tests.support.stage import ADMIN

SECRET = {"user": "reader", "password": 'planted "é"\n'}
NEW = {"name": "crm", "type": "generic", "scope": "group", "ownerGroup": "data", "secret": SECRET}
PATH = "/connections/group/data/crm"
REASON = {"reason": "the nightly load is down"}


class Home:
    def __init__(self, stage, bao):
        self.stage, self.bao, self._others = stage, bao, bao.stored()
        self.restart()

    def restart(self, **settings):
        self.stage.restart(**settings)
        self.api = PeopleApi(self.stage.settings)
        self.secrets = self.stage.services.connections.secrets

    def __call__(self, request, status=200, body=None):
        return self.api("admin", request, status, body)

    def secret(self, name="crm"):
        return self.api.services.connections.resolve("data", name).secret

    def swept(self, seconds=0):
        """How many entries Vault is left with."""
        self.stage.clock.shift(seconds)
        self.secrets.sweep()
        return len(self.bao.stored() - self._others)


@pytest.fixture
def on_key(stage, bao):
    return Home(stage, bao)


@pytest.fixture
def on_vault(on_key, bao):
    on_key.restart(**bao.settings)
    return on_key


@pytest.fixture(params=["on_key", "on_vault"])
def either(request):
    return request.getfixturevalue(request.param)


def entries(home, count):
    return count if home.stage.settings.vault_url else 0


def test_a_secret_from_creation_to_deletion(either):
    either("POST /connections", 201, NEW)
    assert either.secret() == SECRET and either.swept() == entries(either, 1)
    either(f"PUT {PATH}/secret", 200, {"secret": {"password": "new"}})
    assert either.swept(3600) == entries(either, 1)
    assert either.secret() == either(f"POST {PATH}/break-glass", 200, REASON)["fields"]
    assert either.secret() == {"user": "reader", "password": "new"}
    assert all(each["sync"]["ready"] for each in either("GET /connections")["connections"])
    assert not any(b"planted" in path.read_bytes() for path in either.stage.settings.home.glob("store.db*"))
    either(f"DELETE {PATH}", 204)
    assert either.swept() == 0 and either.stage.query("SELECT * FROM vault_entries") == []


def test_a_failed_transaction_loses_nothing_and_leaves_nothing(either):
    either("POST /connections", 201, NEW)
    either("POST /connections", 409, NEW)
    either.api.execute("CREATE TRIGGER broken BEFORE UPDATE ON connections BEGIN SELECT * FROM nowhere; END")
    either(f"PUT {PATH}/secret", 502, {"secret": {"password": "new"}})
    # For all that the sweep knows, their transactions may still commit.
    assert either.swept() == entries(either, 3)
    assert either.swept(3600) == entries(either, 1) and either.secret() == SECRET


def test_rotations_at_one_moment_both_count(either, monkeypatch):
    either("POST /connections", 201, NEW)
    service = either.stage.services.connections
    seal = service.secrets.seal

    def overtaken(fields):
        if fields["user"] == "reader":
            either(f"PUT {PATH}/secret", 200, {"secret": {"user": "other"}})
        return seal(fields)

    monkeypatch.setattr(service.secrets, "seal", overtaken)
    service.rotate(ADMIN, connections.ConnectionName("group", "crm", "data"), {"password": "new"})
    assert either.secret() == {"user": "other", "password": "new"}


def test_a_notifiers_secret_is_sent_replaced_and_removed(either, receiver):
    def settings(key):
        config = {"url": receiver.url, "headers": {"X-Key": key}}
        return NotifierSettings("ops", "webhook", True, ["completed"], [], config, {})

    stage = either.stage
    pipeline, notifiers = stage.save(), stage.services.notifiers
    made = notifiers.create(ADMIN, pipeline, settings("first"))
    notifiers.update(ADMIN, pipeline, made.id, settings("second"))
    assert either.swept(3600) == entries(either, 1)
    stage.airflow.add_run("shop").play()
    stage.tick()
    assert [post.headers["X-Key"] for post in receiver.posts] == ["second"]
    notifiers.delete(ADMIN, pipeline, made.id)
    assert either.swept() == 0


def test_an_attribute_providers_headers_outlive_the_sweep(either, receiver, monkeypatch):
    monkeypatch.setattr("airflow_nova.control.policies.attributes.require_group", lambda *_: None)
    attributes = either.stage.services.policies.attributes
    attributes.set_provider(ADMIN, "data", receiver.url, {"X-Key": "k"}, "", 0)
    assert either.swept(3600) == entries(either, 1)
    [(sealed,)] = either.stage.query("SELECT sealed_headers FROM attribute_providers")
    assert either.stage.services.queries.subjects.secrets.unseal(sealed) == {"X-Key": "k"}
    attributes.remove_provider(ADMIN, "data")
    assert either.swept() == 0


def test_secrets_from_before_vault_open_and_move_when_rotated(on_key, bao):
    on_key("POST /connections", 201, NEW)
    on_key.restart(**bao.settings)
    assert on_key.secret() == SECRET and on_key.swept() == 0
    on_key(f"PUT {PATH}/secret", 200, {"secret": {"password": "new"}})
    assert on_key.secret()["user"] == "reader" and on_key.swept() == 1
    on_key.restart(vault_url="")
    assert "vault_url" in on_key(f"POST {PATH}/break-glass", 503, REASON)["error"]
    on_key("POST /connections", 201, NEW | {"name": "other"})


def test_a_shared_store_makes_no_key_of_its_own(on_key):
    (key := on_key.stage.settings.home / "secret.key").unlink()
    shared = replace(on_key.stage.settings, store_url="postgresql://127.0.0.1/unused")
    with pytest.raises(NotConfiguredError, match="every API server"):
        Secrets(shared, on_key.stage.services.store).seal(SECRET)
    assert not key.exists()


def test_vault_is_never_asked_under_the_stores_write_lock(on_vault, receiver, monkeypatch):
    call, calls = vault.Vault._call, []

    def unlocked(self, request):
        with closing(sqlite3.connect(on_vault.stage.settings.store_path, timeout=0)) as other:
            calls.append(other.execute("BEGIN IMMEDIATE"))
        return call(self, request)

    monkeypatch.setattr(vault.Vault, "_call", unlocked)
    test_a_secret_from_creation_to_deletion(on_vault)
    test_a_notifiers_secret_is_sent_replaced_and_removed(on_vault, receiver)
    assert calls


@pytest.mark.parametrize(("fault", "repair"), [("seal", "unseal"), ("stop", "start")])
def test_an_outage_is_502_and_changes_nothing(on_vault, bao, fault, repair):
    on_vault("POST /connections", 201, NEW)
    on_vault("POST /connections", 201, NEW | {"name": "old"})
    on_vault.swept()
    getattr(bao, fault)()
    try:
        on_vault("POST /connections", 502, NEW | {"name": "other"})
        on_vault(f"PUT {PATH}/secret", 502, {"secret": SECRET})
        on_vault(f"POST {PATH}/break-glass", 502, REASON)
        assert "secret store did not answer" in on_vault("GET /connections", 502)["error"]
        on_vault("DELETE /connections/group/data/old", 204)
        on_vault("GET /health")
        with pytest.raises(UnavailableError):
            on_vault.secrets.sweep()
    finally:
        getattr(bao, repair)()
    assert on_vault.secret() == SECRET and on_vault.swept(3600) == 1
    assert on_vault("GET /connections/break-glass-log")["events"][0]["outcome"] == "unavailable"


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [
        ({"vault_token": "planted"}, "vault_token is valid"),
        ({"vault_token": "plan\nted"}, "copy it again"),
        ({"vault_token": ""}, "vault_token or vault_role"),
        ({"vault_path": "secret/other"}, "policy for that path"),
        ({"vault_path": "secret"}, "mount/folder"),
    ],
)
def test_a_wrong_setting_is_503_and_named(on_vault, wrong, fix):
    on_vault.restart(**wrong)
    error = on_vault("POST /connections", 503, NEW)["error"]
    assert fix in error and "plan" not in error


def test_a_lost_entry_is_shown_and_can_be_replaced(on_vault, bao):
    before = bao.stored()
    on_vault("POST /connections", 201, NEW)
    [name] = bao.stored() - before
    bao.call("DELETE", f"secret/metadata/nova/stored/{name}")
    assert [each["sync"]["ready"] for each in on_vault("GET /connections")["connections"]] == [False, True]
    on_vault(f"PUT {PATH}/secret", 503, {"secret": {"user": "u"}})
    on_vault(f"PUT {PATH}/secret", 200, {"secret": SECRET})
    assert on_vault.secret() == SECRET


def test_the_sweep_leaves_another_stores_entries(on_vault, bao):
    bao.call("POST", "secret/data/nova/stored/theirs", data={"fields": "{}"})
    assert on_vault.swept(3600) == 1


def test_references_resolve_under_the_groups_own_prefix_only(on_vault, bao, monkeypatch):
    bao.call("POST", "secret/data/nova/groups/sales/shop/dsn", data={"value": "theirs"})
    assert on_vault.secrets.referred("sales", "sales/shop/dsn") == "theirs"
    for reference in ("sales/shop/dsn", "hr/../sales/shop/dsn", "hr/%2e%2e/sales/shop/dsn", "hr/shop/dsn"):
        with pytest.raises(NotConfiguredError):
            on_vault.secrets.referred("hr", reference)
    monkeypatch.setenv("NOVA_SECRET_SALES__SHOP_DSN", "as before")
    assert on_vault.secrets.referred("sales", "sales/shop/dsn") == "as before"


def test_a_token_is_renewed(on_vault, bao):
    token = bao.call("POST", "auth/token/create", policies=["nova"], period="1h")["auth"]["client_token"]
    on_vault.restart(vault_token=token)
    on_vault.swept()
    assert bao.call("POST", "auth/token/lookup", token=token)["data"]["last_renewal"]


class TokenReviews(BaseHTTPRequestHandler):
    """All that OpenBao asks of a cluster."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        user = {"username": "system:serviceaccount:airflow:api", "uid": "1"}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"status": {"authenticated": True, "user": user}}).encode())

    def log_message(self, *_):
        pass


def test_kubernetes_sign_in_is_repeated_when_its_token_ends(on_vault, bao, tmp_path, monkeypatch):
    account = {"namespace": "airflow", "serviceaccount": {"name": "api", "uid": "1"}}
    proof = jwt.encode({"kubernetes.io": account}, ec.generate_private_key(ec.SECP256R1()), "ES256")
    monkeypatch.setattr(vault, "SERVICE_ACCOUNT_TOKEN", tmp_path / "token")
    with HTTPServer(("127.0.0.1", 0), TokenReviews) as cluster:
        threading.Thread(target=cluster.serve_forever, args=(0.01,), daemon=True).start()
        bao.call("POST", "sys/auth/kubernetes", type="kubernetes")
        host = f"http://127.0.0.1:{cluster.server_port}"
        bao.call(
            "POST",
            "auth/kubernetes/config",
            kubernetes_host=host,
            kubernetes_ca_cert=certifi.contents(),
            disable_local_ca_jwt=True,
        )
        bound = {"bound_service_account_names": "api", "bound_service_account_namespaces": "airflow"}
        bao.call("POST", "auth/kubernetes/role/nova", token_policies="nova", **bound)
        on_vault.restart(vault_token="", vault_role="other")
        assert "service account" in on_vault("POST /connections", 503, NEW)["error"]
        (tmp_path / "token").write_text(proof)
        assert "sign-in as other" in on_vault("POST /connections", 503, NEW)["error"]
        on_vault.restart(vault_role="nova")
        on_vault("POST /connections", 201, NEW)
        bao.call("POST", "sys/leases/revoke-prefix/auth/kubernetes")
        assert on_vault.secret() == SECRET
        cluster.shutdown()
