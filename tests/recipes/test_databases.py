"""Postgres is real. MongoDB is the stand-in SecantusDB, which speaks its protocol."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from bson import Decimal128

from airflow_nova.errors import DataError
from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.providers.connectors import open_sink
from airflow_nova.providers.mongodb.documents import to_documents
from airflow_nova.providers.mongodb.sink import MongoTable, MongoWrite
from airflow_nova.providers.sink import LostRaceError, Shape
from airflow_nova.providers.source import Range
from airflow_nova.resources.ingest import SinkOptions
from airflow_nova.runtime.recipe import inspection
from tests.connectors.systems import running_mongodb
from tests.recipes.running import Port, counts, recipe_of, rejections, run

ELEMENTS = '{id: {type: bigint}, price: {type: "decimal(6,2)"}, day: {type: date}}'


def test_a_database_s_text_lands_typed_in_a_database(postgres, settings):
    postgres.execute(
        "CREATE TABLE raw (id int PRIMARY KEY, price text, day text, tag uuid, more jsonb, list int[]);"
        "INSERT INTO raw VALUES (1, '1.234,5', '01.02.2024', NULL, NULL, NULL),"
        "(3, '1', NULL, NULL, NULL, NULL), (2, 'free', NULL, gen_random_uuid(), '{}', '{1}')"
    )
    source = {"from": {"connection": "db"}, "table": "raw", "where": "id < 3", "dateOrder": "dmy"}
    target = {"to": {"connection": "db", "schema": "public"}, "table": "clean"}
    recipe = recipe_of(ELEMENTS, sources={"a": source}, targets={"clean": target})
    reach = inspection.Reach(settings, MACHINE_OWNER, {"db": postgres.connection})
    inspection.check_target(recipe, "clean", reach)
    assert inspection.discover_source(recipe, "a", reach)["raw"]["tag"] == "uuid"
    assert inspection.analyse_source(recipe, "a", reach).columns["tag"].distinct == 1
    assert len(inspection.sample_source(recipe, "a", reach).rows) == 2
    assert counts(run(recipe, port=Port(reach.connections))) == (2, 1, 1, 0)
    assert postgres.execute("SELECT * FROM clean") == [(1, Decimal("1234.50"), date(2024, 2, 1))]
    assert rejections("price", "list", schema="invalid") == [(2, "free", [1])]


@pytest.fixture(scope="module")
def mongo_server(tmp_path_factory):
    with running_mongodb(tmp_path_factory.mktemp("mongo")) as running:
        yield running


@pytest.fixture
def mongo(mongo_server):
    connection, database = mongo_server
    database.client.drop_database("shop")
    return connection.model_copy(update={"name": "docs"}), database


def into(mongo, text, elements=ELEMENTS, write_id=None, **keys):
    target = {"to": {"connection": "docs", "schema": "shop"}, "documents": True, "table": "t", **keys}
    recipe = recipe_of(elements, targets={"clean": target})
    return run(recipe, {"a.csv": f"id,price,day\n{text}\n"}, port=Port({"docs": mongo[0]}), write_id=write_id)


def ids(database):
    return sorted(document["id"] for document in database.t.find())


def test_documents_are_replaced_whole_and_keep_their_indexes(mongo):
    _, database = mongo
    database.t.insert_one({"id": 0})
    database.t.create_index("day", name="by_day")
    assert counts(into(mongo, "1,9.5,2024-01-31\n2,x,")) == (2, 1, 1, 0)
    expected = {"id": 1, "price": Decimal128("9.50"), "day": datetime(2024, 1, 31, tzinfo=UTC)}
    assert list(database.t.find({}, {"_id": 0})) == [expected]
    assert "by_day" in database.t.index_information()
    assert "finer than" in into(mongo, "5,1,2024-01-31 00:00:00.000001", "day: {type: timestamp}").error
    assert (ids(database), sorted(database.list_collection_names())) == ([1], ["_nova_checkpoints", "t"])


def test_an_upsert_keeps_other_documents_and_fields(mongo):
    _, database = mongo
    database.t.insert_many([{"id": 1, "own": "kept"}, {"id": 7}])
    assert counts(into(mongo, "1,2,\n2,3,", write="upsert", key=["id"])) == (2, 2, 0, 0)
    first = database.t.find_one({"id": 1})
    assert (ids(database), first["own"], first["price"]) == ([1, 2, 7], "kept", Decimal128("2.00"))


def test_an_append_that_died_half_way_is_not_repeated(mongo, monkeypatch):
    _, database = mongo
    into(mongo, "1,1,", write="append")
    publish = MongoWrite._publish

    def die_after(write):
        publish(write)
        monkeypatch.setattr(MongoTable, "_undo_unfinished", lambda *_: 1 / 0)
        raise RuntimeError

    monkeypatch.setattr(MongoWrite, "_publish", die_after)
    undo = MongoTable._undo_unfinished
    assert into(mongo, "2,1,", write="append", write_id="second").error
    assert ids(database) == [1, 2]
    monkeypatch.setattr(MongoWrite, "_publish", publish)
    monkeypatch.setattr(MongoTable, "_undo_unfinished", undo)
    for _ in range(2):
        assert counts(into(mongo, "2,1,", write="append", write_id="second")) == (1, 1, 0, 0)
    assert ids(database) == [1, 2]


def test_a_replace_that_died_before_its_checkpoint_counts_as_a_rollback(mongo, settings, monkeypatch):
    def is_rolled_back():
        with open_sink(mongo[0], SinkOptions(connection="docs", schema_name="shop"), settings) as sink:
            return sink.open("t").is_rolled_back

    into(mongo, "1,1,")
    publish = MongoWrite._publish
    with monkeypatch.context() as patch:
        patch.setattr(MongoWrite, "_publish", lambda write: publish(write) or 1 / 0)
        assert into(mongo, "2,1,").error
    assert (ids(mongo[1]), is_rolled_back()) == ([2], True)
    into(mongo, "3,1,")
    assert (ids(mongo[1]), is_rolled_back()) == ([3], False)


def test_a_date_that_python_lacks_is_refused_by_its_column():
    with pytest.raises(DataError, match="t, column day: a date lies outside"):
        to_documents(pa.record_batch({"day": pa.array([4_000_000], pa.date32())}), "t")


def test_the_sink_reads_rows_back_and_loses_a_race(mongo, settings):
    into(mongo, "1,9.5,2024-01-31\n2,1,\n3,1,2024-02-01")
    with open_sink(mongo[0], SinkOptions(connection="docs", schema_name="shop"), settings) as sink:
        table = sink.open("t")

        def read(**choice):
            return [
                tuple(row.values())
                for batch in table.rows(table.schema, **choice)
                for row in batch.to_pylist()
            ]

        assert read(keys=pa.table({"id": [1]})) == [(1, Decimal("9.50"), date(2024, 1, 31))]
        assert [row[0] for row in read(within=Range("day", date(2024, 2, 1), or_null=True))] == [2, 3]
        into(mongo, "4,1,")
        with table.write(Shape(table.schema), "replace") as write, pytest.raises(LostRaceError):
            write.commit([], "late")
    assert ids(mongo[1]) == [4]
