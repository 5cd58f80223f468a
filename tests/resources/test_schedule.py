from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise

import pytest
from croniter import croniter
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from airflow_nova.resources.run import Run, due_on
from airflow_nova.resources.schedule import Schedule

BERLIN = Schedule(cron="30 2 * * *", timezone="Europe/Berlin")
MOMENTS = st.datetimes(datetime(2020, 1, 1), datetime(2035, 1, 1), timezones=st.just(UTC))


def cron_field(low, high):
    number = st.integers(low, high)
    span = st.lists(number, min_size=2, max_size=2, unique=True).map(lambda ends: f"{min(ends)}-{max(ends)}")
    return st.one_of(
        st.just("*"),
        st.integers(2, 6).map("*/{}".format),
        span.filter(lambda text: text != f"{low}-{high}"),
        st.builds("{}/{}".format, span, st.integers(2, 4)),
        st.lists(number.map(str), min_size=1, max_size=3).map(",".join),
    )


CRONS = st.tuples(*map(cron_field, (0, 0, 1, 1, 0), (59, 23, 28, 12, 6))).map(" ".join)


def fires(schedule, after, count):
    return [fire.astimezone(schedule.zone).isoformat() for fire in islice(schedule.fires_after(after), count)]


@given(CRONS, MOMENTS)
def test_utc_fire_times_are_croniters(cron, start):
    oracle = croniter(cron, start.replace(microsecond=0))
    assert list(islice(Schedule(cron=cron).fires_after(start), 4)) == [
        oracle.get_next(datetime) for _ in range(4)
    ]


@given(CRONS, st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"]), MOMENTS)
def test_looking_back_finds_the_same_fires(cron, zone, start):
    schedule = Schedule(cron=cron, timezone=zone)
    for earlier, later in pairwise(islice(schedule.fires_after(start), 3)):
        assert next(schedule.fires_before(later)) == earlier


def test_a_skipped_time_is_no_run():
    assert fires(BERLIN, datetime(2025, 3, 29, tzinfo=UTC), 2) == [
        "2025-03-29T02:30:00+01:00",
        "2025-03-31T02:30:00+02:00",
    ]


def test_a_repeated_time_runs_once_at_its_first_occurrence():
    assert fires(BERLIN, datetime(2025, 10, 25, 12, tzinfo=UTC), 2) == [
        "2025-10-26T02:30:00+02:00",
        "2025-10-27T02:30:00+01:00",
    ]
    second_pass = datetime(2025, 10, 26, 1, 15, tzinfo=UTC)
    assert fires(BERLIN, second_pass, 1) == ["2025-10-27T02:30:00+01:00"]
    assert next(BERLIN.fires_before(second_pass)) == datetime(2025, 10, 26, 0, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cron", "same_as"),
    [("0 0 * JAN-mar Sun", "0 0 * 1-3 0"), ("0 0 * * 7", "0 0 * * 0"), ("5-5 0 * * sat-sun", "5 0 * * 0,6")],
)
def test_other_spellings(cron, same_as):
    start = datetime(2025, 1, 1, tzinfo=UTC)
    assert fires(Schedule(cron=cron), start, 30) == fires(Schedule(cron=same_as), start, 30)


@pytest.mark.parametrize(
    "cron", ["@daily", "* * * *", "60 * * * *", "5/2 * * * *", "9-3 * * * *", "*/0 * * * *", "0 0 L * *"]
)
def test_refused_crons(cron):
    with pytest.raises(ValidationError, match="cron"):
        Schedule(cron=cron)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../etc/passwd", "Europe", ""])
def test_refused_zones(zone):
    with pytest.raises(ValidationError, match="unknown timezone"):
        Schedule(cron="* * * * *", timezone=zone)


def test_a_runs_date_is_in_the_schedules_zone():
    schedule = Schedule(cron="30 0 * * *", timezone="Asia/Tokyo")
    due = due_on(date(2025, 5, 6), schedule)
    assert Run("r", due, schedule, {"a": "b"}).placeholders() == {
        "run.id": "r",
        "run.date": "2025-05-06",
        "run.start": "2025-05-04 15:30:00+00:00",
        "run.end": "2025-05-05 15:30:00+00:00",
        "params.a": "b",
    }
    assert Run("r", due + timedelta(hours=1)).date == "2025-05-05"
