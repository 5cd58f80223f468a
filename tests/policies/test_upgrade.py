"""Tables that were derived before Nova recorded origins."""

import json
import shutil
import sqlite3

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine

from airflow_nova.control.policies.earlier_tables import adopt_earlier_tables
from airflow_nova.control.store.database import MIGRATIONS, Store
from tests.policies.test_following import FILTERED, MASKED, is_closed, made

EDGES = [
    ("warehouse.s", "middle", "made", [["id", "id"], ["loud", "x"]], True),
    ("warehouse.s", "people", "middle", [["id", "id"], ["ssn", "loud"], ["phone", "phone"]], True),
    ("warehouse.s", "made", "middle", [["id", "id"]], True),
    ("warehouse.s", "people", "by_notebook", [], False),
    ("connection://data/shop", "people", "people", [["ssn", "ssn"]], True),
]


def write_first_store(path):
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS))
    with create_engine(f"sqlite:///{path}").begin() as config.attributes["connection"]:
        command.upgrade(config, "0001")
    with sqlite3.connect(path) as store:
        store.executemany(
            "INSERT INTO lineage_edges (input_namespace, input_name, output_name, columns, complete, "
            "output_namespace, job, run_id, event_time, whole) "
            "VALUES (?, ?, ?, ?, ?, 'warehouse.s', 'query', 'r', '2025-01-01 00:00:00', 1)",
            [(*names, json.dumps(columns), complete) for *names, columns, complete in EDGES],
        )


def test_a_policy_reaches_them_through_their_stored_lineage(lake, tmp_path):
    rebuild = (
        "CREATE OR REPLACE TABLE s.made AS SELECT id, region, upper(ssn) AS x FROM s.people WHERE id = 1"
    )
    lake.run(rebuild, "CREATE TABLE s.by_notebook AS SELECT ssn FROM s.people")
    shutil.rmtree(lake.settings.lake_dir / "_origins")
    write_first_store(tmp_path / "store.db")
    adopt_earlier_tables(lake.settings, store := Store(tmp_path / "store.db"))
    lake.govern(MASKED)
    assert made(lake) == [(1, "eu", None)] and is_closed(lake, "s.by_notebook")
    lake.govern(MASKED, FILTERED)
    assert is_closed(lake)
    lake.run(rebuild)
    adopt_earlier_tables(lake.settings, store)
    assert made(lake) == [(1, "eu", None)]
