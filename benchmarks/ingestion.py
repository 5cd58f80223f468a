"""The ingestion API through its public client: validating a wide source, and loading small tables."""

import tempfile
import time
from pathlib import Path

from benchmarks.measure import CACHE, seconds_of
from benchmarks.server import ROUNDS, UNLIMITED, report
from tests.ingestion_rpc.support import Rpc, edge, graph
from tests.support.nova import running_server
from tests.support.postgres import running_postgres

ROWS = 100
_POLL_SECONDS = 0.1


def database_of(postgres, tables):
    database = postgres.create_database()
    for number in range(tables):
        database.execute(
            f"""CREATE TABLE t{number} (id int PRIMARY KEY, name text, price numeric(9, 2),
                updated_at timestamptz NOT NULL);
            INSERT INTO t{number}
            SELECT n, md5((n + {number})::text), n / 4.0, timestamptz '2025-01-01' + n * interval '1h'
            FROM generate_series(1, {ROWS}) n"""
        )
    return database


def validation(rpc, database, tables):
    source = rpc.source("postgres", dsn=database.url)
    routed = graph(source, rpc.sink("iceberg"), edge(read="incremental"))

    def validate():
        answer = rpc.pipeline.validate(graph=routed)
        assert answer.valid and len(answer.edges[0].resources) == tables

    report(f"validate {tables:,} tables, the server's first call", [seconds_of(validate)])
    report("  later calls", [seconds_of(validate) for _ in range(ROUNDS)])


def run_to_completion(rpc, pipeline):
    [started] = rpc.pipeline.run(pipeline_id=pipeline.id).edge_runs
    run = started.run
    while not run.ended_at:
        time.sleep(_POLL_SECONDS)
        [run] = rpc.run.list(pipeline_id=pipeline.id, pagination={"page_size": 1}).runs
    assert (run.id, run.status) == (started.run.id, "RUN_STATUS_COMPLETED"), run


def check_contents(server, schema, database, tables):
    for number in range(tables):
        loaded = sorted(tuple(row.values()) for row in server.rows(f"{schema}.t{number}"))
        assert loaded == database.execute(f"SELECT * FROM t{number} ORDER BY id")


def loads(server, rpc, database, tables, rounds):
    """In the default modes. Each round has a new schema, and changes a row before its second run."""
    first, second = [], []
    for _ in range(rounds):
        source = rpc.source("postgres", dsn=database.url)
        pipeline = rpc.new_pipeline(graph(source, rpc.sink("iceberg")))
        first.append(seconds_of(run_to_completion, rpc, pipeline))
        check_contents(server, source.name, database, tables)
        database.execute(";".join(f"UPDATE t{n} SET price = price + 1 WHERE id = 1" for n in range(tables)))
        second.append(seconds_of(run_to_completion, rpc, pipeline))
        check_contents(server, source.name, database, tables)
    report(f"RunPipeline to COMPLETED, {tables} x {ROWS} rows, just saved", first)
    report("  the next run, which upserts", second)


def main():
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as temporary, running_postgres() as postgres:
        one, many, wide = (database_of(postgres, tables) for tables in (1, 200, 1000))
        with running_server(Path(temporary) / "home", **UNLIMITED) as server:
            rpc = Rpc(base_url=server.url, token=(server.path / "admin.token").read_text())
            validation(rpc, wide, 1000)
            loads(server, rpc, one, 1, ROUNDS)
            loads(server, rpc, many, 200, 1)


if __name__ == "__main__":
    main()
