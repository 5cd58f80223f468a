"""TPC-H's 22 queries on one set of Iceberg tables: through /api/query, on Trino, and on bare DuckDB."""

import math

import duckdb
import sqlglot

from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings
from benchmarks import cases
from benchmarks.measure import scratch, seconds_of
from benchmarks.table import record
from tests.dialect.tpc import tpch_query
from tests.support.bundles import write_bundle
from tests.support.nova import Home, running_server
from tests.support.postgres import running_postgres
from tests.support.shared_lake import jdbc_properties, on_postgres
from tests.support.trino import INSTALLATION, running_trino

TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
TRINO_WARM_UPS = 3


def load(home, folder, scale, environment):
    ingest = {"from": {"files": "*.parquet"}, "to": {"schema": "tpch"}}
    write_bundle(folder, [{"name": "tpch", "tasks": [{"name": "load", "ingest": ingest}]}])
    cases.tpch_files(folder, scale, TABLES)
    home.nova("run", folder, **environment)


def in_schema(query):
    tree = sqlglot.parse_one(query, "trino")
    for table in tree.find_all(sqlglot.exp.Table):
        if table.name in TABLES:
            table.set("db", sqlglot.to_identifier("tpch"))
    return tree.sql("trino")


def bare_duckdb(settings):
    connection = duckdb.connect()
    connection.execute("CREATE SCHEMA tpch")
    for name in TABLES:
        tasks = Lake(settings).find_table(TableName("warehouse", "tpch", name)).scan().plan_files()
        paths = [task.file.file_path.removeprefix("file://") for task in tasks]
        connection.execute(f"CREATE VIEW tpch.{name} AS FROM read_parquet({paths})")
    return connection


def timed(run, queries, rounds, warm_ups=1):
    """The answers, and the seconds of each round of all queries."""
    answers = [run(query) for _ in range(warm_ups) for query in queries][-len(queries) :]
    return answers, [sum(seconds_of(run, query) for query in queries) for _ in range(rounds)]


def is_same(ours, theirs):
    return math.isclose(ours, theirs) if isinstance(ours, float) else ours == theirs


def on_trino(settings, queries, answers):
    """One round, as warming it up takes minutes."""
    with running_trino(["-Xmx6G"]) as trino:
        trino.create_catalog("warehouse", "iceberg", jdbc_properties(settings, "warehouse"))
        session = {"catalog": "warehouse", "legacy_primitive_types": True}
        expected, times = timed(lambda sql: trino.query(sql, **session)[1], queries, 1, TRINO_WARM_UPS)
    for number, (ours, theirs) in enumerate(zip(answers, expected, strict=True), 1):
        rows = zip(sorted(ours, key=str), sorted(theirs, key=str), strict=True)
        if not all(all(map(is_same, *pair)) for pair in rows):
            raise SystemExit(f"query {number}: the embedded engine's answer is not Trino's")
    return times


def compare(folder, database, scale, options):
    queries, size = [in_schema(tpch_query(number)) for number in range(1, 23)], f"SF {scale:g}"
    home = Home(folder / "home")
    settings = on_postgres(Settings(home.path), database)
    environment = {
        f"AIRFLOW__NOVA__{key.upper()}": getattr(settings, key)
        for key in ("catalog_url", "catalog_credential")
    }
    load(home, folder / "bundle", scale, environment)
    local = [seconds_of(home.nova, "sql", queries[0], **environment) for _ in range(options.rounds)]
    record("TPC-H's first query", "`nova sql`", size, local)
    with running_server(home.path, **environment) as server:
        answers, ours = timed(lambda sql: server.client.query(sql)["rows"], queries, options.rounds)
        # With the server still up, so that all three share the machine with an idle Airflow.
        bare, peers = bare_duckdb(settings), {}
        translated = [sqlglot.transpile(query, "trino", "duckdb")[0] for query in queries]
        if options.with_peers and scale == max(options.scales):
            peers["Trino"] = on_trino(settings, queries, answers)
        _, peers["bare DuckDB"] = timed(lambda sql: bare.execute(sql).fetchall(), translated, options.rounds)
        record("TPC-H's 22 queries", "REST", size, ours, peers)
        record("`SELECT 1`", "REST", size, [seconds_of(server.client.query, "SELECT 1") for _ in range(100)])
        rows = round(50_000 * scale)
        fetch = [f"SELECT * FROM tpch.lineitem LIMIT {rows}"]
        record(
            "Fetch rows of 16 columns",
            "REST",
            f"{rows:,} rows",
            timed(server.client.query, fetch, options.rounds)[1],
        )


def run(options):
    if not INSTALLATION.exists():
        print("TPC-H queries are skipped: their texts come with Trino, so run .ci/install-trino")
        return
    for scale in options.scales:
        with scratch() as folder, running_postgres() as database:
            compare(folder, database, scale, options)
