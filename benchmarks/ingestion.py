"""The ingestion API through its public client: validating a wide source, and loading small tables."""

import time

from benchmarks import cases
from benchmarks.measure import scratch, seconds_of
from benchmarks.server import UNLIMITED
from benchmarks.table import record
from tests.ingestion_rpc.support import Rpc, edge, graph
from tests.support.nova import running_server
from tests.support.postgres import running_postgres

_POLL_SECONDS = 0.1


def validation(rpc, database, tables, rounds):
    source = rpc.source("postgres", dsn=database.url)
    routed = graph(source, rpc.sink("iceberg"), edge(read="incremental"))

    def validate():
        answer = rpc.pipeline.validate(graph=routed)
        assert answer.valid and len(answer.edges[0].resources) == tables

    record("Validate a graph", "RPC", f"{tables:,} tables", [seconds_of(validate) for _ in range(rounds)])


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


def loads(server, rpc, database, tables):
    """A first run and a next, in the default modes, with a row of each table changed in between."""
    source = rpc.source("postgres", dsn=database.url)
    pipeline = rpc.new_pipeline(graph(source, rpc.sink("iceberg")))
    first = seconds_of(run_to_completion, rpc, pipeline)
    database.execute(";".join(f"UPDATE t{n} SET price = price + 1 WHERE id = 1" for n in range(tables)))
    second = seconds_of(run_to_completion, rpc, pipeline)
    check_contents(server, source.name, database, tables)
    return [first], [second]


def run(options):
    with (
        scratch() as folder,
        running_postgres() as postgres,
        running_server(folder / "home", **UNLIMITED) as server,
    ):
        rpc = Rpc(base_url=server.url, token=(server.path / "admin.token").read_text())
        for work in ("The first run after a server's start", "A later one like it"):
            record(work, "RPC, Airflow", "1 table", loads(server, rpc, cases.small_tables(postgres, 1), 1)[0])
        for scale in options.scales:
            many, wide = round(200 * scale), round(1000 * scale)
            validation(rpc, cases.small_tables(postgres, wide), wide, options.rounds)
            first, second = loads(server, rpc, cases.small_tables(postgres, many), many)
            record("Postgres to Iceberg: tables of 100 rows", "RPC, Airflow", f"{many} tables", first)
            record("The next run, which upserts", "RPC, Airflow", f"{many} tables", second)
