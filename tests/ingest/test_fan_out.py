"""The tasks of a fan-out as processes of their own, with this test in Airflow's place."""

import faulthandler
import os
import pickle
import random
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pytest
from cryptography.fernet import Fernet
from pydantic import ValidationError

from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.providers.iceberg import Lake
from airflow_nova.providers.objects import FolderObjects, open_lake_objects
from airflow_nova.providers.postgres import splits
from airflow_nova.resources.bundle.loader import Bundle
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.fan_out import Instance, Roster
from airflow_nova.resources.ingest import Ingest
from airflow_nova.resources.names import TableName
from airflow_nova.resources.run import Run
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.ingest import incremental, pool
from airflow_nova.runtime.ingest.fan_out import crew
from airflow_nova.runtime.ingest.fan_out.board import Board, Posting
from airflow_nova.runtime.ingest.fan_out.tasks import help_load
from airflow_nova.runtime.ingest.load import run_ingest
from airflow_nova.settings import Settings
from tests.ingest.loading import Port, commits, lake_rows, lake_table
from tests.support.bundles import write_bundle
from tests.support.gates import gates_at
from tests.support.kills import KILLS, PROCESSES
from tests.support.nova import wait_for
from tests.support.seaweed import running_seaweed

ROWS = 2000
KEY = Fernet.generate_key().decode()
TABLE = f"""
CREATE TABLE {{0}} (id int PRIMARY KEY, n int, updated_at timestamptz DEFAULT now());
INSERT INTO {{0}} SELECT id, 100 FROM generate_series(1, {ROWS}) id; ANALYZE {{0}}"""


@dataclass
class TaskPort(Port):
    attempt_id: str = ""
    folder: Path = None

    def roster(self):
        return Roster.model_validate_json((self.folder / "roster").read_text())


def spec_of(tables, write=None):
    ends = {"from": {"connection": "shop"}, "to": {"schema": "raw"}}
    return Ingest.model_validate(ends | {"tables": tables, "write": write, "fanOut": 3})


def run_task(environment, port, spec):
    faulthandler.dump_traceback_later(60, exit=True)
    os.environ.update(environment)
    splits.RANGE_BYTES, pool.available_cpus, incremental.STEP_ROWS = 16384, lambda: 1, ROWS // 4
    crew.LOOK_SECONDS = 0.1
    write_id = port.roster().load_id
    context = TaskContext(Settings.load(), Run("run", datetime.now(UTC)), port, {}, write_id, MACHINE_OWNER)
    if port.roster().lead == port.attempt_id:
        (port.folder / "results").write_bytes(pickle.dumps(run_ingest(spec, context)))
    else:
        help_load(spec, context, port)


class Tasks:
    def __init__(self, folder, connection: Connection):
        self._folder, self._connection = folder, connection
        self._running, self._lead, self._started = {}, None, 0
        self.load_id, self._given_up = "first", set()

    def start(self, spec, leads=False):
        self._started += 1
        name = f"task{self._started}"
        port = TaskPort(self._connection, attempt_id=name, folder=self._folder)
        self._running[name] = PROCESSES.Process(target=run_task, args=[dict(os.environ), port, spec])
        self._lead = name if leads else self._lead
        self._publish()
        self._running[name].start()
        return name

    def kill(self, name):
        self._running[name].kill()
        self._end(name)

    def give_up(self, name):
        """Airflow takes it for dead, and it goes on."""
        self._given_up.add(name)
        self._publish()

    def kill_all(self):
        for name in list(self._running):
            self.kill(name)

    def finish(self):
        """The load's results, once it and its helpers have ended by themselves."""
        assert {self._end(self._lead), *map(self._end, list(self._running))} == {0}
        return pickle.loads((self._folder / "results").read_bytes())

    def _end(self, name):
        self._running[name].join()
        code = self._running.pop(name).exitcode
        self._publish()
        return code

    def _publish(self):
        lead = self._lead if self._lead in self._running else None
        running = [*self._running.keys() - self._given_up]
        roster = Roster(lead=lead, has_ended=False, running=running, load_id=self.load_id, board="b", key=KEY)
        FolderObjects(self._folder).write("roster", [roster.model_dump_json().encode()])


@pytest.fixture
def tasks(settings, postgres, tmp_path):
    postgres.execute(TABLE.format("t"))
    tasks = Tasks(tmp_path, postgres.connection)
    yield tasks
    tasks.kill_all()


def staged(settings, table="t"):
    return {str(path) for path in settings.lake_dir.glob(f"*/raw/{table}-*/data/*")}


def await_release(settings):
    board = Board(open_lake_objects(settings, "_fan_outs"), "b", Fernet(KEY))
    wait_for(lambda: any(posting.tally().having("released") for posting in board.postings()))


def assert_tidy(settings, table="t"):
    used = {task.file.file_path.removeprefix("file://") for task in lake_table(table).scan().plan_files()}
    assert staged(settings, table) == used
    assert not list(settings.lake_dir.glob("_fan_outs/b/[!.]*"))


@pytest.mark.parametrize(
    ("write", "options"),
    [("append", {"partitionBy": ["bucket(id, 2)"]}), ("upsert", {}), (None, {"read": "incremental"})],
)
def test_ranges_from_several_tasks_are_one_commit_of_one_moment(settings, postgres, tasks, write, options):
    with gates_at(postgres, 1) as gates:
        gates.close(1)
        spec = spec_of({"t": {"where": gates.where, **options}}, write)
        tasks.start(spec, leads=True)
        gates.await_arrivals(1)
        postgres.execute("UPDATE t SET n = 0 WHERE id % 2 = 0; DELETE FROM t WHERE id % 3 = 0")
        tasks.start(spec)
        wait_for(lambda: staged(settings))
        on_the_board = b"".join(path.read_bytes() for path in settings.lake_dir.glob("_fan_outs/b/*.work"))
        assert on_the_board and postgres.password.encode() not in on_the_board
    [result] = tasks.finish()
    assert (result.error, result.rows, commits()) == (None, ROWS, 1)
    assert lake_rows("id", "n") == [(id, 100) for id in range(1, ROWS + 1)]
    assert_tidy(settings)


def test_a_later_run_removes_what_a_run_left_whose_tasks_were_all_killed(settings, postgres, tasks):
    with gates_at(postgres, 1) as gates:
        gates.close(1)
        spec = spec_of({"t": {"where": gates.where}})
        tasks.start(spec, leads=True)
        gates.await_arrivals(1)
        helper = tasks.start(spec)
        wait_for(lambda: staged(settings))
        tasks.kill(helper)
        tasks.kill_all()
    tasks.load_id = "second"
    tasks.start(spec, leads=True)
    assert [result.rows for result in tasks.finish()] == [ROWS]
    assert_tidy(settings)


def test_a_retry_finds_a_commit_that_no_one_heard_of_and_the_next_run_commits_again(postgres, tasks):
    for load_id, expected in (("first", (ROWS, 1)), ("first", (ROWS, 1)), ("second", (ROWS - 2, 2))):
        tasks.load_id = load_id
        tasks.start(spec_of({"t": {}}), leads=True)
        [result] = tasks.finish()
        assert (result.rows, commits()) == expected
        assert not result.is_unchanged
        postgres.execute("DELETE FROM t WHERE id = (SELECT max(id) FROM t)")


def test_a_bad_value_in_a_helpers_range_fails_its_table_alone(settings, postgres, tasks):
    postgres.execute(f"UPDATE t SET updated_at = 'infinity' WHERE id = {ROWS}; CREATE TABLE u AS SELECT 1 id")
    with gates_at(postgres, 1) as gates:
        gates.close(1)
        spec = spec_of({"t": {"where": gates.where}, "u": {}})
        tasks.start(spec, leads=True)
        gates.await_arrivals(1)
        tasks.start(spec)
        await_release(settings)
    failed, landed = tasks.finish()
    assert f"column updated_at, row id = '{ROWS}'" in failed.error
    assert (landed.error, lake_rows("id", table="u"), staged(settings)) == (None, [(1,)], set())


@pytest.mark.long
@pytest.mark.parametrize("write", ["append", "replace"])
@pytest.mark.parametrize("share", ["ranges", "table"])
def test_a_helper_that_is_taken_for_dead_and_goes_on_repeats_nothing(settings, postgres, tasks, share, write):
    postgres.execute(f"CREATE TABLE u AS SELECT {ROWS} id")
    with gates_at(postgres, 1, ROWS) as of_lead, gates_at(postgres, 1, ROWS) as of_helper:
        of_lead.close(1)
        of_helper.close(ROWS)
        tables = {"t": {"where": of_lead.where}}
        if share == "table":
            tables = {"t": {"where": f"id = {ROWS} OR {of_lead.where}"}, "u": {"where": of_lead.where}}
        tasks.start(spec := spec_of(tables, write), leads=True)
        of_lead.await_arrivals(1)
        helper = tasks.start(spec)
        of_lead.await_arrivals(2)
        tasks.give_up(helper)
        of_lead.open()
        await_release(settings)
    for result in tasks.finish():
        expected = postgres.execute(f"SELECT id FROM {result.source} ORDER BY id")
        assert (result.error, result.rows, commits(result.source)) == (None, len(expected), 1)
        assert lake_rows("id", table=result.source) == expected
        assert_tidy(settings, result.source)


def test_kills_at_random_moments_amid_writes_leave_one_consistent_commit_for_each_table(postgres, tasks):
    postgres.execute(TABLE.format("u"))
    chance, stop = random.Random(1), threading.Event()
    spec = spec_of({name: {"where": "pg_sleep((id % 200 = 0)::int / 20.0) IS NOT NULL"} for name in "tu"})

    def transfer():
        """Each moves rows to other pages, and keeps the sum."""
        writes = random.Random(2)
        while not stop.wait(0.05):
            giver, taker = writes.sample(range(50), 2)
            change = f"SET n = n + (id % 50 = {taker})::int * 2 - 1 WHERE id % 50 IN ({giver}, {taker})"
            postgres.execute(f"UPDATE t {change}; UPDATE u {change}")

    (writer := threading.Thread(target=transfer)).start()
    try:
        for number in range(1, KILLS + 1):
            tasks.load_id = f"run{number}"
            lead, *helpers = (tasks.start(spec, leads=index == 0) for index in range(3))
            time.sleep(chance.uniform(0.1, 1))
            tasks.kill(chance.choice(helpers))
            if chance.random() < 0.6:
                time.sleep(chance.uniform(0, 0.7))
                tasks.kill(lead)
                tasks.start(spec, leads=True)
            assert [(result.error, result.rows) for result in tasks.finish()] == [(None, ROWS)] * 2
            for table in "tu":
                ids, amounts = zip(*lake_rows("id", "n", table=table), strict=True)
                assert (ids, sum(amounts), commits(table)) == (tuple(range(1, ROWS + 1)), 100 * ROWS, number)
    finally:
        stop.set()
        writer.join()


class RepeatingObjects(FolderObjects):
    """As a bucket is when the answer to a write is lost: the change is applied to its own result."""

    def change(self, key, change):
        super().change(key, change)
        return super().change(key, change)


def test_a_unit_counts_once_when_answers_are_lost_and_a_released_share_never_does(tmp_path):
    posting = Posting(Board(RepeatingObjects(tmp_path), "b", Fernet(KEY)), "lead", "owner", "t")
    posting.post("work", 2)
    assert (posting.claim("a", "slow"), posting.claim("b", "quick"), posting.claim("c", "late")) == (
        0,
        1,
        None,
    )
    assert posting.finish("b", 5, "pieces")
    posting.release(["slow", "quick"])
    assert (posting.claim("a", "slow", 1), posting.finish("a", 5, "stale")) == (None, False)
    assert posting.tally().waiting == [0]
    assert posting.close("abandoned") and not posting.close("kept")


def test_a_log_of_changes_does_not_fan_out():
    with pytest.raises(ValidationError, match="one reader; remove `fanOut`"):
        Ingest.model_validate(
            {"from": {"connection": "shop", "replication": "cdc"}, "to": {"schema": "raw"}, "fanOut": 2}
        )


def test_without_a_server_the_load_runs_alone(settings, postgres):
    postgres.execute(TABLE.format("t"))
    run = Run("run", datetime.now(UTC))
    context = TaskContext(settings, run, Port(postgres.connection), {}, "run", MACHINE_OWNER)
    assert [result.rows for result in run_ingest(spec_of("*"), context)] == [ROWS]


@pytest.mark.parametrize("instance", [Instance("7"), Instance("load.helper"), Instance("7.helper", 30)])
def test_a_tasks_name_gives_its_place_in_airflow(instance):
    assert Instance.parse(str(instance)) == instance


@pytest.mark.long
def test_tasks_with_homes_of_their_own_share_only_a_bucket_and_a_catalog(
    postgres, tasks, monkeypatch, tmp_path
):
    with running_seaweed("shared", "unused") as s3, gates_at(postgres, 1, ROWS) as gates:
        keys = {
            "S3_ENDPOINT": s3.s3_url,
            "OBJECTS_LOCATION": "s3://shared/nova",
            "LAKE_LOCATION": "s3://shared/lake",
            "CATALOG_URL": f"postgresql://127.0.0.1:{postgres.port}/{postgres.name}",
            "CATALOG_CREDENTIAL": f"{postgres.user}:{postgres.password}",
        }
        for name, value in (s3.environment | {f"AIRFLOW__NOVA__{k}": v for k, v in keys.items()}).items():
            monkeypatch.setenv(name, value)
        spec = spec_of({"t": {"where": gates.where}})

        def start(home, leads=False):
            monkeypatch.setenv("NOVA_HOME", str(tmp_path / home))
            return tasks.start(spec, leads)

        gates.close(1)
        gates.close(ROWS)
        start("a", leads=True)
        gates.await_arrivals(1)
        doomed = start("b")
        gates.await_arrivals(2)
        postgres.execute("UPDATE t SET n = 0")
        tasks.kill(doomed)
        start("c")
        start("d")
        gates.open()
        assert [(result.error, result.rows) for result in tasks.finish()] == [(None, ROWS)]
        table = Lake(Settings.load()).find_table(TableName("warehouse", "raw", "t"))
        rows = table.scan().to_arrow()
        assert (sorted(rows["id"].to_pylist()), {*rows["n"].to_pylist()}) == ([*range(1, ROWS + 1)], {100})
        left = [entry.key for entry in open_lake_objects(Settings.load(), "").under("")]
        assert sum(key.endswith(".parquet") for key in left) == len(list(table.scan().plan_files()))
        assert len(table.snapshots()) == 1
        assert not [key for key in left if "_fan_outs" in key]


def test_each_route_of_a_graph_fans_out(tmp_path):
    nodes = [
        {"id": "shop", "kind": "source", "connection": "shop"},
        {"id": "lake", "kind": "sink", "config": {"schema": "raw"}},
    ]
    ingest = {"graph": {"nodes": nodes, "edges": [{"fromNode": "shop", "toNode": "lake"}]}, "fanOut": 4}
    folder = write_bundle(tmp_path, [{"name": "p", "tasks": [{"name": "load", "ingest": ingest}]}])
    [resolved] = Bundle(folder).resolve(["prod"], "ada")
    assert [task.ingest.fan_out for task in resolved.pipelines[0].tasks] == [4]
