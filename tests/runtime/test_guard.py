"""What a statement may touch is decided before any engine sees it."""

from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.errors import SqlError
from airflow_nova.governance.access import Identity
from airflow_nova.providers.engine import no_rows
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.objects.catalogs import write_catalogs
from airflow_nova.providers.objects.views import View, Views
from airflow_nova.resources.catalog import Catalog, Grant
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName
from airflow_nova.runtime.lakehouse import GuardedEngine
from airflow_nova.settings import Settings


class Recorder:
    """Stands where an engine that would run anything, such as Trino, stands."""

    @contextmanager
    def execute(self, sql, write_id=None):
        self.received = sql
        yield no_rows()


@pytest.fixture(scope="module")
def guard(tmp_path_factory):
    settings = Settings(tmp_path_factory.mktemp("home"))
    verbs = {"seen": "browse", "readable": "select", "writable": "write", "buildable": "create"}
    granted = [
        Catalog(name=name, owner="others", grants=[Grant(group="us", verb=verb)])
        for name, verb in verbs.items()
    ]
    write_catalogs(
        settings, [Catalog(name="warehouse", owner="us"), Catalog(name="secret", owner="others"), *granted]
    )
    Views(settings).save(
        TableName("warehouse", "s", "leak"), View(sql="SELECT * FROM secret.s.t", columns=["a"])
    )
    return GuardedEngine(Recorder(), Lake(settings), settings, Identity("ada", frozenset(["us"])))


def run(guard, sql):
    with guard.execute(sql) as answer:
        return answer.batches.read_all().to_pylist()


NESTINGS = [
    "SELECT * FROM ({}) x",
    "WITH secret AS ({}) SELECT 1",
    "SELECT ({})",
    "SELECT 1 FROM s.t WHERE a IN ({})",
    "SELECT 1 FROM s.t JOIN s.u ON EXISTS ({})",
    "SELECT 1 UNION ALL ({})",
    "SELECT 1 FROM s.t, LATERAL ({}) l",
    "SELECT 1 FROM UNNEST(ARRAY[({})]) u (a)",
    "SELECT 1 FROM s.t ORDER BY ({})",
    "SELECT sum(a) FILTER (WHERE a > ALL ({})) OVER () FROM s.t",
    "VALUES (({}))",
    "SELECT 1 FROM s.t FOR VERSION AS OF ({})",
]
STATEMENTS = [
    "{}",
    "EXPLAIN {}",
    "INSERT INTO s.t {}",
    "CREATE TABLE s.n AS {} WITH NO DATA",
    "CREATE VIEW s.v AS {}",
    "DELETE FROM s.t WHERE a = ({})",
    "UPDATE s.t SET a = ({})",
    "MERGE INTO s.t USING ({}) u ON true WHEN MATCHED THEN DELETE",
]
HIDDEN = [
    "secret.s.t",
    '"SECRET" . s/**/.t',
    'secret.s."t$snapshots"',
    "seen.s.t",
    "s.leak",
    "secret.information_schema.tables",
]


@given(st.sampled_from(HIDDEN), st.lists(st.sampled_from(NESTINGS), max_size=3), st.sampled_from(STATEMENTS))
def test_no_nesting_reaches_a_catalog_without_its_grant(guard, table, nestings, statement):
    def wrapped(name):
        sql = f"SELECT a FROM {name}"
        for outer in (*nestings, statement):
            sql = outer.format(sql)
        return sql

    with pytest.raises(SqlError, match="needs `select`"):
        run(guard, wrapped(table))
    if "VIEW" not in statement:
        assert run(guard, wrapped("readable.s.t")) == []


@pytest.mark.parametrize(
    ("sql", "least", "too_little"),
    [
        ("SHOW TABLES FROM {}.s", "seen", "secret"),
        ("DESCRIBE {}.s.t", "seen", "secret"),
        ("DELETE FROM {}.s.t", "writable", "readable"),
        ("EXPLAIN INSERT INTO {}.s.t VALUES 1", "writable", "readable"),
        ("COMMENT ON COLUMN {}.s.t.a IS 'x'", "writable", "readable"),
        (
            "CREATE TABLE {}.s.t (a row(x int, y decimal(5, 2)) NOT NULL) WITH (partitioning = ARRAY['a'])",
            "buildable",
            "writable",
        ),
        ("ALTER TABLE {}.s.t DROP COLUMN a", "warehouse", "buildable"),
        ("DROP SCHEMA IF EXISTS {}.x CASCADE;", "warehouse", "buildable"),
    ],
)
def test_each_statement_needs_its_verb(guard, sql, least, too_little):
    run(guard, sql.format(least))
    with pytest.raises(SqlError, match="access denied"):
        run(guard, sql.format(too_little))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM system.runtime.queries",
        "SELECT * FROM TABLE(warehouse.system.table_changes('s', 't', 1, 2))",
        "SELECT * FROM read_csv('/etc/hostname')",
        "CREATE TABLE s.t (a int) WITH (location = '/tmp/x')",
        "CREATE SCHEMA s WITH (location = '/tmp/x')",
        "CREATE TABLE s.t (LIKE secret.s.t)",
        "ALTER TABLE s.t RENAME TO secret.s.t",
        "ALTER TABLE s.t EXECUTE add_files(location => '/tmp')",
        "CALL warehouse.system.register_table('s', 't', '/tmp')",
        "EXECUTE IMMEDIATE 'SELECT 1'",
        "EXPLAIN ANALYZE DELETE FROM s.t",
        "SET SESSION query_max_run_time = '1d'",
        "USE secret.s",
        "SHOW STATS FOR secret.s.t",
        "DROP TABLE s.t; DROP TABLE secret.s.t",
        "WITH x AS (SELECT 1) DELETE FROM secret.s.t",
    ],
)
def test_refused_outright(guard, sql):
    with pytest.raises(SqlError):
        run(guard, sql)


def test_into_is_checked_in_its_query_its_table_and_its_condition(guard):
    for query, table, where in [
        ("SELECT * FROM secret.s.t", "warehouse.s.t", None),
        ("SELECT 1", "readable.s.t", None),
        ("SELECT 1", "warehouse.s.t", "a IN (SELECT a FROM s.leak)"),
    ]:
        with pytest.raises(SqlError, match="access denied"):
            guard.write_into(query, Into(table=table, where=where))


def test_only_browsable_catalogs_are_listed(guard):
    assert [row["Catalog"] for row in run(guard, "SHOW CATALOGS LIKE '%e%e%'")] == [
        "readable",
        "seen",
        "warehouse",
    ]
