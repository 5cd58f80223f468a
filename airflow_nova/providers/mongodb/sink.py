"""MongoDB as a sink. Documents are staged in a collection of their own, and then renamed or merged in.

A server without replicas has no transactions, so a table's entry in `_nova_checkpoints` names an append that
is under way. If that never ends, the next write takes its documents out again. The entry also marks a
replace that is under way: if that never ends, the checkpoint may not be the documents' own.
"""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa
from pymongo import IndexModel
from pymongo.database import Database
from pymongo.errors import DuplicateKeyError, PyMongoError

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.settings import Config
from airflow_nova.providers.mongodb.documents import to_batch, to_bson, to_documents
from airflow_nova.providers.mongodb.sessions import connected, translated
from airflow_nova.providers.sink import Mode, Shape
from airflow_nova.providers.sink_receipt import lost_race
from airflow_nova.providers.source import Range
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SinkOptions
from airflow_nova.settings import Settings

CHECKPOINTS = "_nova_checkpoints"
_KEPT_WRITE_IDS = 1000
_AT_ONCE = 10_000
Document = dict[str, Any]


@contextmanager
def open_sink(
    connection: Connection, options: SinkOptions, config: Config, settings: Settings
) -> Iterator[MongoSink]:
    with connected(connection) as client:
        client.admin.command("ping")
        yield MongoSink(connection, client[options.schema_name])


class MongoSink:
    def __init__(self, connection: Connection, database: Database[Document]) -> None:
        self.connection, self.database = connection, database
        self.identity = f"mongodb {connection.config['host']}:{connection.config.get('port')}/{database.name}"

    def name_of(self, table: str) -> str:
        return f"{self.connection.name}:{self.database.name}.{table}"

    def open(self, table: str) -> MongoTable:
        with translated(self.name_of(table)):
            return MongoTable(self, table)


class MongoTable:
    def __init__(self, sink: MongoSink, table: str) -> None:
        self.sink, self.name = sink, sink.name_of(table)
        self.collection, self.entries = sink.database[table], sink.database[CHECKPOINTS]
        exists = bool(sink.database.list_collection_names(filter={"name": table}))
        entry = self.entries.find_one({"_id": table}) or {}
        self.unchanged = {"_id": table, "checkpoint": entry.get("checkpoint")}
        self._entry = entry if exists else {}
        self.checkpoint: str = self._entry.get("checkpoint") or ""
        self.is_rolled_back = bool(self._entry.get("replacing"))
        stored = self._entry.get("schema")
        known = pa.ipc.read_schema(pa.py_buffer(stored)) if stored else pa.schema([])
        self.schema: pa.Schema | None = known if exists else None

    @property
    def write_ids(self) -> list[str]:
        return list(self._entry.get("writeIds", []))

    def has_landed(self, write_id: str) -> bool:
        return write_id in self.write_ids

    def rows(
        self, schema: pa.Schema, *, within: Range | None = None, keys: pa.Table | None = None
    ) -> Iterator[pa.RecordBatch]:
        conditions: Iterable[Document] = [{}]
        if keys is not None:
            conditions = ({"$or": to_documents(b, self.name)} for b in keys.to_batches(_AT_ONCE) if len(b))
        with translated(self.name):
            self._undo_unfinished()
            for condition in conditions:
                wanted = {"$and": [condition, _inside(within) if within else {}]}
                for documents in _chunks(self.collection.find(wanted, schema.names)):
                    yield to_batch(documents, schema)

    @contextmanager
    def write(self, shape: Shape, mode: Mode, write_id: str | None = None) -> Iterator[MongoWrite]:
        database = self.sink.database
        stage = f"_nova_stage.{self.collection.name}.{uuid.uuid4().hex}"
        with translated(self.name):
            self._undo_unfinished()
            for name in database.list_collection_names():
                if name.rpartition(".")[0] == stage.rpartition(".")[0]:
                    database.drop_collection(name)
            database.create_collection(stage)
            try:
                yield MongoWrite(
                    self, shape, mode, write_id, Stage(self.sink.connection, database.name, stage, self.name)
                )
            finally:
                with suppress(PyMongoError):
                    self._undo_unfinished(stage)
                    database.drop_collection(stage)

    def _undo_unfinished(self, stage: str | None = None) -> None:
        # Marked first, so that a writer who is still alive can no longer commit it.
        unfinished = {"_id": self.collection.name, "appending": stage or {"$type": "string"}}
        if entry := self.entries.find_one_and_update(unfinished, {"$set": {"writer": None}}):
            for documents in _chunks(self.sink.database[entry["appending"]].find({}, ["_id"])):
                self.collection.delete_many({"_id": {"$in": [each["_id"] for each in documents]}})
            self.entries.update_one(unfinished, {"$set": {"appending": None}})


@dataclass(frozen=True)
class Stage:
    connection: Connection
    database: str
    collection: str
    table: str

    def write(self, batches: Iterable[pa.RecordBatch]) -> list[Any]:
        rows = size = 0
        with connected(self.connection) as client, translated(self.table):
            for batch in batches:
                if "_id" in batch.schema.names:
                    raise ConfigError(
                        f"{self.table}: MongoDB gives each document its `_id`; rename that column"
                    )
                for start in range(0, len(batch), _AT_ONCE):
                    documents = to_documents(batch[start : start + _AT_ONCE], self.table)
                    client[self.database][self.collection].insert_many(documents)
                rows, size = rows + len(batch), size + batch.nbytes
        return [(rows, size)]


@dataclass(frozen=True)
class MongoWrite:
    table: MongoTable
    shape: Shape
    mode: Mode
    write_id: str | None
    target: Stage

    def commit(self, pieces: Sequence[Any], checkpoint: str) -> int:
        table, stage = self.table, self.target.collection
        lost = lost_race(table.name)
        claim = {"writer": stage, "appending": stage if self.mode == "append" else None}
        try:
            table.entries.update_one(table.unchanged, {"$set": claim}, upsert=True)
        except DuplicateKeyError:
            raise lost from None
        if table.sink.database[stage].count_documents({}) != sum(rows for rows, _ in pieces):
            raise lost
        self._publish()
        earlier = [] if self.mode == "replace" else table.schema or []
        fields = {field.name: field for field in [*earlier, *self.shape.schema]}
        entry = {
            "checkpoint": checkpoint,
            "schema": pa.schema(fields.values()).serialize().to_pybytes(),
            "writeIds": [*table.write_ids, *filter(None, [self.write_id])][-_KEPT_WRITE_IDS:],
            "appending": None,
            "replacing": False,
        }
        if not table.entries.update_one(table.unchanged | {"writer": stage}, {"$set": entry}).matched_count:
            raise lost
        return sum(size for _, size in pieces)

    def _publish(self) -> None:
        database, collection = self.table.sink.database, self.table.collection
        stage, key = database[self.target.collection], list(self.shape.key)
        if self.mode == "replace":
            for name, index in collection.index_information().items():
                if name != "_id_":
                    stage.create_indexes([IndexModel(index.pop("key"), name=name, **index)])
            self.table.entries.update_one(self.table.unchanged, {"$set": {"replacing": True}})
            stage.rename(collection.name, dropTarget=True)
            return
        if not database.list_collection_names(filter={"name": collection.name}):
            database.create_collection(collection.name)
        if self.mode == "append":
            stage.aggregate([{"$merge": {"into": collection.name, "whenMatched": "fail"}}])
            return
        collection.create_index(key, unique=True)
        stage.aggregate([{"$project": {"_id": 0}}, {"$merge": {"into": collection.name, "on": key}}])


def _inside(within: Range) -> Document:
    ends = {"$gte": within.low, "$lt": within.high}
    bounds = {"$ne": None} | {operator: to_bson(end) for operator, end in ends.items() if end is not None}
    return {"$or": [{within.column: bounds}, *[{within.column: None}] * within.or_null]}


def _chunks(documents: Iterator[Document]) -> Iterator[list[Document]]:
    while chunk := list(islice(documents, _AT_ONCE)):
        yield chunk
