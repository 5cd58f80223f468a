"""Changes to a table that write no rows. The caller holds the table's lock."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pyiceberg.schema import Schema, index_by_id
from pyiceberg.table import Table, update
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.refs import MAIN_BRANCH, SnapshotRefType
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER

from airflow_nova.providers.iceberg.local_files import is_local, local_path
from airflow_nova.providers.iceberg.partitioning import partition_spec, spec_updates
from airflow_nova.providers.iceberg.schemas import with_comments
from airflow_nova.providers.iceberg.snapshots import REPLACED_ALL, ancestors
from airflow_nova.resources.names import TableName

COMMENT_PROPERTY = "comment"
"""Where Trino and Spark keep a table's comment."""


def commit_updates(table: Table, updates: Sequence[update.TableUpdate]) -> None:
    """Raises `CommitFailedException` if the table has changed since it was loaded."""
    if updates:
        table.catalog.commit_table(table, unchanged(table.metadata), tuple(updates))


def unchanged(metadata: TableMetadata) -> tuple[update.TableRequirement, ...]:
    return (
        update.AssertTableUUID(uuid=metadata.table_uuid),
        update.AssertRefSnapshotId(ref=MAIN_BRANCH, snapshot_id=metadata.current_snapshot_id),
        update.AssertCurrentSchemaId(current_schema_id=metadata.current_schema_id),
        update.AssertLastAssignedFieldId(last_assigned_field_id=metadata.last_column_id),
        update.AssertDefaultSpecId(default_spec_id=metadata.default_spec_id),
    )


def schema_updates(metadata: TableMetadata, schema: Schema) -> list[update.TableUpdate]:
    if schema.schema_id == metadata.current_schema_id:
        return []
    updates: list[update.TableUpdate] = (
        [update.SetCurrentSchemaUpdate(schema_id=schema.schema_id)]
        if metadata.schema_by_id(schema.schema_id)
        else [update.AddSchemaUpdate(schema_=schema), update.SetCurrentSchemaUpdate(schema_id=-1)]
    )
    field_ids = index_by_id(schema)
    if any(field.source_id not in field_ids for field in metadata.sort_order().fields):
        if metadata.sort_order_by_id(UNSORTED_SORT_ORDER.order_id) is None:
            updates.append(update.AddSortOrderUpdate(sort_order=UNSORTED_SORT_ORDER))
        updates.append(update.SetDefaultSortOrderUpdate(sort_order_id=UNSORTED_SORT_ORDER.order_id))
    return updates


def comment_updates(metadata: TableMetadata, text: str | None) -> list[update.TableUpdate]:
    if text is not None:
        return [update.SetPropertiesUpdate(updates={COMMENT_PROPERTY: text})]
    has_one = COMMENT_PROPERTY in metadata.properties
    return [update.RemovePropertiesUpdate(removals=[COMMENT_PROPERTY])] if has_one else []


def comment_on_column(table: Table, column: str, text: str | None) -> None:
    schema = with_comments(table.schema(), {column: text}, table.metadata)
    commit_updates(table, schema_updates(table.metadata, schema))


def make_current(metadata: TableMetadata, snapshot: Snapshot) -> update.TableUpdate:
    main = metadata.refs.get(MAIN_BRANCH)
    return update.SetSnapshotRefUpdate(
        ref_name=MAIN_BRANCH,
        type=SnapshotRefType.BRANCH,
        snapshot_id=snapshot.snapshot_id,
        max_ref_age_ms=None,
        max_snapshot_age_ms=main.max_snapshot_age_ms if main else None,
        min_snapshots_to_keep=main.min_snapshots_to_keep if main else None,
    )


def roll_back(name: TableName, table: Table, snapshot: Snapshot) -> None:
    """Across a replace, the columns go back too: under the new ones, the old rows would read as NULL."""
    metadata = table.metadata
    updates = [make_current(metadata, snapshot)]
    schema = schema_of(metadata, snapshot)
    if _shape(schema) != _shape(metadata.schema()) and _crosses_a_replace(metadata, snapshot):
        updates += schema_updates(metadata, schema)
        if any(field.source_id not in index_by_id(schema) for field in metadata.spec().fields):
            updates += spec_updates(name, metadata, partition_spec(name, [], schema, metadata))
    commit_updates(table, updates)


def _shape(schema: Schema) -> dict[int, bool]:
    return {field_id: field.required for field_id, field in index_by_id(schema).items()}


def _crosses_a_replace(metadata: TableMetadata, target: Snapshot) -> bool:
    before, after = (
        {
            each.snapshot_id
            for each in ancestors(metadata, last)
            if each.summary and each.summary.get(REPLACED_ALL)
        }
        for last in (metadata.current_snapshot(), target)
    )
    return before != after


def schema_of(metadata: TableMetadata, snapshot: Snapshot) -> Schema:
    known = None if snapshot.schema_id is None else metadata.schema_by_id(snapshot.schema_id)
    return known or metadata.schema()


def drop(table: Table) -> None:
    """The catalog forgets the table first, so a failure to delete its files leaves only those behind."""
    table.catalog.drop_table(table.name())
    if not may_delete_files(table):
        return
    folder = table.location()
    with suppress(OSError):
        if is_local(folder) and folder.endswith(table.metadata.table_uuid.hex):
            shutil.rmtree(local_path(folder))
            return
        # In a bucket, or in a folder that another tool chose and other tables may share.
        for location in set(used_files(table)):
            if location.startswith(f"{folder}/"):
                table.io.delete(location)


def may_delete_files(table: Table) -> bool:
    return table.properties.get("gc.enabled", "true").lower() == "true"


def used_files(table: Table) -> Iterable[str]:
    """Every file that the table's metadata, or any of its snapshots, refers to."""
    yield from (
        each.statistics_path for each in (*table.metadata.statistics, *table.metadata.partition_statistics)
    )
    yield table.metadata_location
    yield from (entry.metadata_file for entry in table.metadata.metadata_log)
    yield from (snapshot.manifest_list for snapshot in table.snapshots())
    for manifest in {each for snapshot in table.snapshots() for each in snapshot.manifests(table.io)}:
        yield manifest.manifest_path
        yield from (entry.data_file.file_path for entry in manifest.fetch_manifest_entry(table.io))
