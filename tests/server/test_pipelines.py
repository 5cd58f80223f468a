import json

import httpx
import pytest
import yaml

from airflow_nova import ApiError
from tests.support.bundles import notebook, unique, write_bundle
from tests.support.nova import json_lines, wait_for

YEARLY = {"cron": "0 3 1 1 *", "timezone": "Europe/Berlin"}


@pytest.fixture(scope="module")
def group(server):
    return server.group()


@pytest.fixture(scope="module")
def member(server, group):
    return server.user(group)


@pytest.fixture
def document(group):
    return {"name": unique("p"), "ownerGroup": group, "sql": " SELECT 1; "}


def at(document):
    return {"namespace": "nova", "name": document["name"]}


def refusal(client, operation, path=None, **options):
    with pytest.raises(ApiError) as caught:
        client.call(operation, path, **options)
    return caught.value.status, caught.value.message


def loaded(client, document):
    return wait_for(lambda: (view := client.call("pipelines_get", at(document)))["loaded"] and view)


def test_the_life_of_a_pipeline(server, member, group, document):
    name, path = document["name"], at(document)
    created = member.call("pipelines_create", body=document | {"schedule": YEARLY, "params": {"a": "b"}})
    assert (created["loaded"], created["state"], created["runAs"]) == (False, "loading", f"pipeline-{group}")
    assert (created["schedule"], created["tasks"]) == (
        "0 3 1 1 * (Europe/Berlin)",
        [{"name": "run", "kind": "sql"}],
    )
    assert refusal(member, "pipelines_create", body=document)[0] == 409

    view = loaded(member, document)
    assert (view["state"], view["tasks"][0]["sql"], view["params"], view["runs"]) == (
        "idle",
        "SELECT 1",
        {"a": "b"},
        [],
    )
    assert view["options"] == {
        "retries": 1,
        "backoffMinutes": 5,
        "timeoutMinutes": 120,
        "concurrency": "Forbid",
    }
    assert view["nextRun"].endswith("-01-01T02:00:00Z")
    for operation, state in [("pipelines_pause", "paused")] * 2 + [("pipelines_resume", "idle")] * 2:
        assert member.call(operation, path)["state"] == state

    spec = member.call("pipelines_spec", path)
    assert (spec["managedBy"], spec["editable"], spec["document"]["schedule"]) == ("nova", True, YEARLY)
    verdict = member.call("pipelines_validate", body=spec["document"])
    assert (verdict["action"], verdict["changes"], len(verdict["nextRuns"])) == ("update", [], 1)
    edit = {"sql": "SELECT 2", "resourceVersion": spec["resourceVersion"]}
    assert member.call("pipelines_validate", body=document | edit)["changes"] == [
        "statement",
        "schedule",
        "params",
    ]
    updated = member.call("pipelines_update", path, body=edit)
    assert (updated["version"], updated["schedule"]) == (2, None)
    assert refusal(member, "pipelines_update", path, body=edit) == (
        409,
        "the pipeline changed while you edited it: reload",
    )

    assert server.finished(name, server.trigger(name)) == "success"
    [listed] = [view for view in member.call("pipelines_list")["pipelines"] if view["name"] == name]
    assert (listed["state"], listed["lastRun"]["state"]) == ("succeeded", "success")
    assert member.call("pipelines_delete", path) is None
    assert refusal(member, "pipelines_get", path)[0] == 404

    # Whoever takes the name next gets none of its history.
    server.client.call("pipelines_create", body=document | {"ownerGroup": "data"})
    assert loaded(server.client, document)["runs"] == []


PUBLISHED = {"name": "a.ipynb", "objectVersion": "1"}
# In the documented order: each case also has the faults of all the later ones.
RULES = [
    ({"name": "Bad-"}, 400, "name"),
    ({"ownerGroup": "data"}, 403, "you are not a member of the group data"),
    ({"notebook": PUBLISHED}, 400, "give a statement or a notebook"),
    ({"sql": "x" * 20_001}, 400, "20,000 characters"),
    ({"params": {"Bad": "x"}}, 400, "params.Bad"),
    ({"sql": "SELECT ${run.hour}"}, 400, "${run.hour}"),
    ({"options": {"retries": 6}}, 400, "options.retries"),
    ({"schedule": {"cron": "0,58 * * * *", "timezone": "Mars"}}, 400, "five minutes"),
    ({"schedule": {"cron": "*/5 * * * *", "timezone": "Mars"}}, 400, "timezone"),
]


@pytest.mark.parametrize("first", range(len(RULES)))
def test_refusals_come_in_order(member, document, first):
    for faults, _, _ in reversed(RULES[first:]):
        document |= faults
    status, message = refusal(member, "pipelines_create", body=document)
    assert status == RULES[first][1] and RULES[first][2] in message
    assert member.call("pipelines_validate", body=document) == {
        "ok": False,
        "errors": [{"message": message}],
        "changes": [],
        "nextRuns": [],
    }


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ({"sql": " "}, "give a statement or a notebook"),
        ({"sql": "SELECT '\0'"}, "NUL"),
        ({"sql": "SELECT FROM FROM"}, "line 1"),
        ({"params": {f"p{n}": "" for n in range(17)}}, "the limit is 16"),
        ({"params": {"p": "x" * 257}}, "256"),
        ({"options": {"backoffMinutes": 0}}, "1 to 60"),
        ({"options": {"timeoutMinutes": 721}}, "1 to 720"),
        ({"options": {"concurrency": "Replace"}}, "Forbid or Allow"),
        ({"provenance": {"bundle": "abc", "target": "t", "revision": "xyz"}}, "provenance.revision"),
        ({"sql": None, "notebook": PUBLISHED | {"name": "a.py"}}, "notebook.name"),
        (
            {"sql": None, "notebook": PUBLISHED | {"params": {f"p{n}": "" for n in range(33)}}},
            "the limit is 32",
        ),
        ({"sql": None, "notebook": PUBLISHED | {"params": {f"p{n}": "x" * 256 for n in range(16)}}}, "4096"),
        ({"sql": None, "notebook": PUBLISHED}, "that notebook version does not exist in group"),
        (
            {"sql": None, "tasks": [{"name": "a", "sql": "SELECT 1", "dependsOn": ["b"]}]},
            "no task is named b",
        ),
    ],
)
def test_other_rules(member, document, faults, expected):
    status, message = refusal(member, "pipelines_create", body=document | faults)
    assert status == 400 and expected in message


def test_body_faults(server, member, document):
    def status(content, kind="application/json"):
        headers = {"Authorization": f"Bearer {member.environment['NOVA_TOKEN']}", "Content-Type": kind}
        response = httpx.post(f"{server.url}/api/pipelines", content=content, headers=headers)
        assert list(response.json()) == ["error"] and response.headers["cache-control"] == "no-store"
        return response.status_code

    assert status("{") == 400
    assert status(json.dumps(document), "text/plain") == 415
    assert status(" " * (2 * 2**20 + 1)) == 413
    assert status(json.dumps(document | {"name": 5})) == status("{}") == 422
    assert status(json.dumps(document | {"sql": "SELECT '\ud800'"})) in (400, 422)


def test_another_groups_pipeline_does_not_exist(server, member, document):
    member.call("pipelines_create", body=document)
    theirs = server.group()
    outsider = server.user(theirs)
    assert outsider.call("pipelines_list") == {"pipelines": []}
    for operation in ("get", "spec", "delete", "pause", "resume", "update"):
        body = {"sql": "SELECT 2"} if operation == "update" else None
        assert refusal(outsider, f"pipelines_{operation}", at(document), body=body) == (
            404,
            "no such pipeline",
        )
    assert not outsider.call("pipelines_validate", body=document | {"ownerGroup": theirs})["ok"]
    assert refusal(member, "pipelines_get", at(document) | {"namespace": "other"})[0] == 404
    assert server.client.call("pipelines_get", at(document))["name"] == document["name"]
    assert refusal(server.client, "pipelines_create", body=document | {"name": unique("p")})[0] == 403


def test_a_pipeline_keeps_its_kind_and_only_trusted_groups_schedule_code(server, member, group, document):
    def publish(client, group):
        answer = client.call(
            "notebooks_publish", {"group": group, "name": "k.ipynb"}, body=json.loads(notebook("1"))
        )
        return {"name": "k.ipynb", "objectVersion": answer["objectVersion"]}

    status, message = refusal(
        member, "pipelines_create", body=document | {"sql": None, "notebook": publish(member, group)}
    )
    assert status == 403 and "trusted_groups" in message
    admin, published = server.client, publish(server.client, "data")
    shapes = [
        {"sql": "SELECT 1"},
        {"notebook": published},
        {"tasks": [{"name": n, "sql": "SELECT 1"} for n in "ab"]},
    ]
    statement, code, tasks = ({"name": unique("p"), "ownerGroup": "data"} | shape for shape in shapes)
    for body in (statement, code, tasks):
        admin.call("pipelines_create", body=body)
    assert refusal(admin, "pipelines_update", at(statement), body=code) == (
        400,
        "this pipeline runs a statement",
    )
    assert refusal(admin, "pipelines_update", at(code), body=statement) == (
        400,
        "this pipeline runs a notebook",
    )
    assert refusal(admin, "pipelines_update", at(tasks), body=statement)[0] == 409
    spec = admin.call("pipelines_spec", at(tasks))
    assert (spec["editable"], spec["document"]["tasks"]) == (False, tasks["tasks"])
    assert admin.call("pipelines_get", at(code))["tasks"][0]["objectVersion"] == published["objectVersion"]


def test_previews(member):
    def preview(**keys):
        return member.call(
            "pipelines_preview_schedule", body={"cron": "0 3 * * *", "timezone": "Asia/Kolkata"} | keys
        )["runs"]

    assert [run[10:] for run in preview()] == ["T03:00:00+05:30"] * 5
    assert len(preview(count=10)) == 10
    assert preview(cron="0 0 30 2 *") == []
    for faults in ({"count": 0}, {"count": 11}, {"cron": "@daily"}, {"timezone": "Mars"}):
        with pytest.raises(ApiError, match="HTTP 400"):
            preview(**faults)


def test_apply_export_and_api(server, member, document, tmp_path):
    def nova(*arguments, **options):
        return server.nova(*arguments, **options, **member.environment)

    name, file = document["name"], tmp_path / "p.yaml"
    file.write_text(
        yaml.safe_dump(document | {"sql": "SELECT\n  '${params.zip}'", "params": {"zip": "0042"}})
    )
    (tmp_path / "bad.yaml").write_text("name: x")
    assert "bad.yaml: ownerGroup" in nova("apply", "-f", tmp_path, code=2).stderr
    assert json_lines(nova("apply", "-f", file).stdout) == [{"action": "created", "name": name}]
    exported = nova("export", "nova", name).stdout
    assert yaml.safe_load(exported)["params"] == {"zip": "0042"}
    again = nova("apply", "-f", "-", "--dry-run", input=exported)
    assert json_lines(again.stdout) == [{"action": "would-update", "name": name, "changes": []}]
    assert name in nova("api", "pipelines_list", "--format", "table").stdout
    assert "namespace, name" in nova("api", "pipelines_get", code=2).stderr
    assert nova("api", "pipelines_delete", "-p", "namespace=nova", "-p", f"name={name}").stdout == ""


def test_generate_adopt_drift_and_run(server, tmp_path):
    document = {"name": unique("p"), "ownerGroup": "data", "sql": "SELECT 1", "schedule": YEARLY}
    name, path = document["name"], at(document)
    server.client.call("pipelines_create", body=document)
    targets = {"prod": {"mode": "production", "runAs": "pipeline-data", "drift": "block"}}
    write_bundle(
        tmp_path,
        [{"name": unique("o"), "sqlFile": "sql/o.sql"}],
        {"sql/o.sql": "SELECT 0"},
        files=["sql/*"],
        targets=targets,
    )
    server.nova("bundle", "generate", "nova", name, tmp_path)
    assert "exists already" in server.nova("bundle", "generate", name, tmp_path, code=2).stderr
    assert {"action": "updated", "name": name, "changes": ["deployment"]} in server.deploy(tmp_path)

    server.client.call("pipelines_update", path, body=server.client.call("pipelines_spec", path)["document"])
    assert "modified" not in server.client.call("pipelines_get", path)["deployment"]
    server.client.call("pipelines_update", path, body={"sql": "SELECT 2", "schedule": YEARLY})
    assert server.client.call("pipelines_get", path)["deployment"]["modified"] is True
    assert "--accept-drift" in server.nova("bundle", "deploy", tmp_path, "-t", "prod", code=2).stderr
    overwritten = {"action": "updated", "name": name, "changes": ["statement"], "modified": True}
    assert overwritten in server.deploy(tmp_path, "--accept-drift")
    assert "success" in server.nova("bundle", "run", name, tmp_path, "-t", "prod").stdout


RESOURCE = """\
apiVersion: stardelt.io/v1alpha1
kind: Pipeline
metadata: {{name: {name}}}
spec:
  ownerGroup: {group}
  runAs: pipeline-{group}
  retries: {{attempts: 2, backoff: 90s}}
  tasks: [{{name: a, kind: {kind}, sql: SELECT 1}}]
"""


def test_the_watched_folder(server, member, group, document):
    name, path, folder = document["name"], at(document), server.path / "watched"
    folder.mkdir(exist_ok=True)
    (folder / "a.yaml").write_text(RESOURCE.format(name=name, group=group, kind="sql"))
    (folder / "plain.yaml").write_text(f"name: {name}-admins\nsql: SELECT 1")

    def names(client):
        return {
            view["name"]: view
            for view in client.call("pipelines_list")["pipelines"]
            if view["name"].startswith(name)
        }

    wait_for(lambda: len(names(server.client)) == 2)
    assert list(names(member)) == [name] and names(server.client)[f"{name}-admins"]["ownerGroup"] is None
    assert loaded(member, document)["retries"] == {"attempts": 2, "backoff": "2m"}
    spec = member.call("pipelines_spec", path)
    assert (spec["managedBy"], spec["editable"]) == ("other", False)
    assert (
        refusal(member, "pipelines_update", path, body=document)[0]
        == refusal(member, "pipelines_delete", path)[0]
        == 409
    )
    assert server.finished(name, member.call("pipelines_run_trigger", path)["runId"]) == "success"

    (folder / "a.yaml").write_text(RESOURCE.format(name=name, group=group, kind="dbt"))
    assert "found 'dbt'" in wait_for(lambda: server.client.call("pipelines_watched_problems"))["a.yaml"]
    assert name in names(member)
    for file in folder.iterdir():
        file.unlink()
    wait_for(lambda: not names(server.client))
