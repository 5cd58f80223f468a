"""Policies on a real Airflow, through the API and the command line."""

import pytest

from airflow_nova.client import ApiError
from tests.support.bundles import unique, write_bundle

STAFF = "id,region,ssn\n1,eu,SECRET-1\n2,eu,SECRET-2\n3,us,SECRET-3\n"


def query(client, sql):
    return client.request("POST", "/api/query", json={"sql": sql}).json()["rows"]


def refusal(action, *arguments, **options):
    with pytest.raises(ApiError) as raised:
        action(*arguments, **options)
    return raised.value


@pytest.fixture
def group(server):
    return server.group()


@pytest.fixture
def ann(server, group):
    person = server.user(group)
    server.client.call(
        "attributes_put", {"group": group, "user": person.name}, body={"attributes": {"region": "eu"}}
    )
    return person


def test_a_bundles_policy_follows_a_run_and_holds_against_its_deployer(server, group, ann, tmp_path):
    schema, name = unique("s"), unique("p")
    tasks = [
        {"name": "load", "ingest": {"from": {"files": "staff.csv"}, "to": {"schema": schema}}},
        {"name": "one", "sql": f"TABLE {schema}.staff", "into": {"table": f"warehouse.{schema}.one"}},
        {
            "name": "two",
            "sql": f"SELECT id, region, lower(ssn) AS n FROM {schema}.one",
            "into": {"table": f"warehouse.{schema}.two"},
        },
        {"name": "check", "quality": [{"name": "all", "sql": f"TABLE {schema}.two", "severity": "warn"}]},
    ]
    policy = {
        "kind": "Policy",
        "name": "staff",
        "tables": [f"warehouse.{schema}.staff"],
        "roles": [group],
        "exempt": [f"pipeline-{group}"],
        "rowFilter": "region = ${caller.region}",
        "masks": [{"columns": ["ssn"]}],
    }

    def deploy(*policies, code):
        write_bundle(tmp_path, [{"name": name, "tasks": tasks}, *policies], {"staff.csv": STAFF}, group)
        done = server.nova(
            "bundle", "deploy", tmp_path, "-t", "prod", "--prune", code=code, **ann.environment
        )
        return done.stdout + done.stderr

    deploy(policy, code=0)
    run_id = server.trigger(name)
    assert server.finished(name, run_id) == "success"
    assert "binds you" in deploy(code=2)
    assert query(ann, f"SELECT * FROM {schema}.two ORDER BY id") == [[1, "eu", None], [2, "eu", None]]
    assert len(query(server.client, f"SELECT DISTINCT n FROM {schema}.two")) == 3
    where = {"namespace": "nova", "name": name, "run_id": run_id}
    samples = [
        each.call("pipelines_run_results", where)["tasks"]["check"]["checks"][0]["sample"]
        for each in (ann, server.client)
    ]
    assert list(map(len, samples)) == [0, 3]
    [stored] = ann.call("policies_list")["policies"]
    server.client.call("policies_delete", {"name": "staff"}, query={"scope": stored["scope"]})
    assert len(query(ann, f"TABLE {schema}.two")) == 3


def test_every_read_of_a_table_obeys_its_policy(server, group, ann):
    schema, name, admin = unique("s"), unique("p"), server.client
    table, total = f"warehouse.{schema}.t", f"warehouse.{schema}.total"
    query(admin, f"CREATE SCHEMA {schema}")
    query(admin, f"CREATE TABLE {table} AS SELECT * FROM (VALUES ('eu', 1), ('us', 2)) v(region, n)")
    query(admin, f"CREATE TABLE {total} AS SELECT sum(n) AS n FROM {table}")
    held = ann.call("statements_submit", body={"sql": f"TABLE {table}", "waitSeconds": 30})
    assert len(held["rows"]) == 2

    body = {"tables": [table], "roles": [group], "rowFilter": "region = ${caller.region}"}
    assert (
        refusal(server.user(server.group("select")).call, "policies_put", {"name": name}, body=body).status
        == 403
    )
    ann.call("policies_put", {"name": name}, body=body)
    assert refusal(ann.call, "policies_put", {"name": name}, body=body | {"active": False}).status == 403
    assert refusal(ann.call, "policies_delete", {"name": name}).status == 403

    assert query(ann, f"TABLE {table}") == [["eu", 1]]
    assert "submit it again" in str(refusal(ann.call, "statements_get", {"id": held["statementId"]}))
    assert ann.call("statements_submit", body={"sql": f"TABLE {table}", "waitSeconds": 30})["rows"] == [
        ["eu", 1]
    ]
    place = {"ns": schema, "tbl": "t"}
    for operation in ("table_metadata", "table_history"):
        assert ["total-records" in str(each.call(operation, place)) for each in (ann, admin)] == [False, True]

    preview = admin.call("policies_preview", query={"user": ann.name, "table": total})
    assert " ".join(preview["policies"][0]["rowFilter"].split()) == "\"region\" = 'eu'"
    assert preview["table"]["closedBecause"][0] in str(refusal(query, ann, f"TABLE {total}"))
    assert refusal(ann.call, "policies_table_open", {"table": total}).status == 403
    assert (
        admin.call("policies_table_open", {"table": total})["accepted"] == preview["table"]["closedBecause"]
    )
    assert query(ann, f"TABLE {total}") == [[3]]
    admin.call("policies_table_close", {"table": total})
    assert "is closed" in str(refusal(query, ann, f"TABLE {total}"))
    admin.call("policies_delete", {"name": name})
    assert len(query(ann, f"TABLE {table}")) == 2
