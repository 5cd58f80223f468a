"""What the pages read of a pipeline: its outline, versions and diffs; and of a notebook, its cells."""

import json

import pytest

from airflow_nova.client import ApiError
from tests.support.bundles import notebook, unique, write_bundle


@pytest.fixture
def at(server):
    path = {"namespace": "nova", "name": unique("p")}
    yield path
    server.client.call("pipelines_delete", path)


def test_versions_differ_by_part_and_a_schedule_makes_none(server, at):
    call = server.client.call
    tasks = [{"name": "a", "sql": "SELECT 1,\n  2"}, {"name": "b", "sql": "SELECT 3", "dependsOn": ["a"]}]
    call("pipelines_create", body={"name": at["name"], "ownerGroup": "data", "tasks": tasks})
    call(
        "pipelines_update", at, body={"tasks": [{"name": "a", "sql": "SELECT 1,\n  4"}], "params": {"x": "y"}}
    )
    call("pipelines_schedule_put", at, body={"cron": "0 3 1 1 *", "timezone": "UTC", "enabled": False})

    outline = call("pipelines_outline", at)
    assert (outline["origin"], outline["schedule"]["cron"]) == ("tasks", "0 3 1 1 *")
    assert call("pipelines_get", at)["schedule"] is None
    assert [each["number"] for each in call("pipelines_versions", at)["versions"]] == [2, 1]
    assert list(call("pipelines_version_get", at | {"number": 1})["parts"]) == ["task a", "task b"]
    changes = {each["part"]: each for each in call("pipelines_version_diff", at | {"number": 2})["changes"]}
    assert {part: each["change"] for part, each in changes.items()} == {
        "task a": "changed",
        "task b": "removed",
        "params": "added",
    }
    assert [line for line in changes["task a"]["lines"] if line[0] in "+-"] == ["-    2", "+    4"]
    for number in (0, 3, 2**70):
        with pytest.raises(ApiError, match="no such version"):
            call("pipelines_version_diff", at | {"number": number})


def test_a_schedule_of_every_minute_can_be_turned_off_but_not_set(server, tmp_path, at):
    never = {"cron": "* 3 29 2 *", "timezone": "UTC"}
    write_bundle(tmp_path, [{"name": at["name"], "sql": "SELECT 1", "schedule": never}])
    server.deploy(tmp_path)
    server.client.call("pipelines_schedule_put", at, body=never | {"enabled": False})
    schedule = server.client.call("pipelines_outline", at)["schedule"]
    assert (schedule["cron"], schedule["enabled"]) == (never["cron"], False)
    with pytest.raises(ApiError, match="more often than every five minutes"):
        server.client.call("pipelines_schedule_put", at, body=never | {"cron": "* 4 29 2 *"})


def test_the_pages_routes_show_nothing_of_another_group(server, at):
    server.client.call("pipelines_create", body={"name": at["name"], "ownerGroup": "data", "sql": "SELECT 1"})
    stranger = server.user(server.group())
    for operation, path, body in (
        ("pipelines_outline", at, None),
        ("pipelines_versions", at, None),
        ("pipelines_version_get", at | {"number": 1}, None),
        ("pipelines_version_diff", at | {"number": 1}, None),
        ("pipelines_run_report", at | {"run_id": "any"}, None),
        ("pipelines_schedule_put", at, {"cron": "0 3 1 1 *", "timezone": "UTC"}),
        ("canvas_load", {"name": at["name"]}, None),
    ):
        with pytest.raises(ApiError, match="no such pipeline"):
            stranger.call(operation, path, body=body)
    for operation in ("canvas_group_connections", "bundles_store_file"):
        with pytest.raises(ApiError, match="not a member"):
            stranger.call(operation, {"group": "data"})
    assert stranger.call("pipelines_list", query={"recent": 5}) == {"pipelines": []}


def test_only_members_read_a_published_notebook(server):
    group = server.group()
    member, path = server.user(group), {"group": group, "name": "n.ipynb"}
    member.call("notebooks_publish", path, body=json.loads(notebook("1 + 1")))
    assert member.call("notebooks_get", path)["cells"][1]["source"] == "1 + 1"
    with pytest.raises(ApiError, match="not a member"):
        server.client.call("notebooks_get", path)
