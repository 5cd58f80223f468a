"""Policies follow the data."""

from datetime import UTC, datetime

import pytest

from airflow_nova.control.caller import Caller
from airflow_nova.control.policies.run_outputs import shown_notebook, shown_result
from airflow_nova.errors import ForbiddenError, SqlError
from airflow_nova.governance.access import Identity
from airflow_nova.governance.subject import project_rules
from airflow_nova.providers.embedded import EmbeddedEngine
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.iceberg.table_write import TableWrite
from airflow_nova.providers.objects import FolderObjects
from airflow_nova.providers.objects.policies import write_book
from airflow_nova.resources.into import Into
from airflow_nova.resources.names import TableName
from airflow_nova.resources.policy import Policy
from airflow_nova.resources.run import Run
from airflow_nova.resources.task import Task
from airflow_nova.runtime.catalog_policies import set_opened
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.lakehouse.derivations import Derivations
from airflow_nova.runtime.lakehouse.recipe_writes import Feed, governed_write
from airflow_nova.runtime.local_port import LocalPort
from airflow_nova.runtime.tasks import run_task
from tests.policies.support import MASKS, OWN_REGION, PEOPLE, rows
from tests.support.bundles import notebook

MASKED = {"tables": ["warehouse.s.people"], "masks": MASKS}
FILTERED = {"tables": ["warehouse.s.people", "warehouse.s.orders"], "rowFilter": OWN_REGION}
EXEMPT = {"exempt": ["pipeline-data"]}
MADE = TableName("warehouse", "s", "made")
ANN = Caller("1", "ann", "Ann", frozenset(["data"]), is_admin=False)
ROOT = Caller("2", "root", "Root", frozenset(), is_admin=True)


def context_of(lake, files=None):
    port = LocalPort(FolderObjects(lake.settings.objects_dir), "task", None, None, lambda *_: None)
    run = Run("run", datetime(2025, 5, 6, tzinfo=UTC))
    return TaskContext(lake.settings, run, port, files or {}, "write", Identity.of_pipelines("data"))


def task(lake, files=None, **definition):
    return run_task(Task.model_validate({"name": "t", **definition}), context_of(lake, files))


def made(lake):
    return sorted(lake.ann("SELECT * FROM s.made"), key=str)


def is_closed(lake, table="s.made"):
    try:
        lake.ann(f"SELECT * FROM {table}")
    except SqlError as error:
        assert "is closed" in str(error)
        return True
    return False


@pytest.mark.parametrize("policy_first", [True, False])
def test_a_column_masked_in_a_loaded_table_is_masked_two_tasks_later(lake, tmp_path, policy_first):
    policy = {"tables": ["warehouse.bronze.staff"], "masks": MASKS, "rowFilter": OWN_REGION} | EXEMPT
    lake.govern(*[policy] * policy_first)
    (tmp_path / "staff.csv").write_text("id,Region,SSN,Phone,Country\n1,eu,a-1,030-1,de\n2,us,b-2,212-2,us\n")
    for definition in [
        {"ingest": {"from": {"files": "staff.csv"}, "to": {"catalog": "warehouse", "schema": "bronze"}}},
        {"sql": "SELECT *, upper(ssn) AS loud FROM bronze.staff", "into": {"table": "warehouse.s.middle"}},
        {
            "sql": "SELECT id, region AS r, loud || '!' AS x, phone AS p, country "
            "FROM s.middle WHERE ssn IS NOT NULL",
            "into": {"table": "warehouse.s.made"},
        },
    ]:
        assert task(lake, {"staff.csv": tmp_path / "staff.csv"}, **definition).error is None
    lake.run("DROP TABLE s.middle")
    lake.govern(policy)
    assert made(lake) == [(1, "eu", None, "030", "de")]
    assert lake.run("SELECT x FROM s.made ORDER BY 1") == [("A-1!",), ("B-2!",)]
    lake.govern()
    assert len(made(lake)) == 2


def test_a_new_table_is_protected_at_the_moment_it_appears(lake, monkeypatch):
    lake.govern(MASKED)
    commit, seen = TableWrite.commit, []

    def commit_and_look(*arguments, **options):
        result = commit(*arguments, **options)
        seen.append(made(lake))
        return result

    monkeypatch.setattr(TableWrite, "commit", commit_and_look)
    lake.run("CREATE TABLE s.made AS SELECT max(ssn) AS x FROM s.people")
    assert seen == [[(None,)]]


def test_a_query_that_a_write_overtakes_is_planned_again(lake, monkeypatch):
    lake.govern(MASKED)
    lake.run("CREATE TABLE s.made AS SELECT 'plain' AS x")
    execute = EmbeddedEngine.execute

    def overtaken(*arguments, **options):
        monkeypatch.undo()
        lake.run("CREATE OR REPLACE TABLE s.made AS SELECT max(ssn) AS x FROM s.people")
        return execute(*arguments, **options)

    monkeypatch.setattr(EmbeddedEngine, "execute", overtaken)
    assert made(lake) == [(None,)]


def test_a_bound_principal_writes_no_thinned_rows(lake):
    lake.govern(MASKED, FILTERED | {"tables": ["warehouse.s.orders"]})
    for query in ("SELECT * FROM s.people", "SELECT id FROM s.orders"):
        assert (
            "add pipeline-data to the policy's `exempt`"
            in task(lake, sql=query, into={"table": str(MADE)}).error
        )
    assert Lake(lake.settings).find_table(MADE) is None
    for query in ("SELECT id FROM s.people", "WITH ids(n) AS (SELECT id FROM s.people) SELECT * FROM ids"):
        assert task(lake, sql=query, into={"table": str(MADE)}).tables[0].rows == 5


def test_a_bound_principals_check_gives_no_verdict_on_thinned_rows(lake):
    lake.govern(MASKED, FILTERED | {"tables": ["warehouse.s.orders"]})
    checks = [
        {"table": "warehouse.s.orders", "unique": ["person"]},
        {"table": "warehouse.s.people", "unique": ["ssn"]},
        {"name": "twins", "sql": "SELECT DISTINCT * FROM s.people"},
        {"table": "warehouse.s.people", "unique": ["id"], "notNull": ["name"]},
    ]
    found = task(lake, quality=checks).checks
    assert all("the check would not see all" in each.error for each in found[:3])
    assert [(each.error, each.failing_rows) for each in found[3:]] == [(None, 0), (None, 1)]


def test_whoever_a_policy_binds_can_neither_probe_nor_lift_it_by_a_write(lake):
    lake.govern(MASKED, FILTERED)
    [(snapshot,)] = lake.run('SELECT snapshot_id FROM s."people$snapshots"')
    lake.run("CREATE TABLE s.free AS SELECT 1 AS id")
    for sql in [
        "CREATE TABLE s.made AS SELECT * FROM s.people",
        "INSERT INTO s.free SELECT id FROM s.people",
        "DELETE FROM s.free WHERE id IN (SELECT id FROM s.people)",
        "MERGE INTO s.free f USING s.people p ON f.id = p.id WHEN MATCHED THEN DELETE",
        "DELETE FROM s.people WHERE ssn = 'SECRET-1'",
        "UPDATE s.people SET name = ssn",
        "MERGE INTO s.people p USING s.free f ON f.id = p.id WHEN MATCHED THEN UPDATE SET region = 'eu'",
        "ALTER TABLE s.people RENAME TO s.made",
        "ALTER TABLE s.people RENAME COLUMN ssn TO x",
        "ALTER SCHEMA s RENAME TO other",
        f"ALTER TABLE s.people EXECUTE rollback_to_snapshot({snapshot})",
    ]:
        with pytest.raises(SqlError, match="access denied"):
            lake.ann(sql)
    for into in ({"where": "ssn LIKE 'S%'"}, {"write": "upsert", "key": ["ssn"]}):
        with pytest.raises(SqlError, match="access denied"):
            lake.engine_of_ann.write_into(PEOPLE, Into(table="warehouse.s.people", **into))
    assert lake.run("SELECT * FROM s.people") == lake.run(PEOPLE)


def test_replacing_a_table_frees_its_rows_but_not_its_past(lake):
    lake.govern(MASKED)
    lake.run("CREATE TABLE s.made AS SELECT max(ssn) AS x FROM s.people")
    [(snapshot,)] = lake.run('SELECT snapshot_id FROM s."made$snapshots"')
    lake.ann("CREATE OR REPLACE TABLE s.made AS SELECT 'plain' AS x")
    assert made(lake) == [("plain",)]
    assert lake.ann(f"SELECT x FROM s.made FOR VERSION AS OF {snapshot}") == [(None,)]
    lake.run(f"ALTER TABLE s.made EXECUTE rollback_to_snapshot({snapshot})")
    assert made(lake) == [(None,)]
    lake.run("DROP TABLE s.made", "CREATE TABLE s.made AS SELECT 'plain' AS x")
    with pytest.raises(SqlError):
        lake.run("INSERT INTO s.made SELECT CAST(CAST(ssn AS integer) AS varchar) FROM s.people")
    assert made(lake) == [("plain",)]


def test_policies_follow_a_rename(lake):
    lake.run("CREATE TABLE s.made AS SELECT max(ssn) AS x FROM s.people")
    lake.govern(MASKED)
    lake.run("ALTER TABLE s.people RENAME TO s.staff", "ALTER SCHEMA s RENAME TO t")
    for tables in (["warehouse.s.people"], ["warehouse.t.staff"]):
        lake.govern(MASKED | {"tables": tables})
        assert lake.ann("SELECT max(ssn), max(x) FROM t.staff, t.made") == [(None, None)]


def test_a_replace_and_a_move_do_not_free_a_tables_past(lake):
    lake.govern({"tables": ["warehouse.s.*"], "masks": MASKS})
    [(snapshot,)] = lake.run('SELECT snapshot_id FROM s."people$snapshots"')
    for sql in (
        "CREATE OR REPLACE TABLE s.people AS SELECT 1 AS x",
        "CREATE SCHEMA t",
        "ALTER TABLE s.people RENAME TO t.people",
    ):
        lake.ann(sql)
    assert lake.ann(f"SELECT max(ssn) FROM t.people FOR VERSION AS OF {snapshot}") == [(None,)]
    lake.ann(f"ALTER TABLE t.people EXECUTE rollback_to_snapshot({snapshot})")
    assert lake.ann("SELECT max(ssn) FROM t.people") == [(None,)]


def test_changes_of_rows_carry_masks_and_keep_the_table_open(lake):
    lake.govern(MASKED, FILTERED)
    lake.run(
        "CREATE TABLE s.made AS SELECT id, region, name FROM s.people WHERE id = 1",
        "INSERT INTO s.made SELECT id, region, name FROM s.people WHERE id > (SELECT max(id) FROM s.made)",
        "MERGE INTO s.made m USING s.people p ON m.id = p.id "
        "WHEN MATCHED THEN UPDATE SET region = p.region, name = p.ssn "
        "WHEN NOT MATCHED THEN INSERT VALUES (p.id, p.region, p.name)",
        "DELETE FROM s.made WHERE name = 'SECRET-2'",
        "UPDATE s.people SET code = ssn WHERE ssn > ''",
    )
    assert made(lake) == [(1, "eu", None), (3, "eu", None)]
    assert lake.ann("SELECT DISTINCT code FROM s.people") == [(None,)]
    lake.run("UPDATE s.made SET region = 'eu'")
    assert is_closed(lake)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT region, sum(score) AS n FROM s.people GROUP BY 1", [("eu", 12)]),
        ("SELECT region, count(*) AS n FROM s.people JOIN s.orders USING (region) GROUP BY 1", [("eu", 12)]),
        ("SELECT sum(score) AS n FROM s.people", None),
        ("SELECT lower(region) AS region FROM s.people", None),
        ("SELECT p.region, o.score FROM s.people p JOIN s.orders o ON o.person = p.id", None),
        ("SELECT region, name FROM s.people WHERE ssn = 'SECRET-1'", None),
        ("SELECT region, name FROM s.people ORDER BY ssn LIMIT 1", None),
        ("SELECT region, v FROM s.people JOIN (VALUES 'SECRET-1') l(v) ON v = ssn", None),
        (
            "SELECT region, transform(ARRAY[ssn], x -> upper(x)) AS v FROM s.people WHERE id = 1",
            [("eu", None)],
        ),
        ("SELECT region, CAST(ROW(ssn) AS ROW(a varchar)).a AS v FROM s.people WHERE id = 1", [("eu", None)]),
        ("SELECT region, v FROM s.people, LATERAL (SELECT ssn AS v) WHERE id = 1", [("eu", None)]),
        ("SELECT 'eu' AS region, record_count FROM s.\"people$files\"", None),
    ],
)
def test_what_cannot_be_traced_is_closed(lake, query, expected):
    lake.govern(MASKED, FILTERED)
    lake.run(f"CREATE TABLE s.made AS {query}")
    assert (None if is_closed(lake) else made(lake)) == expected


def test_an_opening_lasts_until_the_policy_or_the_lineage_changes(lake):
    lake.govern(MASKED, FILTERED)
    write = "CREATE OR REPLACE TABLE s.made AS SELECT count(*) AS n, max({}) AS x FROM s.people"
    lake.run(write.format("ssn"))
    set_opened(Lake(lake.settings), lake.settings, MADE, is_open=True)
    lake.run(write.format("ssn"))
    assert made(lake) == [(5, None)]
    lake.govern(MASKED, FILTERED | {"rowFilter": "id = 1"})
    assert is_closed(lake)
    lake.govern(MASKED, FILTERED)
    lake.run(write.format("name"))
    assert is_closed(lake)


def test_rows_that_a_task_has_fetched_may_be_in_all_that_it_writes(lake):
    write = "CREATE TABLE s.made AS SELECT 'typed in' AS x"
    for policy in (MASKED, MASKED | EXEMPT):
        lake.govern(policy)
        engine = context_of(lake).engine
        rows(engine, "SELECT ssn FROM s.people")
        if policy is MASKED:
            with pytest.raises(SqlError, match="would be incomplete"):
                rows(engine, write)
    rows(engine, write)
    assert is_closed(lake)


def test_a_pipelines_error_quotes_no_value(lake):
    lake.govern(MASKED | EXEMPT)
    for into in (None, {"table": str(MADE)}):
        error = task(lake, sql="SELECT CAST(ssn AS integer) AS n FROM s.people", into=into).error
        assert "left out" in error and "SECRET" not in error
    assert "typo" in task(lake, sql="SELECT typo FROM s.people").error


def test_a_checks_sample_is_for_those_whom_no_policy_binds(lake):
    lake.run("CREATE TABLE s.made AS SELECT * FROM s.people")
    checks = [{"table": str(MADE), "notNull": ["region"]}, {"name": "free", "sql": "TABLE s.orders"}]
    result = task(lake, quality=checks)
    lake.run("DROP TABLE s.made")
    lake.govern(MASKED)
    for caller, sizes in ((ANN, [0, 6]), (ROOT, [1, 6])):
        assert [len(each.sample) for each in shown_result(lake.settings, caller, result).checks] == sizes


def test_a_notebook_keeps_what_it_read_from_those_whom_a_policy_binds(lake, tmp_path):
    lake.govern(MASKED | EXEMPT)
    code = "raise ValueError(sql('SELECT max(ssn) FROM s.people').item())"
    path = tmp_path / "n.ipynb"
    path.write_text(notebook("from airflow_nova.notebooks import sql", code))
    result = task(lake, {"n.ipynb": path}, notebook={"file": "n.ipynb"})
    assert "its executed copy says why" in result.error
    executed = FolderObjects(lake.settings.objects_dir).read("task.ipynb")
    assert b"SECRET-5" in shown_notebook(lake.settings, ROOT, executed)
    with pytest.raises(ForbiddenError):
        shown_notebook(lake.settings, ANN, executed)


@pytest.mark.parametrize(("rule", "closes"), [("single_spaces", False), ("home", True)])
def test_a_recipes_own_rule_cannot_move_a_lake_tables_rows_past_its_filter(lake, rule, closes):
    lake.govern(FILTERED | EXEMPT)
    recipe = {
        "sources": {"staff": {"lake": "warehouse.s.people"}},
        "elements": {"name": {}, "region": {"rules": [rule]}},
        "rules": {"home": {"value": "replace(value, 'us', 'eu')"}},
        "mappings": {"staff": {"name": "name", "region": "region"}},
        "targets": {"copy": {"to": {"schema": "s"}, "table": "made"}},
    }
    assert task(lake, recipe={"project": "own", "recipe": recipe}).error is None
    assert (is_closed(lake), is_closed(lake, "s.own_staff_invalid")) == (closes, False)


def test_a_mirror_falls_under_its_tables_policies(lake):
    Derivations(Lake(lake.settings), lake.settings).mirror(MADE, of=MADE._replace(table="people"))
    lake.run(f"CREATE TABLE s.made AS {PEOPLE}")
    lake.govern(MASKED, FILTERED)
    assert lake.ann("SELECT count(*), max(ssn) FROM s.made") == [(3, None)]


def test_two_policies_that_travel_with_the_data_can_close_a_table(lake):
    policies = {"a": Policy(row_filter=OWN_REGION), "b": Policy(masks=[{"columns": ["ssn"]}])}
    feeds = {MADE: [Feed("crm", None, [("region", None, None, False)])]}
    with governed_write(context_of(lake), "shop", feeds, {MADE}, policies):
        EmbeddedEngine(Lake(lake.settings), lake.settings).write_into(PEOPLE, Into(table=str(MADE)))
    assert is_closed(lake)


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_sources_policy_reaches_a_recipes_target(lake, is_stored):
    policy = Policy(source="crm", row_filter="area = ${caller.region}", masks=[{"columns": ["Tax No"]}])
    columns = [("Tax No", "tax", "ssn", True), ("Sales Region", "area", "region", True)]
    write_book(lake.settings, project_rules("shop", {"p": policy} if is_stored else {}))
    feeds = {MADE: [Feed("crm", None, columns)]}
    with governed_write(context_of(lake), "shop", feeds, {MADE}, {} if is_stored else {"p": policy}):
        EmbeddedEngine(Lake(lake.settings), lake.settings).write_into(PEOPLE, Into(table=str(MADE)))
    lake.run("CREATE TABLE s.later AS SELECT region, ssn FROM s.made")
    assert lake.ann("SELECT count(*), max(ssn) FROM s.later") == [(3, None)]
