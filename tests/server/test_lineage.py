import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import time_machine
from openlineage.client import event_v2, facet_v2
from openlineage.client.serde import Serde

from airflow_nova.control.lineage import record_query, service
from airflow_nova.control.lineage.recording import _record
from airflow_nova.control.store import now
from airflow_nova.control.store.tables.lineage import LineageRunRow
from airflow_nova.providers.objects.catalogs import write_catalogs
from airflow_nova.resources.catalog import Catalog, Grant
from airflow_nova.resources.lineage import ColumnMove, Dataset, Input, Move, Write
from airflow_nova.settings import Settings
from tests.support.bundles import notebook, unique, write_bundle
from tests.support.people_api import PeopleApi


def links(graph):
    """Each edge as `input>output`, by the tables' names, with its columns."""
    names = {node["id"]: node["name"] or node["id"] for node in graph["nodes"]}
    return {
        f"{names[edge['from']]}>{names[edge['to']]}": [
            f"{c['from']}>{c['to']}" for c in edge.get("columns", ())
        ]
        for edge in graph["edges"]
    }


def test_a_bundle_and_a_query_give_the_graph(server, tmp_path):
    name, schema = unique("p"), unique("s")
    member, outsider = server.user("data"), server.user(server.group("browse"))
    cell = f"""from airflow_nova import sql
best = sql('SELECT max(total) FROM {schema}.sums').item()
sql(f'CREATE TABLE {schema}.best AS SELECT {{best}} AS total')"""
    tasks = [
        {"name": "load", "ingest": {"from": {"files": "orders.csv"}, "to": {"schema": schema}}},
        {
            "name": "view",
            "sql": f"CREATE VIEW {schema}.paid AS SELECT net + tax AS gross FROM {schema}.orders",
        },
        {
            "name": "sum",
            "sql": f"SELECT sum(gross) AS total FROM {schema}.paid",
            "into": {"table": f"warehouse.{schema}.sums"},
        },
        {"name": "report", "dependsOn": ["sum"], "notebook": {"file": "n.ipynb"}},
    ]
    contents = {"orders.csv": "Net,Tax\n10,2\n", "n.ipynb": notebook(cell)}
    write_bundle(tmp_path, [{"name": name, "tasks": tasks}], contents)
    server.nova("bundle", "deploy", tmp_path, "-t", "prod", **member.environment)
    run_id = server.trigger(name)
    assert server.finished(name, run_id) == "success"
    member.request(
        "POST", "/api/query", json={"sql": f"CREATE TABLE {schema}.mine AS SELECT * FROM {schema}.best"}
    )

    where = {"catalog": "warehouse", "schema": schema, "table": "sums", "columns": True}
    graph = member.call("lineage_graph", query=where)
    assert links(graph) == {
        "orders.csv#orders>orders": ["Net>net", "Tax>tax"],
        "orders>sums": ["net>total", "tax>total"],
        "sums>best": [],
        "best>mine": ["total>total"],
    }
    assert {edge["jobName"]: edge["columnsComplete"] for edge in graph["edges"]} == {
        f"{name}.load": True,
        f"{name}.sum": True,
        f"{name}.report": False,
        "query": True,
    }
    assert f"bundle://data/{name}" in {node["namespace"] for node in graph["nodes"]}
    [report] = [edge["runId"] for edge in graph["edges"] if edge["jobName"].endswith("report")]
    detail = member.call("lineage_run_detail", {"run_id": report})
    assert detail.pop("event_time") and detail == {
        "run_id": report,
        "job_namespace": "nova",
        "job_name": f"{name}.report",
        "event_type": "COMPLETE",
        "inputs": [{"namespace": f"warehouse.{schema}", "name": "sums"}],
        "outputs": [{"namespace": f"warehouse.{schema}", "name": "best"}],
    }

    foreign = outsider.call("lineage_graph", query=where)
    assert links(foreign).keys() == {"hidden-1>orders", "orders>sums", "sums>best", "best>mine"}
    shown = json.dumps([foreign, outsider.call("lineage_run_detail", {"run_id": report})])
    assert [word for word in (name, "bundle", "csv", "Net") if word in shown] == []
    assert "lineage" not in json.dumps(server.results(name, run_id))


def table(name):
    """`vault.t` is in that catalog, and `t` in the default one."""
    catalog, _, name = name.rpartition(".")
    return Dataset(f"{catalog or 'warehouse'}.s", name)


def write(output, *inputs, whole=False, columns=(("c", "c"),)):
    inputs = [Input(dataset=table(name), columns=columns, complete=True) for name in inputs]
    return Write(dataset=table(output), whole=whole, inputs=inputs)


class Api(PeopleApi):
    """Sales may browse the default catalog, and `vault` is hidden from it."""

    def __init__(self, settings):
        super().__init__(settings)
        default = Catalog(name="warehouse", owner="hr", grants=[Grant(group="sales", verb="browse")])
        write_catalogs(settings, [default, Catalog(name="vault", owner="hr")])

    def query(self, *steps):
        with self.services.store.write() as session:
            record_query(session, self.services.settings, unique("q"), list(steps))

    def task(self, job, *steps):
        run = LineageRunRow(id=unique("r"), job=job, owner_group="hr", origin_id="1", event_type="COMPLETE")
        with self.services.store.write() as session:
            _record(session, self.services.settings, run, list(steps))
        return run.id

    def graph(self, name, person="admin", depth=5):
        return self(
            person, f"GET /lineage?catalog=warehouse&schema=s&table={name}&depth={depth}&columns=true"
        )

    def count(self, rows):
        return self.execute(f"SELECT count(*) FROM lineage_{rows}")[0][0]


@pytest.fixture
def api(settings):
    return Api(settings)


def test_shapes_depths_and_statuses(api):
    for number in range(7):
        api.query(write(f"t{number + 1}", f"t{number}"))
    api.query(write("t0", "t7"), write("sibling", "t6"))
    assert links(api.graph("T1", depth=-3)).keys() == {"t0>t1", "t1>t2"}
    assert len(api.graph("sibling", depth=10**30)["edges"]) == 5
    graph = api("ann", "GET /lineage?catalog=warehouse&schema=s&table=t7")
    assert links(graph).keys() == {"t5>t6", "t6>t7", "t7>t0", "t0>t1"}
    assert list(graph["edges"][0]) == ["from", "to", "jobNamespace", "jobName", "runId", "eventTime"]
    alone = {"id": "warehouse.s|no\0", "namespace": "warehouse.s", "name": "no\0", "visible": True}
    assert api.graph("no%00") == {"nodes": [alone], "edges": []}
    for request, status in {
        "?table=t": 400,
        "?catalog=warehouse": 400,
        "?catalog=warehouse&table=t&depth=deep": 400,
        "?catalog=vault&table=t": 403,
        "?catalog=nowhere&table=t": 403,
        "/runs/nothing": 404,
        "/events": 403,
    }.items():
        api("ann", f"GET /lineage{request}", status)
    api("nobody", "GET /lineage?catalog=warehouse&table=t", 401)


def test_nothing_of_a_hidden_catalog_shows(api):
    inner = api.task("secret.inner", write("vault.secret1", "vault.secret0"))
    mixed = api.task("secret.mixed", write("t", "vault.secret1", columns=[("secret_column", "c")]))
    api.query(write("vault.secret2", "t", columns=[("c", "secret_column")]), write("far", "vault.secret2"))
    graph = api.graph("t", "ann")
    assert links(graph) == {"hidden-1>t": [], "t>hidden-2": []}
    hidden = {"id": "hidden-1", "namespace": "", "name": "", "visible": False, "label": "Hidden dataset"}
    assert graph["nodes"][1] == hidden
    assert {edge["runId"] + edge["jobName"] for edge in graph["edges"]} == {""}
    assert graph["edges"][1]["eventTime"].startswith("1970")
    detail = api("ann", f"GET /lineage/runs/{mixed}")
    assert (detail["inputs"], detail["outputs"]) == ([], [{"namespace": "warehouse.s", "name": "t"}])
    assert "secret" not in json.dumps([graph, detail]) and "vault" not in json.dumps([graph, detail])
    assert api("ann", f"GET /lineage/runs/{inner}", 404) == api("ann", "GET /lineage/runs/nothing", 404)
    assert api("bob", f"GET /lineage/runs/{inner}")["job_name"] == "secret.inner"
    assert len(api.graph("t", "bob")["edges"]) == 4
    api.query(Move(dataset=table("vault.secret2")))
    assert links(api.graph("far", "ann")) == {}


def test_edges_follow_what_the_table_holds(api):
    api.query(write("t", "first", whole=True))
    api.query(write("t", "by_hand"))
    api.task("p.t", write("t", "old"))
    api.task("p.t", write("t", "new"), write("t", "also"))
    api.query(write("t", "t", whole=True, columns=[("c", "d")]))
    assert links(api.graph("t"))["first>t"] == ["c>d"]
    assert links(api.graph("t")).keys() == {"first>t", "by_hand>t", "new>t", "also>t"}
    with time_machine.travel(now() + timedelta(days=91)):
        api.task("p.renamed", write("t", "new"))
    assert links(api.graph("t")).keys() == {"first>t", "new>t"}
    api.query(write("t", "last", whole=True))
    assert links(api.graph("t")).keys() == {"last>t"}


def test_renames_and_drops(api):
    api.query(
        write("tmp", "a", columns=[("x", "m"), ("y", "n")]),
        write("t", "tmp", columns=[("m", "p"), ("n", "q")]),
    )
    api.query(
        Move(dataset=table("tmp"), to=table("mid")), ColumnMove(dataset=table("mid"), column="m", to="k")
    )
    assert links(api.graph("t")) == {"a>mid": ["x>k", "y>n"], "mid>t": ["k>p", "n>q"]}
    api.query(ColumnMove(dataset=table("t"), column="q"), write("t", "a", columns=[("z", "r")]))
    api.query(Move(dataset=table("mid")))
    assert links(api.graph("t")) == {"a>t": ["x>p", "z>r"]}
    api.query(Move(dataset=table(""), to=Dataset("warehouse.r", "")))
    assert links(api("admin", "GET /lineage?catalog=warehouse&schema=r&table=t")) == {"a>t": []}
    api.query(Move(dataset=Dataset("warehouse.r", "")))
    assert api.count("edges") == 0


def test_the_store_stays_bounded(api, monkeypatch):
    monkeypatch.setattr(service, "_MOST_RUNS", 4)
    oldest = api.task("p.once", write("u", "a"))
    for _ in range(10):
        api.task("p.often", write("t", "a"))
        api.query(write("t", "a"))
    api.services.lineage.tidy()
    assert (api.count("edges"), api.count("runs")) == (3, 5)
    with time_machine.travel(now() + timedelta(days=31)):
        api.services.lineage.tidy()
    assert api.count("runs") == 3
    api("admin", f"GET /lineage/runs/{oldest}")


def test_events_are_what_the_official_client_would_send(api):
    api.query(write("t", "a", whole=True, columns=[("x", "p")]))
    api.query(Move(dataset=table("t"), to=table("u")))
    first = api("admin", "GET /lineage/events?limit=1")
    [written], [renamed] = (
        first["events"],
        api("admin", f"GET /lineage/events?after={first['last']}")["events"],
    )
    by = {"producer": written["producer"]}
    columns, lifecycle = facet_v2.column_lineage_dataset, facet_v2.lifecycle_state_change_dataset

    def official(event, inputs, output, facets):
        [tag] = event["run"]["facets"]["tags"]["tags"]
        tags = facet_v2.tags_run.TagsRunFacet([facet_v2.tags_run.TagsRunFacetFields(**tag)], **by)
        return event_v2.RunEvent(
            eventType=event_v2.RunState.COMPLETE,
            eventTime=event["eventTime"],
            run=event_v2.Run(event["run"]["runId"], {"tags": tags}),
            job=event_v2.Job("nova", "query"),
            inputs=[event_v2.InputDataset("warehouse.s", name) for name in inputs],
            outputs=[event_v2.OutputDataset("warehouse.s", output, facets=facets)],
            **by,
        )

    def changed(change, *previous):
        state = lifecycle.LifecycleStateChange[change]
        return {"lifecycleStateChange": lifecycle.LifecycleStateChangeDatasetFacet(state, *previous, **by)}

    def pruned(text):
        return json.loads(text, object_hook=lambda keys: {key: value for key, value in keys.items() if value})

    fields = {"p": columns.Fields([columns.InputField("warehouse.s", "a", "x")])}
    facets = changed("OVERWRITE") | {"columnLineage": columns.ColumnLineageDatasetFacet(fields, **by)}
    assert pruned(json.dumps(written)) == pruned(Serde.to_json(official(written, ["a"], "t", facets)))
    facets = changed("RENAME", lifecycle.PreviousIdentifier("t", "warehouse.s"))
    assert pruned(json.dumps(renamed)) == pruned(Serde.to_json(official(renamed, [], "u", facets)))


@pytest.fixture
def receiver():
    """Answers with its `statuses`, then with 201. Status 0 hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = listener.statuses.pop(0) if listener.statuses else 201
            listener.posts.append((event["outputs"][0]["name"], status))
            listener.authorization = self.headers["Authorization"]
            if status:
                self.send_response(status)
                self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.posts = []
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        yield listener
        listener.shutdown()


def test_a_receiver_that_fails_at_first_still_gets_the_events(settings, receiver, caplog):
    caplog.set_level("INFO")
    settings = Settings(
        settings.home, openlineage_url=f"http://me:hunter2@127.0.0.1:{receiver.server_port}/in"
    )
    receiver.statuses = [0, 503, 400]
    api = Api(settings)
    for name in "abc":
        api.query(write(name, "t"))
    with time_machine.travel(now(), tick=False) as clock:
        for seconds, posts in ((0, 1), (0, 2), (0, 3), (1, 3), (1, 5), (600, 5)):
            clock.shift(seconds)
            restarted = Api(settings).services.outbox
            for lane in restarted.deliver():
                lane.join()
            assert len(receiver.posts) == posts
    assert receiver.posts == [("a", 0), ("b", 503), ("c", 400), ("a", 201), ("b", 201)]
    assert receiver.authorization == "Basic bWU6aHVudGVyMg==" and "hunter2" not in caplog.text
