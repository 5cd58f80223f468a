"""The bucket: formats, the manifest, and what a failed or killed load leaves."""

import gzip
import hashlib
import json
import os
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from airflow_nova.errors import CommitUnknownError, ConfigError, DataError, UnavailableError
from airflow_nova.providers.s3 import Bucket
from airflow_nova.providers.s3_sink import uploads, write
from airflow_nova.providers.s3_sink.manifest import Folder
from airflow_nova.providers.sink import LostRaceError, Shape
from airflow_nova.providers.source import Range
from tests.sinks.places import PAIRS, on
from tests.sinks.test_behaviour import assert_round_trip

pytestmark = on("s3")


class Killed(BaseException):
    pass


def configured(place, **config):
    other = replace(place, config=config)
    with other.opened() as other.sink:
        return other


def at_swap(monkeypatch, number, instead):
    """A commit writes the manifest twice. `instead` gets the function that would have."""
    real, calls = Folder.swap, iter(range(1, 1000))

    def swap(*arguments):
        return instead(lambda: real(*arguments)) if next(calls) == number else real(*arguments)

    monkeypatch.setattr(Folder, "swap", swap)


def fail(error):
    raise error


@pytest.mark.parametrize(
    ("file_format", "compression", "ending"),
    [
        ("ndjson", None, ".ndjson"),
        ("jsonl", "zstd", ".jsonl.zst"),
        ("json", "gzip", ".json.gz"),
        ("parquet", "snappy", ".parquet"),
    ],
)
def test_each_format_reads_back_exactly(place, file_format, compression, ending):
    place = configured(place, file_format=file_format, compression=compression)
    assert_round_trip(place)
    [each] = place.live_objects()
    assert each["key"].startswith("dt=20") and each["key"].endswith(ending)
    content = place.get(each["key"])
    assert (each["rows"], each["bytes"], each["sha256"]) == (
        3,
        len(content),
        hashlib.sha256(content).hexdigest(),
    )


def test_json_is_what_any_reader_takes(place):
    place = configured(place, file_format="json", compression="gzip", partition="")
    schema = pa.schema({"id": pa.int64(), "n": pa.decimal128(9, 8), "x": pa.float64(), "day": pa.date32()})
    place.load([(1, Decimal("1E-8"), float("nan"), date(2020, 1, 2)), (2, None, 0.5, None)], schema=schema)
    assert json.loads(gzip.decompress(place.get(place.listed()[0]))) == [
        {"id": 1, "n": "0.00000001", "x": "NaN", "day": "2020-01-02"},
        {"id": 2, "n": None, "x": 0.5, "day": None},
    ]
    with pytest.raises(DataError, match=r"t, column day, row id = 2, .* outside the years"):
        place.load([(1, None, None, 0), (2, None, None, 3_000_000)], schema=schema)
    assert (len(place.listed()), place.uploads()) == (1, [])


def test_a_large_write_takes_several_parts_and_objects(place, monkeypatch):
    monkeypatch.setattr(uploads, "OBJECT_BYTES", 9 * 2**20)
    place = configured(place, file_format="ndjson")
    rows = [(n, os.urandom(2**19).hex()) for n in range(15)]
    place.load(rows)
    assert len(place.listed()) == 2
    assert place.read() == rows


def test_the_manifest_stays_small_and_a_range_skips_objects(place, monkeypatch):
    monkeypatch.setattr(write, "PAGE_OBJECTS", 3)
    for number in range(7):
        place.load([(number, "x")], "append")
    manifest = place.manifest()
    assert (len(manifest["pages"]), len(manifest["objects"])) == (2, 1)
    assert place.rows() == place.read() == [(number, "x") for number in range(7)]

    for key in (manifest["pages"][0]["key"], place.live_objects()[3]["key"]):
        place.server.delete_object(**place.bucket, Key=f"{place.schema}/t/{key}")
    assert place.read(within=Range("id", 4)) == [(4, "x"), (5, "x"), (6, "x")]
    with pytest.raises(DataError, match="is gone"):
        place.read()


def test_a_changed_object_is_noticed(place):
    place.load([(1, "a")])
    place.server.put_object(**place.bucket, Key=f"{place.schema}/t/{place.listed()[0]}", Body=b"other")
    with pytest.raises(DataError, match="another checksum"):
        place.read()


def test_a_listing_shows_only_live_objects(place, monkeypatch):
    monkeypatch.setattr(write, "PAGE_OBJECTS", 2)
    for _ in range(3):
        place.load([(1, "a")], "append")
    with place.staged([(2, "b")]) as commit:
        assert len(place.listed()) == 3
        commit()
    assert place.listed() == [each["key"] for each in place.live_objects()]
    assert (place.rows(), place.uploads()) == ([(2, "b")], [])


def test_a_killed_writes_uploads_are_aborted_once_they_are_old(place, monkeypatch):
    with place.open().write(Shape(PAIRS), "append") as opened:
        killed = replace(opened.target, started=datetime.now(UTC) - timedelta(days=4), token="0" * 16)
    with place.staged([(1, "live")], "append") as commit:
        killed.write([pa.record_batch({"id": [2], "v": ["killed"]})])
        assert (len(place.uploads()), place.listed()) == (2, [])
        place.load([(3, "other")], "append")
        assert len(place.uploads()) == 1
        commit()
    assert place.rows() == [(1, "live"), (3, "other")]


@pytest.mark.parametrize("has_effect", [True, False])
def test_the_next_load_tidies_up_after_a_killed_commit(place, monkeypatch, has_effect):
    place.load([(1, "old")], checkpoint="one")
    at_swap(monkeypatch, 2, lambda swap: (has_effect and swap(), fail(Killed)))
    with pytest.raises(Killed):
        place.load([(2, "killed")], checkpoint="two")
    kept = [(2, "killed")] if has_effect else [(1, "old")]
    assert (place.rows(), len(place.listed())) == (kept, 2)
    place.load([(3, "next")], "append", "three")
    assert place.rows() == [*kept, (3, "next")]
    assert place.listed() == sorted(each["key"] for each in place.live_objects())


@pytest.mark.parametrize("number", [1, 2])
def test_a_writer_that_is_overtaken_while_it_commits(place, monkeypatch, number):
    at_swap(monkeypatch, number, lambda swap: place.load([(1, "rival")], "append") and swap())
    place.load([(2, "slow")], "append")
    at_swap(monkeypatch, number, lambda swap: place.load([(3, "rival")], "append", "moved") and swap())
    with pytest.raises(LostRaceError):
        place.load([(4, "lost")], "append")
    assert place.rows() == [(1, "rival"), (2, "slow"), (3, "rival")]
    assert (len(place.listed()), place.uploads()) == (3, [])


@pytest.mark.parametrize("has_effect", [True, False])
@pytest.mark.parametrize("number", [1, 2])
def test_a_lost_request_or_reply_lands_once(place, monkeypatch, number, has_effect):
    at_swap(monkeypatch, number, lambda swap: (has_effect and swap(), fail(UnavailableError("lost"))))
    place.load([(1, "a")], "append", "one")
    assert (place.rows(), place.open().checkpoint, place.manifest()["intents"]) == ([(1, "a")], "one", [])


def test_a_lost_reply_that_cannot_be_settled_deletes_nothing(place, monkeypatch):
    def go_down(swap):
        swap()
        patch.setattr(Folder, "read", lambda _: fail(UnavailableError("down")))
        raise UnavailableError("lost")

    with monkeypatch.context() as patch, pytest.raises(CommitUnknownError):
        at_swap(patch, 2, go_down)
        place.load([(1, "a")])
    assert place.rows() == [(1, "a")]


def test_the_machines_credentials_are_used_only_when_asked_for(place):
    keyless = place.connection.model_copy(update={"secret": {}})
    with pytest.raises(ConfigError, match="lacks accessKeyId"):
        Bucket(keyless)
    # The test's environment holds dummy keys, which boto3 finds before it would look anywhere else.
    asking = keyless.model_copy(update={"config": keyless.config | {"authMethod": "instance_profile"}})
    assert Bucket(asking).client.list_objects_v2(**place.bucket, Prefix=place.schema)["KeyCount"] == 0


def test_bad_settings_are_named(place):
    for config, problem in (
        ({"partition": "{{.Hour}}"}, "only placeholder"),
        ({"partition": "a/../b"}, "name no folder"),
        ({"file_format": "json", "compression": "snappy"}, "is for Parquet"),
    ):
        with pytest.raises(ConfigError, match=problem):
            configured(place, **config)
    with pytest.raises(ConfigError, match="objects cannot be changed"):
        place.load([], "merge")
    absent = place.connection.model_copy(update={"config": place.connection.config | {"bucket": "absent"}})
    with pytest.raises(ConfigError, match="answered GetObject with NoSuchBucket"):
        configured(replace(place, connection=absent)).open()
