"""The tables to load. A case is a function that creates the table of its name, at a scale."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg2


def lineitem(database, scale):
    """TPC-H's largest table: 6.0M rows at scale 1."""
    generator = Path(sys.executable).with_name("tpchgen-cli")
    command = [generator, "csv", f"--scale-factor={scale}", "--tables=lineitem", "--stdout", "--quiet"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as rows,
        closing(psycopg2.connect(database.url)) as session,
    ):
        cursor = session.cursor()
        cursor.execute("""
            CREATE TABLE lineitem (
                l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber integer,
                l_quantity numeric(15,2), l_extendedprice numeric(15,2), l_discount numeric(15,2),
                l_tax numeric(15,2), l_returnflag char(1), l_linestatus char(1), l_shipdate date,
                l_commitdate date, l_receiptdate date, l_shipinstruct char(25), l_shipmode char(10),
                l_comment varchar(44))
        """)
        cursor.copy_expert("COPY lineitem FROM STDIN (FORMAT csv, HEADER, FREEZE)", rows.stdout, 2**20)
        session.commit()
    if rows.returncode:
        raise SystemExit("tpchgen-cli failed")


def wide_text(database, scale):
    """33 columns, mostly text with tabs, newlines and backslashes, half NULL: 500,000 rows at scale 1."""
    notes = ", ".join(
        rf"""CASE WHEN (id + {n}) % 2 = 0 THEN
             repeat(md5((id * {n})::text) || E' C:\\új\t"a"\n', 1 + (id % {n} % 3)::int) END note_{n}"""
        for n in range(1, 31)
    )
    database.execute(f"""
        CREATE TABLE wide_text AS
        SELECT id, timestamp '2024-01-01' + id * interval '1.37 s' created, id % 3 = 0 is_open, {notes}
        FROM generate_series(1, {round(500_000 * scale)}::bigint) id
    """)


# Each with an integer column that dlt may split the read on.
CASES = {"lineitem": (lineitem, "l_orderkey"), "wide_text": (wide_text, "id")}
