"""Loads each case from a new Postgres with each tool in turn, and checks what arrived."""

import argparse
import os
import tempfile
from pathlib import Path
from statistics import median

from benchmarks import contents
from benchmarks.cases import CASES
from benchmarks.measure import CACHE, measure
from benchmarks.tools import TOOLS
from tests.support.postgres import running_postgres


def run_case(database, table, tools, rounds, scale):
    create, split_column = CASES[table]
    create(database, scale)
    database.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
    row_hash = contents.row_hash_sql(database, table)
    expected = contents.in_postgres(database, table, row_hash)
    results = {tool: [] for tool in tools}
    for round_number in range(rounds):
        for tool in tools:
            with tempfile.TemporaryDirectory(dir=CACHE) as temporary:
                folder = Path(temporary)
                os.sync()  # Leaves no earlier writes for this tool to wait on.
                results[tool].append(measure(*TOOLS[tool](database.url, table, split_column, folder), folder))
                is_checked = round_number == 0 and tool != "copy"
                if is_checked and contents.in_iceberg(folder, table, row_hash) != expected:
                    raise SystemExit(f"{table}: what {tool} loaded differs from Postgres")
    database.execute(f"DROP TABLE {table}")
    report(f"{table}: {expected[0]:,} rows, contents checked, median of {rounds}", results)


def report(title, results):
    seconds = {tool: median(run.seconds for run in runs) for tool, runs in results.items()}
    first = next(iter(results))
    print(f"\n{title}\n{'tool':12}{'seconds':>9}{'peak MB':>9}{f'time / {first}':>14}")
    for tool, runs in results.items():
        peak = max(run.peak_bytes for run in runs) / 1e6
        print(f"{tool:12}{seconds[tool]:9.2f}{peak:9.0f}{seconds[tool] / seconds[first]:14.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.loads", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    CACHE.mkdir(exist_ok=True)
    quiet = {"autovacuum": "off", "wal_level": "minimal", "max_wal_senders": 0, "max_wal_size": "8GB"}
    with running_postgres(**quiet) as database:
        for table in options.cases:
            run_case(database, table, options.tools, options.rounds, options.scale)


if __name__ == "__main__":
    main()
