"""Starting, following, stopping and retrying runs, on a real Airflow."""

import asyncio
import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import psutil
import pytest
from pyiceberg.exceptions import NoSuchTableError
from starlette.responses import PlainTextResponse

from airflow_nova import Client
from airflow_nova.cli.launcher.reaper import is_alive
from airflow_nova.client import ApiError
from airflow_nova.errors import ForbiddenError, UnavailableError
from airflow_nova.plugins.airflow_api import AirflowApi
from tests.support.bundles import notebook, printed, unique, write_bundle
from tests.support.nova import NOVA, json_lines, wait_for

ALONE, OVERLAPPING = {"retries": 0}, {"retries": 0, "concurrency": "Allow"}
NUMBERS = "UNNEST(sequence(1, 9000))"
ENDLESS = f"SELECT sum(a * 1e0 * b / c) AS n FROM {NUMBERS} x(a), {NUMBERS} y(b), {NUMBERS} z(c)"
# It waits five minutes for its second attempt, so its run stays active and costs nothing.
STUCK = {"sql": "SELECT * FROM nowhere.nothing"}


def call(client, operation, name, *, body=None, query=None, **path):
    return client.call(f"pipelines_{operation}", {"namespace": "nova", "name": name, **path}, query, body)


def refusal(*arguments, **options):
    with pytest.raises(ApiError) as caught:
        call(*arguments, **options)
    return caught.value.status, caught.value.message


def start(server, name, **body):
    return call(server.client, "run_trigger", name, body=body or None)["runId"]


def tasks_of(server, name, run_id):
    found = call(server.client, "run_get", name, run_id=run_id)["tasks"]
    return {task["taskId"]: (task["state"], task["tryNumber"]) for task in found}


def in_store(server, sql, *values):
    with closing(sqlite3.connect(server.path / "store.db", timeout=30)) as store, store:
        return store.execute(sql, values).fetchall()


def audited(server, name):
    return in_store(
        server, "SELECT action, outcome FROM audit WHERE subject = ? AND action LIKE 'run.%'", name
    )


def append(task, table, columns, **keys):
    into = {"table": f"warehouse.{table}", "write": "append"}
    return {"name": task, "sql": f"SELECT {columns}", "into": into, **keys}


@pytest.fixture(scope="module")
def names(server, tmp_path_factory):
    """The pipelines that no test edits, deployed in one step."""
    folder, schema = tmp_path_factory.mktemp("runs"), unique("s")
    echo = "'${params.text}' AS text, '${params.other}' AS other, '${run.date}' AS day, '${run.id}' AS run"
    days = "'${run.date}' AS day"
    pipelines = {
        "quick": {"options": OVERLAPPING, "sql": "SELECT 1"},
        "limited": STUCK,
        "forbid": STUCK,
        "paused": {"sql": "SELECT 1"},
        "broken": {"sql": "SELECT 1"},
        "echo": {
            "options": OVERLAPPING,
            "schedule": {"cron": "0 3 * * *", "timezone": "Asia/Tokyo", "enabled": False},
            "params": {"text": "", "other": "default"},
            "tasks": [append("run", f"{schema}.echo", echo)],
        },
        "days": {
            "options": ALONE,
            "tasks": [append("a", f"{schema}.a", days), append("b", f"{schema}.b", days, dependsOn=["a"])],
        },
        "flaky": {"options": {"retries": 1, "backoffMinutes": 0}, **STUCK},
        "slow": {
            "options": ALONE,
            "tasks": [
                {"name": "write", "sql": ENDLESS, "into": {"table": f"warehouse.{schema}.slow"}},
                {"name": "read", "sql": ENDLESS},
                {"name": "sleep", "notebook": {"file": "sleep.ipynb"}},
                {"name": "later", "sql": "SELECT 1", "dependsOn": ["sleep"]},
            ],
        },
    }
    found = {key: unique(key) for key in pipelines}
    pid = folder / "kernel.pid"
    sleep = (
        f"import os, pathlib, time\npathlib.Path({str(pid)!r}).write_text(str(os.getpid()))\ntime.sleep(600)"
    )
    contents = {"sleep.ipynb": notebook("print('so far')", sleep)}
    server.deploy(
        write_bundle(folder, [{"name": found[key], **keys} for key, keys in pipelines.items()], contents)
    )
    yield SimpleNamespace(**found, schema=schema, kernel_pid=pid)
    server.nova("bundle", "destroy", folder, "-t", "prod", "--yes")


def test_a_run_starts_as_its_caller_and_shows_its_tasks(server, names):
    person = server.user("data")
    run = call(person, "run_trigger", names.quick)
    run_id, due = run["runId"], datetime.fromisoformat(run["logicalDate"])
    assert (run["state"], run["type"], run["durationSeconds"]) == ("queued", "manual", None)
    assert run["note"] == f"Started from Nova by {person.name} Test"
    assert due.microsecond == 0 and abs(datetime.now(UTC) - due) < timedelta(minutes=5)
    assert (
        person.name
        in server.airflow("GET", f"/dags/nova__{names.quick}/dagRuns/{run_id}")["triggering_user_name"]
    )
    assert server.finished(names.quick, run_id) == "success"
    found = call(person, "run_get", names.quick, run_id=run_id)
    [task] = found["tasks"]
    assert (found["run"]["triggeredBy"], found["run"]["note"]) == ("rest_api", run["note"])
    assert (task["taskId"], task["state"], task["tryNumber"], task["operator"]) == (
        "run",
        "success",
        1,
        "SqlOperator",
    )
    assert 0 < task["durationSeconds"] <= found["run"]["durationSeconds"]
    assert refusal(person, "run_stop", names.quick, run_id=run_id)[0] == 409
    assert refusal(person, "run_retry", names.quick, run_id=run_id)[0] == 409
    assert refusal(person, "run_task_notebook", names.quick, run_id=run_id, task_id="run")[0] == 404


def test_starts_within_a_second_do_not_collide_and_are_listed_in_pages(server, names):
    with ThreadPoolExecutor(3) as threads:
        started = set(threads.map(lambda _: start(server, names.quick), range(3)))
    assert [server.finished(names.quick, run_id) for run_id in started] == ["success"] * 3
    query = {"pipeline": names.quick, "state": "success", "limit": 2}
    first = server.client.call("pipelines_runs_list", query=query)
    second = server.client.call("pipelines_runs_list", query=query | {"cursor": first["nextCursor"]})
    listed = [*first["runs"], second["runs"][0]]
    assert {run["runId"] for run in listed} == started and all(run["logicalDate"] for run in listed)
    assert second["nextCursor"] is None
    for other in ({"state": "failed"}, {"ownerGroup": "nobody"}):
        assert server.client.call("pipelines_runs_list", query=query | other)["runs"] == []
    assert listed[0]["runId"] in server.nova("runs", names.quick).stdout


def test_simultaneous_starts_with_one_key_all_give_the_same_run(server, names):
    place = {"namespace": "nova", "name": names.quick}

    def start(_):
        return server.client.call("pipelines_run_trigger", place, body={"idempotencyKey": "k"})["runId"]

    with ThreadPoolExecutor(8) as threads:
        [run_id] = set(threads.map(start, range(8)))
    assert server.finished(names.quick, run_id) == "success"


def test_of_many_simultaneous_starts_one_gives_a_run(server, names):
    def status(_):
        try:
            return call(server.client, "run_trigger", names.forbid)["state"]
        except ApiError as error:
            return error.status

    # More than the API server has threads.
    with ThreadPoolExecutor(50) as threads:
        assert sorted(threads.map(status, range(50)), key=str) == [409] * 49 + ["queued"]
    [stopped] = json_lines(server.nova("stop", names.forbid).stdout)
    assert stopped["state"] == "failed"
    lines = audited(server, names.forbid)
    assert sorted(lines) == [
        ("run.start", "ok"),
        *[("run.start", "refused:Conflict")] * 49,
        ("run.stop", "ok"),
    ]


def test_the_limit_on_starts_is_per_person_and_comes_before_the_active_run(server, names):
    person = server.user("data")
    run_id = call(person, "run_trigger", names.limited)["runId"]
    in_store(
        server,
        """WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
        INSERT INTO rate_slots (sub, action, expires_at) SELECT sub, action, expires_at FROM n,
        (SELECT * FROM rate_slots WHERE action = 'run.start' ORDER BY expires_at DESC LIMIT 1)""",
    )
    assert refusal(person, "run_trigger", names.limited)[0] == 429
    assert refusal(server.client, "run_trigger", names.limited)[0] == 409
    late = server.nova("trigger", names.limited, "--wait", code=1)
    assert run_id in late.stderr
    call(person, "run_stop", names.limited, run_id=run_id)
    assert "goes on" in server.nova("trigger", names.limited, "--timeout", 0, code=1).stderr
    server.nova("stop", names.limited, "--all")


def test_a_paused_or_unloaded_pipeline_does_not_start(server, names):
    server.airflow("PATCH", f"/dags/nova__{names.paused}", json={"is_paused": True})
    assert refusal(server.client, "run_trigger", names.paused) == (
        409,
        "the pipeline is paused; resume it first",
    )
    (server.path / "objects" / "manifests" / f"{names.broken}.json").write_text('{"format": 2}')
    in_store(server, "UPDATE pipelines SET manifest = name WHERE name = ?", names.broken)
    status, message = refusal(server.client, "run_trigger", names.broken)
    assert status == 409 and "has not loaded" in message


def test_dates_repeat_and_parameters_arrive_as_text(server, names):
    attack, template = "x'; DROP TABLE t; --", "{{ 7*7 }}"
    first = start(server, names.echo, date="2025-05-05", params={"text": attack})
    ahead = start(server, names.echo, date="2999-01-01")
    flags = ("--date", "2025-05-05", "--param", f"text={template}", "--param", "other=${run.id}", "--wait")
    [again] = json_lines(server.nova("trigger", names.echo, *flags).stdout)
    assert (again["logicalDate"], again["tasks"][0]["state"]) == ("2025-05-04T18:00:00Z", "success")
    assert server.finished(names.echo, first) == server.finished(names.echo, ahead) == "success"
    assert {row.pop("run"): tuple(row.values()) for row in server.rows(f"{names.schema}.echo")} == {
        first: (attack, "default", "2025-05-05"),
        ahead: ("", "default", "2999-01-01"),
        again["runId"]: (template, "${run.id}", "2025-05-05"),
    }
    assert not in_store(server, "SELECT 1 FROM audit WHERE subject = ? AND detail LIKE '%DROP%'", names.echo)


@pytest.mark.parametrize(
    ("operation", "body", "status", "words"),
    [
        ("run_trigger", {"params": {"txet": "x"}}, 400, "did you mean text?"),
        ("run_trigger", {"params": {"text": "\0"}}, 400, "no NUL"),
        ("run_trigger", {"params": {"text": 5}}, 422, "params.text"),
        ("run_trigger", {"date": "2025-02-30"}, 400, "YYYY-MM-DD"),
        ("run_trigger", {"date": "0001-01-01"}, 400, "give a year"),
        ("backfill", {"from": "2025-01-02", "to": "2025-01-01"}, 400, "swap them"),
        ("backfill", {"from": "2020-01-01", "to": "2025-01-01"}, 400, "more than 400 runs"),
        ("backfill", {"from": "2025-01-01", "to": "2999-01-01"}, 400, "lies ahead"),
        ("backfill", {"from": "2025-01-01", "to": "2025-01-01", "tasks": ["rum"]}, 400, "did you mean run?"),
        ("backfill", {"from": "2025-01-01"}, 422, "to"),
    ],
)
def test_a_bad_request_says_what_to_do(server, names, operation, body, status, words):
    found, message = refusal(server.client, operation, names.echo, body=body)
    assert found == status and words in message


def test_a_backfill_runs_in_order_and_may_repeat_days_for_chosen_tasks(server, names):
    days = ["2025-01-30", "2025-01-31", "2025-02-01"]
    whole = call(server.client, "backfill", names.days, body={"from": days[0], "to": days[1]})["runs"]
    flags = ("--from", days[1], "--to", days[2], "--task", "b", "--wait")
    partial = json_lines(server.nova("backfill", names.days, *flags).stdout)
    runs = [call(server.client, "run_get", names.days, run_id=run["runId"])["run"] for run in whole + partial]
    assert [run["logicalDate"][:10] for run in runs] == [days[0], days[1], days[1], days[2]]
    moments = [datetime.fromisoformat(run[key]) for run in runs for key in ("startedAt", "endedAt")]
    assert moments == sorted(moments)
    assert tasks_of(server, names.days, partial[0]["runId"]) == {"a": ("skipped", 1), "b": ("success", 1)}
    written = [sorted(row["day"] for row in server.rows(f"{names.schema}.{table}")) for table in "ab"]
    assert written == [days[:2], [days[0], days[1], days[1], days[2]]]


def test_logs_are_followed_through_retries_and_closed_to_other_groups(server, names):
    run_id = start(server, names.flaky)
    followed = server.nova("logs", names.flaky, "--follow").stdout
    where = {"run_id": run_id, "task_id": "run"}

    def page(**query):
        return call(server.client, "run_task_logs", names.flaky, query=query, **where)

    first, last = page(**{"try": 1}), page()
    assert first != last == page(**{"try": 2}) and (last["nextToken"], last["truncated"]) == (None, False)
    [error] = [line for line in last["lines"] if line["text"].startswith("TaskError")]
    assert "nowhere" in error["text"] and error["level"] == "error" and error["timestamp"]
    assert "::" not in str(last) and str(server.path) not in str(last)
    assert followed.count(error["text"]) in (1, 2) and followed.splitlines()[-1].endswith(
        last["lines"][-1]["text"]
    )
    for query, status in [
        ({"try": 0}, 400),
        ({"try": "x"}, 400),
        ({"token": "?"}, 400),
        ({"try": 10**30}, 404),
    ]:
        assert refusal(server.client, "run_task_logs", names.flaky, query=query, **where)[0] == status
    assert refusal(server.client, "run_task_logs", names.flaky, run_id=run_id, task_id="no") == (
        404,
        "no such task",
    )
    assert ("run.logs", "ok") in audited(server, names.flaky)

    stranger, nobody = server.user(server.group()), Client(server.url, "wrong")
    of_a_run = [(f"run_{verb}", {"run_id": run_id}) for verb in ("get", "stop", "retry", "results")]
    of_a_run += [("run_task_logs", where), ("run_task_notebook", where)]
    days = {"from": "2025-01-01", "to": "2025-01-01"}
    for operation, options in [*of_a_run, ("run_trigger", {}), ("backfill", {"body": days})]:
        assert refusal(stranger, operation, names.flaky, **options) == (404, "no such pipeline")
        assert refusal(nobody, operation, names.flaky, **options)[0] == 401
    for operation, options in of_a_run:
        assert refusal(server.client, operation, names.quick, **options)[0] == 404
    assert stranger.call("pipelines_runs_list") == {"runs": [], "nextCursor": None}
    server.nova("logs", names.flaky, code=1, **stranger.environment)
    server.nova("runs", code=3, NOVA_TOKEN="wrong")


def test_stopping_ends_the_queries_and_the_kernel_and_writes_nothing(server, names):
    run_id = start(server, names.slow)
    kernel = psutil.Process(int(wait_for(lambda: names.kernel_pid.exists() and names.kernel_pid.read_text())))
    instances = server.airflow(
        "GET", f"/dags/nova__{names.slow}/dagRuns/{run_id}/taskInstances?state=running"
    )
    workers = {task["task_id"]: psutil.Process(task["pid"]) for task in instances["task_instances"]}
    wait_for(lambda: min(workers[task].cpu_times().user for task in ("read", "write")) > 2.5)
    live = call(server.client, "run_task_logs", names.slow, run_id=run_id, task_id="sleep")
    assert live["nextToken"] and not live["truncated"]
    command = [NOVA, "logs", names.slow, "--task", "sleep", "--follow"]
    with subprocess.Popen(command, env=server.environment(), stdout=subprocess.DEVNULL) as follower:
        assert call(server.client, "run_stop", names.slow, run_id=run_id)["state"] == "failed"
    assert follower.returncode == 0
    # Well before Airflow loses patience and kills them.
    wait_for(lambda: not any(map(is_alive, [kernel, *workers.values()])), seconds=30)
    with pytest.raises(NoSuchTableError):
        server.rows(f"{names.schema}.slow")
    assert not list((server.path / "lake").glob(f"**/{names.schema}*/slow*/**/*.parquet"))
    assert tasks_of(server, names.slow, run_id)["later"] == ("skipped", 0)
    assert call(server.client, "run_task_logs", names.slow, run_id=run_id, task_id="later")["lines"] == []
    executed = call(server.client, "run_task_notebook", names.slow, run_id=run_id, task_id="sleep")
    assert printed(json.dumps(executed)) == "so far\n"


def test_a_retry_redoes_only_what_failed_and_can_take_a_hotfix(server, tmp_path):
    name = unique("fix")

    def deploy(check):
        tasks = [
            append("first", f"{name}.first", "1 AS n"),
            {"name": "check", "dependsOn": ["first"], "quality": [{"name": "none", "sql": check}]},
            {"name": "last", "dependsOn": ["check"], "sql": "SELECT 1"},
        ]
        server.deploy(write_bundle(tmp_path, [{"name": name, "options": ALONE, "tasks": tasks}]))

    deploy("SELECT 'culprit' AS who")
    failed = server.nova("trigger", name, "--wait", code=1)
    run_id = json.loads(failed.stdout)["runId"]
    assert "1 failing row" in failed.stderr
    deploy("SELECT 1 WHERE false")
    server.nova("retry", name, run_id, "--wait", code=1)
    results = server.results(name, run_id)
    assert (results["version"], results["tasks"]["check"]["checks"][0]["sample"]) == (1, [["culprit"]])
    server.nova("retry", name, "--latest-version", "--wait")
    tasks = tasks_of(server, name, run_id)
    assert (tasks["first"], tasks["check"], tasks["last"][0]) == (("success", 1), ("success", 3), "success")
    assert (server.results(name, run_id)["version"], server.rows(f"{name}.first")) == (2, [{"n": 1}])
    assert "none: passed" in server.nova("logs", name).stdout
    # An attempt that never ran has no file, so Airflow's API is asked for its log.
    unrun = call(server.client, "run_task_logs", name, run_id=run_id, task_id="last", query={"try": 1})
    assert unrun == {"lines": [], "nextToken": None, "truncated": False}


@pytest.mark.parametrize(("status", "error"), [(500, UnavailableError), (403, ForbiddenError)])
def test_a_failure_of_airflows_api_is_told_in_our_words(status, error):
    async def ask():
        api = AirflowApi({"app": PlainTextResponse("internal details", status)})
        await asyncio.to_thread(api.call, "token", "GET", "dags", missing="no such pipeline")

    with pytest.raises(error) as caught:
        asyncio.run(ask())
    assert "internal" not in str(caught.value)


def test_a_parameter_cannot_reach_past_the_groups_grants(server):
    name, group = unique("grant"), server.group(verb=None)
    person = server.user(group)
    work = {"sql": "WITH own AS (SELECT 1) SELECT * FROM ${params.source}", "params": {"source": "own"}}
    person.call("pipelines_create", body={"name": name, "ownerGroup": group, "options": ALONE, **work})
    flags = ("--param", "source=warehouse.any.thing", "--wait")
    assert "access denied" in server.nova("trigger", name, *flags, code=1, **person.environment).stderr
    call(person, "delete", name)
