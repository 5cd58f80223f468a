"""The tables to load. A case is a function that creates the table of its name, at a scale."""

import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg2
import pymysql

_GENERATOR = Path(sys.executable).with_name("tpchgen-cli")
ORDERS = """
    o_orderkey bigint, o_custkey bigint, o_orderstatus char(1), o_totalprice numeric(15,2), o_orderdate date,
    o_orderpriority varchar(15), o_clerk varchar(15), o_shippriority integer, o_comment varchar(79)"""


def lineitem(database, scale):
    """TPC-H's largest table: 6.0M rows at scale 1."""
    columns = """
        l_orderkey bigint, l_partkey bigint, l_suppkey bigint, l_linenumber integer,
        l_quantity numeric(15,2), l_extendedprice numeric(15,2), l_discount numeric(15,2),
        l_tax numeric(15,2), l_returnflag char(1), l_linestatus char(1), l_shipdate date,
        l_commitdate date, l_receiptdate date, l_shipinstruct char(25), l_shipmode char(10),
        l_comment varchar(44)"""
    _generate(database, "lineitem", columns, scale)


def orders(database, scale):
    """TPC-H's, with its primary key and an indexed time of the last change: 1.5M rows at scale 1."""
    _generate(database, "orders", ORDERS, scale)
    database.execute("""
        ALTER TABLE orders ADD updated_at timestamptz GENERATED ALWAYS AS
            ((o_orderdate + o_orderkey % 86400 * interval '1 s') AT TIME ZONE 'UTC') STORED;
        ALTER TABLE orders ALTER updated_at DROP EXPRESSION, ALTER updated_at SET NOT NULL;
        ALTER TABLE orders ADD PRIMARY KEY (o_orderkey);
        CREATE INDEX ON orders (updated_at)""")


def orders_in_mysql(postgres, mysql, folder):
    """The rows that Postgres has now, so that it can check what comes out of MySQL."""
    with (folder / "orders.tsv").open("wb") as rows, closing(psycopg2.connect(postgres.url)) as session:
        names = ", ".join(re.findall(r"o_\w+", ORDERS))
        query = f"SELECT {names}, updated_at AT TIME ZONE 'UTC' FROM orders ORDER BY 1"
        session.cursor().copy_expert(f"COPY ({query}) TO STDOUT", rows)
    mysql.execute(f"CREATE TABLE orders ({ORDERS}, updated_at timestamp(6), PRIMARY KEY (o_orderkey))")
    login = {"host": "127.0.0.1", "port": mysql.port, "user": mysql.user, "password": mysql.password}
    with pymysql.connect(**login, database=mysql.name, local_infile=True, autocommit=True) as session:
        session.query("SET sql_log_bin = 0, time_zone = '+00:00'")
        session.query(f"LOAD DATA LOCAL INFILE '{rows.name}' INTO TABLE orders")


def tpch_files(folder, scale, tables):
    for table in tables:
        (folder / f"{table}.parquet").unlink(missing_ok=True)
    options = [f"--scale-factor={scale}", f"--tables={','.join(tables)}", f"--output-dir={folder}", "--quiet"]
    subprocess.run([_GENERATOR, "parquet", *options], check=True)


def _generate(database, table, columns, scale):
    command = [_GENERATOR, "csv", f"--scale-factor={scale}", f"--tables={table}", "--stdout", "--quiet"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as rows,
        closing(psycopg2.connect(database.url)) as session,
    ):
        cursor = session.cursor()
        cursor.execute(f"CREATE TABLE {table} ({columns})")
        cursor.copy_expert(f"COPY {table} FROM STDIN (FORMAT csv, HEADER, FREEZE)", rows.stdout, 2**20)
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


def sparse(database, scale):
    """91 columns of six types, nine values in ten NULL: 1,000,000 rows at scale 1."""
    values = (
        "(id * 31 % 100003)::int",
        "(id % 99991 / 100.0)::numeric(12,2)",
        "'label ' || id % 5000",
        "date '2020-01-01' + (id % 2000)::int",
        "id % 3 = 0",
        "timestamp '2024-01-01' + id * interval '7 s'",
    )
    columns = ", ".join(
        f"CASE WHEN hashint8(id * 90 + {n}) % 10 = 0 THEN {values[n % len(values)]} END c{n}"
        for n in range(90)
    )
    rows = round(1_000_000 * scale)
    database.execute(
        f"CREATE TABLE sparse AS SELECT id, {columns} FROM generate_series(1, {rows}::bigint) id"
    )


def articles(database, scale):
    """Texts of up to 8 kB with line breaks, which Postgres keeps compressed and apart: 100,000 at scale 1."""
    database.execute(rf"""
        CREATE TABLE articles AS
        WITH prose AS MATERIALIZED (
            SELECT k, string_agg(left(md5((hashint4(k * 2000 + n) % 3000)::text), 2 + n % 8)
                || CASE WHEN n % 60 = 0 THEN E'.\n' ELSE ' ' END, '') words
            FROM generate_series(0, 4999) k, generate_series(1, 1200) n GROUP BY k)
        SELECT id, 'On № ' || id title, id || left(words, 500 + (id * 37 % 7500)::int) body
        FROM generate_series(1, {round(100_000 * scale)}::bigint) id JOIN prose ON k = id % 5000
    """)


def small_tables(postgres, count):
    """A new database of tables with 100 rows each."""
    database = postgres.create_database()
    for number in range(count):
        database.execute(
            f"""CREATE TABLE t{number} (id int PRIMARY KEY, name text, price numeric(9, 2),
                updated_at timestamptz NOT NULL);
            INSERT INTO t{number}
            SELECT n, md5((n + {number})::text), n / 4.0, timestamptz '2025-01-01' + n * interval '1h'
            FROM generate_series(1, 100) n"""
        )
    return database


# Each with an integer column that dlt may split the read on.
CASES = {
    "lineitem": (lineitem, "l_orderkey"),
    "wide_text": (wide_text, "id"),
    "sparse": (sparse, "id"),
    "articles": (articles, "id"),
}
