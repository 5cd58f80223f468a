"""Loads are killed at random points while messages and objects arrive. Each must land once."""

import itertools
import json
import random
from collections import Counter

import pytest

from tests.ingest.loading import Port, lake_rows
from tests.streams.conftest import SOURCE
from tests.support.kills import KILLS, Killer


class Events:
    """What was sent, and what it must lead to. A row is (id, n)."""

    def __init__(self, send, chance, merges):
        self._send, self._chance, self._merges = send, chance, merges
        self._numbers, self._offsets = itertools.count(), Counter()
        self._rows, self.bad = {}, []

    @property
    def rows(self):
        return sorted(self._rows.values())

    def add(self, count, may_be_bad=True):
        for n in itertools.islice(self._numbers, count):
            id_ = self._chance.randrange(20)
            partition, kind = id_ % 4, self._chance.randrange(10) if may_be_bad else None
            value = json.dumps({"id": id_, "n": n, f"since_{n // 100}": True}).encode()
            value = {0: value[:-1], 1: b"[%d]" % n, 2: b'{"id": %d, "n": "x"}' % id_, 3: None}.get(
                kind, value
            )
            if value is None and self._merges:
                self._rows.pop(id_, None)
            elif kind in range(4):
                self.bad.append((partition, self._offsets[partition], value))
            else:
                self._rows[id_ if self._merges else n] = (id_, n)
            self._send(value, key=str(id_), partition=partition)
            self._offsets[partition] += 1


@pytest.mark.parametrize("write", ["append", "merge"])
def test_a_killed_stream_writes_or_keeps_aside_each_message_once(
    settings, kafka, send, write, record_property
):
    chance = random.Random(write)
    events = Events(send, chance, write == "merge")
    tables = {"t": {"types": {"n": "bigint"}, "key": ["id"] if write == "merge" else None}}
    killer = Killer(chance, Port(kafka.connection), source=SOURCE, tables=tables)
    events.add(5, may_be_bad=False)
    killer.interrupt()
    killer.finish()
    wanted_kills = killer.kills + KILLS
    while killer.kills < wanted_kills:
        held = lake_rows("id", "n")
        events.add(20)
        killer.interrupt()
        assert lake_rows("id", "n") in (held, events.rows)
    killer.interrupt(lambda: events.add(60))
    killer.interrupt(reload=["t"], write_id="reload")
    runs = [killer.start(), killer.start()]
    for run in runs:
        run.join()
    assert [run.exitcode for run in runs] == [0, 0]
    assert lake_rows("id", "n") == events.rows
    assert lake_rows("kafka_partition", "kafka_offset", "message_value", table="t_rejected") == sorted(
        events.bad
    )
    record_property("kills", killer.kills)


def test_a_killed_load_takes_each_object_once(settings, bucket, record_property):
    chance, sent = random.Random(1), []
    source = {"connection": "in", "files": "in/*.csv", "table": "t"}
    killer = Killer(chance, Port(bucket.connection), source=source, tables={"t": {"read": "incremental"}})

    def add():
        sent.append((len(sent),))
        bucket.put(f"in/{chance.random()}.csv", f"n\n{len(sent) - 1}\n")

    add()
    killer.finish()
    while killer.kills < KILLS:
        held = lake_rows("n")
        add()
        killer.interrupt()
        assert lake_rows("n") in (held, sent)
    killer.interrupt(lambda: [add() for _ in range(5)])
    killer.finish()
    assert lake_rows("n") == sent
    record_property("kills", killer.kills)
