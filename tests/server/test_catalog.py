"""The catalog API and catalog grants, on a real server."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pytest

from airflow_nova.client import ApiError
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.iceberg.local_files import local_path
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings
from tests.support.bundles import notebook, unique, write_bundle
from tests.support.nova import json_lines, wait_for

NASTY = 'it\'s "é"; DROP TABLE x -- \\ ${run.id}\n*/'
# Each operation on a table, with the rest of a request that would do.
ON_A_TABLE = {
    "table_metadata": {},
    "table_documentation_get": {},
    "table_documentation_update": {"body": {"description": "x"}},
    "column_description_update": {"body": {"description": "x"}, "column": "id"},
    "table_history": {},
    "table_rollback": {"body": {"snapshot_id": "1"}},
}


@dataclass
class Table:
    lake: Lake
    name: TableName

    def call(self, client, operation, body=None, **path):
        path = {"ns": self.name.schema, "tbl": self.name.table} | path
        return client.call(operation, path, {"catalog": self.name.catalog}, body)

    def document(self, client, **body):
        return self.call(client, "table_documentation_update", body)

    def describe(self, client, column, **body):
        return self.call(client, "column_description_update", body, column=column)

    def load(self):
        return self.lake.find_table(self.name)


@contextmanager
def refused(status, words=""):
    with pytest.raises(ApiError) as raised:
        yield
    assert (raised.value.status, words in raised.value.message) == (status, True), raised.value


def grant(client, catalog, group, verb):
    return client.call("catalog_grants_set", {"name": catalog, "group": group}, body={"verb": verb})


def audited(server, subject):
    events = server.client.call("audit_list", query={"subject": str(subject)})["events"]
    return [(event["action"], event["outcome"]) for event in reversed(events)]


def measured(client, catalog, until=lambda row: not row["pending"]):
    def probe():
        rows = client.call("catalog_metrics_get")["catalogs"]
        return next((row for row in rows if row["name"] == catalog and until(row)), None)

    return wait_for(probe)


@pytest.fixture(scope="module")
def lake(server):
    return Lake(Settings(server.path))


@pytest.fixture(scope="module")
def groups(server):
    return {role: server.group(verb=None) for role in ("owner", "manage", "select", "browse", "outsider")}


@pytest.fixture(scope="module")
def people(server, groups):
    return {role: server.user(group) for role, group in groups.items()}


@pytest.fixture(scope="module")
def new_catalog(server, groups, lake):
    made = []

    def create(name=None, **body):
        made.append(name or unique("c"))
        server.client.call("catalogs_create", body={"name": made[-1], "owner": groups["owner"], **body})
        return made[-1]

    yield create
    with closing(sqlite3.connect(server.path / "lake/catalog.db")) as database, database:
        for table in ("iceberg_tables", "iceberg_namespace_properties"):
            database.executemany(f"DELETE FROM {table} WHERE catalog_name = ?", [(name,) for name in made])
    for name in made:
        server.client.call("catalogs_delete", {"name": name})


@pytest.fixture(scope="module")
def catalog(new_catalog, groups, people, lake):
    name = new_catalog()
    for verb in ("manage", "select", "browse"):
        grant(people["owner"], name, groups[verb], verb)
    lake.create_schema(name, "s")
    return name


@pytest.fixture
def table(lake, catalog):
    name = TableName(catalog, "s", unique("t"))
    columns = pa.schema({"id": pa.int64(), 'km/h "x"; --': pa.string(), "tags": pa.list_(pa.string())})
    lake.catalog(catalog).create_table(name[1:], columns)
    return Table(lake, name)


def test_catalogs_are_listed_by_layer_and_then_by_name(server, new_catalog, groups):
    group = server.group(verb=None)
    person = server.user(group)
    assert person.call("catalogs_list") == {"catalogs": [], "default": "warehouse"}
    names = [new_catalog(unique("z"), layer="bronze"), new_catalog("gold"), new_catalog(unique("a"))]
    for name in names:
        grant(server.client, name, group, "browse")
    listed = person.call("catalogs_list")["catalogs"]
    assert len({one.pop("id") for one in listed}) == 3
    assert listed == [
        {"name": names[0], "layer": "bronze"},
        {"name": "gold", "layer": "gold"},
        {"name": names[2]},
    ]
    assert [row["name"] for row in person.call("catalog_metrics_get")["catalogs"]] == names
    assert person.call("warehouse_info") in server.client.call("catalogs_list")["catalogs"]


def test_a_hidden_catalog_shows_nowhere(server, people, catalog, table):
    insider = server.user(server.group(verb="browse"))
    measured(people["owner"], catalog)
    for operation in ("catalogs_list", "catalog_metrics_get", "catalog_grants_list"):
        assert [one["name"] for one in insider.call(operation)["catalogs"]] == ["warehouse"]
    assert insider.call("catalog_search", query={"q": table.name.table})["matches"] == []
    with refused(403, "no catalog"):
        people["outsider"].call("catalog_metrics_get")
    with refused(403):
        people["outsider"].call("namespaces_list")


@pytest.mark.parametrize("operation", ["namespaces_list", "tables_list", "catalog_search", *ON_A_TABLE])
def test_the_catalog_and_the_names_are_checked(people, catalog, operation):
    extra = dict(ON_A_TABLE.get(operation, {}))
    body, names = extra.pop("body", None), people["owner"].operations[operation].path_names

    def call(who, catalog, **path):
        path = dict.fromkeys(names, "nope") | extra | path
        people[who].call(operation, path, {"catalog": catalog, "q": "x"}, body)

    with refused(400, "lower-case"):
        call("owner", "Not_one")
    with refused(404, "catalog"):
        call("owner", "absent")
    with refused(403):
        call("outsider", catalog)
    for key in {"ns", "tbl"} & set(names):
        for text in ("a/b", "..", "a\0", "x" * 256):
            with refused(400, "single path segment"):
                call("owner", catalog, **{key: text})
    if names:
        # The engine is what finds out that there is no table to query.
        with refused(400 if operation in ("table_history", "table_rollback") else 404, "does not exist"):
            call("owner", catalog)


def test_listing_and_search_among_thousands_of_tables(server, people, new_catalog, lake):
    name, owner = new_catalog(), people["owner"]
    lake.create_schema(name, "empty")
    location = lake.catalog(name).create_table("empty.seed", pa.schema({"id": pa.int64()})).metadata_location
    lake.catalog(name).drop_table("empty.seed")

    def register(names):
        columns = "catalog_name, table_namespace, table_name, metadata_location"
        with closing(sqlite3.connect(server.path / "lake/catalog.db")) as database, database:
            rows = [(name, *each, location) for each in names]
            database.executemany(f"INSERT INTO iceberg_tables ({columns}) VALUES (?, ?, ?, ?)", rows)

    def search(q, **query):
        answer = owner.call("catalog_search", query={"catalog": name, "q": q, **query})
        return [f"{one['namespace']}.{one['table']}" for one in answer["matches"]], answer["truncated"]

    register((f"s{n % 50:02}", f"Orders_{n:04}") for n in reversed(range(5000)))
    namespaces = owner.call("namespaces_list", query={"catalog": name})["namespaces"]
    assert namespaces == [["empty"], *([f"s{n:02}"] for n in range(50))]
    assert owner.call("tables_list", {"ns": "empty"}, {"catalog": name}) == {"identifiers": []}
    assert owner.call("tables_list", {"ns": "s07"}, {"catalog": name})["identifiers"] == [
        {"namespace": ["s07"], "name": f"Orders_{n:04}"} for n in range(7, 5000, 50)
    ]
    assert owner.call("catalog_search", query={"catalog": name, "q": " 4999  S49.orders "}) == {
        "query": "4999  S49.orders",
        "matches": [{"catalog": name, "namespace": "s49", "table": "Orders_4999"}],
        "truncated": False,
    }
    assert search("orders", limit=-3) == (["s00.Orders_0000"], True)
    assert search("4999", limit=1) == (["s49.Orders_4999"], False)
    assert [len(search("orders", **query)[0]) for query in ({}, {"limit": 10**30})] == [20, 100]
    assert search("%") == ([], False)
    for q in (None, "  ", "x" * 101):
        with refused(400, "q:"):
            search(q)
    assert {"schemas": 51, "tables": 5000, "truncated": True}.items() <= measured(owner, name).items()
    register((f"t{n:02}", "late") for n in range(50))
    assert search("t49.late") == ([], True)


def test_metrics_answer_from_the_last_numbers(server, people, new_catalog, lake):
    group = server.group(verb=None)
    person, name, broken = server.user(group), new_catalog(), new_catalog()
    tables = {}
    for each in (name, broken):
        lake.create_schema(each, "s")
        people["owner"].query(f"CREATE TABLE {each}.s.t AS SELECT * FROM (VALUES 1, 2, 3) AS v (n)")
        tables[each] = lake.find_table(TableName(each, "s", "t"))
        grant(server.client, each, group, "browse")
    local_path(tables[broken].metadata_location).write_text("{")
    zeros = {"schemas": 0, "tables": 0, "records": 0, "sizeBytes": 0}
    unread = zeros | {"truncated": False, "lastCommitMs": None, "updatedAt": None}
    first = person.call("catalog_metrics_get")
    assert first["catalogs"] == [{"name": each, "pending": True, **unread} for each in sorted(tables)]
    assert first["totals"] == zeros | {"catalogs": 0}

    row, never = measured(person, name), measured(person, broken)
    size = sum(task.file.file_size_in_bytes for task in tables[name].scan().plan_files())
    counts = {"schemas": 1, "tables": 1, "records": 3, "sizeBytes": size}
    assert (counts | {"lastCommitMs": tables[name].current_snapshot().timestamp_ms}).items() <= row.items()
    assert row["updatedAt"] >= first["generatedAt"] - 1000 and "error" not in row
    assert "storage failed" in never["error"] and unread.items() <= never.items()
    assert person.call("catalog_metrics_get")["totals"] == counts | {"catalogs": 2}

    local_path(tables[name].metadata_location).unlink()
    with refused(403):
        people["owner"].call("catalog_metrics_refresh")
    accepted = server.client.request("POST", "/api/catalog/metrics/refresh")
    assert (accepted.status_code, accepted.json()) == (202, {"accepted": True})
    with refused(429, "the numbers were refreshed less than a minute ago"):
        server.client.call("catalog_metrics_refresh")
    assert row.items() < measured(person, name, until=lambda row: "error" in row).items()
    for operation in ("table_metadata", "table_documentation_get"):
        with refused(502):
            Table(lake, TableName(name, "s", "t")).call(person, operation)


def test_metadata_holds_no_secret_and_no_values_for_those_who_only_browse(people, table):
    stored = table.load()
    with stored.update_spec() as spec:
        spec.add_identity("id")
    stored.transaction().set_properties({"write.summary.partition-limit": "10"}).commit_transaction()
    stored.append(pa.table({"id": [424242424242]}), snapshot_properties={"job.token": "hunter2"})
    secrets = {"s3.secret-access-key": "hunter2", "origin": "postgresql://etl:hunter2@db/shop"}
    stored.transaction().set_properties(secrets).commit_transaction()

    answer = table.call(people["select"], "table_metadata")
    assert answer["metadata-location"] == stored.metadata_location
    on_disk = local_path(stored.metadata_location).read_text()
    for secret in reversed(secrets.values()):
        on_disk = on_disk.replace(secret, "***")
    assert answer["metadata"] == json.loads(on_disk) and "424242424242" in on_disk
    browsed = table.call(people["browse"], "table_metadata")
    assert browsed["metadata"]["snapshots"][0]["summary"]["total-records"] == "1"
    assert "hunter2" not in str(browsed) and "424242424242" not in str(browsed)
    assert table.call(people["select"], "table_history")["rows"][0][4]["job.token"] == "***"
    with refused(400, "needs `select`"):
        table.call(people["browse"], "table_history")


def test_a_table_is_claimed_and_then_edited_by_its_owners(server, people, groups, table):
    writer, mine = people["manage"], groups["manage"]
    blank = table.call(writer, "table_documentation_get")
    assert {"description": None, "tags": [], "owner": None, "domain": None, "canEdit": True}.items() < (
        blank.items()
    )
    assert blank["columns"][0] == {"name": "id", "type": "long", "description": None}
    assert json.loads(blank["columns"][2]["type"])["element"] == "string"
    assert not table.call(people["select"], "table_documentation_get")["canEdit"]
    with refused(403, "`write`"):
        table.document(people["select"], owner=groups["select"])
    for claim in ({}, {"owner": None}, {"owner": groups["owner"]}):
        with refused(400, "has no owner"):
            table.document(writer, description="x", **claim)

    edited = table.document(writer, owner=mine, description=NASTY, tags=["pii", "core"], domain="sales")
    assert edited == table.call(writer, "table_documentation_get")
    assert (edited["description"], edited["tags"], edited["owner"]) == (NASTY, ["core", "pii"], mine)
    assert table.load().properties == {
        "comment": NASTY,
        "stardelt.tags": "core,pii",
        "stardelt.owner": mine,
        "stardelt.domain": "sales",
    }
    location = table.load().metadata_location
    assert table.document(writer) == table.document(writer, tags=["core", "pii"]) == edited
    assert table.load().metadata_location == location
    with refused(403, "only the owner group and administrators may edit"):
        table.document(people["owner"], owner=groups["owner"])
    with refused(403, "only the owner group and administrators may edit"):
        table.describe(people["owner"], "id", description="x")
    table.document(server.client, description=" \n", tags=[], domain=None)
    assert table.load().properties == {"stardelt.owner": mine}
    assert {("table.document", "ok"), ("table.document", "refused:Forbidden")} < set(
        audited(server, table.name)
    )


def test_documentation_has_limits(people, groups, table):
    most = {"description": "é" * 4000, "tags": [f"t{n:02}" for n in range(20)], "domain": "d" * 40}
    assert most.items() < table.document(people["owner"], owner=groups["owner"], **most).items()
    for field, values in {
        "description": ["x" * 4001, "\0"],
        "tags": [[*most["tags"], "more"], ["a", "a"], ["a,b"], ["A"], ["a\n"], ["t" * 33]],
        "owner": ["", "a b"],
        "domain": ["", "d" * 41],
    }.items():
        for value in values:
            with refused(400, f"{field}:"):
                table.document(people["owner"], **{field: value})
    with refused(422):
        table.document(people["owner"], tags="a")
    with refused(400, "description:"):
        table.describe(people["owner"], "id", description="x" * 4001)


def test_of_two_claims_at_once_one_wins(people, groups, table):
    with ThreadPoolExecutor() as pool:
        claims = {
            groups[role]: pool.submit(table.document, people[role], owner=groups[role])
            for role in ("owner", "manage")
        }
    assert claims.pop(table.load().properties["stardelt.owner"]).result()["canEdit"]
    assert [claim.exception().status for claim in claims.values()] == [403]


def test_an_edit_gives_up_on_a_table_that_stays_busy(people, groups, table):
    with table.lake.table_lock(table.name), refused(502, "the catalog is busy, try again"):
        table.document(people["owner"], owner=groups["owner"])


def test_a_columns_name_and_description_stay_text(people, table):
    writer, column = people["manage"], table.load().schema().fields[1].name
    assert table.describe(writer, column, description=NASTY)["columns"][1]["description"] == NASTY
    assert table.load().schema().fields[1].doc == NASTY
    assert writer.call("query_log_list")["items"][0]["source"] == "nova-catalog"
    assert table.describe(writer, column)["columns"][1]["description"] == NASTY
    assert table.describe(writer, column, description=None)["columns"][1]["description"] is None
    with refused(404, "no column"):
        table.describe(writer, "ID", description="x")
    with refused(403, "`write`"):
        table.describe(people["select"], "id", description="x")


def test_a_name_in_upper_case_does_not_reach_its_twin(people, table):
    twin = Table(table.lake, table.name._replace(table=table.name.table.upper()))
    table.lake.catalog(twin.name.catalog).create_table(twin.name[1:], pa.schema({"id": pa.int64()}))
    with refused(400, "lower-case"):
        twin.describe(people["owner"], "id", description="x")
    assert table.load().schema().fields[0].doc is None


def test_documentation_survives_a_replace(server, people, groups, table, tmp_path):
    table.document(people["owner"], owner=groups["owner"], description="Kept", tags=["a"])
    table.describe(people["owner"], "id", description="Kept too")
    sink = {"catalog": table.name.catalog, "schema": "s"}
    tasks = [
        {"name": "load", "ingest": {"from": {"files": "data/*"}, "to": sink}},
        {"name": "sql", "dependsOn": ["load"], "sql": "SELECT 'b' AS id", "into": {"table": str(table.name)}},
    ]
    files = {f"data/{table.name.table}.csv": "id,more\n1,2\n"}
    server.nova("run", write_bundle(tmp_path, [{"name": "replace", "tasks": tasks}], files))
    after = table.call(people["owner"], "table_documentation_get")
    assert (after["description"], after["tags"], after["owner"]) == ("Kept", ["a"], groups["owner"])
    assert after["columns"] == [{"name": "id", "type": "string", "description": "Kept too"}]


def test_history_and_rollback(server, people, table):
    owner = people["owner"]
    for n in (1, 2):
        owner.query(f"INSERT INTO {table.name} (id) VALUES ({n})")
    first, second = (str(snapshot.snapshot_id) for snapshot in table.load().snapshots())
    history = table.call(people["select"], "table_history")
    assert [column["name"] for column in history["columns"]] == [
        *("committed_at", "snapshot_id", "parent_id", "operation", "summary")
    ]
    assert [row[1:4] for row in history["rows"]] == [[second, first, "append"], [first, None, "append"]]

    with refused(403, "only the catalog owner group or administrators may roll back"):
        table.call(people["manage"], "table_rollback", {"snapshot_id": first})
    for wrong in ("1) --", "", "-1", "9" * 19, "٣", 1.5, "7"):
        with refused(400, "snapshot"):
            table.call(owner, "table_rollback", {"snapshot_id": wrong})
    with refused(422):
        table.call(owner, "table_rollback", {})
    assert table.call(owner, "table_rollback", {"snapshot_id": first})["truncated"] is False
    assert owner.query(f"SELECT id FROM {table.name}")["rows"] == [[1]]
    table.call(server.client, "table_rollback", {"snapshot_id": int(second)})
    assert owner.query(f"SELECT count(*) FROM {table.name}")["rows"] == [[2]]
    assert audited(server, table.name)[-1] == ("table.rollback", "ok")


def test_administrators_create_and_delete_catalogs(server, people, groups):
    name, admin, owner = unique("c"), server.client, people["owner"]
    body = {"name": name, "owner": groups["owner"]}
    with refused(403):
        owner.call("catalogs_create", body=body)
    for status, wrong in [
        (400, {"name": "system"}),
        (400, {"name": "a_b"}),
        (400, {"layer": "tin"}),
        (404, {"owner": "nobody"}),
        (409, {"name": "warehouse"}),
    ]:
        with refused(status):
            admin.call("catalogs_create", body=body | wrong)
    assert admin.call("catalogs_create", body=body) == body | {"layer": None, "grants": []}
    owner.query(f"CREATE SCHEMA {name}.s")
    for client, catalog, status in [(owner, name, 403), (admin, name, 409), (admin, "warehouse", 409)]:
        with refused(status):
            client.call("catalogs_delete", {"name": catalog})
    owner.query(f"DROP SCHEMA {name}.s")
    server.nova("catalog", "delete", name)
    with refused(404):
        admin.call("catalogs_delete", {"name": name})
    assert [action for action, outcome in audited(server, name) if outcome == "ok"] == [
        *("catalog.create", "catalog.delete")
    ]


def test_owners_grant_and_hand_over(server, people, groups, new_catalog):
    name, owner, other = new_catalog(layer="silver"), people["owner"], people["outsider"]
    path = {"name": name, "group": groups["outsider"]}

    def seen(client):
        return next(one for one in client.call("catalog_grants_list")["catalogs"] if one["name"] == name)

    grant(owner, name, groups["browse"], "browse")
    grant(owner, name, groups["outsider"], "browse")
    with refused(400, "needs `create`"):
        other.query(f"CREATE SCHEMA {name}.s")
    assert len(grant(owner, name, groups["outsider"], "manage")["grants"]) == 2
    other.query(f"CREATE SCHEMA {name}.s")
    assert seen(other)["grants"] == [{"group": groups["outsider"], "verb": "manage"}]
    with refused(403):
        grant(other, name, groups["select"], "select")
    with refused(403):
        other.call("catalog_grants_revoke", path)
    with refused(403):
        other.call("catalogs_update", {"name": name}, body={"owner": groups["outsider"]})
    with refused(400, "verb:"):
        grant(owner, name, groups["select"], "all")
    with refused(404, "no group"):
        grant(owner, name, "nobody", "select")
    for status, wrong in [(400, {"owner": None}), (404, {"owner": "nobody"}), (400, {"layer": "tin"})]:
        with refused(status):
            owner.call("catalogs_update", {"name": name}, body=wrong)
    owner.call("catalog_grants_revoke", path)
    with refused(403):
        other.call("namespaces_list", query={"catalog": name})
    with refused(404, "no grant"):
        owner.call("catalog_grants_revoke", path)
    server.nova(
        "catalog", "update", name, "--owner", groups["select"], "--layer", "none", **owner.environment
    )
    assert (seen(people["select"])["owner"], seen(people["select"])["layer"]) == (groups["select"], None)
    with refused(403):
        owner.call("namespaces_list", query={"catalog": name})
    assert {action for action, outcome in audited(server, name) if outcome == "ok"} == {
        *("catalog.create", "catalog.grant", "catalog.revoke", "catalog.update")
    }


def test_a_pipeline_is_bound_by_its_groups_grants(server, groups, lake, tmp_path):
    name = unique("c")
    server.nova("catalog", "create", name, "--owner", groups["owner"], "--layer", "gold")
    server.client.query(f"CREATE SCHEMA {name}.s")
    server.client.query(f"CREATE TABLE {name}.s.t AS SELECT 1 AS id")
    read = f"SELECT * FROM {name}.s.t"
    tasks = [
        {"name": "sql", "sql": read},
        {"name": "quality", "quality": [{"table": f"{name}.s.t", "unique": ["id"]}]},
        {"name": "ingest", "ingest": {"from": {"files": "data/*"}, "to": {"catalog": name, "schema": "raw"}}},
        {"name": "notebook", "notebook": {"file": "n.ipynb"}},
    ]
    files = {"data/u.csv": "id\n1\n", "n.ipynb": notebook(f"from airflow_nova import sql; sql({read!r})")}

    def deploy(tasks, code):
        write_bundle(tmp_path, [{"name": name, "options": {"retries": 0}, "tasks": tasks}], files)
        return server.nova("bundle", "deploy", tmp_path, "-t", "prod", code=code).stderr

    # An administrator deploys, and it is still the group's grants that count.
    assert "pipeline-data needs `select`" in deploy(tasks[:1], code=2)
    grant(server.client, name, "data", "select")
    assert "pipeline-data needs" in deploy(tasks, code=2)
    assert "data=create" in server.nova("catalog", "grant", name, "data", "create").stdout
    deploy(tasks, code=0)
    server.nova("catalog", "revoke", name, "data")
    listed = json_lines(server.nova("catalog", "list", "--json").stdout)
    assert {"name": name, "owner": groups["owner"], "layer": "gold", "grants": []} in listed

    run_id = server.trigger(name)
    assert server.finished(name, run_id) == "failed"
    results = server.results(name, run_id)["tasks"]
    for task in tasks:
        assert "access denied: pipeline-data needs" in str(results[task["name"]]), results
    assert not lake.has_schema(name, "raw")
    server.client.call("pipelines_delete", {"namespace": "nova", "name": name})
    server.client.query(f"DROP SCHEMA {name}.s CASCADE")
    server.client.call("catalogs_delete", {"name": name})
