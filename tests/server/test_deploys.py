import hashlib

import pytest

from airflow_nova import ApiError
from tests.support.bundles import unique, write_bundle
from tests.support.nova import json_lines, wait_for
from tests.support.servers import free_port


def select(name, value=1, **keys):
    return {"name": name, "sql": f"SELECT {value} AS n", **keys}


def bundle(server, verb, folder, *flags, code=0):
    return server.nova("bundle", verb, folder, "-t", "prod", *flags, code=code)


def versions(server, folder):
    return {state["name"]: state["version"] for state in json_lines(bundle(server, "summary", folder).stdout)}


def test_plan_deploy_prune_rollback_destroy(server, tmp_path):
    a, b, c = (unique(prefix) for prefix in "abc")
    write_bundle(tmp_path, [select(a), select(b, schedule={"cron": "0 3 1 1 *", "timezone": "Asia/Tokyo"})])
    planned = json_lines(bundle(server, "plan", tmp_path).stdout)
    assert [line["action"] for line in planned] == ["would-create"] * 2
    assert planned[1]["nextRuns"][0].endswith("-01-01T03:00:00+09:00")
    assert versions(server, tmp_path) == {}
    assert server.deploy(tmp_path) == [{"action": "created", "name": a}, {"action": "created", "name": b}]
    assert {line["action"] for line in server.deploy(tmp_path)} == {"unchanged"}

    write_bundle(tmp_path, [select(a, 2, options={"retries": 0}), select(c)])
    diff = bundle(server, "plan", tmp_path, "--diff").stderr
    assert f"--- {a} statement (deployed)\n+++ {a} statement (bundle)\n" in diff
    assert "-SELECT 1 AS n\n+SELECT 2 AS n" in diff
    assert server.deploy(tmp_path, "--prune") == [
        {"action": "updated", "name": a, "changes": ["statement", "options"]},
        {"action": "created", "name": c},
        {"action": "deleted", "name": b},
    ]
    assert versions(server, tmp_path) == {a: 2, c: 1}
    wait_for(lambda: server.airflow("GET", f"/dags/nova__{b}")["is_stale"])

    bundle(server, "rollback", tmp_path)
    assert versions(server, tmp_path) == {a: 3, b: 1}
    assert "no earlier deploy" in bundle(server, "rollback", tmp_path, code=1).stderr
    assert {line["action"] for line in json_lines(bundle(server, "destroy", tmp_path).stdout)} == {
        "would-delete"
    }
    bundle(server, "destroy", tmp_path, "--yes")
    assert versions(server, tmp_path) == {}


def test_one_refusal_stops_every_write(server, tmp_path):
    taken = unique("taken")
    server.deploy(write_bundle(tmp_path / "first", [select(taken)]))
    second = write_bundle(
        tmp_path / "second", [select(unique("fine")), select(taken)], requires={"connections": ["crm"]}
    )
    refusal = bundle(server, "deploy", second, code=2).stderr
    assert f"{taken}: it was deployed from the bundle" in refusal and "no connection crm" in refusal
    assert versions(server, second) == {}


def test_development_is_renamed_unscheduled_and_kept_off_production_tables(server, tmp_path):
    name = unique("p")
    write_bundle(
        tmp_path, [select(name, schedule={"cron": "0 3 1 1 *"}, into={"table": f"warehouse.{name}.t"})]
    )
    assert server.deploy(tmp_path, target="dev") == [{"action": "created", "name": f"dev-admin-{name}"}]
    assert server.airflow("GET", f"/dags/nova__dev-admin-{name}")["timetable_summary"] is None
    server.deploy(tmp_path)
    assert f"may not write warehouse.{name}.t" in server.nova("bundle", "deploy", tmp_path, code=2).stderr


def test_data_files_are_pinned_by_content(server, tmp_path):
    name = unique("files")
    load = {"name": "load", "ingest": {"from": {"files": "data/*.csv"}, "to": {"schema": name}}}
    server.deploy(
        write_bundle(tmp_path, [{"name": name, "tasks": [load]}], {"data/codes.csv": "code\n0042\n"})
    )
    (tmp_path / "data" / "codes.csv").write_text("code\nchanged\n")
    assert server.finished(name, server.trigger(name)) == "success"
    assert server.rows(f"{name}.codes") == [{"code": "0042"}]
    assert server.deploy(tmp_path)[0]["changes"] == ["files"]


def test_an_upload_must_match_its_digest(server):
    digest = hashlib.sha256(b"expected").hexdigest()
    with pytest.raises(ApiError, match="does not match its digest"):
        server.client.request("PUT", f"/api/bundles/files/data/{digest}", content=b"other")
    assert server.client.call("bundles_missing_files", body={"ownerGroup": "data", "digests": [digest]}) == [
        digest
    ]


def test_a_bundle_of_another_group_is_refused(server, tmp_path):
    write_bundle(tmp_path, [select(unique("p"))], group="strangers")
    assert "not a member of the group strangers" in bundle(server, "deploy", tmp_path, code=1).stderr


def test_another_servers_token_is_not_sent_to_a_targets_own_host(server, tmp_path):
    same_server_by_another_name = server.url.replace("127.0.0.1", "localhost")
    write_bundle(
        tmp_path,
        [select(unique("p"))],
        targets={"dev": {"mode": "development", "host": same_server_by_another_name}},
    )
    assert "HTTP 401" in server.nova("bundle", "deploy", tmp_path, code=3).stderr
    token = (server.path / "admin.token").read_text()
    server.nova("bundle", "plan", tmp_path, code=3, NOVA_TOKEN=token, NOVA_URL=server.url)
    server.nova("bundle", "plan", tmp_path, NOVA_TOKEN=token, HTTP_PROXY=f"http://127.0.0.1:{free_port()}")


def test_a_plan_shows_what_each_load_would_write(server, postgres, tmp_path):
    postgres.execute('CREATE TABLE "Orders" ("OrderID" int PRIMARY KEY, total numeric(8, 2), hidden text)')
    name = unique("plan")
    body = postgres.connection.model_dump() | {"name": name, "scope": "group", "ownerGroup": "data"}
    server.client.call("connections_create", body=body)
    options = {"exclude": ["hidden"], "where": "'${run.date}'::date < now()"}
    tasks = [
        {
            "name": "db",
            "ingest": {"from": {"connection": name}, "to": {"schema": name}, "tables": {"*": options}},
        },
        {"name": "csv", "ingest": {"from": {"files": "*.csv"}, "to": {"schema": name}}},
    ]
    write_bundle(tmp_path, [{"name": name, "tasks": tasks}], {"codes.csv": "Code,n\n0042,1\n"})
    [planned] = json_lines(bundle(server, "plan", tmp_path).stdout)
    orders = {"key": ["order_id"], "columns": {"order_id": "integer", "total": "decimal(8,2)"}}
    assert planned["loads"] == {
        "db": [{"source": "Orders", "table": f"warehouse.{name}.orders", **orders}],
        "csv": [
            {
                "source": "codes",
                "table": f"warehouse.{name}.codes",
                "columns": {"code": "varchar", "n": "bigint"},
            }
        ],
    }


def test_a_local_development_run_keeps_off_another_bundles_tables(server, tmp_path):
    name = unique("p")
    pipelines = [select(name, into={"table": f"warehouse.{name}.t"})]
    server.deploy(write_bundle(tmp_path / "own", pipelines))
    server.nova("run", tmp_path / "own")
    refusal = server.nova("run", write_bundle(tmp_path / "other", pipelines), code=2).stderr
    assert f"which the production pipeline {name} writes" in refusal


def test_a_token_alone_bounds_local_sql(server):
    token = server.user(server.group(verb=None)).environment["NOVA_TOKEN"]
    assert "access denied" in server.nova("sql", "SHOW SCHEMAS", code=1, NOVA_TOKEN=token).stderr
