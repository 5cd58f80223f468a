"""A table that comes into being with its first commit."""

from __future__ import annotations

import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyiceberg.catalog import WAREHOUSE_LOCATION, Catalog, MetastoreCatalog
from pyiceberg.io import FileIO, load_file_io
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import StagedTable, update
from pyiceberg.table.metadata import TableMetadata, TableMetadataV2
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER

from airflow_nova.errors import ConfigError
from airflow_nova.resources.names import TableName

MAX_SNAPSHOTS_PROPERTY = "nova.max-snapshots"

_PROPERTIES = {
    "commit.retry.num-retries": "0",
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "10",
    "write.parquet.compression-codec": "zstd",
    MAX_SNAPSHOTS_PROPERTY: "100",
}
_MAX_NAME_BYTES = 255
_FOLDER_NAME_LENGTH = 50
# A name is also a folder's name. Beyond ASCII, any character is safe there.
_NAME = re.compile(r"(?:[\w-]|[^\x00-\x7f])+")


@dataclass(frozen=True)
class Definition:
    """What CREATE TABLE says besides the columns. It takes the place of what a replaced table had."""

    partitioning: Sequence[str]
    comment: str | None
    column_comments: Mapping[str, str | None]


def check_new_name(name: str, what: str) -> None:
    if not _NAME.fullmatch(name) or len(name.encode()) > _MAX_NAME_BYTES:
        raise ConfigError(
            f"{name!r} cannot name a {what}; use letters, digits, _ and -, in at most {_MAX_NAME_BYTES} bytes"
        )


def staged_table(catalog: Catalog, name: TableName, schema: Schema, spec: PartitionSpec) -> StagedTable:
    """Unlike pyiceberg's, it needs no namespace yet and keeps the field ids of `schema`."""
    check_new_name(name.schema, "schema")
    check_new_name(name.table, "table")
    table_uuid, location, io = _place(catalog, name, schema)
    metadata = TableMetadataV2(
        location=location,
        table_uuid=table_uuid,
        schemas=[schema],
        last_column_id=schema.highest_field_id,
        partition_specs=[spec],
        last_partition_id=spec.last_assigned_field_id,
        sort_orders=[UNSORTED_SORT_ORDER],
        properties=_PROPERTIES,
    )
    return StagedTable((name.schema, name.table), metadata, "", io, catalog)


def _place(catalog: Catalog, name: TableName, schema: Schema) -> tuple[uuid.UUID, str, FileIO]:
    if not isinstance(catalog, MetastoreCatalog):
        # A REST server chooses the place and may give keys for it, but only within a namespace that exists.
        catalog.create_namespace_if_not_exists((name.schema,))
        staged = catalog.create_table_transaction(name[1:], schema)._table
        return staged.metadata.table_uuid, staged.location(), staged.io
    # A folder of its own, whatever table had this name before or takes it later.
    table_uuid = uuid.uuid4()
    folder = f"{name.table[:_FOLDER_NAME_LENGTH]}-{table_uuid.hex}"
    location = f"{catalog.properties[WAREHOUSE_LOCATION]}/{name.schema}/{folder}"
    return table_uuid, location, load_file_io(catalog.properties, location)


def creation_updates(metadata: TableMetadata) -> tuple[update.TableUpdate, ...]:
    return (
        update.AssignUUIDUpdate(uuid=metadata.table_uuid),
        update.UpgradeFormatVersionUpdate(format_version=metadata.format_version),
        update.AddSchemaUpdate(schema_=metadata.schema()),
        update.SetCurrentSchemaUpdate(schema_id=-1),
        update.AddPartitionSpecUpdate(spec=metadata.spec()),
        update.SetDefaultSpecUpdate(spec_id=-1),
        update.AddSortOrderUpdate(sort_order=metadata.sort_order()),
        update.SetDefaultSortOrderUpdate(sort_order_id=-1),
        update.SetLocationUpdate(location=metadata.location),
        update.SetPropertiesUpdate(updates=metadata.properties),
    )
