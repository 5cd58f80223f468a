"""Loads that follow a changing table, and loads between databases. Contents are checked after each."""

import argparse
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import cases, contents, tools
from benchmarks.loads import report
from benchmarks.measure import CACHE, Measurement, measure, seconds_of
from tests.support.mysql import ROW_BINLOG, running_mysql
from tests.support.postgres import running_postgres

TOUCH = "UPDATE orders SET o_totalprice = o_totalprice + 1, updated_at = now() WHERE {}"
DECODE = """SELECT count(*) FROM pg_logical_slot_peek_binary_changes(
    %s, NULL, NULL, 'proto_version', '1', 'publication_names', (SELECT pubname FROM pg_publication))"""


class Bench:
    def __init__(self, stack, options):
        self.stack, self.rounds, self.scale, self.peers = (
            stack,
            options.rounds,
            options.scale,
            not options.alone,
        )
        settings = {"autovacuum": "off", "max_wal_size": "8GB", "wal_level": "logical"}
        self.postgres = stack.enter_context(running_postgres(**settings))
        cases.orders(self.postgres, self.scale)
        self.postgres.execute("VACUUM (FREEZE, ANALYZE) orders")
        self.rows = round(1_500_000 * self.scale)

    def folder(self):
        return Path(self.stack.enter_context(tempfile.TemporaryDirectory(dir=CACHE)))

    def contenders(self, url, table, ingest, dlt=None):
        """Each is its folder and a function that runs it once."""
        folder = self.folder()
        found = {"nova": (folder, tools.nova_load(url, ingest, folder))}
        for name, arguments in (dlt or {}).items() if self.peers else ():
            folder = self.folder()
            found[name] = folder, tools.dlt(url, table, "o_orderkey", folder, *arguments)
        return found

    def race(self, title, contenders, check, before=lambda: None, floor=None):
        results = {name: [] for name in [*contenders, *(["floor"] if floor else [])]}
        for _ in range(self.rounds):
            before()
            if floor:
                results["floor"].append(Measurement(seconds_of(floor), 0))
            for name, (folder, command) in contenders.items():
                os.sync()
                results[name].append(measure(*command, folder))
        wrong = [name for name, (folder, _) in contenders.items() if not check(name, folder)]
        verdict = (
            f"what {' and '.join(wrong)} loaded DIFFERS from the source" if wrong else "contents checked"
        )
        report(f"{title}, {verdict}, median of {self.rounds}", results)
        if "nova" in wrong:
            raise SystemExit(1)

    def loaded(self, contenders):
        results = {name: [measure(*command, folder)] for name, (folder, command) in contenders.items()}
        report("The first load, whose contents are checked with the next", results)
        return contenders

    def lake_matches(self, table):
        row_hash = contents.row_hash_sql(self.postgres, table)
        expected = contents.in_postgres(self.postgres, table, row_hash)
        return lambda _, folder: contents.in_iceberg(folder, table, row_hash) == expected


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

    bench.race(f"Postgres to Postgres, {bench.rows:,} rows", contenders, check)
    source.execute(f"DROP DATABASE {target.name} WITH (FORCE)")


def upsert(bench):
    source = bench.postgres
    ingest = {"tables": {"orders": {"read": "incremental"}}}
    contenders = bench.loaded(bench.contenders(source.url, "orders", ingest, {"dlt": ["--upsert"]}))
    nova = {"nova": contenders["nova"]}

    def check(name, folder):
        return bench.lake_matches("orders")(name, folder)

    scattered = TOUCH.format("hashint8(o_orderkey) % 100 = 0")
    bench.race("Upsert of 1% of the rows, scattered", contenders, check, lambda: source.execute(scattered))
    metadata = sorted(nova["nova"][0].glob("**/*.metadata.json"))
    bench.race(
        "Nothing new, and no commit",
        nova,
        lambda _, folder: sorted(folder.glob("**/*.metadata.json")) == metadata,
    )


def two_column_key(bench):
    for rows in (round(250_000 * bench.scale), round(1_000_000 * bench.scale)):
        bench.postgres.execute(f"""
            CREATE TABLE pairs AS SELECT n / 7 a, (n % 7)::text b, md5(n::text) note
            FROM generate_series(1, {rows}) n;
            ALTER TABLE pairs ADD PRIMARY KEY (a, b)""")
        nova = bench.contenders(bench.postgres.url, "pairs", {"write": "upsert", "tables": {"pairs": {}}})
        measure(*nova["nova"][1], nova["nova"][0])
        bench.postgres.execute("UPDATE pairs SET note = md5(note)")
        bench.race(f"Upsert of {rows:,} rows on a two-column key", nova, bench.lake_matches("pairs"))
        bench.postgres.execute("DROP TABLE pairs")


def postgres_cdc(bench):
    source, ingest = bench.postgres, {"from": {"replication": "cdc"}, "tables": {"orders": {}}}
    nova = bench.loaded(bench.contenders(source.url, "orders", ingest))
    [(slot,)] = source.execute("SELECT slot_name FROM pg_replication_slots")
    bench.race(
        f"Postgres CDC, {bench.rows // 3:,} updates in one transaction",
        nova,
        lambda name, folder: bench.lake_matches("orders")(name, folder),
        lambda: source.execute(TOUCH.format("o_orderkey % 3 = 0")),
        lambda: source.execute(DECODE, [slot]),
    )
    bench.race("Postgres CDC, nothing new", nova, bench.lake_matches("orders"))
    source.execute("SELECT pg_drop_replication_slot(%s)", [slot])


def mysql(bench):
    server = bench.stack.enter_context(running_mysql(**ROW_BINLOG, innodb_buffer_pool_size="1G"))
    source = server.create_database()
    cases.orders_in_mysql(bench.postgres, source, bench.folder())
    contenders = bench.contenders(source.url, "orders", {"tables": {"orders": {}}}, {"dlt": []})
    bench.race(f"MySQL to Iceberg, {bench.rows:,} rows", contenders, bench.lake_matches("orders"))

    ingest = {"from": {"replication": "cdc"}, "tables": {"orders": {}}}
    nova = bench.loaded(bench.contenders(source.url, "orders", ingest))
    start = []

    def change():
        start[:] = source.execute("SHOW MASTER STATUS")[0][:2]
        for database in (source, bench.postgres):
            database.execute("UPDATE orders SET o_totalprice = o_totalprice + 1 WHERE o_orderkey % 3 = 0")

    bench.race(
        f"MySQL CDC, {bench.rows // 3:,} updates in one transaction",
        nova,
        lambda name, folder: bench.lake_matches("orders")(name, folder),
        change,
        lambda: tools.decode_binlog(source, *start),
    )


SCENARIOS = {
    each.__name__: each for each in (postgres_to_postgres, upsert, two_column_key, postgres_cdc, mysql)
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.changes", description=__doc__)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--alone", action="store_true", help="Leave dlt out.")
    options = parser.parse_args()
    CACHE.mkdir(exist_ok=True)
    with ExitStack() as stack:
        bench = Bench(stack, options)
        for name in options.scenarios:
            SCENARIOS[name](bench)


if __name__ == "__main__":
    main()
