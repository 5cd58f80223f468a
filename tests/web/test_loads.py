from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from airflow_nova.providers.resumable import Increment
from airflow_nova.providers.web.marks import start_of
from airflow_nova.providers.web.records import RecordSource, page_of
from airflow_nova.runtime.ingest import load as loading
from tests.ingest.loading import commits, lake_rows, lake_table
from tests.support.sites import Reply
from tests.web.reading import api, connection_to, load

SINCE = {"cursor_field": "at", "start_param": "since"}
NOON, LATER = "2024-05-01T12:00:00Z", "2024-05-01T13:00:00Z"


@pytest.fixture
def records(site):
    """Served two at once. `since` leaves out its own value, as some APIs do."""
    records = []

    def answer(request):
        start = int(request.query["offset"])
        found = [each for each in records if each.get("at", "z") > request.query.get("since", "")]
        return Reply(status=404) if any("broken" in each for each in found[:start]) else found[start:][:2]

    site.routes["/items"] = answer
    return records


@pytest.fixture
def run(site):
    def run(write=None, read="incremental", resource=None, **options):
        usual = {"pagination": {"type": "offset"}, "incremental": SINCE, "primary_key": ["id"]}
        return load(connection_to(site), api(**usual | (resource or {})), write, read=read, **options)

    return run


@pytest.mark.parametrize("write", ["append", "upsert"])
def test_ties_at_the_boundary_are_neither_lost_nor_repeated(site, records, run, write):
    records += [{"id": 1, "at": "2024-05-01T01:00:00Z"}, {"id": 2, "at": NOON}, {"id": 3, "at": NOON}]
    assert run(write).rows == 3
    records.append({"id": 4, "at": NOON})
    assert run(write).rows == 1
    assert site.requests[-1].query["since"] == "2024-05-01T11:55:00Z"
    assert run(write).is_unchanged and commits() == 2
    records[0]["at"] = LATER
    assert run(write).rows == 1
    assert lake_rows("id") == [(1,)] * (2 if write == "append" else 1) + [(2,), (3,), (4,)]


def test_a_read_that_fails_midway_moves_nothing(records, run):
    records.append({"id": 1, "at": NOON})
    run("append")
    records += [{"id": 2, "at": "2024-06-01T00:00:00Z", "broken": 1}, {"id": 3, "at": LATER}]
    assert "404" in run("append").error
    del records[1]["broken"]
    assert run("append").rows == 2
    assert lake_rows("id") == [(1,), (2,), (3,)]


def test_a_record_stamped_in_the_future_does_not_hide_later_ones(records, run):
    records.append({"id": 1, "at": "2999-01-01T00:00:00Z"})
    run()
    records.append({"id": 2, "at": f"{datetime.now(UTC) - timedelta(seconds=5):%FT%TZ}"})
    run()
    assert lake_rows("id") == [(1,), (2,)]


def test_columns_may_come_and_go_between_runs(records, run):
    records.append({"id": 1, "at": NOON, "gone": 5, "unset": None, "hidden": 1, "price": 1})
    run(exclude=["hidden"], types={"price": "decimal(9,2)"})
    records[:] = [{"id": 2, "at": LATER, "new": "x", "unset": 1.5, "price": 0.5}]
    assert run(exclude=["hidden"], types={"price": "decimal(9,2)"}).error is None
    assert lake_rows("id", "gone", "unset", "new") == [(1, 5, None, None), (2, None, "1.5", "x")]
    assert "hiden" in run(exclude=["hiden"]).error


@pytest.mark.parametrize("write", ["append", "upsert"])
def test_a_number_column_widens_in_place_and_keeps_rows_that_the_api_has_lost(records, run, write):
    records += [{"id": 0, "at": "2024-01-01T00:00:00Z", "Price": 2**62}, {"id": 1, "at": NOON, "Price": 1}]
    run(write)
    del records[0]
    for id_, price in ((2, 0.5), (3, 0.25)):
        records.append({"id": id_, "at": NOON, "Price": price})
        widened = run(write)
        assert widened.rows == 1 and "price more decimal places" in widened.notes[0]
    records.append({"id": 4, "at": LATER, "Price": 2})
    assert run(write).rows == 1
    assert lake_rows("price") == [(Decimal("0.25"),), (Decimal("0.5"),), (1,), (2,), (2**62,)]


def test_a_number_column_that_gains_text_is_loaded_afresh(records, run):
    records.append({"id": 1, "at": NOON, "price": 1})
    run()
    records.append({"id": 2, "at": LATER, "price": "free"})
    assert "price needs another type" in run().notes[0]
    assert lake_rows("price") == [("1",), ("free",)]


def test_a_changed_request_starts_over_if_that_loses_nothing(site, records, run):
    records += [{"id": 1, "at": NOON}, {"id": 2, "at": LATER}]
    run()
    assert run(resource={"params": {"all": 1}}).rows == 2
    assert "since" not in site.requests[-1].query
    del records[0]
    assert "--reload" in run().error
    assert run(reload=["t"]).error is None and lake_rows("id") == [(2,)]


def test_a_full_read_of_no_records_makes_no_table_or_empties_it(records, run):
    assert "no record yet" in run(read="full").notes[0]
    records.append({"id": 1})
    run(read="full")
    records.clear()
    assert run(read="full").error is None and lake_rows("id") == []


def test_a_full_read_lands_once_and_a_repeated_key_is_noticed(records, run):
    records += [{"id": 1, "v": 1}, {"id": 1, "v": 2}]
    assert "repeat the key id" in run(read="full").error
    for _ in range(2):
        run("append", "full", write_id="one")
    assert lake_rows("v") == [(1,), (2,)]
    assert "'nope'" in run(read="full", resource={"primary_key": ["nope"]}).error


def test_a_cursor_that_no_record_has_or_that_has_no_order_is_refused(records, run):
    records.append({"id": 1})
    assert "correct `cursor_field`" in run().error
    records[0]["at"] = "May 1st"
    assert "ISO 8601" in run().error


@pytest.mark.parametrize(
    ("mark", "start"),
    [
        (100, 99),
        ("1700000000.000200", "1699999999.000200"),
        ("2024-03-01", "2024-02-29"),
        ("2024-03-01 00:01", "2024-02-29 23:56"),
        ("2024-03-01T10:00:00.1234567+02:00", "2024-03-01T09:55:00.1234567+02:00"),
    ],
)
def test_a_start_is_before_the_mark_and_spelt_as_it_is(mark, start):
    assert start_of(mark, None) == start


class Mailbox(RecordSource):
    """Two messages a run, past the last that was read."""

    def __init__(self):
        self.uids = [1, 2, 3]

    def discover(self):
        return ["t"]

    def pages(self, table):
        yield page_of({"uid": uid} for uid in self.uids)

    @contextmanager
    def read_from(self, table, options, held):
        last = held.position.get("uid", 0)
        new = [uid for uid in self.uids if uid > last]
        with self.typed(table, [page_of({"uid": uid} for uid in new[:2])], options, held) as read:
            yield Increment(read, {"uid": max(new[:2], default=last)}, has_more=len(new) > 2)


def test_a_capped_source_goes_on_from_its_position_and_after_a_rollback(site, monkeypatch):
    mailbox = Mailbox()
    monkeypatch.setattr(loading, "open_load_source", lambda *_: nullcontext(mailbox))

    def run():
        return load(connection_to(site), {}, "append", read="incremental")

    first = run()
    assert (first.rows, run().rows, run().is_unchanged) == (2, 1, True) and "cap" in first.notes[0]
    kept = lake_table("t").current_snapshot().snapshot_id
    mailbox.uids += [4, 5]
    assert run().rows == 2
    lake_table("t").manage_snapshots().rollback_to_snapshot(kept).commit()
    assert [run().rows for _ in range(4)] == [0, 1, 1, 0]
    assert lake_rows("uid") == [(1,), (2,), (3,), (4,), (5,)]
