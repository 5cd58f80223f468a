"""Against SecantusDB, a stand-in that speaks MongoDB's protocol."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from bson import Decimal128, Int64, ObjectId

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.source import Range
from tests.connectors.reading import columns_of
from tests.connectors.systems import running_mongodb

DAY = datetime(2024, 1, 2, tzinfo=UTC)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_mongodb(tmp_path_factory.mktemp("mongo")) as running:
        yield running


@pytest.fixture
def read(server):
    connection, database = server
    database.t.drop()

    def read(*documents, fields=None, **options):
        if documents:
            database.t.insert_many(documents)
        return columns_of(connection, config={"fields": {"t": fields or {}}}, **options)

    return read


def test_undeclared_fields_stay_whole_in_one_column(read):
    key, rest = ObjectId(), {"big": 9007199254740993, "in": {"list": [1, "é", None]}, "document": 1.0}
    found = read({"_id": key, "name": "Ada", "price": Decimal128("1.10"), **rest}, fields={"name": "varchar"})
    assert (found["_id"], found["name"]) == ([str(key)], ["Ada"])
    assert json.loads(found["document"][0]) == {"price": {"$numberDecimal": "1.10"}, **rest}


@pytest.mark.parametrize(
    ("kind", "stored", "expected", "unfit"),
    [
        ("bigint", [1, Int64(2**53 + 1), 2.0], [1, 2**53 + 1, 2], "1"),
        ("bigint", [1], [1], True),
        ("integer", [1], [1], Int64(2**31)),
        ("double", [1, 0.1], [1.0, 0.1], Int64(2**53 + 1)),
        ("decimal(9,2)", [Decimal128("1E+2"), 1, 0.5], [100, 1, Decimal("0.5")], Decimal128("0.001")),
        ("varchar", ["a"], ["a"], {"nested": 1}),
        ("timestamp with time zone", [DAY], [DAY], "2024-01-02"),
        ("date", [DAY], [date(2024, 1, 2)], DAY.replace(hour=1)),
    ],
)
def test_a_declared_field_is_exact_or_fails(read, kind, stored, expected, unfit):
    documents = [{"_id": number, "v": value} for number, value in enumerate(stored)]
    assert read(*documents, {"_id": 8}, fields={"v": kind})["v"] == [*expected, None]
    with pytest.raises(DataError, match=r"shop\.t, field v, the document with _id = '9'"):
        read({"_id": 9, "v": unfit}, fields={"v": kind})


def test_a_validator_declares_fields(server, read):
    properties = {"n": {"bsonType": ["int", "long", "null"]}, "tags": {"bsonType": "array"}}
    server[1].create_collection("t", validator={"$jsonSchema": {"properties": properties}})
    assert read({"_id": 1, "n": 2, "tags": [1]}) == {
        "_id": ["1"],
        "n": [2],
        "tags": ["[1]"],
        "document": ["{}"],
    }


def test_ids_of_two_types_never_become_one_key(read):
    with pytest.raises(DataError, match="several types"):
        read({"_id": 1}, {"_id": "1"})
    assert sorted(read(fields={"_id": "json"})["_id"]) == ['"1"', "1"]


def test_filters_and_excluded_fields(read):
    documents = ({"_id": number, "hash": "x", "n": number} for number in (1, 2))
    assert read(*documents, where='{"n": {"$gt": 1}}', exclude=["hash"]) == {
        "_id": ["2"],
        "document": ['{"n": 2}'],
    }
    with pytest.raises(ConfigError, match="hsah"):
        read(exclude=["hsah"])
    with pytest.raises(ConfigError, match="filter in JSON"):
        read(where="n > 1")


def test_a_range_does_not_pass_over_a_cursor_of_another_type(read):
    options = {"fields": {"at": "timestamp with time zone"}, "within": Range("at", DAY, or_null=True)}
    assert read({"_id": 1, "at": DAY.replace(day=1)}, {"_id": 2, "at": DAY}, {"_id": 3}, **options)[
        "_id"
    ] == ["2", "3"]
    with pytest.raises(DataError, match="_id = '4'"):
        read({"_id": 4, "at": "2030-01-01"}, **options)


def test_a_misspelt_tls_does_not_mean_none(server):
    connection = server[0].model_copy(update={"config": server[0].config | {"tls": "yes"}})
    with pytest.raises(ConfigError, match="tls of the connection shop must be true or false"):
        columns_of(connection)
