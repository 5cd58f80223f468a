"""Loads that follow a changing table, and loads between databases."""

import os
from contextlib import ExitStack
from functools import partial

from benchmarks import cases, contents, tools
from benchmarks.measure import is_enough, measure, scratch, seconds_of
from benchmarks.table import record
from tests.support.mysql import ROW_BINLOG, running_mysql
from tests.support.postgres import running_postgres

TOUCH = "UPDATE orders SET o_totalprice = o_totalprice + 1, updated_at = now() WHERE {}"
DECODE = """SELECT count(*) FROM pg_logical_slot_peek_binary_changes(
    %s, NULL, NULL, 'proto_version', '1', 'publication_names', (SELECT pubname FROM pg_publication))"""


class Bench:
    def __init__(self, stack, options, scale):
        self.stack, self.rounds, self.scale, self.peers = stack, options.rounds, scale, options.with_peers
        settings = {"autovacuum": "off", "max_wal_size": "8GB", "wal_level": "logical"}
        self.postgres = stack.enter_context(running_postgres(**settings))
        cases.orders(self.postgres, self.scale)
        self.postgres.execute("VACUUM (FREEZE, ANALYZE) orders")
        self.rows = round(1_500_000 * self.scale)

    def folder(self):
        return self.stack.enter_context(scratch())

    def contenders(self, url, table, ingest, dlt=None):
        """Each is its folder and a function that runs it once."""
        folder = self.folder()
        found = {"nova": (folder, tools.nova_load(url, ingest, folder))}
        for name, arguments in (dlt or {}).items() if self.peers else ():
            folder = self.folder()
            found[name] = folder, tools.dlt(url, table, "o_orderkey", folder, *arguments)
        return found

    def race(self, work, rows, contenders, check, before=lambda: None, floors=None):
        results = {name: [] for name in [*contenders, *(floors or {})]}
        for round_number in range(self.rounds):
            before()
            for name, floor in (floors or {}).items():
                results[name].append(seconds_of(floor))
            for name, (folder, command) in contenders.items():
                if is_enough(results[name]):
                    continue
                os.sync()
                results[name].append(measure(*command, folder))
                if round_number == 0 and not check(name, folder):
                    raise SystemExit(f"{work}: what {name} loaded differs from the source")
        record(work, "`nova run`", f"{rows:,} rows", results.pop("nova"), results)

    def loaded(self, contenders):
        """After a first load, whose contents are checked with the next."""
        for folder, command in contenders.values():
            measure(*command, folder)
        return contenders

    def lake_matches(self, table):
        return lambda _, folder: contents.lake_check(self.postgres, [table])(folder)


def postgres_to_postgres(bench):
    source, target = bench.postgres, bench.postgres.create_database()
    ingest = {"to": {"connection": "target", "schema": "nova"}, "tables": {"orders": {}}}
    peers = {"dlt": ["--postgres", target.url]}
    contenders = bench.contenders(source.url, "orders", ingest, peers)
    contenders["nova"][1][1]["AIRFLOW_CONN_TARGET"] = target.url
    row_hash = contents.row_hash_sql(source, "orders")
    expected = contents.in_postgres(source, "orders", row_hash)

    def check(name, _):
        return contents.in_postgres(target, f"{name}.orders", row_hash) == expected

    bench.race("Postgres to Postgres", bench.rows, contenders, check)


def upsert(bench):
    source = bench.postgres
    ingest = {"tables": {"orders": {"read": "incremental"}}}
    contenders = bench.loaded(bench.contenders(source.url, "orders", ingest, {"dlt": ["--upsert"]}))
    nova = {"nova": contenders["nova"]}
    check = bench.lake_matches("orders")
    scattered = TOUCH.format("hashint8(o_orderkey) % 100 = 0")
    bench.race(
        "Upsert of 1% of the rows, scattered",
        bench.rows,
        contenders,
        check,
        lambda: source.execute(scattered),
    )
    metadata = sorted(nova["nova"][0].glob("**/*.metadata.json"))
    bench.race(
        "An incremental load with nothing new",
        bench.rows,
        nova,
        lambda _, folder: sorted(folder.glob("**/*.metadata.json")) == metadata,
    )


def two_column_key(bench):
    rows = round(1_000_000 * bench.scale)
    bench.postgres.execute(f"""
        CREATE TABLE pairs AS SELECT n / 7 a, (n % 7)::text b, md5(n::text) note
        FROM generate_series(1, {rows}) n;
        ALTER TABLE pairs ADD PRIMARY KEY (a, b)""")
    ingest = {"write": "upsert", "tables": {"pairs": {}}}
    nova = bench.loaded(bench.contenders(bench.postgres.url, "pairs", ingest))
    bench.postgres.execute("UPDATE pairs SET note = md5(note)")
    bench.race("Upsert of every row, on a key of two columns", rows, nova, bench.lake_matches("pairs"))


def postgres_cdc(bench):
    source, ingest = bench.postgres, {"from": {"replication": "cdc"}, "tables": {"orders": {}}}
    nova = bench.loaded(bench.contenders(source.url, "orders", ingest))
    [(slot,)] = source.execute("SELECT slot_name FROM pg_replication_slots")
    bench.race(
        "Postgres CDC: updates in one transaction",
        bench.rows // 3,
        nova,
        bench.lake_matches("orders"),
        lambda: source.execute(TOUCH.format("o_orderkey % 3 = 0")),
        {"decoding alone": lambda: source.execute(DECODE, [slot])},
    )
    bench.race("Postgres CDC with nothing new", bench.rows, nova, bench.lake_matches("orders"))


def mysql(bench):
    server = bench.stack.enter_context(running_mysql(**ROW_BINLOG, innodb_buffer_pool_size="1G"))
    source = server.create_database()
    cases.orders_in_mysql(bench.postgres, source, bench.folder())
    contenders = bench.contenders(source.url, "orders", {"tables": {"orders": {}}}, {"dlt": []})
    bench.race("MySQL to Iceberg", bench.rows, contenders, bench.lake_matches("orders"))

    ingest = {"from": {"replication": "cdc"}, "tables": {"orders": {}}}
    nova = bench.loaded(bench.contenders(source.url, "orders", ingest))
    start = []

    def change():
        start[:] = source.execute("SHOW MASTER STATUS")[0][:2]
        for database in (source, bench.postgres):
            database.execute("UPDATE orders SET o_totalprice = o_totalprice + 1 WHERE o_orderkey % 3 = 0")

    bench.race(
        "MySQL CDC: updates in one transaction",
        bench.rows // 3,
        nova,
        bench.lake_matches("orders"),
        change,
        {"decoding alone": lambda: tools.decode_binlog(source, *start)},
    )


def run(scenario, options):
    for scale in options.scales:
        with ExitStack() as stack:
            scenario(Bench(stack, options, scale))


SCENARIOS = (postgres_to_postgres, upsert, two_column_key, postgres_cdc, mysql)
PARTS = {each.__name__: partial(run, each) for each in SCENARIOS}
