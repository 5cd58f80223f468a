"""Each kind of task on TPC-H's `orders`, without Airflow and with it; then each way to read the result."""

import time

import duckdb

from airflow_nova.resources.project import pipeline_of
from benchmarks import cases
from benchmarks.measure import scratch, seconds_of
from benchmarks.server import UNLIMITED
from benchmarks.table import record
from tests.projects.support import connected
from tests.support.bundles import notebook, write_bundle
from tests.support.nova import running_server

ROUNDS = 5
ORDERS, TOTALS, CLEAN = (f"warehouse.tpch.{name}" for name in ("orders", "totals", "clean"))
BY_CUSTOMER = "SELECT o_custkey, sum(o_totalprice) AS total FROM {} GROUP BY 1"
BEST = "SELECT o_custkey FROM {} ORDER BY total DESC, 1 LIMIT 10"
CHECKS = {
    "table": ORDERS,
    "unique": ["o_orderkey"],
    "notNull": ["o_orderdate"],
    "accepted": {"o_orderstatus": ["F", "O", "P"]},
    "references": {"o_custkey": f"{TOTALS}.o_custkey"},
}
TASKS = {
    "load": ("Parquet to Iceberg", {"ingest": {"from": {"files": "*.parquet"}, "to": {"schema": "tpch"}}}),
    "totals": (
        "SQL: `GROUP BY` into a table",
        {"sql": BY_CUSTOMER.format(ORDERS), "into": {"table": TOTALS}},
    ),
    "checks": ("Four quality checks", {"quality": [CHECKS]}),
    "notes": ("A notebook that fetches the totals", {"notebook": {"file": "notes.ipynb"}}),
}
PROJECT = {
    "kind": "Project",
    "name": "sales",
    "sources": {"totals": {"lake": TOTALS}},
    "elements": {"o_custkey": {"type": "bigint", "rules": ["required"]}, "total": {"type": "decimal(18,2)"}},
    "mappings": {"totals": {"o_custkey": "o_custkey", "total": "total"}},
    "targets": {"clean": {"to": {"schema": "tpch"}, "table": "clean"}},
    "endpoints": {"best": {"sql": BEST.format(CLEAN)}},
    "reports": {
        "best": {"sql": BEST.format(CLEAN), "template": "{% for r in rows %}{{ r.o_custkey }} {% endfor %}"}
    },
}
_BRANCH = "/api/governance/projects/sales/branches/main"
_POLL_SECONDS = 0.05


def on_airflow(server, name):
    path = {"namespace": "nova", "name": name}
    run = server.client.call("pipelines_run_trigger", path)["runId"]
    while (state := server.airflow("GET", f"/dags/nova__{name}/dagRuns/{run}")["state"]) != "success":
        assert state != "failed", server.results(name, run)
        time.sleep(_POLL_SECONDS)


def readers(server, tools):
    """Each gives the ten best customers."""
    sql = BEST.format(CLEAN)

    def first(rows):
        return [row[0] for row in rows]

    def post(path):
        return server.client.request("POST", f"{_BRANCH}/{path}", json={}).json()

    def numbers(text):
        return [int(word) for word in text.split() if word.isdigit()]

    return {
        "REST": lambda: first(server.client.query(sql)["rows"]),
        "MCP": lambda: first(tools("query_lake", sql=sql)["rows"]),
        "an endpoint": lambda: first(post("endpoints/best/call")["rows"]),
        "a report": lambda: numbers(post("reports/best/render")["html"]),
        "`nova sql`": lambda: numbers(server.nova("sql", sql, "--format", "csv").stdout),
    }


def measure(server, folder, scale, rounds):
    cases.tpch_files(folder, scale, ["orders"])
    totals = f"({BY_CUSTOMER.format(repr(str(folder / 'orders.parquet')))})"
    cell = f"from airflow_nova import sql\nassert len(sql('TABLE {TOTALS}')) == {len(duckdb.sql(totals))}"
    pipelines = [{"name": name, "tasks": [{"name": name, **task}]} for name, (_, task) in TASKS.items()]
    write_bundle(folder, [*pipelines, PROJECT], {"notes.ipynb": notebook(cell)})
    server.deploy(folder)
    size = f"{round(1_500_000 * scale):,} orders"
    works = {name: work for name, (work, _) in TASKS.items()} | {"sales": "A project's recipe on the totals"}
    for name, work in works.items():
        local = [seconds_of(server.nova, "run", folder, "-t", "prod", "--only", name) for _ in range(rounds)]
        record(work, "`nova run`", size, local)
        deployed = name if name in TASKS else pipeline_of(name)
        record(work, "REST, Airflow", size, [seconds_of(on_airflow, server, deployed) for _ in range(rounds)])
    record(
        "Compare a table with its source", "`nova verify`", size, [seconds_of(server.nova, "verify", folder)]
    )

    best = [customer for (customer,) in duckdb.sql(BEST.format(totals)).fetchall()]
    with connected(f"{server.url}/mcp", (server.path / "admin.token").read_text()) as tools:
        for through, read in readers(server, tools).items():
            assert read() == best, through
            record("The ten best customers", through, size, [seconds_of(read) for _ in range(ROUNDS)])


def run(options):
    with scratch() as folder, running_server(folder / "home", **UNLIMITED) as server:
        for scale in options.scales:
            measure(server, folder / "bundle", scale, options.rounds)
