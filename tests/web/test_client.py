import gzip
import ssl
import subprocess
import threading
from base64 import b64encode
from dataclasses import replace
from urllib.parse import parse_qsl

import pytest

from airflow_nova.errors import ConfigError, DataError, UnavailableError
from airflow_nova.providers import egress
from airflow_nova.providers.connectors.web import FetchLimits
from airflow_nova.providers.web import transport
from airflow_nova.providers.web.client import WebClient, anywhere
from tests.support.sites import ALLOWED_HOST, Reply, in_turn, redirect, running_site
from tests.web.reading import connection_to


@pytest.fixture
def fetch(allowed):
    def fetch(url, connection=None, limits=None, settings=allowed, **options):
        with WebClient(settings, FetchLimits(**limits or {}), connection) as client:
            return client.fetch(url, **options)

    return fetch


def test_an_unlisted_loopback_site_is_refused_however_it_is_reached(fetch, site):
    with running_site("127.0.0.1") as unlisted:
        site.routes["/"] = redirect(unlisted.url)
        signing_in = connection_to(site, secret={"clientId": "a", "clientSecret": "b"}, authUrl=unlisted.url)
        for url, connection in (
            (unlisted.url, None),
            (unlisted.url.replace("127.0.0.1", "localhost"), None),
            (site.url, None),
            (site.url, signing_in),
        ):
            with pytest.raises(ConfigError, match="egress_allow"):
                fetch(url, connection, redirects=anywhere)
        assert unlisted.requests == []


def test_the_checked_address_is_connected_to_and_no_proxy(fetch, site, other_site, monkeypatch):
    monkeypatch.setattr(egress, "look_up", lambda name: [ALLOWED_HOST])
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, other_site.url)
    site.routes["/"] = lambda request: {"host": request.headers["Host"]}
    host = f"localhost:{site.server_port}"
    assert fetch(f"http://{host}").json() == {"host": host}
    assert other_site.requests == []


def test_a_certificate_must_be_trusted_and_for_the_name(fetch, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=site -addext subjectAltName=DNS:localhost"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setattr(egress, "look_up", lambda name: [ALLOWED_HOST])
    with running_site(tls=tls) as site:
        site.routes["/"] = [1]
        with pytest.raises(UnavailableError, match="certificate is refused"):
            fetch(f"https://localhost:{site.server_port}")
        monkeypatch.setattr(
            transport, "trusted_certificates", lambda: ssl.create_default_context(cafile=certificate)
        )
        assert fetch(f"https://localhost:{site.server_port}").json() == [1]
        with pytest.raises(UnavailableError, match="mismatch"):
            fetch(f"https://{ALLOWED_HOST}:{site.server_port}")


@pytest.mark.parametrize(
    ("secret", "config", "header", "value"),
    [
        ({"token": "s3cret\n"}, {}, "Authorization", "Bearer s3cret"),
        ({"token": "s3cret"}, {"keyHeader": "X-Key"}, "X-Key", "s3cret"),
        ({"user": "ü", "password": "p"}, {}, "Authorization", f"Basic {b64encode('ü:p'.encode()).decode()}"),
    ],
)
def test_credentials_go_to_their_own_origin_alone(fetch, site, other_site, secret, config, header, value):
    site.routes |= {"/a": redirect("/b"), "/b": redirect(other_site.url)}
    other_site.routes["/"] = []
    connection = connection_to(site, secret=secret, **config)
    with pytest.raises(ConfigError, match="another origin"):
        fetch(f"{site.url}/a", connection)
    fetch(f"{site.url}/a", connection, redirects=anywhere)
    assert {request.headers[header] for request in site.requests} == {value}
    assert [request.headers[header] for request in other_site.requests] == [None]


def test_a_key_in_the_query_shows_in_no_url_error_or_log(fetch, site, caplog):
    caplog.set_level("INFO")
    site.routes |= {"/": [], "/no": lambda request: Reply(request.query, 401)}
    connection = connection_to(site, secret={"token": "s3cret"}, keyParam="key")
    assert str(fetch(f"{site.url}/?a=1", connection).url) == f"{site.url}/?a=1"
    assert site.requests[0].query == {"a": "1", "key": "s3cret"}
    with pytest.raises(ConfigError, match=r"401.*secret") as refusal:
        fetch(f"{site.url}/no", connection)
    assert "s3cret" not in f"{refusal.value}{caplog.text}"


def test_an_oauth_token_is_kept_until_it_is_refused(allowed, site, other_site):
    other_site.routes["/token"] = in_turn({"access_token": "one"}, {"access_token": "two"}, {"error": "no"})
    site.routes["/"] = in_turn([], [], Reply(status=401), [], Reply(status=401))
    secret = {"clientId": "id", "clientSecret": "s3cret"}
    connection = connection_to(site, secret=secret, authUrl=f"{other_site.url}/token", scope="read")
    with WebClient(allowed, connection=connection) as client:
        for _ in range(3):
            client.fetch(site.url)
        with pytest.raises(ConfigError, match="gave no token"):
            client.fetch(site.url)
    assert [request.headers["Authorization"][7:] for request in site.requests] == 3 * ["one"] + 2 * ["two"]
    assert dict(parse_qsl(other_site.requests[0].body.decode())) == {
        "grant_type": "client_credentials",
        "client_id": "id",
        "client_secret": "s3cret",
        "scope": "read",
    }


def test_passing_failures_are_retried_after_the_wait_that_is_asked_for(fetch, site, waits):
    cut_short = Reply(b"[1", headers={"Content-Length": 9, "Connection": "close"})
    site.routes["/"] = in_turn(Reply(status=429, headers={"Retry-After": 7}), None, cut_short, [1])
    assert fetch(site.url).json() == [1]
    assert waits == [7, 1, 2]
    site.routes["/"] = Reply(status=503)
    with pytest.raises(UnavailableError, match="503"):
        fetch(site.url, limits={"retries": 2})
    assert len(site.requests) == 4 + 3
    site.routes["/"] = Reply(status=429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"})
    with pytest.raises(UnavailableError, match="asks for a wait"):
        fetch(site.url)


def test_requests_keep_to_the_rate(allowed, site, waits):
    site.routes["/"] = []
    with WebClient(allowed, FetchLimits(requests_per_second=4)) as client:
        for _ in range(3):
            client.fetch(site.url)
    assert waits == [0.25, 0.25]


def test_an_answer_is_limited_in_size_time_and_redirects(fetch, site, allowed):
    def drip(request):
        request.wire.write(b"HTTP/1.1 200 OK\r\nX: ")
        while not threading.Event().wait(0.02):
            request.wire.write(b"x")

    packed = {"Content-Encoding": "gzip"}
    site.routes |= {
        "/small": Reply(gzip.compress(b"[1]"), headers=packed),
        "/packed": Reply(gzip.compress(bytes(2**21)), headers=packed),
        "/plain": bytes(2**20 + 1),
        "/drip": drip,
        "/loop": redirect("/loop"),
    }
    assert fetch(f"{site.url}/small").json() == [1]
    for path in ("packed", "plain"):
        with pytest.raises(DataError, match="over 1 MiB"):
            fetch(f"{site.url}/{path}", limits={"max_response_mib": 1})
    with pytest.raises(UnavailableError, match=r"after 0\.2 seconds"):
        fetch(f"{site.url}/drip", limits={"timeout_seconds": 0.2, "retries": 0})
    with pytest.raises(ConfigError, match="redirects over"):
        fetch(f"{site.url}/loop")
    with pytest.raises(ConfigError, match="egress_allow"):
        fetch(f"{site.url}/small", settings=replace(allowed, egress_allow=()))
