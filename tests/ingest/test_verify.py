from datetime import UTC, datetime

import pytest

from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.run import Run
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.ingest.verify import verify_load
from tests.ingest.loading import Port
from tests.support.bundles import write_bundle

ROWS = "CREATE TABLE {} (id int {}, note text); INSERT INTO {} VALUES (1, 'a'), (2, 'b'), (3, NULL);"


@pytest.fixture
def nova(home, postgres, tmp_path):
    def load(schema, table="t", write=None, **source):
        ingest = {"from": {"connection": "shop", **source}, "to": {"schema": schema}, "tables": {table: {}}}
        return {"name": schema, "ingest": ingest | ({"write": write} if write else {})}

    postgres.execute(ROWS.format("t", "PRIMARY KEY", "t") + ROWS.format("loose", "", "loose"))
    tasks = [
        load("mirror"),
        load("keyless", "loose"),
        load("kept", write="upsert"),
        load("events", write="append", replication="cdc"),
    ]
    folder = write_bundle(tmp_path / "bundle", [{"name": "shop", "tasks": tasks}])
    return lambda verb, *more, code=0: home.nova(
        verb, folder, *more, code=code, AIRFLOW_CONN_SHOP=postgres.url
    )


def test_verify_names_the_rows_that_differ_until_they_are_loaded(postgres, nova):
    assert nova("verify", code=1).stdout.count("it has not been loaded") == 4
    nova("run")
    postgres.execute("""
        UPDATE t SET note = '' WHERE id = 3; DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (4, 'd');
        INSERT INTO loose VALUES (1, 'a')""")
    changed = "  1 only in the source\n    id = '4'\n  1 with other values\n    id = '3'\n"
    changed += "  1 only in the destination"
    assert nova("verify", code=1).stdout == (
        f"warehouse.mirror.t: differs from the source's 3 rows\n{changed}\n    id = '1'\n"
        "warehouse.keyless.loose: differs from the source's 4 rows\n"
        "  1 only in the source\n    id = '1', note = 'a'\n"
        f"warehouse.kept.t: differs from the source's 3 rows\n{changed}, as this kind of load allows\n"
        f"warehouse.events.t: differs from the source's 3 rows\n{changed}\n    id = '1'\n"
    )
    assert (
        "no load has a table tt"
        in nova("run", "--reload", "tt", "--reload", "warehouse.kept.t", code=2).stderr
    )
    report = nova("verify").stdout
    assert report.count("matches") == len(report.splitlines()) == 4


def test_a_row_that_version_has_kept_is_no_difference(settings, postgres, load):
    postgres.execute("CREATE TABLE t (id int PRIMARY KEY, v int, n int); INSERT INTO t VALUES (1, 5), (2, 5)")
    load("upsert", version="v")
    ends = {"from": {"connection": "shop"}, "to": {"schema": "raw"}}
    spec = Ingest.model_validate(ends | {"write": "upsert", "tables": {"t": {"version": "v"}}})
    run = Run("run", datetime.now(UTC))
    context = TaskContext(settings, run, Port(postgres.connection), {}, run.id, MACHINE_OWNER)
    postgres.execute("UPDATE t SET v = 4 WHERE id = 1")
    assert [comparison.is_same for comparison in verify_load(spec, context)] == [True]
    postgres.execute("UPDATE t SET n = 1 WHERE id = 2")
    [comparison] = verify_load(spec, context)
    assert [finding.examples for finding in comparison.findings if finding.is_fault] == [["id = '2'"]]
