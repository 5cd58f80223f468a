"""One write to one table: its files, then a single commit."""

from __future__ import annotations

import random
import time
import uuid
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, Self

import pyarrow as pa
from pyiceberg.exceptions import CommitFailedException, TableAlreadyExistsError
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFile
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import Table, update
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.types import StructType

from airflow_nova.errors import CommitUnknownError, ConfigError, UnavailableError
from airflow_nova.providers.iceberg import alterations, checkpoints, write_ids
from airflow_nova.providers.iceberg.data_files import PartitionColumn, WriteTarget
from airflow_nova.providers.iceberg.data_folders import data_folder
from airflow_nova.providers.iceberg.manifests import scan_tasks
from airflow_nova.providers.iceberg.new_tables import (
    MAX_SNAPSHOTS_PROPERTY,
    Definition,
    creation_updates,
    staged_table,
)
from airflow_nova.providers.iceberg.partitioning import partition_spec, spec_updates
from airflow_nova.providers.iceberg.retention import expirable_snapshots
from airflow_nova.providers.iceberg.schemas import schema_after_write, with_comments
from airflow_nova.providers.iceberg.snapshots import Change, SnapshotBuilder
from airflow_nova.resources.names import TableName

if TYPE_CHECKING:
    from airflow_nova.providers.iceberg.lake import Lake

Mode = Literal["replace", "append"]

_COMMIT_ATTEMPTS = 30


class TableChangedError(UnavailableError):
    """Another tool's commit came first and made this write's files stale."""


class TableWrite:
    """Whoever makes it holds the table's lock while it lives, as `Lake.write` does."""

    def __init__(
        self,
        lake: Lake,
        name: TableName,
        source: pa.Schema | None,
        mode: Mode,
        write_id: str | None,
        definition: Definition | None = None,
        partitioning: Sequence[str] | None = None,
    ) -> None:
        """Without a `source`, the rows have the table's own columns.

        `partitioning` sets that alone, where a `definition` sets the comments too.
        """
        if definition:
            partitioning = definition.partitioning
        self.checkpoint: checkpoints.Swap | None = None
        """A load sets it before the commit."""
        self._definition = definition
        self._lake = lake
        self._name = name
        self._replace = mode == "replace"
        self._write_id = None if self._replace else write_id
        self._may_have_landed = False
        self.table = lake.find_table(name)
        """The table as this write found it; None if the commit will create it."""
        if self.table is None and lake.views.find(name):
            raise ConfigError(f"{name} is a view, not a table; use another name, or DROP VIEW first")
        current = self.table.metadata if self.table else None
        if current and current.format_version > 2:
            raise ConfigError(f"{name} has Iceberg format {current.format_version}; Nova writes 1 and 2")
        self.already_committed = write_ids.has_landed(self.table, self._write_id)
        if current and (self.already_committed or source is None):
            self.schema = current.schema()
        elif source is None:
            raise TableChangedError(f"{name} was dropped during this write")
        else:
            self.schema = schema_after_write(
                name,
                source,
                current,
                replace=self._replace,
                keeps_partitioning=partitioning is None or not self._replace,
            )
        self._spec = current.spec() if current else PartitionSpec()
        if definition:
            comments = {
                each.lower(): definition.column_comments.get(each.lower())
                for each in self.schema.column_names
            }
            self.schema = with_comments(self.schema, comments, current)
        if partitioning is not None:
            self._spec = partition_spec(name, partitioning, self.schema, current)
        self.base = self.table or staged_table(lake.catalog(name.catalog), name, self.schema, self._spec)
        """The table, or else the one that is yet to be committed."""
        self.target = _write_target(name, self.base, self.schema, self._spec)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove_uncommitted_files()

    @property
    def changes_schema(self) -> bool:
        return self.table is None or self.schema.schema_id != self.table.metadata.current_schema_id

    @property
    def keeps_files(self) -> bool:
        return not self._replace

    def commit(self, files: Sequence[DataFile]) -> None:
        """Publish the files. An append that has landed before is left out."""
        self._commit(Change(files, removes_all=self._replace), needs_same_rows=False)

    def commit_rewrite(self, files: Sequence[DataFile], removed: Collection[DataFile]) -> None:
        """Swap files of `self.table` for new ones, unless its rows have changed since."""
        self._commit(Change(files, removed), needs_same_rows=True)

    def commit_compaction(self, files: Sequence[DataFile], removed: Collection[DataFile]) -> None:
        """A rewrite that changes no row. The delete files go too, once no file that they apply to is left."""
        snapshot = self.base.current_snapshot()
        tasks = scan_tasks(self._name, snapshot, self.base.io) if snapshot else ()
        drops_deletes = {task.file for task in tasks if task.delete_files} <= set(removed)
        self._commit(
            Change(files, removed, keeps_rows=True, drops_deletes=drops_deletes), needs_same_rows=True
        )

    def require_same(self, seen: Table | None, *, with_rows: bool) -> None:
        """For rows that were computed from the table as it was `seen`, before this write began."""
        if seen and _version(seen, with_rows) != _version(self.table, with_rows):
            raise self._changed()

    def remove_uncommitted_files(self) -> None:
        if not self._may_have_landed:
            self.target.discard()

    def _commit(self, change: Change, needs_same_rows: bool) -> None:
        if self._may_have_landed:
            raise RuntimeError(f"this write to {self._name} was already committed")
        if self.table is None:
            self._lake.create_schema(self._name.catalog, self._name.schema)
        table = self.table
        for attempt in range(_COMMIT_ATTEMPTS):
            if write_ids.has_landed(table, self._write_id):
                self.already_committed = True
                return
            if _version(table, needs_same_rows) != _version(self.table, needs_same_rows):
                break
            if self.checkpoint and checkpoints.read(table) != self.checkpoint.expected:
                break
            if self._try_commit(table, change):
                return
            time.sleep(random.uniform(0, min(0.01 * 2**attempt, 1)))
            table = self._lake.find_table(self._name)
        raise self._changed()

    def _changed(self) -> TableChangedError:
        return TableChangedError(
            f"another writer changed {self._name} during this write; nothing was written, so run it again"
        )

    def _try_commit(self, table: Table | None, change: Change) -> bool:
        """False if another commit came first. This goes around pyiceberg's retry, which can append twice."""
        base = table or self.base
        layout = self._layout_updates(base.metadata)
        builder = SnapshotBuilder(update.update_table_metadata(base.metadata, tuple(layout)), base.io)
        summary, properties = checkpoints.entries(base.metadata, self.checkpoint)
        try:
            snapshot = builder.build(change, summary)
        except BaseException:
            builder.discard()
            raise
        expired = _expired_snapshots(base.metadata)
        updates = (
            *(() if table else creation_updates(base.metadata)),
            *layout,
            *self._snapshot_updates(base.metadata, snapshot, expired, properties),
        )
        self._may_have_landed = True
        try:
            requirements = alterations.unchanged(base.metadata) if table else (update.AssertCreate(),)
            response = base.catalog.commit_table(base, requirements, updates)
        except (CommitFailedException, TableAlreadyExistsError):
            self._may_have_landed = False
            builder.discard()
            return False
        except Exception as error:
            self._confirm(snapshot, error)
        else:
            with suppress(OSError):
                _remove_unused_metadata(base, response.metadata, expired)
        return True

    def _confirm(self, snapshot: Snapshot, error: Exception) -> None:
        """The reply to a commit was lost: look for its snapshot."""
        with suppress(Exception):
            table = self._lake.find_table(self._name)
            if table and table.snapshot_by_id(snapshot.snapshot_id):
                return
        raise CommitUnknownError(
            f"the catalog did not confirm the commit to {self._name} ({error}); "
            "look at the table before writing again"
        ) from error

    def _layout_updates(self, metadata: TableMetadata) -> list[update.TableUpdate]:
        return [
            *alterations.schema_updates(metadata, self.schema),
            *spec_updates(self._name, metadata, self._spec),
            *(alterations.comment_updates(metadata, self._definition.comment) if self._definition else ()),
        ]

    def _snapshot_updates(
        self, metadata: TableMetadata, snapshot: Snapshot, expired: list[Snapshot], properties: dict[str, str]
    ) -> list[update.TableUpdate]:
        properties = properties | write_ids.property_after(metadata, snapshot, self._write_id)
        updates: list[update.TableUpdate] = [
            update.AddSnapshotUpdate(snapshot=snapshot),
            alterations.make_current(metadata, snapshot),
            update.SetPropertiesUpdate(updates=properties),
        ]
        if expired:
            updates.append(update.RemoveSnapshotsUpdate(snapshot_ids=[each.snapshot_id for each in expired]))
        return updates


def _version(table: Table | None, with_rows: bool) -> tuple[object, ...] | None:
    """What must stay the same for files written earlier to be committed."""
    if table is None:
        return None
    metadata = table.metadata
    layout = (
        metadata.table_uuid,
        metadata.current_schema_id,
        len(metadata.schemas),
        metadata.default_spec_id,
    )
    return (*layout, metadata.current_snapshot_id if with_rows else None)


def _expired_snapshots(metadata: TableMetadata) -> list[Snapshot]:
    """Keeps the metadata of a table without upkeep small. The new snapshot counts towards the limit."""
    limit = metadata.properties.get(MAX_SNAPSHOTS_PROPERTY)
    return [] if limit is None else expirable_snapshots(metadata, max(int(limit) - 1, 1))


def _remove_unused_metadata(before: Table, after: TableMetadata, expired: list[Snapshot]) -> None:
    for snapshot in expired:
        before.io.delete(snapshot.manifest_list)
    if after.properties.get("write.metadata.delete-after-commit.enabled") == "true":
        logged = {entry.metadata_file for entry in after.metadata_log}
        for entry in before.metadata.metadata_log:
            if entry.metadata_file not in logged:
                before.io.delete(entry.metadata_file)


def _write_target(name: TableName, table: Table, schema: Schema, spec: PartitionSpec) -> WriteTarget:
    paths = _field_paths(schema.as_struct())
    return WriteTarget(
        table=str(name),
        schema=schema_to_pyarrow(schema),
        partitioning=tuple(
            PartitionColumn(paths[field.source_id], schema.find_type(field.source_id), field.transform)
            for field in spec.fields
        ),
        folder=data_folder(table),
        prefix=uuid.uuid4().hex,
    )


def _field_paths(struct: StructType, parent: tuple[str, ...] = ()) -> dict[int, tuple[str, ...]]:
    paths = {}
    for field in struct.fields:
        paths[field.field_id] = (*parent, field.name)
        if isinstance(field.field_type, StructType):
            paths |= _field_paths(field.field_type, paths[field.field_id])
    return paths
