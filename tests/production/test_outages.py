"""Each piece of an installation is killed, cut off or frozen in turn, while a run is reading its source."""

import re
import signal
import time
from contextlib import contextmanager
from dataclasses import dataclass

import jwt
import pytest

from tests.production.probes import answers, every_read
from tests.support.gates import gates_at
from tests.support.nova import wait_for
from tests.support.production import API_SERVERS

pytestmark = pytest.mark.long
ASKED = "api-2"
_SHORTEST_SECONDS = 15
NEED_A_DATABASE = "me pipelines query table notebooks secret source"


@dataclass(frozen=True)
class Outage:
    piece: str
    how: str
    refused: str = ""
    """The requests that answer 502."""
    run: str = "waits"
    """It "goes on"; or it "waits" or "is refused", and succeeds afterwards; or it fails with this error."""

    def __str__(self):
        return f"{self.piece}-{self.how}"


OUTAGES = [
    Outage("store", "cut", "pipelines query secret source", "is refused"),
    Outage("store", "hung", "pipelines query secret source", "is refused"),
    Outage("catalog", "cut", "query table", "catalog"),
    Outage("catalog", "hung", "query table", "catalog"),
    Outage("s3", "hung", "query table notebooks", "did not answer"),
    Outage("airflow-db", "hung", NEED_A_DATABASE),
    Outage("trino", "hung", "query", "Trino at .* did not answer"),
    Outage("source", "hung", "source"),
    Outage("source", "killed", "source", "check its host and port, and that Postgres is up"),
    Outage("vault", "hung", "secret source", "is refused"),
    Outage("vault", "killed", "secret source", "is refused"),
    Outage("oidc", "hung", "new_key", "goes on"),
    Outage("oidc", "killed", "new_key", "goes on"),
    Outage("api", "hung"),
    Outage("api-1", "killed", run="goes on"),
    Outage("scheduler", "killed"),
    Outage("postgres", "killed", NEED_A_DATABASE),
    Outage("trino", "killed", "query", "Trino at .* did not answer"),
    Outage("s3", "killed", "query table notebooks", "did not answer"),
]


@contextmanager
def down(production, outage):
    piece, how = outage.piece, outage.how
    if how == "killed":
        daemon = production.daemons[piece]
        begin, end = daemon.kill, daemon.start
    elif relay := production.relays.get(piece):
        begin, end = relay.cut if how == "cut" else relay.hang, relay.mend
    else:
        process = production.daemons[piece].process
        begin, end = (lambda n=n: process.send_signal(n) for n in (signal.SIGSTOP, signal.SIGCONT))
    begin()
    try:
        yield
    finally:
        end()


def requests_of(production, workload, airflow_token):
    """Some that tell the outages apart, by name, and every read of the API, by its path."""
    token, client = production.token, production.client(ASKED)
    [shop] = (each for each in client.call("canvas_connections")["connections"] if each["name"] == "shop")
    of_a_new_key = jwt.encode({"iss": production.oidc.issuer}, "k" * 32, headers={"kid": "new"})
    return {
        "me": ("GET", "/api/me", airflow_token),
        "pipelines": ("GET", "/api/pipelines", token),
        "query": ("POST", "/api/query", token, {"sql": "SELECT sum(n) FROM raw.orders"}),
        "table": ("GET", "/api/catalog/tables/raw/orders", token),
        "notebooks": ("GET", "/api/notebooks", token),
        "secret": ("PUT", "/api/connections/group/data/spare/secret", token, {"secret": {"password": "new"}}),
        "source": ("POST", "/api/canvas/tables", token, {"connectionId": shop["id"]}),
        "new_key": ("GET", "/api/me", of_a_new_key),
        **{path: ("GET", path, token) for path in every_read(client, workload.run_id)},
    }


def refusals_of_tasks(production):
    logs = "".join(production.daemons[name].log.read_text() for name in API_SERVERS)
    return len(re.findall(r"path=/api/tasks/\S+/(?:result|connection) .*status_code=502", logs))


@pytest.fixture(scope="module")
def member_token(production):
    """Airflow's own, of someone who is no administrator."""
    client = production.client()
    client.call("users_create", body={"name": "bob", "password": "bobs-password", "groups": ["data"]})
    return client.call("users_token_create", {"name": "bob"})["token"]


@pytest.fixture
def gates(production, workload):
    with gates_at(workload.source, 1) as gates:
        gates.close(1)
        yield gates
    workload.ended()


@pytest.mark.parametrize("outage", OUTAGES, ids=str)
def test_an_outage_is_answered_clearly_and_costs_no_row(production, workload, gates, member_token, outage):
    requests = requests_of(production, workload, member_token)
    workload.start()
    gates.await_arrivals(1)
    began, refused_before = time.monotonic(), refusals_of_tasks(production)
    with down(production, outage):
        if str(outage) != "source-killed":
            gates.open()
        during, health = answers(production.urls[ASKED], requests)
        ended_meanwhile = None
        if outage.run == "waits":
            time.sleep(max(0, began + _SHORTEST_SECONDS - time.monotonic()))
        elif outage.run == "is refused":
            wait_for(lambda: refusals_of_tasks(production) > refused_before)
        else:
            ended_meanwhile = workload.ended()
    if outage.piece in ("catalog", "postgres"):
        # Trino 434 keeps its dead connections, even if its catalog is made again.
        production.daemons["trino"].kill()
        production.daemons["trino"].start()
    if ended_meanwhile == "failed":
        errors = workload.errors()
        workload.call("retry")
    assert workload.ended() == "success", workload.errors()
    workload.assert_landed(production.verify(workload.bundle))

    assert {status for status, _ in health} == {200}
    assert {key: answer for key, answer in during.items() if answer[0] in (None, 500)} == {}
    refused = {key for key, (status, _) in during.items() if status == 502 and not key.startswith("/")}
    assert refused == set(outage.refused.split())
    if outage.run == "goes on":
        assert ended_meanwhile == "success"
    elif ended_meanwhile:
        assert ended_meanwhile == "failed" and re.search(outage.run, " ".join(errors))
    after, health = answers(production.urls[ASKED], requests)
    assert {key: answer for key, answer in after.items() if answer[0] not in range(500)} == {}


def test_health_answers_while_airflows_own_routes_wait_for_a_hung_store(production, workload, member_token):
    """Airflow authorises these on its event loop."""
    paths = [
        f"/{route}?dag_id=nova__copy" for route in ("api/v2/backfills", "ui/backfills", "api/v2/eventLogs")
    ]
    requests = {(path, number): ("GET", path, member_token) for path in paths for number in range(4)}
    with down(production, Outage("store", "hung")):
        during, health = answers(production.urls[ASKED], requests)
    assert health == {(200, '{"status":"ok","db":"down"}')}
    assert {status for status, _ in during.values()} == {403}
    backfills = {path: ("GET", path, member_token) for path in paths[:2]}
    wait_for(lambda: {each[0] for each in answers(production.urls[ASKED], backfills)[0].values()} == {200})
