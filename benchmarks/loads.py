"""Full loads from a new Postgres into Iceberg."""

from functools import partial

from benchmarks import cases, contents, tools
from benchmarks.race import race
from benchmarks.table import record
from tests.support.postgres import running_postgres

QUIET = {"autovacuum": "off", "wal_level": "minimal", "max_wal_senders": 0, "max_wal_size": "8GB"}


def one_table(table, options):
    with running_postgres(**QUIET) as database:
        for scale in options.scales:
            _load(database, table, scale, options)
            database.execute(f"DROP TABLE {table}")


def _load(database, table, scale, options):
    create, split_column = cases.CASES[table]
    create(database, scale)
    database.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
    contenders = {
        "nova": partial(tools.nova_load, database.url, {"tables": {table: {}}}),
        "dlt": partial(tools.dlt, database.url, table, split_column),
    }
    matches = contents.lake_check(database, [table])
    [(rows,)] = database.execute(f"SELECT count(*) FROM {table}")
    results = race(contenders, matches, options)
    record(f"Postgres to Iceberg: `{table}`", "`nova run`", f"{rows:,} rows", *results)


def small_tables(options):
    with running_postgres(**QUIET) as postgres:
        for scale in options.scales:
            names = [f"t{number}" for number in range(round(200 * scale))]
            database = cases.small_tables(postgres, len(names))
            contenders = {
                "nova": partial(tools.nova_load, database.url, {}),
                "dlt": partial(tools.dlt, database.url, ",".join(names), ""),
            }
            matches = contents.lake_check(database, names)
            results = race(contenders, matches, options)
            record("Postgres to Iceberg: tables of 100 rows", "`nova run`", f"{len(names)} tables", *results)


PARTS = {**{table: partial(one_table, table) for table in cases.CASES}, "small_tables": small_tables}
