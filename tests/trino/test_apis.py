"""The catalog, query and lineage routes with Trino as the engine."""

from tests.support.people_api import PeopleApi


def test_the_routes_that_run_sql(shared, schema):
    api, namespace = PeopleApi(shared), schema.partition(".")[2]
    table = f"/catalog/tables/{namespace}/copy"

    def query(sql, person="admin", status=200):
        return api(person, "POST /query", status, {"sql": sql})

    query(f"CREATE TABLE {schema}.source AS SELECT 1 AS n")
    query(f"CREATE TABLE {schema}.copy AS SELECT n + 1 AS m FROM {schema}.source")
    query(f"INSERT INTO {schema}.copy VALUES 3")
    # The embedded engine refuses this function.
    assert query(f"SELECT approx_distinct(m) FROM {schema}.copy")["rows"] == [[2]]
    assert "access denied" in query(f"SELECT * FROM {schema}.copy", "bob", 400)["error"]
    assert (
        api("admin", "POST /pipelines/check", body={"sql": f"SELECT nope FROM {schema}.copy"})["ok"] is False
    )

    api("admin", f"PUT {table}/documentation", body={"owner": "data"})
    described = api("admin", f"PUT {table}/columns/m/description", body={"description": "it's m"})
    assert described["columns"][0]["description"] == "it's m"
    _, first = api("admin", f"GET {table}/history")["rows"]
    api("admin", f"POST {table}/rollback", body={"snapshot_id": first[1]})
    assert query(f"SELECT m FROM {schema}.copy")["rows"] == [[2]]

    [match] = api("admin", f"GET /catalog/search?q={namespace}+copy")["matches"]
    assert match["table"] == "copy"
    [edge] = api("admin", f"GET /lineage?catalog=warehouse&schema={namespace}&table=copy&columns=true")[
        "edges"
    ]
    assert (edge["from"], edge["to"], edge["columnsComplete"]) == (f"{schema}|source", f"{schema}|copy", True)
