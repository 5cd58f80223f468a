"""What only the Trino engine has: identity, cancelling over HTTP, and replies that get lost."""

import base64
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import requests

from airflow_nova.errors import (
    CommitUnknownError,
    ConfigError,
    NotConfiguredError,
    SqlError,
    UnavailableError,
)
from airflow_nova.governance.access import MACHINE_OWNER, Identity
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.objects.catalogs import read_catalogs, write_catalogs
from airflow_nova.providers.trino.client import Client, Login, Query
from airflow_nova.resources.catalog import Catalog
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName
from airflow_nova.runtime.lakehouse import open_engine
from tests.support.bundles import unique
from tests.support.servers import free_port
from tests.support.shared_lake import jdbc_properties, shared_with
from tests.trino.support import rows

ENDLESS = "SELECT sum(a * b * c) AS n FROM " + ", ".join(f"UNNEST(sequence(1, 9000)) {x}({x})" for x in "abc")


def seen_by_trino(trino, columns, condition):
    deadline = time.monotonic() + 60
    while not (found := trino.query(f"SELECT {columns} FROM system.runtime.queries WHERE {condition}")[1]):
        assert time.monotonic() < deadline, condition
        time.sleep(0.1)
    return found[0]


@pytest.fixture
def lose_reply(monkeypatch):
    """Of the next INSERT's replies, loses the first that `is_lost`, and then the whole connection."""

    def arrange(is_lost):
        send, state = requests.Session.send, {}

        def lossy(session, request, **options):
            if request.method == "POST" and request.body.startswith(b"INSERT"):
                state.setdefault("session", session)
            if session is not state.get("session"):
                return send(session, request, **options)
            if "is_down" not in state and not is_lost(response := send(session, request, **options)):
                return response
            state["is_down"] = True
            raise requests.ConnectionError

        monkeypatch.setattr(requests.Session, "send", lossy)

    return arrange


def test_trino_sees_the_caller_and_the_source(shared, trino):
    engine = open_engine(shared, Identity.of_pipelines("data"), "nova-pipeline")
    with engine.execute("SELECT current_user, current_timezone(), current_catalog, current_schema") as answer:
        [row] = answer.batches.read_all().to_pylist()
    assert list(row.values()) == ["pipeline-data", "UTC", "warehouse", None]
    assert answer.stats["state"] == "FINISHED"
    seen = seen_by_trino(trino, '"user", source', f"query_id = '{answer.query_id}'")
    assert seen == ["pipeline-data", "nova-pipeline"]


def test_a_catalog_needs_a_grant_whatever_trino_has(shared, trino, on_trino):
    write_catalogs(shared, [*read_catalogs(shared).values(), Catalog(name="hr", owner="people")])
    owner, other = (
        open_engine(shared, Identity("ann", frozenset([group])), "t") for group in ("people", "data")
    )
    with shared_with(trino, shared, "hr", jdbc_properties(shared, "hr")):
        owner.write_into("SELECT 1 AS pay", Into(table="hr.s.pay"))
        assert rows(owner, "SELECT * FROM hr.s.pay") == [(1,)]
        for engine, table in [
            (other, "hr.s.pay"),
            (on_trino, "tpch.tiny.region"),
            (on_trino, "system.runtime.nodes"),
        ]:
            with pytest.raises(SqlError, match=table.split(".")[0]):
                rows(engine, f"SELECT (SELECT count(*) FROM {table})")
    assert list((shared.lake_dir / "hr" / "s").rglob("*.parquet"))


@pytest.mark.parametrize("kind", ["query", "create", "into"])
def test_cancel_reaches_trino(shared, trino, schema, kind):
    source = unique("source")
    engine = open_engine(shared, MACHINE_OWNER, source)
    with ThreadPoolExecutor() as pool:
        if kind == "into":
            running = pool.submit(engine.write_into, ENDLESS, Into(table=f"{schema}.t"))
        else:
            running = pool.submit(
                rows, engine, ENDLESS if kind == "query" else f"CREATE TABLE {schema}.t AS {ENDLESS}"
            )
        try:
            ours = f"source = '{source}' AND query NOT LIKE '%LIMIT 0'"
            [query_id] = seen_by_trino(trino, "query_id", f"{ours} AND state = 'RUNNING'")
        finally:
            engine.cancel()
        with pytest.raises(SqlError, match="cancelled"):
            running.result()
    assert seen_by_trino(trino, "error_code", f"query_id = '{query_id}' AND state = 'FAILED'") == [
        "USER_CANCELED"
    ]
    assert rows(engine, f"SHOW TABLES FROM {schema}") == []


def test_rows_stream_and_leaving_early_ends_the_query(trino, on_trino):
    with on_trino.execute(ENDLESS.replace("sum(a * b * c)", "a + b + c")) as answer:
        assert answer.batches.read_next_batch().num_rows
    assert seen_by_trino(trino, "state", f"query_id = '{answer.query_id}' AND \"end\" IS NOT NULL") == [
        "FAILED"
    ]
    with pytest.raises(SqlError, match="has ended"):
        answer.batches.read_all()


def test_a_write_waits_for_the_table_lock(shared, on_trino, schema):
    with Lake(shared).table_lock(TableName.parse(f"{schema}.t")), ThreadPoolExecutor() as pool:
        waiting = pool.submit(rows, on_trino, f"CREATE TABLE {schema}.t (id integer)")
        with pytest.raises(TimeoutError):
            waiting.result(timeout=1)
        on_trino.cancel()
        with pytest.raises(SqlError, match="cancelled"):
            waiting.result()
    assert rows(on_trino, f"SHOW TABLES FROM {schema}") == []


@pytest.mark.parametrize(
    ("is_lost", "error", "retried_rows"),
    [
        (lambda reply: reply.request.method == "POST", UnavailableError, 1),
        (lambda reply: reply.request.method == "GET" and "executing" in reply.url, CommitUnknownError, 0),
        (lambda reply: "data" in reply.json(), CommitUnknownError, 0),
    ],
    ids=["before it starts", "while it runs", "after its commit"],
)
def test_an_insert_lands_once_when_a_reply_is_lost(
    shared, on_trino, schema, lose_reply, is_lost, error, retried_rows
):
    rows(on_trino, f"CREATE TABLE {schema}.t (id integer)")
    lose_reply(is_lost)
    with pytest.raises(error):
        rows(on_trino, f"INSERT INTO {schema}.t VALUES 1", "run")
    assert rows(on_trino, f"INSERT INTO {schema}.t VALUES 1", "run") == [(retried_rows,)]
    assert rows(on_trino, f"SELECT * FROM {schema}.t") == [(1,)]
    assert Lake(shared).has_landed(TableName.parse(f"{schema}.t"), "run")


def test_a_failed_write_is_unconfirmed_while_the_catalog_cannot_tell(on_trino, schema, monkeypatch):
    def down(*_):
        raise UnavailableError("the catalog is down")

    def failing_after_its_commit(query):
        all_rows(query)
        monkeypatch.setattr(Lake, "find_table", down)
        raise SqlError("a worker died")

    rows(on_trino, f"CREATE TABLE {schema}.t (id integer)")
    all_rows = Query.all_rows
    monkeypatch.setattr(Query, "all_rows", failing_after_its_commit)
    with pytest.raises(CommitUnknownError, match="a worker died"):
        rows(on_trino, f"INSERT INTO {schema}.t VALUES 1")


def test_a_catalog_that_trino_cannot_reach_is_an_outage(trino, shared):
    name, closed = unique("c"), f"jdbc:postgresql://127.0.0.1:{free_port()}/none"
    properties = jdbc_properties(shared, "warehouse") | {"iceberg.jdbc-catalog.connection-url": closed}
    with shared_with(trino, shared, name, properties), pytest.raises(UnavailableError, match="cannot reach"):
        Client(Login.of(shared, "ann", "nova-tests")).run(f"SHOW SCHEMAS FROM {name}")


def test_a_retry_stops_if_the_snapshot_that_would_tell_has_expired(
    shared, on_trino, embedded, schema, lose_reply
):
    rows(embedded, f"CREATE TABLE {schema}.t (id integer)")
    lose_reply(lambda reply: "data" in reply.json())
    with pytest.raises(CommitUnknownError):
        rows(on_trino, f"INSERT INTO {schema}.t VALUES 1", "run")
    rows(embedded, f"INSERT INTO {schema}.t VALUES 2")
    table = Lake(shared).find_table(TableName.parse(f"{schema}.t"))
    table.maintenance.expire_snapshots().by_id(table.current_snapshot().parent_snapshot_id).commit()
    with pytest.raises(CommitUnknownError, match="have expired"):
        rows(on_trino, f"INSERT INTO {schema}.t VALUES 1", "run")


def test_an_upsert_is_one_commit_that_leaves_other_files_and_no_staging(shared, on_trino, embedded, schema):
    name, lake = TableName.parse(f"{schema}.t"), Lake(shared)
    embedded.write_into("SELECT 1 AS id, 'a' AS v", Into(table=str(name)))
    [untouched] = lake.find_table(name).scan().plan_files()
    embedded.write_into("SELECT 2 AS id, 'b' AS v", Into(table=str(name), write="append"))
    on_trino.write_into(
        "SELECT 2 AS id, 'B' AS v, 0 AS more", Into(table=str(name), write="upsert", key=["id"])
    )
    table = lake.find_table(name)
    assert len(table.snapshots()) == 3
    assert untouched.file in [task.file for task in table.scan().plan_files()]
    assert len(list((shared.lake_dir / "warehouse" / name.schema).iterdir())) == 1


def test_values_that_arrow_cannot_hold_stay_text_or_fail(on_trino):
    sql = "SELECT TIMESTAMP '2025-01-01 00:00:00.123456789', TIME '01:02:03+04:00', CAST('a' AS char(2))"
    with on_trino.execute(sql) as answer:
        assert [column.type for column in answer.columns] == [
            "timestamp(9)",
            "time(0) with time zone",
            "char(2)",
        ]
    assert rows(on_trino, sql) == [("2025-01-01 00:00:00.123456789", "01:02:03+04:00", "a ")]
    with pytest.raises(SqlError, match="Column twice has a value that cannot be passed on exactly"):
        rows(on_trino, "SELECT TIMESTAMP '2025-10-26 01:30:00 UTC' AT TIME ZONE 'Europe/Berlin' AS twice")


def test_an_unreachable_trino_is_unavailable(shared):
    engine = open_engine(replace(shared, trino_url=f"http://127.0.0.1:{free_port()}"), MACHINE_OWNER, "t")
    for sql in ("SELECT 1", "INSERT INTO s.t VALUES 1"):
        with pytest.raises(UnavailableError, match="did not answer"):
            rows(engine, sql)


def test_a_service_account_signs_in_over_https_only(settings, monkeypatch):
    def refuse(session, request, **options):
        sent.append(request)
        response = requests.Response()
        response.status_code = 401
        return response

    sent = []
    monkeypatch.setattr(requests.Session, "send", refuse)
    settings = replace(settings, catalog_url="postgresql://127.0.0.1/x", trino_credential="nova:hush:hush")
    with pytest.raises(ConfigError, match="HTTPS only"):
        open_engine(replace(settings, trino_url="http://127.0.0.1"), MACHINE_OWNER, "t")
    engine = open_engine(replace(settings, trino_url="https://127.0.0.1"), Identity("ann", frozenset()), "t")
    with pytest.raises(NotConfiguredError, match="trino_credential") as failure:
        rows(engine, "SELECT 1")
    [request] = sent
    assert (request.url, request.headers["X-Trino-User"]) == ("https://127.0.0.1:443/v1/statement", "ann")
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"nova:hush:hush").decode()
    assert "hush" not in f"{failure.value} {settings}"


def test_what_is_missing_is_named(settings, monkeypatch):
    settings = replace(settings, trino_url="http://127.0.0.1")
    with pytest.raises(NotConfiguredError, match="catalog_url"):
        open_engine(settings, MACHINE_OWNER, "t")
    monkeypatch.setitem(sys.modules, "trino", None)
    monkeypatch.delitem(sys.modules, "airflow_nova.providers.trino")
    with pytest.raises(NotConfiguredError, match=r"pip install 'airflow-nova\[trino\]'"):
        open_engine(settings, MACHINE_OWNER, "t")
