"""Two groups and an administrator. The routes come from the OpenAPI documents, so that none is missed."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import distribution

import httpx
import pytest
import yaml

from airflow_nova.client import ApiError
from tests.support.bundles import unique, write_bundle
from tests.support.nova import wait_for

TASK = "work"
STATE_KEY = "nova_token_digest"


def airflow_routes():
    folder = distribution("apache-airflow-core").locate_file("airflow/api_fastapi/core_api/openapi")
    for file in ("v2-rest-api-generated.yaml", "_private_ui.yaml"):
        yield from routes(yaml.load((folder / file).read_text(), yaml.CSafeLoader))


def routes(document):
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            # Signing out would end the token.
            if not path.endswith("/logout"):
                query = {
                    p["name"]: p.get("required")
                    for p in operation.get("parameters", ())
                    if p["in"] == "query"
                }
                yield method.upper(), path, query


AIRFLOW_ROUTES = list(airflow_routes())


@dataclass
class Side:
    """A group with one member and one pipeline that has run."""

    group: str
    user: str
    http: httpx.Client
    pipeline: str
    run_id: str
    table: str

    @property
    def dag(self):
        return f"nova__{self.pipeline}"

    @property
    def values(self):
        """For the placeholders of routes. Any other gets a 1."""
        return {
            **dict.fromkeys(("dag_id", "dag_ids"), self.dag),
            **dict.fromkeys(("run_id", "dag_run_id", "run_ids"), self.run_id),
            **dict.fromkeys(("task_id", "task"), TASK),
            **dict.fromkeys(("start_date", "end_date"), "2020-01-01T00:00:00Z"),
            "namespace": "nova",
            "name": self.pipeline,
            "group": self.group,
            "key": STATE_KEY,
            "xcom_key": "return_value",
            "map_index": -1,
            "bundle_name": "nova",
            "node_id": f"dag:{self.dag}",
        }

    def shown_in(self, response):
        """An answer may repeat what the request said."""
        asked = str(response.request.url) + response.request.content.decode()
        marks = (self.pipeline, self.run_id, self.table, self.group)
        return [
            mark for mark in marks if mark in response.text and (response.is_success or mark not in asked)
        ]


def send(http, method, path, query, values, **options):
    url = re.sub(r"\{(\w+)\}", lambda match: str(values.get(match[1], 1)), path)
    params = {name: values.get(name, 1) for name, needed in query.items() if needed}
    return http.request(method, url, params=params, **options)


def session(server, token):
    return httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {token}"}, timeout=60)


@pytest.fixture(scope="module")
def admin(server):
    with session(server, (server.path / "admin.token").read_text()) as http:
        yield http


@pytest.fixture(scope="module")
def sides(server, admin, tmp_path_factory):
    """The first member is as `nova user create` makes them. The second is also one of Airflow's operators."""
    made = []
    for _ in range(2):
        group, user, name, schema = server.group(), unique("u"), unique("p"), unique("s")
        server.client.call("users_create", body={"name": user, "password": unique("pw"), "groups": [group]})
        token = server.client.call("users_token_create", {"name": user})["token"]
        task = {"name": TASK, "sql": "SELECT 1 AS n", "into": {"table": f"warehouse.{schema}.t"}}
        bundle = write_bundle(
            tmp_path_factory.mktemp("bundle"), [{"name": name, "tasks": [task]}], group=group
        )
        server.nova("bundle", "deploy", bundle, "-t", "prod", NOVA_URL=server.url, NOVA_TOKEN=token)
        side = Side(group, user, session(server, token), name, unique("r"), schema)
        run = {"dag_run_id": side.run_id, "logical_date": None}
        side.http.post(f"/api/v2/dags/{side.dag}/dagRuns", json=run).raise_for_status()
        made.append(side)
    roles = {"roles": [{"name": "Op"}, {"name": side.group}]}
    admin.patch(f"/auth/fab/v1/users/{side.user}?update_mask=roles", json=roles).raise_for_status()
    assert side.http.get("/api/me").json()["roles"] == ["Op"]
    for side in made:
        assert server.finished(side.pipeline, side.run_id) == "success"
    yield made
    for side in made:
        side.http.delete(f"/api/pipelines/nova/{side.pipeline}")
        side.http.close()


@pytest.fixture(params=["new user", "operator"])
def pair(request, sides):
    """An outsider, and the other side."""
    return sides if request.param == "new user" else sides[::-1]


def readings(side):
    """Each GET route of Airflow: for this side's things, and with the wildcard for the DAG and the run."""
    for method, path, query in AIRFLOW_ROUTES:
        if method == "GET":
            query = query | ({"interval": True} if "interval" in query else {})
            yield path, query, side.values
            if "dag_id" in query or "dag_ids" in query:
                yield path, query | dict.fromkeys({"dag_id", "dag_ids"} & set(query), True), side.values
            if "{dag_id}" in path or query.get("dag_id"):
                yield path, query, side.values | {"dag_id": "~"}
            if "{dag_run_id}" in path:
                yield path, query, side.values | {"dag_id": "~", "dag_run_id": "~", "task_id": "~"}


def test_no_answer_of_airflow_shows_the_other_group(pair):
    outsider, other = pair
    for path, query, values in readings(other):
        response = send(outsider.http, "GET", path, query, values)
        assert not other.shown_in(response), response.url
        if "{dag_id}" in path and values["dag_id"] != "~":
            assert response.status_code == 403, response.url


def test_the_same_routes_show_a_pipeline_to_its_group_and_to_administrators(admin, sides):
    side = sides[0]
    run = f"/api/v2/dags/{side.dag}/dagRuns/{side.run_id}"
    for http in (side.http, admin):
        for url in (
            f"/api/v2/dags?dag_id_pattern={side.dag}",
            f"/ui/dags?dag_id_pattern={side.dag}",
            f"/api/v2/dagSources/{side.dag}",
            f"/api/v2/dagStats?dag_ids={side.dag}",
            f"/api/v2/dags/~/dagRuns?run_id_pattern={side.run_id}",
            f"/api/v2/dags/~/dagRuns/~/taskInstances?dag_id_pattern={side.dag}",
            f"{run}/taskInstances/{TASK}/logs/1",
            f"{run}/taskInstances/{TASK}/xcomEntries",
            f"/ui/grid/runs/{side.dag}",
            f"/api/pipelines/nova/{side.pipeline}",
        ):
            assert side.shown_in(http.get(url).raise_for_status()), url


def test_records_that_go_by_a_number_are_closed_too(server, admin, sides):
    """Nova's DAGs give no import error, warning or Airflow backfill by themselves, so these are planted."""
    owner, outsider = sides
    at = "2020-01-01 00:00:00.000000"
    records = {
        "import_error": {
            "timestamp": at,
            "filename": f"{owner.pipeline}.py",
            "bundle_name": "nova",
            "stacktrace": "x",
        },
        "dag_warning": {
            "timestamp": at,
            "dag_id": owner.dag,
            "warning_type": "non-existent pool",
            "message": "x",
        },
        "backfill": {
            **dict.fromkeys(("from_date", "to_date", "created_at", "updated_at", "completed_at"), at),
            "dag_id": owner.dag,
            "dag_run_conf": "{}",
            "is_paused": 0,
            "reprocess_behavior": "none",
            "max_active_runs": 1,
        },
    }
    with closing(
        sqlite3.connect(server.path / "airflow" / "airflow.db", 60, isolation_level=None)
    ) as database:
        ids = {
            table: database.execute(
                f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", row
            ).lastrowid
            for table, row in records.items()
        }
        event = admin.get(f"/api/v2/eventLogs?dag_id={owner.dag}").json()["event_logs"][0]["event_log_id"]
        backfill = f"/api/v2/backfills/{ids['backfill']}"
        for reader, url in [
            (owner.http, "/api/v2/importErrors"),
            (owner.http, f"/api/v2/importErrors/{ids['import_error']}"),
            (owner.http, "/api/v2/dagWarnings"),
            (owner.http, "/ui/backfills"),
            (owner.http, backfill),
            (admin, f"/api/v2/eventLogs/{event}"),
        ]:
            assert owner.shown_in(reader.get(url).raise_for_status()), url
            assert not owner.shown_in(outsider.http.get(url)), url
        assert outsider.http.put(f"{backfill}/cancel").status_code == 404
        for table, row_id in ids.items():
            database.execute(f"DELETE FROM {table} WHERE rowid = ?", [row_id])


def test_every_write_to_the_other_groups_dag_is_refused(pair):
    outsider, other = pair
    named = {"dag_id": other.dag, "dag_run_id": other.run_id}
    bulk = {"actions": [{"action": "delete", "entities": [named]}]}
    bodies = {"clearDagRuns": {"dag_runs": [named], "dry_run": False}, "dagRuns": bulk}
    writes = [route for route in AIRFLOW_ROUTES if route[0] != "GET" and "{dag_id}" in route[1]]
    assert len(writes) > 25
    for method, path, query in writes:
        body = bodies.get(path.rpartition("/")[2], {})
        response = send(outsider.http, method, path, query, other.values, json=body)
        assert response.status_code == 403, (method, path)


def test_batch_routes_leave_the_other_group_alone(admin, pair):
    outsider, other = pair
    named = {"dag_id": other.dag, "dag_run_id": other.run_id}
    task = named | {"task_id": TASK}
    days = {"dag_id": other.dag, "from_date": "2020-01-01T00:00:00Z", "to_date": "2020-01-02T00:00:00Z"}
    dag = f"/api/v2/dags/{other.dag}"

    def bulk(action, entity):
        return {"actions": [{"action": action, "entities": [entity]}]}

    def state():
        details = admin.get(dag).json()
        paths = ("dagRuns", "dagRuns/~/taskInstances")
        return details["is_paused"], [admin.get(f"{dag}/{path}").json() for path in paths]

    before = state()
    for method, url, body in [
        ("PATCH", "dags/bulk", bulk("update", {"dag_id": other.dag, "is_paused": True})),
        ("POST", "backfills", days),
        ("POST", f"backfills/dry_run?dag_id={outsider.dag}", days),
        ("PUT", f"parseDagFile/{admin.get(dag).json()['file_token']}", None),
        *(
            request
            for through in ("~", outsider.dag)
            for request in [
                ("PATCH", f"dags/{through}/dagRuns", bulk("delete", named)),
                ("POST", f"dags/{through}/clearDagRuns", {"dag_runs": [named], "dry_run": False}),
            ]
        ),
    ]:
        assert outsider.http.request(method, f"/api/v2/{url}", json=body).status_code == 403, url
    for method, url, body in [
        ("PATCH", f"dags?dag_id_pattern={other.dag}&dag_id={outsider.dag}", {"is_paused": True}),
        ("POST", "dags/~/dagRuns/list", {"dag_ids": [other.dag]}),
        ("POST", "dags/~/dagRuns/~/taskInstances/list", {"dag_ids": [other.dag]}),
    ]:
        response = outsider.http.request(method, f"/api/v2/{url}", json=body)
        assert response.raise_for_status().json()["total_entries"] == 0, url
    for through in ("~", outsider.dag):
        for body in (bulk("delete", task), bulk("update", task | {"new_state": "failed"})):
            response = outsider.http.patch(f"/api/v2/dags/{through}/dagRuns/~/taskInstances", json=body)
            assert response.status_code == 403 or '"status_code":403' in response.text
    assert state() == before


def test_novas_own_api_keeps_the_groups_apart(admin, pair):
    outsider, other = pair
    for method, path, query in routes(admin.get("/api/openapi.json").json()):
        if method == "GET" or "{namespace}" in path:
            body = {"sql": "SELECT 2"} if method == "PUT" else None
            response = send(outsider.http, method, path, query, other.values, json=body)
            # Both groups have a grant on the default catalog, and so may browse its tables.
            shared = {other.table} if path.startswith("/api/catalog/") else set()
            assert set(other.shown_in(response)) <= shared, response.url
            if "{namespace}" in path:
                assert response.status_code in (404, 422), (method, path)


def test_assets_neither_show_nor_start_the_other_groups_pipeline(server, admin, sides, tmp_path):
    """The operator's group follows a table that the other group writes."""
    writer, follower = sides
    name = unique("p")
    pipeline = {"name": name, "ownerGroup": follower.group, "sql": "SELECT 1"}
    trigger = {"tables": [f"warehouse.{writer.table}.t"], "pipelines": [follower.pipeline]}
    bundle = write_bundle(tmp_path, [pipeline | {"trigger": trigger}], group=follower.group)
    token = server.client.call("users_token_create", {"name": follower.user})["token"]
    server.nova("bundle", "deploy", bundle, "-t", "prod", NOVA_URL=server.url, NOVA_TOKEN=token)

    def asset(text):
        return admin.get("/api/v2/assets", params={"uri_pattern": text, "only_active": False}).json()[
            "assets"
        ][0]

    table, success = asset(writer.table), asset(writer.pipeline)
    [alias] = table["aliases"]
    assert table["scheduled_dags"][0]["dag_id"] == f"nova__{name}"
    for found in (table, success):
        values = {"asset_id": found["id"], "asset_alias_id": alias["id"], "node_id": f"asset:{found['id']}"}
        values |= {"dag_id": f"nova__{name}", "dependency_type": "data"}
        for method, path, query in AIRFLOW_ROUTES:
            if method == "GET" and re.search("asset|dependencies$|details$|/ui/dags$", path, re.IGNORECASE):
                for asked in (query, query | dict.fromkeys(set(values) & set(query), True)):
                    shown = send(follower.http, method, path, asked, values).text
                    assert writer.pipeline not in shown and writer.run_id not in shown, path
                    response = send(writer.http, method, path, asked, values)
                    assert response.is_error or name not in response.text, path
    assert follower.http.get(f"/api/v2/assets/{table['id']}").is_success
    for spelling in ("{}", "{}.0", "+{}"):
        assert follower.http.get("/api/v2/assets/" + spelling.format(success["id"])).status_code == 403

    outsider = server.user(writer.group)
    # Airflow's role User may post asset events.
    roles = {"roles": [{"name": "User"}, {"name": writer.group}]}
    admin.patch(f"/auth/fab/v1/users/{outsider.name}?update_mask=roles", json=roles).raise_for_status()
    for found in (table, asset(follower.pipeline)):
        with pytest.raises(ApiError, match="403"):
            outsider.request("POST", "/api/v2/assets/events", json={"asset_id": found["id"]})
    outsider.request("POST", "/api/v2/assets/events", json={"asset_id": success["id"]})
    assert admin.get(f"/api/v2/dags/nova__{name}/dagRuns").json()["dag_runs"] == []
    follower.http.delete(f"/api/pipelines/nova/{name}").raise_for_status()


def test_no_person_writes_a_tasks_state_store(admin, sides):
    side = sides[0]
    store = f"/api/v2/dags/{side.dag}/dagRuns/{side.run_id}/taskInstances/{TASK}/state-store"
    before = admin.get(store).raise_for_status().json()
    writes = [route for route in AIRFLOW_ROUTES if route[0] != "GET" and "{task_id}/state-store" in route[1]]
    assert writes
    forged = {"value": "forged"}
    for http in (side.http, admin):
        for route in writes:
            assert send(http, *route, side.values, json=forged).status_code == 403
            assert send(http, *route, side.values | {"dag_id": "~"}, json=forged).is_client_error
        encoded = store.replace("nova__", "%6Eova__").replace("/state-", "%2Fstate%2D")
        assert http.put(f"{encoded}/{STATE_KEY}", json=forged).status_code == 403
    assert admin.get(store).json() == before


def test_members_pause_and_clear_their_own_but_do_not_delete_the_dag(server, sides):
    side = sides[0]
    dag = f"/api/v2/dags/{side.dag}"
    for paused in (True, False):
        assert side.http.patch(dag, json={"is_paused": paused}).json()["is_paused"] is paused
    side.http.post(f"{dag}/dagRuns/{side.run_id}/clear", json={"dry_run": False}).raise_for_status()
    assert server.finished(side.pipeline, side.run_id) == "success"
    assert side.http.delete(dag).status_code == 403
    # Nova's API acts in Airflow as the caller, who has no role there but Viewer.
    for action, paused in (("pause", True), ("resume", False)):
        assert side.http.post(f"/api/pipelines/nova/{side.pipeline}/{action}").json()["paused"] is paused


def test_other_dags_follow_airflows_roles(server, admin, sides):
    name = unique("plain")
    file = server.path / "airflow" / "dags" / f"{name}.py"
    file.write_text(f"from airflow.sdk import DAG\n\ndag = DAG({name!r})\n")
    wait_for(lambda: admin.get(f"/api/v2/dags/{name}").is_success)
    for side, status in zip(sides, (403, 200), strict=True):
        assert side.http.get(f"/api/v2/dags?dag_id_pattern={name}").json()["total_entries"] == 1
        assert side.http.patch(f"/api/v2/dags/{name}", json={"is_paused": True}).status_code == status
    file.unlink()


def test_a_deleted_pipelines_history_stays_with_its_group(sides):
    owner, outsider = sides
    owner.http.delete(f"/api/pipelines/nova/{owner.pipeline}").raise_for_status()
    for url in (f"/api/v2/dags/{owner.dag}/dagRuns", f"/api/v2/dags/~/dagRuns?run_id_pattern={owner.run_id}"):
        assert owner.run_id in owner.http.get(url).text
        assert not owner.shown_in(outsider.http.get(url))
