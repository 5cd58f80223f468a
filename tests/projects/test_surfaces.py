"""Who may call what, on REST and on the three MCP surfaces."""

import re

import pytest

from airflow_nova.errors import UnavailableError
from airflow_nova.nova_views.mcp.bounds import MAX_ANSWER_BYTES
from tests.projects.support import CUSTOMERS, MAIN, PROJECT, in_process

ADDRESSES = ["/mcp", "/mcp/branches/x", "/mcp/read-only", "/mcp/read-only/branches/x", "/mcp/analyst"]
# Arguments that pass validation, so that a refusal is for the project and not for the request.
VALID = {
    **dict.fromkeys(("name", "source", "target", "rule", "run", "commit", "column", "branch"), "x"),
    **dict.fromkeys(("elements", "columns"), ("x",)),
    **dict.fromkeys(("description", "brief", "draft", "question"), "x"),
    "facts": [{"record": "x", "fact": "x", "value": "x"}],
    "sql": "SELECT 1",
    "schedule": None,
    "changes": {},
    "mappings": {"x": "x"},
    "bindings": {"x": {}},
}
ENTRIES = {
    "sources": {"lake": "a.b.c"},
    "rules": {"valid": "true"},
    "targets": {"to": {"schema": "s"}},
    "nodes": {"kind": "x"},
    "kinds": {"valid": "true"},
    "connector_types": {"archetype": "x"},
    "policies": {"rowFilter": "true"},
    "endpoints": {"sql": "SELECT 1"},
    "reports": {"sql": "SELECT 1", "template": "x"},
}


def arguments(tool):
    values = VALID | {"entries": {"x": ENTRIES.get(tool.name.partition("_")[2], {})}}
    return {name: values[name] for name in tool.input_schema.get("required", ())} | (
        {"text": "a"} if tool.name == "upload_file" else {}
    )


def test_without_sign_in_every_address_gives_401(api):
    paths = [
        path for path in api._client.app.openapi()["paths"] if path.startswith("/api/governance/projects")
    ]
    assert len(paths) > 30
    for path in paths:
        for method in api._client.app.openapi()["paths"][path]:
            api("nobody", f"{method.upper()} {re.sub('{.*?}', 'x', path).removeprefix('/api')}", 401)
    for address in ADDRESSES:
        assert api._client.post(address, headers={"Authorization": "Bearer nobody"}).status_code == 401


def test_another_groups_project_does_not_exist_on_either_face(api):
    document = api._client.app.openapi()["paths"]
    routes = {
        each["operationId"]: (method, path) for path in document for method, each in document[path].items()
    }
    with in_process(api, "bob") as tools:
        assert tools("list_projects") == api("bob", "GET /governance/projects") == {"projects": []}
        in_project = [
            tool for tool in tools.listed().values() if "project" in tool.input_schema["properties"]
        ]
        assert len(in_project) > 60
        for tool in in_project:
            given = arguments(tool)
            assert "none of your groups has a project" in tools.refused(tool.name, project="shop", **given), (
                tool.name
            )
            method, path = routes[f"governance_{tool.name}"]
            rest = {name: value for name, value in given.items() if f"{{{name}}}" not in path}
            response = api._client.request(
                method,
                path.format_map(given | {"project": "shop", "branch": "main"}),
                headers={"Authorization": "Bearer bob"},
                **{"params" if method in ("get", "delete") else "json": rest},
            )
            assert response.status_code == 404 and "none of your groups" in response.text, tool.name
    api("bob", "POST /governance/projects", 403, {"name": "other", "ownerGroup": "sales"})


def test_the_read_only_surface_refuses_what_it_does_not_list(api):
    with in_process(api, "ann") as full, in_process(api, "ann", "/mcp/read-only", "legacy") as reader:
        every, reading = full.listed(), reader.listed()
        assert reading.keys() == {name for name, tool in every.items() if tool.annotations.read_only_hint}
        verbs = {name.partition("_")[0] for name in reading}
        assert not verbs & {
            "add",
            "update",
            "delete",
            "create",
            "run",
            "merge",
            "upload",
            "analyse",
            "propose",
        }
        for name in every.keys() - reading.keys():
            assert "has no tool" in reader.refused(name)
        assert "only a query" in reader.refused("query_lake", sql="CREATE SCHEMA warehouse.made")
        assert len(reader("get_log")["commits"]) == 1


def test_the_address_gives_the_branch_and_the_project(api):
    api("ann", "POST /governance/projects", body={"name": "other"})
    api("ann", f"POST {PROJECT}/branches", body={"name": "trial"})
    with in_process(api, "ann", "/mcp/branches/trial?project=shop") as trial, in_process(api, "ann") as main:
        trial("add_elements", entries={"email": {}})
        assert (trial("get_project")["name"], trial("get_branch")["name"]) == ("shop", "trial")
        assert trial("get_links")["mcp"] == "http://testserver/mcp/branches/trial?project=shop"
        assert "other, shop" in main.refused("query_elements")
        assert main("query_elements", project="shop")["entries"] == {}
        trial.confirmed("merge_branch")
        assert main("query_elements", project="shop")["entries"] == {"email": {}}


def test_a_stream_that_turns_out_too_large_is_refused(api):
    headers = {"Authorization": "Bearer ann", "Content-Type": "application/json"}
    response = api._client.post("/mcp", content=(b" " * 2**20 for _ in range(9)), headers=headers)
    assert (response.status_code, response.json()) == (413, {"error": "the body is larger than 8 MiB"})


def test_answers_are_bounded_and_errors_say_what_to_do(api):
    with in_process(api, "ann") as tools:
        tools("add_lists", entries={"codes": {"values": [f"code-{n}" for n in range(50_000)]}})
        answer = tools("query_lists")
        assert len(tools.text) <= MAX_ANSWER_BYTES and "too large" in answer["cut"]
        assert answer["entries"]["codes"]["values"][0] == "code-0"
        assert "did you mean add_elements?" in tools.refused("add_element")
        assert "entries.a.typ: unknown key; did you mean type?" in tools.refused(
            "add_elements", entries={"a": {"typ": "date"}}
        )
        assert "rules.broken" in tools.refused(
            "add_rules", entries={"broken": {"valid": "no_such_function(value)"}}
        )
        python = "def rule(value):\n    return True, value, ''"
        assert "trusted_groups" in tools.refused("add_rules", entries={"code": {"python": python}})


@pytest.fixture
def governed(api):
    """Sales is bound by a mask, which an administrator put on main after the branch began."""
    api("ann", f"POST {MAIN}/uploads", body={"name": "customers.csv", "source": "crm", "text": CUSTOMERS})
    api("ann", f"POST {MAIN}/sources/crm/analysis")
    api("ann", f"POST {PROJECT}/branches", body={"name": "trial"})
    api("admin", f"POST {MAIN}/policies", body={"entries": {"pii": {"masks": [{"columns": ["E-Mail"]}]}}})
    return api


def test_mains_policies_govern_samples_statistics_and_writes(governed):
    api, trial = governed, f"{PROJECT}/branches/trial"
    assert api("ann", f"GET {MAIN}/sources/crm/sample?limit=1")["rows"][0][1:3] == ["Ada  Lovelace", None]
    assert "ADA@example.com" in api("admin", f"GET {trial}/sources/crm/sample")["rows"][0]
    api("ann", f"GET {trial}/sources/crm/sample", 403)
    first = api("ann", f"GET {MAIN}/log")["commits"][-1]["id"]
    digest = api("admin", f"GET {MAIN}/sources")["entries"]["crm"]["digest"]
    assert "distinct" in str(api("admin", f"GET {trial}/diff?since={first}"))
    for at in (MAIN, trial):
        api("ann", f"GET {at}/sources/crm/analysis", 403)
        for read in ("sources", f"diff?since={first}", "export", "status"):
            answer = str(api("ann", f"GET {at}/{read}"))
            assert "distinct" not in answer and digest not in answer
        api("ann", f"POST {at}/elements", 403, {"entries": {"a": {}}})
        api("ann", f"POST {at}/sources/crm/mappings/proposals", 403)
    for request in (f"DELETE {MAIN}/policies/pii", f"DELETE {PROJECT}", f"POST {trial}/runs"):
        api("ann", request, 403)
    api("admin", f"PATCH {MAIN}/policies/pii", body={"changes": {"exempt": ["sales"]}})
    assert api("ann", f"GET {trial}/sources/crm/analysis")["columns"]["E-Mail"]["distinct"] == 5


def test_main_does_not_change_if_its_policies_cannot(api, monkeypatch):
    def fail(*_):
        raise UnavailableError("the policies could not be written")

    monkeypatch.setattr(api.services.policies, "set_project", fail)
    api("ann", f"POST {MAIN}/policies", 502, {"entries": {"none": {"rowFilter": "false"}}})
    assert api("ann", f"GET {MAIN}/policies")["entries"] == {}
