"""TPC-H's 22 queries on one set of Iceberg tables: through /api/query, on Trino, and on bare DuckDB."""

import argparse
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import duckdb
import sqlglot

from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings
from benchmarks.measure import CACHE, seconds_of
from tests.dialect.tpc import tpch_query
from tests.support.bundles import write_bundle
from tests.support.nova import Home, running_server
from tests.support.postgres import running_postgres
from tests.support.shared_lake import jdbc_properties, on_postgres
from tests.support.trino import INSTALLATION, running_trino

TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
ROUNDS = 3
TRINO_WARM_UPS = 3


def load(home, folder, scale, environment):
    generator = Path(sys.executable).with_name("tpchgen-cli")
    ingest = {"from": {"files": "*.parquet"}, "to": {"schema": "tpch"}}
    write_bundle(folder, [{"name": "tpch", "tasks": [{"name": "load", "ingest": ingest}]}])
    subprocess.run(
        [generator, "parquet", f"--scale-factor={scale}", f"--output-dir={folder}", "--quiet"], check=True
    )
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


def timed(run, queries, warm_ups=1):
    """The answers, and each query's median time."""
    answers = [run(query) for _ in range(warm_ups) for query in queries][-len(queries) :]
    rounds = [[seconds_of(run, query) for query in queries] for _ in range(ROUNDS)]
    return answers, [median(times) for times in zip(*rounds, strict=True)]


def is_same(ours, theirs):
    return math.isclose(ours, theirs) if isinstance(ours, float) else ours == theirs


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.queries", description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--without-trino", action="store_true")
    options = parser.parse_args()
    if not INSTALLATION.exists():
        print("\nTPC-H queries are skipped: their texts come with Trino, so run .ci/install-trino")
        return
    queries, times = [in_schema(tpch_query(number)) for number in range(1, 23)], {}
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as temporary, running_postgres() as database:
        home = Home(Path(temporary) / "home")
        settings = on_postgres(Settings(home.path), database)
        environment = {
            f"AIRFLOW__NOVA__{key.upper()}": getattr(settings, key)
            for key in ("catalog_url", "catalog_credential")
        }
        load(home, Path(temporary) / "bundle", options.scale, environment)
        with running_server(home.path, **environment) as server:
            answers, times["/api/query"] = timed(lambda sql: server.client.query(sql)["rows"], queries)
            small = median(seconds_of(server.client.query, "SELECT 1") for _ in range(100))
            # With the server still up, so that all three share the machine with an idle Airflow.
            bare = bare_duckdb(settings)
            translated = [sqlglot.transpile(query, "trino", "duckdb")[0] for query in queries]
            _, times["bare DuckDB"] = timed(lambda sql: bare.execute(sql).fetchall(), translated)
            if not options.without_trino:
                with running_trino(["-Xmx6G"]) as trino:
                    trino.create_catalog("warehouse", "iceberg", jdbc_properties(settings, "warehouse"))
                    session = {"catalog": "warehouse", "legacy_primitive_types": True}
                    expected, times["Trino"] = timed(
                        lambda sql: trino.query(sql, **session)[1], queries, TRINO_WARM_UPS
                    )
                for number, (ours, theirs) in enumerate(zip(answers, expected, strict=True), 1):
                    rows = zip(sorted(ours, key=str), sorted(theirs, key=str), strict=True)
                    if not all(all(map(is_same, *pair)) for pair in rows):
                        raise SystemExit(f"query {number}: the embedded engine's answer is not Trino's")
    print(
        f"\nTPC-H at scale {options.scale:g}, seconds, median of {ROUNDS}\n{'query':6}"
        + "".join(f"{name:>13}" for name in times)
    )
    for label, *row in [*zip(range(1, 23), *times.values(), strict=True), ("all", *map(sum, times.values()))]:
        print(f"{label:<6}" + "".join(f"{seconds:13.3f}" for seconds in row))
    print(f"SELECT 1 through /api/query: {small * 1000:.1f} ms")


if __name__ == "__main__":
    main()
