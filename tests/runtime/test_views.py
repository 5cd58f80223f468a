import pytest

from airflow_nova import sql
from airflow_nova.errors import SqlError


@pytest.fixture(autouse=True)
def view(settings):
    sql("CREATE SCHEMA s")
    sql("CREATE TABLE s.t AS SELECT * FROM (VALUES (1, 'é'), (2, 'b')) AS v (id, name)")
    sql("CREATE VIEW s.v COMMENT 'it''s' AS SELECT id * 10 AS n FROM s.t; -- tens")


def test_views_nest_and_follow_their_tables():
    sql("CREATE VIEW s.w AS SELECT 'é' AS e, v.n + x.n AS n FROM s.v, warehouse.\"S\".V x WHERE v.n = x.n")
    sql("INSERT INTO s.t SELECT n, 'c' FROM s.v WHERE n = 10")
    sql("CREATE TABLE s.copy AS SELECT n FROM s.w WITH DATA")
    assert sorted(sql("SELECT n FROM s.copy")["n"]) == [20, 40, 200]


@pytest.mark.parametrize(
    "query", ["TABLE s.v", "SELECT s.v.n FROM s.v", "SELECT warehouse.s.v.* FROM -- table\ns.v"]
)
def test_a_view_is_named_as_a_table_is(query):
    assert sorted(sql(query)["n"]) == [10, 20]


def test_a_view_keeps_its_columns():
    sql("CREATE VIEW s.everything AS SELECT * FROM s.t")
    sql("ALTER TABLE s.t ADD COLUMN salary int")
    assert sql("SELECT * FROM s.everything").columns == ["id", "name"]
    sql("ALTER TABLE s.t DROP COLUMN name")
    with pytest.raises(SqlError, match="name"):
        sql("SELECT * FROM s.everything")


def test_views_are_listed_described_renamed_and_dropped():
    assert list(sql("SHOW TABLES FROM s")["Table"]) == ["t", "v"]
    assert sql("DESCRIBE s.v").rows() == [("n", "integer", "", "")]
    definition = sql("SHOW CREATE VIEW s.v").item()
    sql("ALTER VIEW s.v RENAME TO u")
    sql(definition)
    assert sql("SHOW CREATE VIEW s.v").item() == definition
    sql("DROP VIEW s.u")
    sql("DROP VIEW IF EXISTS s.u")
    assert list(sql("SHOW TABLES FROM s LIKE '_'")["Table"]) == ["t", "v"]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("CREATE VIEW s.v AS SELECT 1 AS a", "already exists"),
        ("CREATE OR REPLACE VIEW s.t AS SELECT 1 AS a", "already exists"),
        ("CREATE OR REPLACE VIEW s.v AS SELECT * FROM s.v", "would read itself"),
        ("CREATE VIEW s.x AS SELECT nope FROM s.t", "nope"),
        ("CREATE VIEW s.x AS SELECT 1", "needs a name"),
        ("CREATE VIEW nope.x AS SELECT 1 AS a", "does not exist"),
        ("CREATE OR REPLACE TABLE s.v AS SELECT 1 AS a", "is a view"),
        ("INSERT INTO s.v VALUES 1", "is a view"),
        ("SELECT * FROM s.v FOR VERSION AS OF 1", "only tables"),
        ("DROP SCHEMA s", "holds the view v"),
    ],
)
def test_refusals(statement, message):
    with pytest.raises(SqlError, match=message):
        sql(statement)
