import datetime as dt
from contextlib import closing

import psycopg2
import pytest

from airflow_nova.errors import DataError
from airflow_nova.providers.postgres import splits
from airflow_nova.providers.source import Database, Range, SourceColumn
from airflow_nova.resources.ingest import TableOptions
from tests.postgres.reading import opened, read_table, rows_of

START = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)


def planned(database, within=None, table="t", **options):
    with opened(database) as source, source.read(table, TableOptions(**options), within) as read:
        return read, sorted(rows_of(read)["id"].to_pylist())


def test_columns_are_described_and_carry_their_native_types(postgres):
    postgres.execute("""
        CREATE TYPE mood AS ENUM ('ok');
        CREATE DOMAIN code AS varchar(5);
        CREATE TABLE t (id smallint, c code, m mood, j jsonb, grid int[][], n numeric, PRIMARY KEY (c, id));
        CREATE TABLE hollow ()
    """)
    with opened(postgres) as source:
        assert isinstance(source, Database)
        assert source.describe(["t", "hollow"]) == {
            "hollow": [],
            "t": [
                SourceColumn("id", "smallint", "int16", False, True),
                SourceColumn("c", "character varying(5)", "string", False, True),
                SourceColumn("m", "mood", "string", True, False),
                SourceColumn("j", "jsonb", "json", True, False),
                SourceColumn("grid", "integer[][]", "array", True, False),
                SourceColumn("n", "numeric", "decimal", True, False),
            ],
        }
    assert planned(postgres)[0].key == ["c", "id"]
    schema = read_table(postgres, types={"n": "double"}).schema
    native = [field.metadata and field.metadata[b"postgresql"].decode() for field in schema]
    assert native == ["smallint", "character varying(5)", None, "jsonb", "integer[][]", None]


def test_identity_is_the_databases_whoever_asks(postgres, postgres_server):
    postgres.execute("CREATE TABLE t ()")
    copy = postgres_server.create_database(f"TEMPLATE {postgres.name}")
    with opened(postgres) as one, opened(postgres.create_role()) as same, opened(copy) as other:
        assert one.identity == same.identity != other.identity


@pytest.mark.parametrize("has_index", [False, True])
def test_a_range_yields_its_rows_once(postgres, monkeypatch, has_index):
    monkeypatch.setattr(splits, "RANGE_BYTES", 2000)
    postgres.execute(f"""
        CREATE TABLE t AS SELECT id, id::bigint n, date '2024-01-01' + id "day %",
            timestamptz '{START}' + id * interval '1 hour' AS at FROM generate_series(1, 20000) id;
        INSERT INTO t VALUES (0);
        {'CREATE INDEX ON t (n); CREATE INDEX ON t ("day %"); CREATE INDEX ON t (at);' * has_index}
        ANALYZE t
    """)
    ends = {"n": int, "day %": lambda n: START.date() + dt.timedelta(n)}
    ends["at"] = lambda n: START + dt.timedelta(hours=n)
    for column, end in ends.items():
        read, ids = planned(postgres, Range(column, end(100), end(400)))
        assert ids == list(range(100, 400))
        assert len(read.parts) > 1
        assert any("ctid" in part.rows_sql for part in read.parts) != has_index
        read, ids = planned(postgres, Range(column, end(19999), or_null=True))
        assert ids == [0, 19999, 20000]
        assert (len(read.parts) == 1) == has_index
        with opened(postgres) as source:
            assert source.bounds("t", column) == (end(1), end(20000))
    assert planned(postgres, Range("n"), where="id < 3")[1] == [1, 2]
    assert planned(postgres, Range("n", or_null=True), where="id < 3")[1] == [0, 1, 2]


def test_bounds_are_those_of_the_open_read(postgres):
    postgres.execute("CREATE TABLE t (id int, a date, b date)")
    with opened(postgres) as source:
        with source.read("t", TableOptions()):
            postgres.execute("INSERT INTO t VALUES (1, 'infinity', '0044-03-15 BC')")
            assert source.bounds("t", "id") is None
        assert source.bounds("t", "id") == (1, 1)
        for column in "ab":
            with pytest.raises(DataError, match=f"column {column}: a cursor must lie"):
                source.bounds("t", column)


@pytest.mark.parametrize(
    ("statement", "for_numbers"),
    [
        ("INSERT INTO t DEFAULT VALUES", True),
        ("INSERT INTO part VALUES (7, 7)", True),
        ("SELECT nextval('t_id_seq')", True),
        ("SELECT nextval('t_n_seq')", True),
        ("INSERT INTO other VALUES (1)", False),
        ("SELECT now()", False),
    ],
)
def test_an_open_writer_is_named_until_it_ends(postgres, statement, for_numbers):
    reader = postgres.create_role()
    postgres.execute(f"""
        CREATE TABLE t (id serial, n int GENERATED ALWAYS AS IDENTITY) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF t DEFAULT;
        CREATE TABLE other (id int);
        CREATE VIEW v AS TABLE t;
        GRANT SELECT ON t, v TO {reader.user}
    """)
    with closing(psycopg2.connect(postgres.url)) as writer:
        writer.cursor().execute(statement)
        named = set(planned(reader)[0].open_writers)
        assert named
        for table in "tv":
            assert set(planned(reader, Range("id", 0), table)[0].open_writers) == (
                named if for_numbers else set()
            )
        # One who sees its age need not wait for a young transaction.
        assert bool(planned(postgres)[0].open_writers) == for_numbers
        assert set(planned(postgres, lookbackSeconds=0)[0].open_writers) == named
        writer.commit()
        assert not planned(reader)[0].open_writers


def test_revision_follows_changes_that_may_alter_values(postgres):
    postgres.execute("CREATE TABLE t (id int, v int, hidden int)")
    seen = [planned(postgres, exclude=["hidden"])[0].revision]
    for statement, differs in [
        ("INSERT INTO t VALUES (1); CREATE INDEX ON t (v); TRUNCATE t; ANALYZE t", False),
        ("VACUUM FULL t", False),
        ("ALTER TABLE t ALTER hidden TYPE text", False),
        ("ALTER TABLE t DROP v, ADD v int", True),
        ("ALTER TABLE t ALTER v TYPE int USING v * 100", True),
        ("DROP TABLE t; CREATE TABLE t (id int, v int, hidden int)", True),
    ]:
        postgres.execute(statement)
        seen.append(planned(postgres, exclude=["hidden"])[0].revision)
        assert (seen[-1] != seen[-2]) == differs, statement
