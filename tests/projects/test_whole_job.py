"""The official MCP client does the whole job on a real Airflow, by tools alone."""

import httpx

from tests.projects.support import CUSTOMERS, connected
from tests.support.bundles import unique
from tests.support.nova import wait_for


def finished(tools, run):
    def ended():
        now = tools("get_run", run=run["id"], waitSeconds=20)
        return now["state"] not in ("queued", "running") and now

    run = wait_for(ended)
    assert run["state"] == "success", (
        run,
        tools("read_task_log", pipeline=run["pipeline"], runId=run["pipelineRunId"], task="run"),
    )
    return run


def build_recipe(tools, schema):
    assert "upload_file" in tools("get_status")["nextStep"]
    tools("upload_file", name="customers.csv", source="crm", text=CUSTOMERS)
    assert "analyse_source" in tools("get_status")["nextStep"]
    assert tools("analyse_source", name="crm")["columns"]["Country"]["distinct"] == 4
    tools("add_lists", entries={"countries": {"values": ["DE", "FR"], "aliases": {"Germany": "DE"}}})
    elements = {
        "customer_id": {"type": "bigint"},
        "full_name": {},
        "email": {"rules": ["email"]},
        "land": {"list": "countries"},
        "age": {"type": "integer"},
    }
    tools("add_elements", entries=elements)
    proposed = tools("propose_mappings", source="crm")
    assert proposed["added"]["E-Mail"]["element"] == "email"
    if "Country" in proposed["added"]:
        tools("delete_mappings", source="crm", columns=["Country"])
    tools("add_mappings", source="crm", mappings={"Country": "land"})
    assert tools("query_mappings", source="crm")["total"] == 5
    tools("add_rules", entries={"adult": {"valid": "value >= 18", "message": "is a minor"}})
    tools("attach_rule", rule="adult", elements=["age"])
    tools("attach_default_rules")
    tools("add_targets", entries={"clean": {"to": {"schema": schema}, "table": "customers"}})
    tools("bind_elements", target="clean", bindings={"land": {"column": "country"}})
    tools("assemble_chain", source="crm", target="clean")
    assert len(tools("list_data_points")["dataPoints"]) == 3
    assert tools("get_status")["nextStep"] == "Call run_project."


def test_the_whole_job(server):
    person, project, schema = server.user(server.group()), unique("p"), unique("s")
    token, table = person.environment["NOVA_TOKEN"], f"warehouse.{schema}.customers"
    with (
        connected(f"{server.url}/mcp", token) as main,
        connected(f"{server.url}/mcp/branches/lenient", token, mode="legacy") as branch,
        connected(f"{server.url}/mcp/analyst", token) as analyst,
    ):

        def ids(suffix=""):
            return [
                row[0]
                for row in main("query_lake", sql=f"SELECT customer_id FROM {table}{suffix} ORDER BY 1")[
                    "rows"
                ]
            ]

        pipeline = main("create_project", name=project)["pipeline"]
        build_recipe(main, schema)
        main("create_branch", name="lenient")
        branch("update_rule", name="adult", changes={"valid": "value >= 16"})
        first, trial = main("run_project"), branch("run_project")
        # Saved while both are under way, and part of neither.
        branch("update_list", name="countries", changes={"values": ["DE", "FR", "Atlantis"]})
        first, trial = finished(main, first), finished(branch, trial)
        assert first["counts"] == {"clean": {"read": 5, "written": 2, "rejected": 3, "deduplicated": 0}}
        assert (ids(), ids("_sandbox_branch_lenient")) == ([1, 5], [1, 3, 5])
        invalid = main("read_invalid_rows", run=first["id"])
        rule = [column["name"] for column in invalid["columns"]].index("_nova_rule")
        assert [row[rule] for row in invalid["rows"]] == ["email", "adult", "countries"]

        paths = ["rules/adult/valid", "lists/countries/values"]
        assert sorted(change["path"] for change in branch("get_diff")["changes"]) == sorted(paths)
        merge = branch.confirmed("merge_branch")
        # Started as the schedule would start it, so it runs main.
        plain = main("start_pipeline", pipeline=pipeline)
        old = finished(main, main("run_project", commit=first["commit"]))
        assert server.finished(pipeline, plain["runId"]) == "success"
        assert (ids(), ids(f"_sandbox_{old['sandbox']}")) == ([1, 3, 4, 5], [1, 5])
        assert {(run["branch"], run["commit"], run["sandbox"]) for run in main("query_runs")["runs"]} == {
            ("main", first["commit"], None),
            ("lenient", trial["commit"], "branch_lenient"),
            ("main", merge["commit"], None),
            ("main", first["commit"], f"commit_{first['commit']}"),
        }
        assert "has replaced" in main.refused("read_invalid_rows", run=first["id"])

        assert list(analyst("list_final_tables")["tables"]) == [table]
        answer = analyst(
            "query_final_tables", sql=f"SELECT full_name, email, country FROM {table} ORDER BY 1", limit=1
        )
        assert (answer["rows"], answer["hasMore"]) == ([["Ada Lovelace", "ada@example.com", "DE"]], True)
        for other in (first["invalid"]["crm"], f"{table}_sandbox_branch_lenient"):
            sql = f"SELECT (SELECT count(*) FROM {other}) FROM {table}"
            assert "not one of the project's final tables" in analyst.refused("query_final_tables", sql=sql)
        assert "has no tool" in analyst.refused("query_lake", sql="SELECT 1")

        branch("update_rule", name="adult", changes={"valid": "value >= 30"})
        assert finished(branch, branch("run_project", overwriteTargets=True))["sandbox"] is None
        assert ids() == [1, 5]

        policy = {"rowFilter": "land = 'FR'", "masks": [{"columns": ["email"]}]}
        at = {"project": project, "branch": "main"}
        server.client.call("governance_add_policies", at, body={"entries": {"french": policy}})
        assert analyst("query_final_tables", sql=f"SELECT customer_id, email FROM {table}")["rows"] == [
            [5, None]
        ]
        assert ids("_sandbox_branch_lenient") == [5]
        assert "bob-at-example" not in str(main("read_invalid_rows", run=trial["id"]))


def test_mcp_needs_a_token(server):
    response = httpx.post(f"{server.url}/mcp", json={}, trust_env=False)
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
