"""What every sink promises."""

import pickle
import random
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from airflow_nova.errors import DataError
from airflow_nova.providers.sink import LostRaceError, Shape
from airflow_nova.providers.source import Range
from airflow_nova.runtime.ingest.columns import column_types
from tests.sinks.places import PAIRS, batch, on, ordered

merging = on("iceberg", "postgres", "mysql")
AWKWARD_TEXT = "tab\t line\n\r \\N \\. back\\slash 'single' \"double\" {a,b} NULL 100% é 🙂 \x1a "
EVERY_TYPE = {
    "id": (pa.int64(), [1, -(2**63), 2**63 - 1]),
    "flag": (pa.bool_(), [True, False]),
    "small": (pa.int32(), [-(2**31), 0]),
    "single": (pa.float32(), [0.1, 3.4028234663852886e38]),
    "wide": (pa.float64(), [1.2345678901234567e-300, 1.7976931348623157e308]),
    "amount": (pa.decimal128(38, 15), [Decimal("12345678901.123456789012345"), Decimal("-1E-15")]),
    "words": (pa.string(), [AWKWARD_TEXT, ""]),
    "raw": (pa.binary(), [bytes(range(256)), b""]),
    "day": (pa.date32(), [date.min, date.max]),
    "clock": (pa.time64("us"), [time.min, time.max]),
    "local": (pa.timestamp("us"), [datetime.min, datetime.max]),
    "moment": (
        pa.timestamp("us", "UTC"),
        [datetime(1969, 12, 31, 1, 2, 3, 4, UTC), datetime(2100, 1, 1, tzinfo=UTC)],
    ),
    "tags": (pa.list_(pa.string()), [[AWKWARD_TEXT, None, "", "NULL"], []]),
    "blobs": (pa.list_(pa.binary()), [[b"\\\0", None], []]),
    "ragged": (pa.list_(pa.list_(pa.int32())), [[[1], [], None, [2, None]], []]),
    "thing": (
        pa.struct(
            {
                "n": pa.decimal128(38, 2),
                "at": pa.timestamp("us", "UTC"),
                "x": pa.float64(),
                "t": pa.time64("us"),
            }
        ),
        [
            {
                "n": Decimal("1" * 36 + ".01"),
                "at": datetime(2020, 1, 1, tzinfo=UTC),
                "x": float("-inf"),
                "t": time(1),
            },
            {},
        ],
    ),
    "lookup": (pa.map_(pa.string(), pa.date32()), [[("a", date(2020, 2, 29)), (AWKWARD_TEXT, None)], []]),
}


def every_type():
    """The last row is NULL but for its id."""
    columns = {name: pa.array([*values, None][:3], kind) for name, (kind, values) in EVERY_TYPE.items()}
    return pa.record_batch(columns)


def assert_round_trip(place):
    rows = every_type()
    place.load(rows, schema=rows.schema)
    table = place.open()
    assert column_types(table.schema) == column_types(rows.schema)
    found = pa.Table.from_batches(table.rows(rows.schema)).to_pylist()
    assert {row["id"]: row for row in found} == {row["id"]: row for row in rows.to_pylist()}


def test_every_type_reads_back_as_it_was_written(place):
    assert_round_trip(place)
    assert place.rows("id, words, amount")[1] == (1, AWKWARD_TEXT, Decimal("12345678901.123456789012345"))


def test_replace_and_append_commit_with_their_checkpoint(place):
    table = place.open()
    assert (table.schema, table.checkpoint, list(table.rows(PAIRS))) == (None, "", [])
    assert place.load([(1, "a"), (2, "b")], checkpoint="one") > 0
    large = "é'\\\0\"" * 200_000
    place.load([(2, "b"), (None, "c")], "append", large, write_id="run-1")
    assert place.rows() == [(None, "c"), (1, "a"), (2, "b"), (2, "b")]
    table = place.open()
    assert (table.checkpoint, table.is_rolled_back) == (large, False)
    assert (table.has_landed("run-1"), table.has_landed("run-2")) == (True, False)

    place.load([], "append", "moved on")
    assert (len(place.rows()), place.open().checkpoint) == (4, "moved on")
    place.load([(3, "c")])
    assert place.rows() == [(3, "c")]
    place.load([], checkpoint="emptied")
    table = place.open()
    assert (place.rows(), table.checkpoint, table.is_rolled_back) == ([], "emptied", False)


def test_nothing_shows_without_a_commit(place):
    with place.staged([(1, "a")]):
        assert place.open().schema is None
    assert place.open().schema is None
    place.load([(1, "a")], checkpoint="one")

    def broken():
        yield batch([(2, "b")])
        raise DataError("the source broke off")

    with pytest.raises(DataError, match="broke off"), place.open().write(Shape(PAIRS), "replace") as write:
        write.target.write(broken())
    assert (place.rows(), place.open().checkpoint) == ([(1, "a")], "one")


def test_copies_of_the_target_stage_pieces_of_one_write(place):
    with place.open().write(Shape(PAIRS, ["id"]), "replace") as write:
        copies = [pickle.loads(pickle.dumps(write.target)) for _ in range(2)]
        pieces = [piece for n, copy in enumerate(copies) for piece in copy.write([batch([(n, "x")])])]
        write.commit(pickle.loads(pickle.dumps(pieces)), "")
    assert place.rows() == [(0, "x"), (1, "x")]


@pytest.mark.parametrize("mode", ["replace", "append"])
def test_the_loser_of_a_race_writes_nothing(place, mode):
    for checkpoint in ("one", "two"):  # The first race is to create the table.
        before, late = place.read(), place.open()
        place.load([(1, checkpoint)], mode, checkpoint)
        with pytest.raises(LostRaceError):
            place.load([(2, "late")], mode, "lost", table=late)
        assert place.rows() == (before if mode == "append" else []) + [(1, checkpoint)]
        assert place.open().checkpoint == checkpoint


def test_appends_that_overlap_land_once_for_each_write_id(place):
    first, second, repeat = place.open(), place.open(), place.open()
    place.load([(1, "a")], "append", write_id="run-1", table=first)
    place.load([(2, "b")], "append", write_id="run-2", table=second)
    with pytest.raises(LostRaceError):
        place.load([(1, "a")], "append", write_id="run-1", table=repeat)
    assert place.rows() == [(1, "a"), (2, "b")]


def test_columns_are_added_and_widened(place):
    narrow = pa.schema({"id": pa.int32(), "x": pa.float32(), "n": pa.decimal128(4, 2), "gone": pa.string()})
    wide = pa.schema({"id": pa.int64(), "x": pa.float64(), "n": pa.decimal128(9, 2), "new": pa.bool_()})
    place.load([(1, 0.1, Decimal("1.25"), "kept")], "append", schema=narrow)
    place.load([(2**40, 0.1, Decimal("1234567.25"), True)], "append", schema=wide)
    place.load([(3, 0.5, None, None)], "append", schema=narrow)
    both = wide.insert(3, narrow.field("gone"))
    assert column_types(place.open().schema) == column_types(both)
    assert place.read(both) == [
        (1, 0.10000000149011612, Decimal("1.25"), "kept", None),
        (3, 0.5, None, None, None),
        (2**40, 0.1, Decimal("1234567.25"), None, True),
    ]
    with pytest.raises(DataError, match="column id"):
        place.load([("one",)], "append", schema=pa.schema({"id": pa.string()}))

    other = pa.schema({"id": pa.string(), "day": pa.date32()})
    place.load([("one", date.max)], schema=other)
    assert column_types(place.open().schema) == column_types(other)
    assert place.rows("id, day") == [("one", date.max)]


def test_rows_are_chosen_by_range_and_by_key(place):
    schema = PAIRS.append(pa.field("at", pa.timestamp("us", "UTC")))
    days = [datetime(2020, 1, n, tzinfo=UTC) for n in (1, 2, 3)]
    place.load([(1, "a", days[0]), (2, "A", days[1])], "append", schema=schema)
    place.load([(3, "a ", days[2]), (4, "a", None)], "append", schema=schema)

    def ids(**filters):
        return [row[0] for row in place.read(pa.schema({"id": pa.int64()}), **filters)]

    assert ids(within=Range("at", days[1], days[2])) == [2]
    assert ids(within=Range("at")) == [1, 2, 3]
    assert ids(within=Range("at", days[2], or_null=True)) == [3, 4]
    assert ids(within=Range("id", high=3)) == [1, 2]
    assert ids(keys=pa.table({"v": ["a", "absent"]})) == [1, 4]
    assert ids(keys=pa.table({"id": [1, 2], "v": ["a", "a"]})) == [1]
    lacking = pa.schema({"absent": pa.date32(), "id": pa.int64()})
    assert place.read(lacking, within=Range("id", 4)) == [(None, 4)]


@merging
@pytest.mark.parametrize("key", [["id"], ["v", "id"]])
def test_merges_match_a_dict(place, key):
    chance, model = random.Random(len(key)), {}
    schema = PAIRS.append(pa.field("n", pa.int64()))
    for step in range(8):
        rows = [
            (chance.randrange(12), chance.choice(["a", "A", "a ", "", "é", "e"]), step) for _ in range(20)
        ]
        changes = {row[: len(key)]: (*row, chance.random() < 0.3) for row in rows}
        place.load(changes.values(), "merge", str(step), schema=schema, key=key)
        for name, (*row, is_deleted) in changes.items():
            model.pop(name, None) if is_deleted else model.update({name: row})
        assert place.rows("id, v, n") == ordered(model.values())


@merging
def test_a_merge_follows_appends_that_repeated_its_key(place):
    place.load([(1, "a"), (1, "b"), (2, "c"), (2, "d"), (3, "e")], "append")
    place.load([(1, "merged", False), (4, "new", False), (9, None, True)], "merge")
    assert place.rows() == [(1, "merged"), (2, "c"), (2, "d"), (3, "e"), (4, "new")]
    place.load([(2, None, True), (3, "changed", False)], "merge")
    place.load([(4, False)], "merge", schema=pa.schema([PAIRS.field("id")]))
    assert place.rows() == [(1, "merged"), (3, "changed"), (4, None)]


def test_nul_in_text_is_kept_or_named(place):
    rows = [(1, "fine"), (2, "a\0b"), (3, "fine")]
    if place.kind == "postgres":
        with pytest.raises(DataError, match=r"\.t, column v, row id = 2: 'a\\x00b' has a NUL"):
            place.load(rows)
        assert place.open().schema is None
    else:
        place.load(rows)
        assert place.rows() == rows
