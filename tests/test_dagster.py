import subprocess
import sys
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import pytest

import airflow_nova
from airflow_nova.errors import ConfigError
from airflow_nova.resources.schedule import Schedule
from tests.support.bundles import write_bundle

EXAMPLE = Path(airflow_nova.__file__).parent / "examples" / "shop"
STAMP = {
    "name": "stamp",
    "schedule": {"cron": "30 0 * * *", "timezone": "Asia/Tokyo"},
    "params": {"who": "nobody"},
    "sql": "SELECT '${run.date}' AS day, '${run.start}' AS since, '${params.who}' AS who",
    "into": {"table": "warehouse.s.stamps", "write": "append"},
}


@pytest.fixture
def dg(monkeypatch):
    """Imported here, so that collecting the other tests does not wait for it."""
    monkeypatch.setenv("DAGSTER_DISABLE_TELEMETRY", "1")
    import dagster

    return dagster


@pytest.fixture
def instance(dg, tmp_path, monkeypatch):
    (home := tmp_path / "dagster-home").mkdir()
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}\n")
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    with dg.DagsterInstance.get() as opened:
        yield opened


@pytest.fixture
def define(dg, tmp_path):
    from airflow_nova.dagster import nova_definitions

    def define(*pipelines, target="prod"):
        definitions = nova_definitions(write_bundle(tmp_path / "bundle", pipelines), target)
        dg.Definitions.validate_loadable(definitions)
        return definitions

    return define


def requests_at(dg, instance, definitions, moment):
    [schedule] = definitions.schedules
    context = dg.build_schedule_context(instance, scheduled_execution_time=moment)
    return schedule.evaluate_tick(context).run_requests


def in_this_process(instance, folder):
    from airflow_nova.dagster import nova_definitions

    nova_definitions(EXAMPLE, "prod").resolve_job_def("nova__shop").execute_in_process(instance=instance)


def by_dagsters_command(instance, folder):
    """With the default executor, each op loads the definitions again in a process of its own."""
    (folder / "definitions.py").write_text(
        f"from airflow_nova.dagster import nova_definitions\ndefs = nova_definitions('{EXAMPLE}', 'prod')"
    )
    command = [sys.executable, "-m", "dagster", "job", "execute", "-f", "definitions.py", "-j", "nova__shop"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize(
    "execute", [in_this_process, pytest.param(by_dagsters_command, marks=pytest.mark.long)]
)
def test_dagster_produces_the_examples_tables(nova, instance, tmp_path, execute):
    execute(instance, tmp_path)
    [run] = instance.get_runs()
    steps = sorted(instance.get_run_step_stats(run.run_id), key=lambda step: step.start_time)
    assert [step.step_key for step in steps] == [
        "shop__load",
        "shop__revenue",
        "shop__checks",
        "shop__report",
    ]

    nova.run(EXAMPLE, target="demo", task="load")
    nova.run(EXAMPLE, target="demo", task="revenue")
    for table in ("bronze.orders", "bronze.products", "gold.revenue"):
        assert nova.rows(f"shop_{table}") == nova.rows(f"demo_{table}") != []


def test_a_scheduled_run_has_the_day_of_its_fire_and_appends_once(nova, dg, instance, define):
    definitions, fire = define(STAMP), datetime(2025, 5, 5, 15, 30, tzinfo=UTC)
    [request] = requests_at(dg, instance, definitions, fire)
    job = definitions.resolve_job_def("nova__stamp")
    for _ in range(2):
        job.execute_in_process(instance=instance, tags=request.tags)
    assert nova.rows("s.stamps") == [
        {"day": "2025-05-06", "since": "2025-05-04 15:30:00+00:00", "who": "nobody"}
    ]
    assert requests_at(dg, instance, definitions, fire) == []


def test_a_launched_run_is_for_today_or_the_date_and_params_given(nova, instance, define):
    job = define(STAMP).resolve_job_def("nova__stamp")

    def launch(**config):
        run_config = {"resources": {"nova": {"config": config}}}
        return job.execute_in_process(run_config, instance=instance, raise_on_error=False)

    def today():
        return datetime.now(Schedule(**STAMP["schedule"]).zone).date().isoformat()

    before = today()
    assert launch(date="2024-02-29", params={"who": "o'neil"}).success and launch().success
    given, default = nova.rows("s.stamps")
    assert (given["day"], given["who"]) == ("2024-02-29", "o'neil") and default["day"] in (before, today())
    assert "use YYYY-MM-DD" in launch(date="soon").failure_data_for_node("stamp__run").error.message


def test_a_failed_task_is_retried_and_stops_those_that_need_it(nova, instance, define):
    tasks = [
        {"name": "bad-one", "sql": "SELECT * FROM warehouse.s.absent"},
        {"name": "next", "sql": "SELECT 1", "dependsOn": ["bad-one"]},
        {"name": "apart", "sql": "SELECT 1"},
    ]
    definitions = define({"name": "my-job", "options": {"retries": 1, "backoffMinutes": 0}, "tasks": tasks})
    job = definitions.resolve_job_def("nova__my_job")
    result = job.execute_in_process(instance=instance, raise_on_error=False)
    assert [event.step_key for event in result.get_step_success_events()] == ["my_job__apart"]
    assert result.retry_attempts_for_node("my_job__bad_one") == 1
    assert "absent" in result.failure_data_for_node("my_job__bad_one").error.to_string()


@pytest.mark.parametrize("cron", ["30 2 * * *", "15 * * * *", "0 6 */2 * mon-sun", "0 6 1-7 * 7"])
@pytest.mark.parametrize(
    "start", [datetime(2025, 3, 29, 20, tzinfo=UTC), datetime(2025, 10, 25, 20, tzinfo=UTC)]
)
def test_a_schedule_fires_as_on_airflow_where_the_clocks_change(dg, instance, define, cron, start):
    schedule = {"cron": cron, "timezone": "Europe/Berlin"}
    definitions = define(STAMP | {"schedule": schedule})
    expected = list(islice(Schedule(**schedule).fires_after(start + timedelta(seconds=1)), 8))
    from dagster._utils.schedules import schedule_execution_time_iterator

    [defined], fires = definitions.schedules, []
    ticks = schedule_execution_time_iterator(start.timestamp() + 1, defined.cron_schedule, "Europe/Berlin")
    for tick in islice(ticks, 10):
        for request in requests_at(dg, instance, definitions, tick):
            instance.add_run(dg.DagsterRun("nova__stamp", tags=request.tags))
            fires.append(datetime.fromisoformat(request.tags["nova/due"]))
    assert fires[:8] == expected


def test_overlap_skip_drops_a_fire_while_a_run_is_going(dg, instance, define):
    definitions = define(STAMP | {"schedule": {"cron": "* * * * *", "overlap": "skip"}})
    assert requests_at(dg, instance, definitions, fire := datetime(2025, 1, 1, tzinfo=UTC))
    instance.add_run(dg.DagsterRun("nova__stamp", status=dg.DagsterRunStatus.STARTED))
    assert not requests_at(dg, instance, definitions, fire)


def test_only_a_production_target_starts_its_schedules(define):
    statuses = [define(STAMP, target=target).schedules[0].default_status.name for target in ("prod", None)]
    assert statuses == ["RUNNING", "STOPPED"]


def test_two_tasks_that_dagster_would_name_alike_are_refused(define):
    with pytest.raises(ConfigError, match="op p__a_b; rename one"):
        define({"name": "p", "tasks": [{"name": name, "sql": "SELECT 1"} for name in ("a-b", "a_b")]})
