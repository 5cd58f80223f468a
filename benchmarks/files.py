"""A CSV file into Iceberg."""

import sys
from contextlib import closing
from functools import partial

import psycopg2

from benchmarks import cases, contents, tools
from benchmarks.measure import scratch
from benchmarks.race import race
from benchmarks.table import record
from tests.support.postgres import running_postgres

DLT = """
import sys, dlt
from dlt.sources.filesystem import filesystem, read_csv_duckdb
rows = filesystem(sys.argv[1], file_glob="orders.csv") | read_csv_duckdb(chunk_size=100_000, use_pyarrow=True)
pipeline = dlt.pipeline("bench", pipelines_dir="state", destination=dlt.destinations.filesystem(sys.argv[2]))
pipeline.run(rows.with_name("orders"), write_disposition="replace", table_format="iceberg")
"""


def nova(path, folder):
    command = tools.nova_bundle({"from": {"files": path.name}}, folder)
    (folder / "bundle" / path.name).hardlink_to(path)
    return command


def dlt(path, folder):
    return [sys.executable, "-c", DLT, path.parent, folder / "lake"], tools.dlt_environment(folder)


def run(options):
    with running_postgres() as database, scratch() as source:
        for scale in options.scales:
            cases.orders(database, scale)
            # Of a file's columns, each tool makes types of its own choice; these mean the same in all.
            database.execute("ALTER TABLE orders DROP updated_at, DROP o_totalprice")
            path = source / "orders.csv"
            with path.open("wb") as rows, closing(psycopg2.connect(database.url)) as session:
                session.cursor().copy_expert("COPY orders TO STDOUT (FORMAT csv, HEADER)", rows)
            matches = contents.lake_check(database, ["orders"])
            contenders = {"nova": partial(nova, path), "dlt": partial(dlt, path)}
            results = race(contenders, matches, options)
            record("CSV to Iceberg", "`nova run`", f"{path.stat().st_size / 1e6:.0f} MB", *results)
            database.execute("DROP TABLE orders")
