"""A MongoDB database as a source. A row is `_id`, the declared fields, and the rest as JSON."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, date, datetime, time
from functools import partial
from itertools import groupby, islice
from typing import Any

import pyarrow as pa
from bson import json_util
from bson.codec_options import DatetimeConversion
from bson.errors import BSONError
from pymongo.database import Database

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.column_options import choose_columns
from airflow_nova.providers.connectors.configs import MongodbSourceConfig
from airflow_nova.providers.logical_types import logical_type
from airflow_nova.providers.mongodb import fields
from airflow_nova.providers.mongodb.fields import ANY_ID, ID, JSON, REST
from airflow_nova.providers.mongodb.sessions import connected, translated
from airflow_nova.providers.ranges import in_range
from airflow_nova.providers.source import Bound, Range, SourceColumn, TableRead
from airflow_nova.providers.text_values import Unfit, name_row, unfit_problem
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions, TableOptions
from airflow_nova.resources.object_keys import digest_of

Document = dict[str, Any]
_BATCH_DOCUMENTS = 2000


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: MongodbSourceConfig
) -> Iterator[MongoSource]:
    name = options.schema_name or connection.config.get("database")
    if not name:
        raise ConfigError(f"connection {connection.name} names no database; add one, or set `schema`")
    with connected(connection) as client:
        # Python's datetime lacks most of the years that BSON has.
        codec = client.codec_options.with_options(datetime_conversion=DatetimeConversion.DATETIME_MS)
        place = f"{connection.config['host']}:{connection.config.get('port')}"
        yield MongoSource(client.get_database(name, codec_options=codec), place, config)


class MongoSource:
    def __init__(self, database: Database[Document], place: str, config: MongodbSourceConfig) -> None:
        self._database, self._config = database, config
        self.identity = f"mongodb {place}/{database.name}"
        found = database.list_collections()
        self._collections = {each["name"]: each for each in found if not each["name"].startswith("system.")}
        for name in config.fields:
            self._label(name)

    def discover(self) -> list[str]:
        """Without the collections that Nova keeps for itself where it writes."""
        own = (name for name, each in self._collections.items() if each.get("type") != "view")
        return sorted(name for name in own if not name.startswith("_nova_"))

    def nameable(self) -> list[str]:
        return sorted(self._collections)

    def select(self, tables: Collection[str]) -> None:
        """Every read stands alone."""

    def describe(self, tables: Collection[str]) -> dict[str, list[SourceColumn]]:
        return {
            table: [
                SourceColumn(
                    name,
                    kind,
                    "json" if kind == JSON else logical_type(fields.type_of(kind)),
                    name != ID,
                    name in self._key(table),
                )
                for name, kind in self._fields(table).items()
            ]
            for table in tables
        }

    def bounds(self, table: str, column: str) -> tuple[Bound, Bound] | None:
        kind = self._fields(table)[column]
        comparable = {column: {"$type": _bson_type(kind)}}
        with translated(self._label(table)):
            ends = [
                self._database[table].find_one(comparable, [column], sort=[(column, way)]) for way in (1, -1)
            ]
        if ends[0] is None or ends[1] is None:
            return None
        try:
            low, high = self._column(table, list(filter(None, ends)), column, kind).to_pylist()
        except (OverflowError, ValueError):
            raise DataError(
                f"{self._label(table)}, field {column}: a cursor must lie in the years 1 to 9999"
            ) from None
        return (low, high) if isinstance(low, date) else (int(low), int(high))

    def read(
        self, table: str, options: TableOptions, within: Range | None = None
    ) -> AbstractContextManager[TableRead]:
        label, declared = self._label(table), self._fields(table)
        if options.types:
            raise ConfigError(f"{label}: give its fields' types under `config.fields`, and remove `types`")
        hidden = [name for name in options.exclude or () if name not in declared and self._has(table, name)]
        of_columns = options.model_copy(
            update={"exclude": [n for n in options.exclude or () if n not in hidden]}
        )
        chosen = {name: declared[name] for name in choose_columns(label, list(declared), of_columns)}
        conditions = [_filter(options.where, label)] if options.where else []
        conditions += [_range_filter(within, declared[within.column])] if within else []
        schema = pa.schema((name, fields.type_of(kind)) for name, kind in chosen.items())
        part = partial(self._scan, table, {"$and": conditions} if conditions else {}, hidden, schema, within)
        # Declaring or excluding a field changes what `document` holds.
        revision = digest_of(repr([declared, sorted(hidden)]).encode())[:16]
        return nullcontext(TableRead(schema, [part], key=self._key(table), revision=revision))

    def _scan(
        self, table: str, query: Document, hidden: Sequence[str], schema: pa.Schema, within: Range | None
    ) -> Iterator[pa.RecordBatch]:
        declared, has_key = self._fields(table), bool(self._key(table))
        with translated(self._label(table)):
            if has_key and declared[ID] == ANY_ID:
                self._require_one_class_of_id(table)
            # A scan by another index can meet an updated document again. By `_id`, the two are neighbours.
            order = [(ID, 1)] if query and has_key else None
            projection = dict.fromkeys(hidden, False) or None
            with self._database[table].find(query, projection, sort=order, allow_disk_use=True) as cursor:
                found = (
                    (next(same) for _, same in groupby(cursor, lambda each: each[ID])) if order else cursor
                )
                while documents := list(islice(found, _BATCH_DOCUMENTS)):
                    columns = [self._column(table, documents, name, declared[name]) for name in schema.names]
                    batch = pa.record_batch(columns, schema=schema)
                    if within:
                        values = self._column(table, documents, within.column, declared[within.column])
                        batch = batch.filter(in_range(values, within))
                    yield batch

    def _column(self, table: str, documents: Sequence[Document], name: str, kind: str) -> pa.Array:
        if name == REST:
            own = self._fields(table).keys() - {REST}
            return fields.column(
                [{k: v for k, v in each.items() if k not in own} for each in documents], JSON
            )
        try:
            return fields.column([each.get(name) for each in documents], kind)
        except Unfit as unfit:
            document = documents[unfit.index]
            problem = unfit_problem(fields.as_json(document[name]), fields.type_of(kind))
            which = name_row([ID], [str(document.get(ID))])
            raise DataError(
                f"{self._label(table)}, field {name}, the document with {which}: "
                f"{problem}; fix that value, or declare the field as json in `config.fields`"
            ) from None

    def _require_one_class_of_id(self, table: str) -> None:
        """Else 1 and "1" would be one key. MongoDB sorts by class first, so the two ends tell."""
        ends = (self._database[table].find_one({}, [ID], sort=[(ID, way)]) for way in (1, -1))
        if len({int if isinstance(end[ID], int | float) else type(end[ID]) for end in ends if end}) > 1:
            raise DataError(
                f"{self._label(table)}: its `_id` values are of several types, whose texts could be equal; "
                "declare `_id` as json in `config.fields`"
            )

    def _has(self, table: str, name: str) -> bool:
        with translated(self._label(table)):
            return self._database[table].find_one({name: {"$exists": True}}, [ID]) is not None

    def _key(self, table: str) -> list[str]:
        """Nothing keeps `_id` unique in a view or a time series."""
        return [ID] if self._collections[table].get("type", "collection") == "collection" else []

    def _fields(self, table: str) -> Mapping[str, str]:
        self._label(table)
        validated = fields.validated_fields(self._collections[table].get("options", {}))
        declared = {ID: ANY_ID} | validated | self._config.fields.get(table, {})
        # A field of this name stays inside the column of this name.
        return {name: kind for name, kind in declared.items() if name != REST} | {REST: JSON}

    def _label(self, table: str) -> str:
        label = f"{self._database.name}.{table}"
        if table not in self._collections:
            raise ConfigError(f"{label} does not exist; check its name and `schema`")
        return label


def _filter(where: str, label: str) -> Document:
    try:
        query = json_util.loads(where, json_options=fields.EXTENDED_JSON)
    except (ValueError, TypeError, ArithmeticError, BSONError, RecursionError):
        query = None
    if not isinstance(query, dict):
        raise ConfigError(f'{label}: `where` is a MongoDB filter in JSON, such as {{"status": "paid"}}')
    return query


def _range_filter(within: Range, kind: str) -> Document:
    """With every value of another type: a comparison would pass over it, and it must fail the load."""
    inside: Document = {"$type": _bson_type(kind)}
    for operator, end in (("$gte", within.low), ("$lt", within.high)):
        if end is not None:
            inside[operator] = datetime.combine(end, time(), UTC) if type(end) is date else end
    return {"$or": [{within.column: inside}, {within.column: {"$not": {"$type": inside["$type"]}}}]}


def _bson_type(kind: str) -> str:
    return "date" if pa.types.is_temporal(fields.type_of(kind)) else "number"
