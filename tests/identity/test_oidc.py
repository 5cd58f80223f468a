"""Sign-in through a real provider, on an Airflow whose own subclass of FAB's manager is wrapped."""

import json
import signal
import sqlite3
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import httpx
import jwt
import pytest

from airflow_nova.cli.doctor.oidc import check_oidc
from airflow_nova.client import ApiError, Client
from airflow_nova.errors import NovaError
from tests.support.bundles import unique
from tests.support.nova import NOVA, running_server, wait_for
from tests.support.oidc import ADMIN_GROUP, CLI_CLIENT, SECRET, WEB_CLIENT, running_glewlwyd

RPC = "/ingestion.v1.IngestionService/ListConnectors"
GET_TOKEN = "/auth.v1.AuthService/GetToken"


@pytest.fixture(scope="module")
def provider():
    with running_glewlwyd() as provider:
        provider.add_service("loader", "data")
        yield provider


@pytest.fixture(scope="module")
def site(provider, tmp_path_factory):
    with running_server(
        tmp_path_factory.mktemp("oidc"),
        **provider.environment,
        AIRFLOW__NOVA__OIDC_AUDIENCES="loader",
        AIRFLOW__NOVA__WRAPPED_AUTH_MANAGER="tests.identity.managers.TheirManager",
        PYTHONPATH=str(Path(__file__).parents[2]),
    ) as site:
        provider.allow_browsers_of(site.url)
        yield site


@pytest.fixture
def ana(provider):
    return provider.add_user(unique("ana"), "data")


def ask(site, token, path="/api/me", method="GET", **options):
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    return httpx.request(method, site.url + path, headers=headers, timeout=60, **options)


def changed(provider, token, kid=None, **claims):
    """The token with other claims, signed with the provider's key."""
    [(name, key)] = provider.keys.items()
    claims = jwt.decode(token, options={"verify_signature": False}) | claims
    kept = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(kept, key, "RS256", {"kid": kid or name})


def sign_in(browser, provider, name, wanted="/dags"):
    started = browser.get(browser.get("/api/v2/auth/login", params={"next": wanted}).headers["location"])
    assert "code_challenge=" in started.headers["location"]
    return browser.get(provider.approve(name, started.headers["location"], WEB_CLIENT))


@pytest.fixture
def browser(site):
    with httpx.Client(base_url=site.url, timeout=60) as browser:
        yield browser


def as_another_replica(site, statement, *values):
    with closing(sqlite3.connect(site.path / "airflow" / "airflow.db", 60, isolation_level=None)) as database:
        assert database.execute(statement, values).rowcount


def test_the_server_says_how_to_sign_in(site, provider):
    config = httpx.get(f"{site.url}/api/auth/config").json()
    assert config == {"mode": "oidc", "issuer": provider.issuer, "deviceClientId": CLI_CLIENT}


def test_the_wrapped_managers_own_rule_holds(site):
    with pytest.raises(ApiError, match="403"):
        site.airflow("GET", "/pools")


def test_a_bearer_token_works_on_every_face(site, provider, ana):
    token = provider.token(ana)
    with ThreadPoolExecutor(6) as pool:
        [me] = {answer.text for answer in pool.map(ask, [site] * 6, [token] * 6)}
    expected = {"user": ana, "groups": ["data"], "roles": ["Viewer"], "is_admin": False, "auth_mode": "oidc"}
    assert json.loads(me).items() >= expected.items()
    assert ask(site, token, RPC, "POST", json={}).status_code == 200
    ping = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert ask(site, token, "/mcp", "POST", json=ping).json()["result"]["tools"]


def test_nova_acts_in_airflow_for_a_token_older_than_a_session(site, provider, ana):
    token, name = changed(provider, provider.token(ana), iat=int(time.time()) - 7200), unique("p")
    body = {"name": name, "ownerGroup": "data", "sql": "SELECT 1"}
    ask(site, token, "/api/pipelines", "POST", json=body).raise_for_status()
    wait_for(lambda: site.airflow("GET", f"/dags?dag_id_pattern={name}")["dags"])
    assert ask(site, token, f"/api/pipelines/nova/{name}/pause", "POST").json()["paused"]


def test_tokens_that_are_not_for_nova_are_refused(site, provider, ana):
    token = provider.token(ana)
    assert ask(site, changed(provider, token, aud=["other", WEB_CLIENT])).status_code == 200
    claims = jwt.decode(token, options={"verify_signature": False})
    more_groups = changed(provider, token, groups=ADMIN_GROUP)
    for wrong in (
        changed(provider, token, exp=int(time.time()) - 120),
        changed(provider, token, exp=None),
        changed(provider, token, aud="other"),
        changed(provider, token, client_id="other"),
        changed(provider, token, iss="https://other.example.com"),
        changed(provider, token, kid="unknown"),
        more_groups.rpartition(".")[0] + "." + token.rpartition(".")[2],
        jwt.encode(claims, None, "none"),
        jwt.encode(claims, "k" * 32, "HS256", {"kid": next(iter(provider.keys))}),
    ):
        assert ask(site, wrong).status_code == 401, wrong


def test_a_claim_grants_no_role_of_airflows_by_its_name(site, provider):
    theirs = unique("r")
    actions = [{"action": {"name": "can_read"}, "resource": {"name": "Connections"}}]
    site.client.request("POST", "/auth/fab/v1/roles", json={"name": theirs, "actions": actions})
    token = provider.token(provider.add_user(unique("u"), "Admin", "Op", "admin", "unknown", theirs))
    me = ask(site, token).json()
    assert (me["groups"], me["roles"], me["is_admin"]) == ([], [], False)
    site.client.call("service_principals_create", body={"ownerGroup": theirs})
    assert ask(site, token).json()["groups"] == [theirs]


def test_leaving_a_group_holds_for_older_tokens_and_sessions_too(site, provider, browser):
    name = provider.add_user(unique("u"), "data", ADMIN_GROUP)
    old = changed(provider, provider.token(name), iat=int(time.time()) - 5)
    sign_in(browser, provider, name)
    me = ask(site, old).json()
    assert (me["groups"], me["admin_by"], me["admin_group"]) == (["data"], "group", ADMIN_GROUP)
    assert browser.get("/api/v2/connections").is_success
    provider.set_groups(name)
    for answer in (ask(site, provider.token(name)), ask(site, old), browser.get("/api/me")):
        assert (answer.json()["groups"], answer.json()["is_admin"]) == ([], False)
    assert browser.get("/api/v2/connections").status_code == 403


def test_a_change_on_another_replica_holds_from_the_next_request(site):
    person = site.user("data")
    sub = int(person.me()["sub"])
    as_another_replica(site, "DELETE FROM ab_user_role WHERE user_id = ?", sub)
    assert person.me()["groups"] == []
    as_another_replica(site, "UPDATE ab_user SET active = 0 WHERE id = ?", sub)
    with pytest.raises(ApiError, match="401"):
        person.me()


def test_a_namesake_does_not_become_the_local_user(site, provider, ana):
    local = site.client.me()
    token = changed(provider, provider.token(ana), preferred_username="ADMIN", email=local["email"])
    me = ask(site, token).json()
    assert me["user"].startswith("ADMIN-") and not me["is_admin"]
    assert me["sub"] != local["sub"] and me["email"] != local["email"]
    assert ask(site, provider.token(ana)).json()["sub"] == me["sub"]
    assert site.client.me() == local


def test_the_providers_users_are_managed_there_but_can_be_shut_out(site, provider, ana):
    token = provider.token(ana)
    ask(site, token).raise_for_status()
    for arguments in (["groups", "remove", ana, "data"], ["promote", ana], ["token", ana], ["password", ana]):
        assert "identity provider" in site.nova("user", *arguments, input="long enough", code=1).stderr
    site.client.call("users_update", {"name": ana}, body={"active": False})
    assert ask(site, token).status_code == 403


def test_a_browser_signs_in_and_must_do_so_again_within_the_hour(site, provider, ana, browser):
    assert sign_in(browser, provider, ana).headers["location"] == "/dags"
    me = browser.get("/api/me").json()
    assert (me["user"], me["name"], me["groups"], me["via"]) == (ana, f"{ana} Test", ["data"], "session")
    assert me["sub"] == ask(site, provider.token(ana)).json()["sub"]
    traded = browser.post("/ui/auth/token", json={"token_type": "api"}).json()["access_token"]
    assert ask(site, traded, "/api/v2/dags").is_success
    as_another_replica(
        site, "UPDATE ab_user SET last_login = datetime('now', '-61 minutes') WHERE username = ?", ana
    )
    assert ask(site, traded, "/api/v2/dags").status_code == 401
    assert browser.get("/api/me").status_code == 401
    sign_in(browser, provider, ana)
    assert browser.get("/api/me").is_success


def test_a_sign_in_ends_in_the_browser_that_began_it_and_on_this_site(site, provider, ana, browser):
    started = browser.get("/auth/oidc/login", params={"next": "https://other.example.com/"})
    callback = provider.approve(ana, started.headers["location"], WEB_CLIENT)
    assert httpx.get(callback).status_code == 401
    assert browser.get(callback).headers["location"] == "/"
    assert browser.get(callback).status_code == 401


def test_a_service_trades_its_credentials_for_a_token(site):
    answer = httpx.post(site.url + GET_TOKEN, json={"clientId": "loader", "clientSecret": SECRET}).json()
    me = Client(site.url, answer["accessToken"]).me()
    assert (me["user"], me["groups"], answer["expiresIn"]) == ("loader", ["data"], 3600)
    for body, status in (
        ({"clientId": "loader", "clientSecret": "wrong"}, 401),
        ({"clientId": "loader"}, 400),
    ):
        assert httpx.post(site.url + GET_TOKEN, json=body).status_code == status


def test_the_command_line_signs_in_renews_and_signs_out(site, provider, ana, home, tmp_path):
    environment = {"NOVA_URL": site.url, "XDG_CONFIG_HOME": str(tmp_path)}
    file = tmp_path / "nova" / "credentials.json"
    with subprocess.Popen(
        [NOVA, "login"], env=home.environment(**environment), stderr=subprocess.PIPE, text=True
    ) as login:
        provider.approve(ana, login.stderr.readline().split()[1], CLI_CLIENT)
    assert login.returncode == 0 and stat.S_IMODE(file.stat().st_mode) == 0o600

    def expire(**more):
        file.write_text(
            json.dumps({site.url: json.loads(file.read_text())[site.url] | {"expires_at": 0} | more})
        )

    expire(access_token="spent")
    # The provider takes each refresh token once.
    with ThreadPoolExecutor(3) as pool:
        for done in pool.map(lambda _: home.nova("whoami", **environment), range(3)):
            assert json.loads(done.stdout)["user"] == ana
    elsewhere = environment | {"NOVA_URL": site.url.replace("127.0.0.1", "localhost")}
    home.nova("whoami", code=3, **elsewhere)
    expire(refresh_token="revoked")
    assert "nova login" in home.nova("whoami", code=3, **environment).stderr
    home.nova("logout", **environment)
    assert json.loads(file.read_text()) == {}


def test_a_new_key_is_taken_up_and_the_old_one_dropped(site, provider, ana):
    old = provider.token(ana)
    assert ask(site, old).is_success
    provider.configure(new_key=True)
    assert ask(site, provider.token(ana)).is_success
    assert ask(site, old).status_code == 401


def test_with_the_provider_down_known_keys_work_and_the_rest_is_unavailable(site, provider, ana, browser):
    token = provider.token(ana)
    unknown = changed(provider, token, kid="next")
    ask(site, token).raise_for_status()
    callback = provider.approve(ana, browser.get("/auth/oidc/login").headers["location"], WEB_CLIENT)
    provider.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(50) as pool:
        try:
            waiting = [pool.submit(ask, site, unknown) for _ in range(50)]
            assert ask(site, token).is_success and browser.get("/api/health").is_success
            assert not all(each.done() for each in waiting)
        finally:
            provider.stop()
    try:
        assert {each.result().status_code for each in waiting} == {502}
        assert ask(site, token).is_success
        assert ask(site, unknown, RPC, "POST", json={}).status_code == 503
        assert browser.get(callback).status_code == browser.get("/auth/oidc/login").status_code == 502
        assert browser.post(GET_TOKEN, json={"clientId": "loader", "clientSecret": SECRET}).status_code == 503
    finally:
        provider.start()
    assert ask(site, unknown).status_code == 401


def test_the_settings_are_checked(provider, settings):
    good = replace(settings, **provider.settings)
    assert "browsers, `nova login`" in check_oidc(good)
    for wrong, fix in (
        ({"oidc_issuer": provider.issuer + "/"}, "set .nova. oidc_issuer"),
        ({"oidc_issuer": "http://id.example.com"}, "https://"),
        ({"oidc_issuer": provider.url}, "no document"),
        ({"oidc_client_secret": "wrong"}, "oidc_client_secret"),
        ({"oidc_cli_client_id": "unknown"}, "oidc_cli_client_id"),
    ):
        with pytest.raises(NovaError, match=fix):
            check_oidc(replace(good, **wrong))
