import csv
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import httpx
import psutil
import pytest
from sqlalchemy import select, update

from airflow_nova import ApiError
from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.queries import Queries
from airflow_nova.control.queries.admission import Admission
from airflow_nova.control.queries.query_log import LogQuery
from airflow_nova.control.queries.warehouses import Warehouse, WarehouseDefinition
from airflow_nova.control.store import Store, now
from airflow_nova.control.store.tables import AuditRow
from airflow_nova.control.store.tables.queries import QueryRow, StatementRow
from airflow_nova.control.workers import Limits, Workers
from airflow_nova.errors import NotFoundError, SqlError, UnavailableError
from airflow_nova.runtime import query_job
from tests.support.bundles import unique
from tests.support.nova import wait_for
from tests.support.servers import free_port

DIGITS = "(VALUES 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)"
ANN = Caller("1", "ann", "Ann", frozenset(), is_admin=True)


def numbers(digits):
    """A query of the column `n`, from 0 to 10**digits - 1."""
    total = " + ".join(f"BIGINT '{10**place}' * d{place}" for place in range(digits))
    return f"SELECT {total} AS n FROM " + ", ".join(f"{DIGITS} t{place}(d{place})" for place in range(digits))


def first(count):
    return f"SELECT n FROM ({numbers(len(str(count)))}) WHERE n < {count} ORDER BY n"


ENDLESS = f"SELECT max(n % 7) AS m FROM ({numbers(13)})"


def refusal(client, operation, path=None, **options):
    with pytest.raises(ApiError) as caught:
        client.call(operation, path, **options)
    return caught.value.status, caught.value.message


def submit(client, sql, wait=30, **body):
    answer = client.request("POST", "/api/statements", json={"sql": sql, "waitSeconds": wait, **body})
    return answer.status_code, answer.json(), {"id": answer.json()["statementId"]}


def ended_line(client, path):
    return wait_for(lambda: (line := client.call("query_log_detail", path))["state"] != "QUEUED" and line)


@pytest.fixture(scope="module")
def people(server):
    return server.user(server.group()), server.user(server.group(verb=None))


@pytest.fixture
def member(people):
    yield people[0]
    for held in people[0].call("statements_list")["statements"]:
        people[0].call("statements_cancel", {"id": held["statementId"]})


@pytest.fixture
def outsider(people):
    return people[1]


@pytest.fixture(scope="module")
def table(people):
    schema = f"warehouse.{unique('s')}"
    people[0].query(f"CREATE SCHEMA {schema}")
    people[0].query(f"CREATE TABLE {schema}.t AS SELECT 1 AS id")
    return f"{schema}.t"


@contextmanager
def warehouse(server, person, *options):
    name = unique("w")
    server.nova("warehouse", "set", name, "--group", person.me()["groups"][0], *options)
    try:
        yield name
    finally:
        server.client.call("warehouses_delete", {"name": name})


def test_a_query_answers_with_columns_and_rows(member):
    answer = member.query("SELECT 1 AS n, 1.50 AS d, TIMESTAMP '2020-01-02 03:04:05.120' AS t")
    assert answer == {
        "columns": [
            {"name": "n", "type": "integer"},
            {"name": "d", "type": "decimal(3,2)"},
            {"name": "t", "type": "timestamp(3)"},
        ],
        "rows": [[1, "1.50", "2020-01-02 03:04:05.120"]],
        "row_count": 1,
        "truncated": False,
        "query_id": member.call("query_log_list")["items"][0]["id"],
        "stats": None,
    }


@pytest.mark.parametrize("sql", ["", " \n", "SELEC 1", "SELECT 1/0", "SELECT '\0'", "SELECT 1" + " " * 10**6])
def test_a_bad_query_is_a_400(member, sql):
    assert refusal(member, "query_run", body={"sql": sql})[0] == 400


def test_requests_need_a_token_and_a_body(server, member):
    assert refusal(member, "query_run", body={})[0] == 422
    assert httpx.get(f"{server.url}/api/warehouses").status_code == 401
    assert httpx.post(f"{server.url}/api/pipelines/check", json={"sql": "SELECT 1"}).status_code == 401


@pytest.mark.parametrize("count", [50_000, 50_001])
def test_an_answer_is_cut_after_50000_rows(member, count):
    answer = member.query(first(count))
    assert (answer["row_count"], answer["truncated"]) == (50_000, count > 50_000)
    assert answer["rows"] == [[n] for n in range(50_000)]


def test_a_group_without_a_grant_cannot_read(member, outsider, table):
    sql = f"SELECT * FROM {table}"
    assert member.query(sql)["rows"] == [[1]]
    status, message = refusal(outsider, "query_run", body={"sql": sql})
    assert (status, "access denied" in message) == (400, True)
    assert "access denied" in outsider.call("pipelines_check", body={"sql": sql})["message"]
    _, statement, path = submit(outsider, sql)
    outsider.call("statements_cancel", path)
    assert (statement["state"], statement["rows"]) == ("FAILED", None)


def test_a_statement_is_read_in_chunks(member):
    status, statement, path = submit(member, first(2500))
    assert status == 200
    assert statement == member.call("statements_get", path)
    assert statement == {
        "statementId": path["id"],
        "state": "SUCCEEDED",
        "columns": [{"name": "n", "type": "bigint"}],
        "rowCount": 2500,
        "chunks": 3,
        "truncated": False,
        "error": None,
        "rows": [[n] for n in range(1000)],
    }
    last = member.call("statements_chunk_get", path | {"n": 2})
    assert last == {"chunk": 2, "rows": [[n] for n in range(2000, 2500)]}
    url, accept = f"/api/statements/{path['id']}/chunks", {"Accept": "text/csv"}
    text = "".join(member.request("GET", f"{url}/{n}", headers=accept).text for n in range(3))
    assert text == "".join(f"{line}\r\n" for line in ["n", *range(2500)])
    for n in (3, -1, 10**30):
        assert refusal(member, "statements_chunk_get", path | {"n": n})[0] == 404
    assert member.call("query_log_detail", path)["source"] == "stardelt-api"
    assert member.call("statements_cancel", path) is member.call("statements_cancel", path) is None
    assert refusal(member, "statements_get", path)[0] == 404


def test_statements_that_are_cut_empty_or_wrong(member):
    _, cut, _ = submit(member, numbers(13), maxRows=1000)
    assert (cut["state"], cut["rowCount"], cut["chunks"], cut["truncated"]) == ("SUCCEEDED", 1000, 1, True)
    _, empty, _ = submit(member, "SELECT 1 AS n WHERE false")
    assert (empty["chunks"], empty["rows"]) == (0, [])
    status, failed, path = submit(member, "SELECT * FROM nope.nope")
    assert (status, failed["state"], "nope" in failed["error"]) == (200, "FAILED", True)
    assert refusal(member, "statements_chunk_get", path | {"n": 0})[0] == 404
    assert refusal(member, "statements_submit", body={"sql": " "})[0] == 400
    assert refusal(member, "statements_submit", body={"sql": "SELECT 1", "maxRows": -1})[0] == 422


def test_a_person_holds_ten_statements(member):
    ids = [submit(member, "SELECT 1")[2]["id"] for _ in range(10)]
    assert refusal(member, "statements_submit", body={"sql": "SELECT 1"})[0] == 429
    held = member.call("statements_list")["statements"]
    assert [each["statementId"] for each in held] == sorted(ids)
    assert set(held[0]) == {"statementId", "state", "rowCount", "truncated", "idleSeconds"}
    member.call("statements_cancel", {"id": ids[0]})
    assert submit(member, "SELECT 1")[0] == 200


def test_nothing_of_one_person_shows_to_another(server, member, outsider):
    _, _, path = submit(member, "SELECT 'private'")
    saved = {"id": member.call("saved_queries_create", body={"title": "t", "sql": "SELECT 1"})["id"]}
    for other in (outsider, server.client):
        assert refusal(other, "statements_get", path)[0] == 404
        assert refusal(other, "statements_chunk_get", path | {"n": 0})[0] == 404
        assert path["id"] not in str(other.call("statements_list"))
        assert other.call("statements_cancel", path) is None
        assert other.call("query_log_list", query={"q": path["id"]})["items"] == []
        assert saved["id"] not in [each["id"] for each in other.call("saved_queries_list")]
        assert refusal(other, "saved_queries_remove", saved)[0] == 404
    assert member.call("statements_get", path)["rows"] == [["private"]]
    member.call("saved_queries_remove", saved)
    assert refusal(outsider, "query_log_detail", path) == refusal(outsider, "query_log_detail", {"id": "x"})
    assert refusal(outsider, "query_log_detail", path)[0] == 404
    assert refusal(outsider, "query_log_list", query={"scope": "all"})[0] == 403
    [line] = server.client.call("query_log_list", query={"scope": "all", "q": path["id"]})["items"]
    assert line["user"] == server.client.call("query_log_detail", path)["user"] == member.name
    with Store(server.path / "store.db").read() as session:
        audit = session.scalars(select(AuditRow).filter_by(subject=path["id"])).one()
    assert (audit.actor, audit.action) == ("admin", "query.read")


def test_the_log_is_searched_and_paged(member, table):
    mark = unique("100%_")
    ids = [member.query(f"SELECT '{mark}' FROM {table} -- {'x' * 500}")["query_id"] for _ in range(3)]
    refusal(member, "query_run", body={"sql": f"SELECT '{mark}', nope"})

    def found(**query):
        return [item["id"] for item in member.call("query_log_list", query={"q": mark} | query)["items"]]

    page = member.call("query_log_list", query={"q": mark.upper(), "state": "finished", "limit": 2})
    assert [item["id"] for item in page["items"]] + found(cursor=page["nextCursor"]) == ids[::-1]
    [failed] = found(state="FAILED")
    assert "nope" in member.call("query_log_detail", {"id": failed})["error"]["message"]
    detail = member.call("query_log_detail", {"id": ids[1]})
    assert len(page["items"][1]["sql"]) < 500 < len(detail["sql"])
    assert (detail["queryType"], detail["tablesRead"], detail["tablesWritten"]) == ("SELECT", [table], [])
    assert (detail["data"]["outputRows"], detail["warehouse"], detail["schema"]) == (1, "small", None)
    assert found(**{"from": detail["createdAt"], "to": detail["createdAt"]}) == [ids[1]]
    assert found(scope="team") == found(warehouse="xs") == found(q="100__") == found(**{"from": 10**30}) == []


@pytest.mark.parametrize(
    "query",
    [{"scope": "x"}, {"state": "x"}, {"limit": 201}, {"cursor": "x"}, {"q": "x" * 201}, {"from": "x"}],
)
def test_a_bad_log_parameter_is_named(member, query):
    status, message = refusal(member, "query_log_list", query=query)
    assert (status, message.split(":")[0]) == (400, *query)


def test_saved_queries(member):
    older = member.call("saved_queries_create", body={"title": " a ", "sql": " SELECT 1", "warehouse": " w "})
    assert (older["title"], older["sql"], older["warehouse"]) == ("a", " SELECT 1", "w")
    newer = member.request("POST", "/api/saved-queries", json={"title": "t" * 200, "sql": "s" * 100_000})
    assert (newer.status_code, member.call("saved_queries_list")) == (201, [newer.json(), older])
    for wrong in ({"title": " "}, {"title": "t" * 201}, {"sql": ""}, {"sql": "s" * 100_001}):
        assert refusal(member, "saved_queries_create", body={"title": "t", "sql": "s"} | wrong)[0] == 400
    member.call("saved_queries_remove", {"id": older["id"]})
    for missing in (older["id"], "abc", 10**30):
        assert refusal(member, "saved_queries_remove", {"id": missing})[0] == 404


def test_a_pipelines_statement_is_checked_and_not_run(member, table):
    def check(sql, **params):
        return member.call("pipelines_check", body={"sql": sql, "params": params})

    insert = f"-- daily\nINSERT INTO {table} SELECT ${{params.n}} WHERE '${{run.id}}' = 'check';"
    assert (
        check(insert, n="2") == check(f"CREATE TABLE {table}2 AS SELECT 1 a") == {"checked": True, "ok": True}
    )
    line = member.call("query_log_list")["items"][0]
    assert (line["source"], line["queryType"]) == ("nova-schedule-check", "EXPLAIN")
    wrong = check(f"SELECT nope FROM {table}")
    assert (wrong["checked"], wrong["ok"], "nope" in wrong["message"]) == (True, False, True)
    for sql in (f"DROP TABLE {table}", f"ANALYZE INSERT INTO {table} VALUES 3"):
        assert check(sql) == {"checked": False}
    for sql in (" ", "SELECT ${params.x}", "SELECT '\0'", "x" * 20_001):
        assert refusal(member, "pipelines_check", body={"sql": sql})[0] == 400
    assert member.query(f"SELECT * FROM {table}")["rows"] == [[1]]


def test_warehouses_are_listed_and_managed(server, member, outsider):
    def listed(client):
        return [(each["name"], each["canUse"], each["yours"]) for each in client.call("warehouses_list")]

    small = {"name": "small", "displayName": "small", "size": "small", "running": 10, "queued": 100}
    flags = {"memoryShare": "20%", "default": True, "canUse": True, "yours": True}
    assert member.call("warehouses_list") == server.client.call("warehouses_list") == [small | flags]
    with warehouse(server, member, "--size", "large", "--queued", "0") as name:
        assert listed(member) == [(name, True, True), ("small", False, False)]
        assert listed(outsider) == [(name, False, False), ("small", False, True)]
        assert listed(server.client) == [("admin", True, True), (name, False, False), ("small", False, False)]
        shown = server.client.call("warehouses_get", {"name": name})
        assert (shown["running"], shown["queued"], shown["memoryShare"]) == (6, 0, "70%")
        assert name in server.nova("warehouse", "list").stdout
        for operation, body in (
            ("warehouses_get", None),
            ("warehouses_put", {}),
            ("warehouses_delete", None),
        ):
            assert refusal(member, operation, {"name": name}, body=body)[0] == 403
    for wrong in ({"size": "xl"}, {"running": 0}, {"memoryShare": "0%"}, {"groups": [""]}):
        assert refusal(server.client, "warehouses_put", {"name": name}, body=wrong)[0] == 400
    assert refusal(server.client, "warehouses_put", {"name": "admin"}, body={})[0] == 400
    assert refusal(server.client, "warehouses_delete", {"name": name})[0] == 404


def test_a_full_warehouse_queues_then_refuses_and_the_server_keeps_answering(server, member, outsider):
    with (
        warehouse(server, member, "--running", "1", "--queued", "50") as name,
        ThreadPoolExecutor(50) as threads,
    ):
        status, _, heavy = submit(member, ENDLESS, wait=0)
        # More than the threads that Airflow's routes share.
        waiting = [threads.submit(member.query, f"SELECT {n}") for n in range(50)]
        unfinished = {"warehouse": name, "state": "QUEUED", "limit": 200}
        wait_for(lambda: len(member.call("query_log_list", query=unfinished)["items"]) == 51)
        assert (status, member.call("statements_get", heavy, {"waitSeconds": 1})["state"]) == (202, "RUNNING")
        status, message = refusal(member, "query_run", body={"sql": "SELECT 1"})
        assert (status, f"{name} is full" in message) == (429, True)
        assert server.client.call("health")["db"] == "up"
        assert "dags" in server.airflow("GET", "/dags")
        assert outsider.query("SELECT 1")["rows"] == [[1]]
        assert not any(query.done() for query in waiting)
        member.call("statements_cancel", heavy)
        assert [query.result()["rows"] for query in waiting] == [[[n]] for n in range(50)]
    assert ended_line(member, heavy)["state"] == "CANCELED"


def test_a_statement_ends_at_its_warehouses_time_limit(server, member):
    with warehouse(server, member, "--time-limit", "1"):
        status, message = refusal(member, "query_run", body={"sql": ENDLESS})
    assert (status, "limit of 1 seconds" in message) == (400, True)
    assert member.call("query_log_list")["items"][0]["errorCode"] == "EXCEEDED_TIME_LIMIT"


def test_hanging_up_cancels_a_query(member):
    with pytest.raises(UnavailableError):
        member.request("POST", "/api/query", json={"sql": f"{ENDLESS} -- gone"}, timeout=1)
    [line] = wait_for(lambda: member.call("query_log_list", query={"q": "-- gone"})["items"])
    assert ended_line(member, {"id": line["id"]})["state"] == "CANCELED"


def test_nova_sql_on_a_server(server, member):
    def sql(*arguments, code=0):
        return server.nova("sql", *arguments, code=code, **member.environment)

    remote = json.loads(sql("SELECT 1.5 AS d", "--format", "json").stdout)
    local = json.loads(server.nova("sql", "SELECT 1.5 AS d", "--format", "json").stdout)
    assert local == remote | {"query_id": None} != remote
    assert "cut the answer after 50,000 rows" in sql(first(50_001), "--format", "csv", code=1).stderr
    long = sql(first(50_001), "--format", "csv", "--long").stdout
    assert list(csv.reader(io.StringIO(long))) == [["n"], *([str(n)] for n in range(50_001))]
    assert "only the first 2 rows" in sql(first(3), "--long", "--max-rows", "2").stderr
    assert "nope" in sql("SELECT nope", "--long", code=1).stderr
    assert member.call("statements_list") == {"statements": []}


def new_queries(settings, workers=None):
    store = Store(settings.store_path)
    return Queries(settings, store, Audit(store), workers or Workers())


@pytest.fixture(scope="module")
def workers():
    return Workers()


@pytest.fixture
def queries(settings, workers):
    return new_queries(settings, workers)


def state_of(queries, statement_id):
    return json.loads(queries.statements.get(ANN, statement_id))


KILLED_SERVER = """
import sys
from tests.server.test_queries import *
from airflow_nova.settings import Settings

queries = new_queries(Settings.load())
queries.warehouses.put(ANN, "one", WarehouseDefinition(running=1, default=True))
finished = queries.statements.submit(ANN, first(1500), None)
finished.ended.result()
person = replace(ANN, is_admin=False)
unfinished = [queries.statements.submit(person, sql, None) for sql in (ENDLESS, "INSERT INTO s.t " + ENDLESS)]
print(finished.id, *(each.id for each in unfinished), flush=True)
sys.stdin.read()
"""


def test_statements_survive_a_restart_or_fail_cleanly(settings, pytestconfig):
    command, pipes = (
        [sys.executable, "-c", KILLED_SERVER],
        {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE},
    )
    with subprocess.Popen(command, cwd=pytestconfig.rootpath, text=True, **pipes) as old:
        finished, reading, writing = old.stdout.readline().split()
        assert state_of(new_queries(settings), writing)["state"] == "PENDING"
        [worker] = psutil.Process(old.pid).children()
        old.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    queries = new_queries(settings)
    assert json.loads(queries.statements.chunk(ANN, finished, 1))["rows"] == [[n] for n in range(1000, 1500)]
    read, write = state_of(queries, reading), state_of(queries, writing)
    assert (read["state"], read["error"]) == ("FAILED", "the server stopped before the statement ended")
    assert (write["state"], "committed is unknown" in write["error"]) == ("FAILED", True)
    assert queries.log.detail(ANN, reading).state == "FAILED"


def test_old_statements_and_log_lines_are_tidied_away(settings, queries):
    old, kept = (queries.statements.submit(ANN, "SELECT 1", None) for _ in range(2))
    old.ended.result(), kept.ended.result()
    abandoned = queries.statements.submit(ANN, ENDLESS, None)
    with Store(settings.store_path).write() as session:
        for execution, minutes in ((old, 61), (kept, 59), (abandoned, 6)):
            touched_at = now() - timedelta(minutes=minutes)
            session.execute(update(StatementRow).filter_by(id=execution.id).values(touched_at=touched_at))
        session.execute(update(QueryRow).filter_by(id=old.id).values(created_at=now() - timedelta(days=31)))
    dead_workers = settings.scratch_dir / "workers" / str(2**30)
    dead_workers.mkdir(parents=True)
    queries.tidy()
    abandoned.ended.result()
    assert [state_of(queries, each.id)["state"] for each in (kept, abandoned)] == ["SUCCEEDED", "CANCELED"]
    with pytest.raises(NotFoundError):
        state_of(queries, old.id)
    assert [path.name for path in (settings.scratch_dir / "statements").iterdir()] == [kept.id]
    assert [item.id for item in queries.log.search(ANN, LogQuery()).items] == [abandoned.id, kept.id]
    assert not dead_workers.exists()


def test_an_answer_is_cut_near_64_mib(queries):
    answer = queries.run(ANN, f"SELECT lpad(CAST(n AS varchar), 100000, 'x') FROM ({numbers(3)})", "test")
    assert (answer.truncated, answer.row_count) == (True, query_job.MOST_BYTES // 100_004)


def test_a_small_warehouse_spills_or_says_that_memory_is_short(queries, monkeypatch):
    monkeypatch.setattr(Warehouse, "memory_bytes", 64 * 2**20)
    groups = f"SELECT count(*), max(c) FROM (SELECT n, count(*) AS c FROM ({numbers(7)}) GROUP BY n)"
    assert queries.run(ANN, groups, "test").rows == [[10**7, 1]]
    with pytest.raises(SqlError, match=r"allocate|memory"):
        queries.run(ANN, f"SELECT cardinality(array_agg(n)) FROM ({numbers(9)})", "test")


def test_nothing_starts_in_a_warehouse_that_holds_its_share_of_memory(workers):
    admission, small = Admission(), Warehouse.of("w", WarehouseDefinition())
    hungry, waiting = admission.enter(small), admission.enter(small)
    admission.wait_for_turn(hungry)
    with workers.run(Limits(60), iter, ()) as job, ThreadPoolExecutor(1) as threads:
        list(job)
        job.memory = 2 * small.memory_bytes + 2**30
        admission.attach(hungry, job)
        turn = threads.submit(admission.wait_for_turn, waiting)
        with pytest.raises(TimeoutError):
            turn.result(timeout=0.2)
        admission.leave(hungry)
        turn.result()
    assert waiting.is_running


def on_trino(settings, workers, port):
    """For statements that name no table."""
    catalog_url = f"sqlite:///{settings.home}/unused.db"
    return new_queries(
        replace(settings, trino_url=f"http://127.0.0.1:{port}", catalog_url=catalog_url), workers
    )


def test_trino_runs_a_statement_as_the_caller_and_hears_of_a_cancel(settings, workers, trino):
    def seen(sql):
        states = 'SELECT state, "user", source FROM system.runtime.queries WHERE query = '
        return trino.query(states + "'" + sql.replace("'", "''") + "'")[1]

    queries = on_trino(settings, workers, trino.port)
    answer = queries.run(ANN, "SELECT TIMESTAMP '2020-01-02 03:04:05.12'", "test")
    assert answer.rows == [["2020-01-02 03:04:05.12"]]
    assert queries.log.detail(ANN, answer.stats["queryId"]).id == answer.query_id
    execution = queries.statements.submit(ANN, ENDLESS, None)
    wait_for(lambda: seen(ENDLESS) == [["RUNNING", "ann", "stardelt-api"]])
    queries.statements.cancel(ANN, execution.id)
    assert execution.ended.result().state == "CANCELED"
    wait_for(lambda: seen(ENDLESS)[0][0] == "FAILED", seconds=30)


def test_an_engine_that_does_not_answer_is_unavailable(settings, workers):
    queries = on_trino(settings, workers, free_port())
    with pytest.raises(UnavailableError):
        queries.run(ANN, "SELECT 1", "test")
    execution = queries.statements.submit(ANN, "SELECT 1", None)
    execution.ended.result()
    with pytest.raises(UnavailableError):
        queries.statements.first_answer(execution)
    assert queries.statements.all(ANN) == []
