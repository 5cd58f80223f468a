import pytest

from airflow_nova.errors import SqlError
from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.lineage import ColumnMove, Dataset, Input, Move, Read, Write
from airflow_nova.runtime.lakehouse import GuardedEngine, open_engine
from airflow_nova.runtime.lineage import Recorder, columns, recorder
from airflow_nova.runtime.lineage.statements import Tracer
from airflow_nova.settings import Settings
from tests.support.bundles import notebook

SETUP = [
    "CREATE SCHEMA s",
    "CREATE TABLE s.a (id integer, x integer, tags array(integer), place row(city varchar))",
    'CREATE TABLE s.b (id integer, y integer, "odd.name" integer)',
    "CREATE TABLE s.t (p integer, q integer)",
    "CREATE VIEW s.v AS SELECT a.id, x + y AS total FROM s.a JOIN s.b ON a.id = b.id",
    "CREATE VIEW s.w AS SELECT total AS sum FROM s.v",
]
# What follows INSERT INTO s.t, and each input with its columns. A `?` says that some are not known.
INSERTS = {
    "SELECT id, x FROM s.a": "a: id>p x>q",
    "(q, p) SELECT ID, X FROM warehouse.S.A": "a: id>q x>p",
    "SELECT a.id, b.id FROM s.a JOIN s.b ON x = y": "a: id>p; b: id>q",
    "SELECT id, x + y FROM s.a FULL JOIN s.b USING (id)": "a: id>p x>q; b: id>p y>q",
    "SELECT y AS x, x AS y FROM s.a, s.b": "a: x>q; b: y>p",
    "SELECT count(*), sum(x) FROM s.a GROUP BY id": "a: x>q",
    "SELECT 1, rank() OVER (PARTITION BY id ORDER BY x) FROM s.a": "a: id>q x>q",
    "SELECT id, 1 FROM s.a WHERE x IN (SELECT y FROM s.b)": "a: id>p; b:",
    "SELECT id, (SELECT max(y) FROM s.b WHERE b.id = a.id) FROM s.a": "a: id>p; b: y>q",
    "WITH c AS (SELECT id, x FROM s.a), d(m, n) AS (SELECT * FROM c) SELECT n, m FROM d": "a: id>q x>p",
    "WITH a AS (SELECT y AS x FROM s.b) SELECT x, x FROM a": "b: y>p y>q",
    "SELECT * FROM (SELECT x, id FROM s.a)": "a: id>q x>p",
    "SELECT id, x FROM s.a UNION ALL SELECT y, id FROM s.b": "a: id>p x>q; b: id>q y>p",
    "(SELECT id, x FROM s.a) INTERSECT (SELECT y, 1 FROM s.b)": "a: id>p x>q; b: y>p",
    "SELECT id, x FROM s.a EXCEPT SELECT y, id FROM s.b": "a: id>p x>q; b:",
    "SELECT id, tag FROM s.a CROSS JOIN UNNEST(tags) u(tag)": "a: id>p tags>q",
    "SELECT n, tag FROM s.a CROSS JOIN UNNEST(tags) WITH ORDINALITY u(tag, n)": "a: tags>p tags>q",
    "SELECT 1, cardinality(transform(tags, x -> x + id)) FROM s.a": "a: id>q tags>q",
    "SELECT length(place.city), length(a.place.city) FROM s.a": "a: place>p place>q",
    'SELECT "odd.name", 1 FROM s.b': "b: odd.name>p",
    "SELECT k, j FROM s.b AS r(j, k, l)": "b: id>q y>p",
    "SELECT * FROM s.v": "a: id>p x>q; b: y>q",
    "SELECT sum, 0 FROM s.w": "a: x>p; b: y>p",
    "SELECT x, k FROM s.a, (VALUES 1, 2) v(k)": "a: x>p",
    "VALUES (1, 2)": "",
    "SELECT x, m FROM s.a, UNNEST(tags, ARRAY[id]) u(m, n)": "a?: x>p",
    "SELECT x, m FROM s.a, LATERAL (SELECT id AS m, x AS n) u": "a?: x>p",
    'SELECT 1, snapshot_id FROM s."a$snapshots"': "a?:",
    "SELECT id, x FROM s.a FOR VERSION AS OF 1": "a?:",
    "WITH RECURSIVE r(m, n) AS (SELECT id, x FROM s.a UNION ALL SELECT n, m FROM r) SELECT * FROM r": "a?:",
}
CASES = {f"INSERT INTO s.t {rest}": expected for rest, expected in INSERTS.items()} | {
    "CREATE TABLE s.n AS SELECT * FROM s.t": "t: p>p q>q",
    "CREATE TABLE s.n AS SELECT * FROM s.b": "b: id>id odd.name>odd.name y>y",
    "CREATE TABLE s.n AS ((SELECT x FROM s.a) UNION (SELECT y FROM s.b) ORDER BY 1)": "a: x>x; b: y>x",
    "CREATE TABLE s.n AS SELECT place.* FROM s.a": "a?:",
    "INSERT INTO s.t VALUES (1, (SELECT max(x) FROM s.a))": "a?:",
    "CREATE TABLE s.n AS TABLE s.t": "t: p>p q>q",
    "CREATE TABLE s.n (m, n) AS (SELECT id, x FROM s.a)": "a: id>m x>n",
    "CREATE TABLE s.n AS SELECT t.*, y FROM s.t, s.b": "b: y>y; t: p>p q>q",
    "CREATE TABLE s.n AS SELECT x FROM s.a WITH NO DATA": "",
    "UPDATE s.t SET q = (SELECT max(x) FROM s.a WHERE id = p)": "a: x>q",
    "UPDATE s.t SET q = p + (SELECT max(x) FROM s.a)": "a: x>q; t: p>q",
    "DELETE FROM s.t WHERE p IN (SELECT id FROM s.w, s.b)": "a:; b:",
    "MERGE INTO s.t USING s.v ON p = id WHEN MATCHED AND total = 0 THEN DELETE "
    "WHEN MATCHED THEN UPDATE SET q = total "
    "WHEN NOT MATCHED THEN INSERT (p) VALUES (id)": "a: id>p x>q; b: y>q",
    "MERGE INTO s.t o USING (SELECT x AS p, id AS q FROM s.a) n ON o.p = n.p "
    "WHEN NOT MATCHED THEN INSERT VALUES (p, q)": "a: id>q x>p",
}


def table(name):
    return Dataset("warehouse.s", name)


def described(write):
    return "; ".join(
        " ".join([f"{each.dataset.name}{'?' * (not each.complete)}:", *map(">".join, each.columns)])
        for each in write.inputs
    )


class Idle:
    """An engine for which every statement succeeds and changes nothing, so cases share their tables."""

    def execute(self, sql, write_id):
        return memoryview(b"")


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    settings = Settings(tmp_path_factory.mktemp("home"))
    engine = open_engine(settings, MACHINE_OWNER, "tests")
    for sql in SETUP:
        with engine.execute(sql):
            pass
    return settings


@pytest.fixture(scope="module")
def trace(filled):
    lake = Lake(filled)

    def trace(sql, keeps_reads=True):
        steps = Recorder(keeps_reads)
        with GuardedEngine(Idle(), lake, filled, MACHINE_OWNER, steps).execute(sql):
            pass
        return steps.take()

    return trace


@pytest.mark.parametrize("sql", CASES)
def test_columns_are_traced_or_said_not_to_be(trace, sql):
    [write] = trace(sql)
    assert described(write) == CASES[sql]


@pytest.mark.parametrize(
    ("sql", "steps"),
    [
        ("SELECT * FROM s.w", [Read(dataset=table("a")), Read(dataset=table("b"))]),
        ("CREATE TABLE IF NOT EXISTS s.t AS SELECT x FROM s.a", []),
        ("EXPLAIN INSERT INTO s.t SELECT id, x FROM s.a", []),
        ("DELETE FROM s.t", [Write(dataset=table("t"), whole=True, inputs=[])]),
        ("DELETE FROM s.t WHERE p = 1", [Write(dataset=table("t"), whole=False, inputs=[])]),
        ("DROP TABLE s.t", [Move(dataset=table("t"))]),
        ("DROP SCHEMA r", [Move(dataset=Dataset("warehouse.r", ""))]),
        ("ALTER SCHEMA r RENAME TO u", [Move(dataset=("warehouse.r", ""), to=("warehouse.u", ""))]),
        ("ALTER TABLE s.t RENAME TO s.u", [Move(dataset=table("t"), to=table("u"))]),
        ("ALTER TABLE s.t RENAME COLUMN p TO r", [ColumnMove(dataset=table("t"), column="p", to="r")]),
        ("ALTER TABLE s.t DROP COLUMN p", [ColumnMove(dataset=table("t"), column="p")]),
    ],
)
def test_other_statements(trace, sql, steps):
    assert trace(sql) == steps


def test_a_query_through_the_api_is_not_traced(trace):
    assert trace("SELECT * FROM s.w", keeps_reads=False) == []


def test_a_failed_statement_gives_nothing(filled):
    steps = Recorder()
    engine = open_engine(filled, MACHINE_OWNER, "tests", recorder=steps)
    with pytest.raises(SqlError), engine.execute("INSERT INTO s.t SELECT id, nope FROM s.a"):
        pass
    assert steps.take() == []


def test_a_fault_in_tracing_does_not_fail_the_statement(trace, monkeypatch):
    monkeypatch.setattr(Tracer, "statement", None)
    assert trace("INSERT INTO s.t SELECT id, x FROM s.a") == []


@pytest.mark.parametrize(
    ("module", "limit", "value"), [(columns, "_MOST_NODES", 1), (recorder, "_MOST_BYTES", 150)]
)
def test_past_a_limit_the_tables_remain(trace, monkeypatch, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    [write] = trace("INSERT INTO s.t SELECT id, x FROM s.a")
    assert described(write) == "a?:"


def test_tasks_report_loads_into_and_notebooks(run):
    contents = {"good.csv": "Order ID,Total\n1,2\n", "bad.csv": "a,A\n1,2\n"}
    loaded = run(contents=contents, ingest={"from": {"files": "*.csv"}, "to": {"schema": "s"}})
    [load] = loaded.lineage
    assert loaded.state == "partial"
    assert (load.dataset, described(load)) == (table("good"), "*.csv#good: Order ID>order_id Total>total")

    for write, whole in (("replace", True), ("append", False)):
        into = {"table": "warehouse.s.sums", "write": write}
        [step] = run(sql="SELECT sum(total) AS n FROM s.good", into=into, attempt_of=write).lineage
        assert (step.whole, described(step)) == (whole, "good: total>n")

    cell = """from airflow_nova import sql
sql('CREATE TABLE s.early AS SELECT 1 AS n')
sql(f"CREATE TABLE s.late AS SELECT {sql('SELECT max(n) FROM s.sums').item()} AS n")
sql('SELECT nope FROM s.good')"""
    failed = run(contents={"n.ipynb": notebook(cell)}, notebook={"file": "n.ipynb"}, attempt_of="notebook")
    assert failed.error and failed.lineage == [
        Write(dataset=table("early"), whole=True, inputs=[]),
        Read(dataset=table("sums")),
        Write(dataset=table("late"), whole=True, inputs=[Input(dataset=table("sums"))]),
    ]
