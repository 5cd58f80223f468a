"""Loads are killed at random points while their source changes. Nothing may be lost, changed or repeated."""

import itertools
import os
import random
from collections import Counter

import pytest

from tests.ingest.loading import Port
from tests.support.kills import KILLS, Killer

MODES = {
    "full replace": {"write": "replace"},
    "full append": {"write": "append"},
    "full upsert": {"write": "upsert"},
    "cursor upsert": {"write": "upsert", "tables": {"t": {"read": "incremental"}}},
    "cursor append": {"write": "append", "tables": {"t": {"read": "incremental"}}},
    "cdc merge": {"write": "merge", "source": {"connection": "shop", "replication": "cdc"}},
    "cdc append": {"write": "append", "source": {"connection": "shop", "replication": "cdc"}},
}
EVERY_PAIR = [
    (source, sink, mode)
    for source, sink, mode in itertools.product(
        ("postgres", "mysql"), ("iceberg", "postgres", "mysql", "s3"), MODES
    )
    if sink != "s3" or MODES[mode]["write"] in ("replace", "append")
]
# Every mode, source and sink at least once.
SOME_PAIRS = [
    ("postgres", "iceberg", "cdc merge"),
    ("mysql", "iceberg", "cdc append"),
    ("postgres", "iceberg", "cursor upsert"),
    ("postgres", "postgres", "full replace"),
    ("mysql", "postgres", "cdc merge"),
    ("postgres", "mysql", "cursor append"),
    ("mysql", "mysql", "full upsert"),
    ("postgres", "s3", "cdc append"),
    ("mysql", "s3", "full append"),
]


class Shop:
    """The source's table, and beside it a record of what was done to it. A row is (id, n, tier)."""

    def __init__(self, database, chance):
        self.database, self._chance = database, chance
        self.rows, self.events = {}, []
        self.tier = None
        self._numbers = itertools.count(1)
        self._is_wide = False
        database.execute("CREATE TABLE t (id int PRIMARY KEY, n int, updated_at timestamp(6) NULL)")

    def change(self, count, alters=True):
        statements = [self._statement() for _ in range(count)]
        self.database.execute(f"BEGIN; {'; '.join(statements)}; COMMIT")
        if alters and self._chance.random() < 0.4:
            self._alter()

    def _statement(self):
        id_, other, n = self._chance.randrange(40), self._chance.randrange(40), next(self._numbers)
        # Many changes share a time, and some have none.
        time = "NULL" if n % 13 == 0 else f"TIMESTAMP '2025-01-01 00:00:00' + INTERVAL '{n // 7}' HOUR"
        if id_ not in self.rows:
            self._put("insert", id_, n)
            return f"INSERT INTO t (id, n, updated_at) VALUES ({id_}, {n}, {time})"
        if n % 4 == 0:
            self._remove(id_)
            return f"DELETE FROM t WHERE id = {id_}"
        if n % 4 == 1 and other not in self.rows:
            self._remove(id_)
            self._put("insert", other, n)
            return f"UPDATE t SET id = {other}, n = {n}, updated_at = {time} WHERE id = {id_}"
        self._put("update", id_, n)
        return f"UPDATE t SET n = {n}, updated_at = {time} WHERE id = {id_}"

    def _put(self, op, id_, n):
        self.rows[id_] = (id_, n, self.tier)
        self.events.append((op, *self.rows[id_]))

    def _remove(self, id_):
        del self.rows[id_]
        self.events.append(("delete", id_))

    def _alter(self):
        if self.tier is None:
            self.database.execute("ALTER TABLE t ADD tier int DEFAULT 5")
            self.tier = 5
            self.rows = {id_: (id_, n, 5) for id_, n, _ in self.rows.values()}
        elif not self._is_wide:
            is_mysql = self.database.url.startswith("mysql")
            self.database.execute(f"ALTER TABLE t {'MODIFY n' if is_mysql else 'ALTER n TYPE'} bigint")
            self._is_wide = True


def after_a_load(mode, held, shop):
    """What the destination must hold, given what it held before."""
    source = list(shop.rows.values())
    match mode:
        case "full replace" | "cdc merge":
            return source
        case "full append":
            return held + source
        case "full upsert" | "cursor upsert":
            return [row for row in held if row[0] not in shop.rows] + source
        case "cursor append":
            return held + [row for row in source if row[:2] not in {each[:2] for each in held}]
        case "cdc append":
            return list(enumerate(shop.events))


def found_in(place, mode):
    with place.opened() as sink:
        has_tier = "tier" in sink.open("t").schema.names
    columns = "id, n, tier" if has_tier else "id, n"
    if mode != "cdc append":
        return [(*row, None)[:3] for row in place.rows(columns)]
    events = [(*row[1:], None)[:4] for row in place.rows(f"_nova_sequence, _nova_op, {columns}")]
    return list(enumerate(event[:2] if event[0] == "delete" else event for event in events))


@pytest.fixture
def started(request, place, source, mode):
    """The shop and its loader, after a first load of the empty table."""
    chance = random.Random(f"{source} {place.kind} {mode}")
    shop = Shop(request.getfixturevalue(source), chance)
    to = {"connection": "sink", "schema": place.schema} if place.connection else None
    killer = Killer(chance, Port(shop.database.connection, sink=place.connection), to=to, **MODES[mode])
    for _ in range(2):
        killer.interrupt(write_id="first")
    killer.finish(write_id="first")
    return shop, killer


@pytest.mark.parametrize(
    ("source", "place", "mode"),
    EVERY_PAIR if "NOVA_TEST_KILLS" in os.environ else SOME_PAIRS,
    indirect=["place"],
)
def test_a_killed_load_leaves_all_of_its_work_or_none(started, place, mode, record_property):
    shop, killer = started
    held, attempts, wanted_kills = [], itertools.count(), killer.kills + KILLS
    while killer.kills < wanted_kills:
        shop.change(30)
        write_id, after = f"run-{next(attempts)}", after_a_load(mode, held, shop)
        killer.interrupt(write_id=write_id)
        found = found_in(place, mode)
        assert Counter(found) in (Counter(held), Counter(after))
        if mode == "full append":
            killer.finish(write_id=write_id)
            found = found_in(place, mode)
            assert Counter(found) == Counter(after)
        held = found
    if mode.startswith("cdc"):
        killer.interrupt(lambda: [shop.change(3, alters=False) for _ in range(20)], write_id="busy")
    killer.finish(write_id="last")
    assert Counter(found_in(place, mode)) == Counter(after_a_load(mode, held, shop))
    record_property("kills", killer.kills)


@pytest.mark.parametrize(
    ("source", "place", "mode"),
    [
        ("postgres", "iceberg", "cdc append"),
        ("mysql", "postgres", "cdc append"),
        ("postgres", "s3", "cursor append"),
    ],
    indirect=["place"],
)
def test_overlapping_runs_repeat_nothing(started, place, mode, tmp_path):
    shop, killer = started
    shop.change(30)
    # From homes of their own where the sink allows, so that no lock keeps them apart.
    runs = [killer.start(place.connection and tmp_path / name, write_id=name) for name in "abc"]
    for run in runs:
        run.join()
    assert [run.exitcode for run in runs] == [0, 0, 0]
    assert Counter(found_in(place, mode)) == Counter(after_a_load(mode, [], shop))
