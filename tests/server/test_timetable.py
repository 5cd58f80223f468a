"""The timetable, driven the way Airflow's scheduler drives it."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from airflow_nova.resources.schedule import Schedule

ZONES = ["Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kolkata"]
START = datetime(2025, 1, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def next_run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_HOME", str(tmp_path_factory.mktemp("airflow")))
        from airflow.serialization.decoders import decode_timetable
        from airflow.serialization.encoders import encode_timetable
        from airflow.timetables.base import TimeRestriction

        from airflow_nova.dag_factory.timetable import NovaTimetable

    def next_run(schedule, last, now):
        timetable = decode_timetable(encode_timetable(NovaTimetable(schedule, START)))
        with time_machine.travel(now, tick=False):
            return timetable.next_dagrun_info_v2(
                last_dagrun_info=last, restriction=TimeRestriction(None, None, False)
            )

    return next_run


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("cron", ["30 2 * * *", "15 0,1,23 * * 0,6"])
def test_the_preview_is_when_airflow_fires_for_a_year(next_run, zone, cron):
    schedule, last, now = Schedule(cron=cron, timezone=zone), None, START
    while now < START + timedelta(366):
        with time_machine.travel(now, tick=False):
            [previewed] = schedule.preview(1)
        last = next_run(schedule, last, now)
        assert last.run_after.timestamp() == previewed.timestamp()
        now = datetime.fromtimestamp(previewed.timestamp() + 1, UTC)


def test_only_the_last_missed_fire_runs_and_none_from_before_the_schedule(next_run):
    schedule = Schedule(cron="0 3 * * *")
    first = next_run(schedule, None, START + timedelta(hours=1))
    assert first.run_after == START + timedelta(hours=3)
    assert next_run(schedule, first, START + timedelta(days=5)).run_after == START + timedelta(
        days=4, hours=3
    )
