"""Write the manifests of a new snapshot.

pyiceberg's own overwrite keeps the delete files of a replaced table and never merges manifests.
"""

from __future__ import annotations

import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pyiceberg.io import FileIO
from pyiceberg.manifest import (
    DataFile,
    ManifestContent,
    ManifestEntry,
    ManifestEntryStatus,
    ManifestFile,
    ManifestWriter,
    write_manifest,
    write_manifest_list,
)
from pyiceberg.schema import index_by_id
from pyiceberg.table.locations import load_location_provider
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.table.snapshots import (
    Operation,
    Snapshot,
    SnapshotSummaryCollector,
    Summary,
    update_snapshot_summaries,
)

from airflow_nova.errors import DataError
from airflow_nova.providers.iceberg.manifests import live_entries

REPLACED_ALL = "nova.replaced-all"
"""In the summary of a snapshot that replaced the whole table."""
_SMALL_MANIFEST_FILES = 200
_MAX_SMALL_MANIFESTS = 16


@dataclass(frozen=True)
class Change:
    added: Sequence[DataFile]
    removed: Collection[DataFile] = ()
    removes_all: bool = False
    keeps_rows: bool = False
    drops_deletes: bool = False


def ancestors(metadata: TableMetadata, last: Snapshot | None) -> Iterator[Snapshot]:
    """The snapshot, then its parents. pyiceberg's walk takes time quadratic in their number."""
    by_id: dict[int | None, Snapshot] = {each.snapshot_id: each for each in metadata.snapshots}
    while last:
        yield last
        last = by_id.get(last.parent_snapshot_id)


class SnapshotBuilder:
    """`metadata` is the table with any schema change applied."""

    def __init__(self, metadata: TableMetadata, io: FileIO) -> None:
        self._metadata = metadata
        self._io = io
        self._locations = load_location_provider(metadata.location, metadata.properties)
        self._snapshot_id = metadata.new_snapshot_id()
        self._counts = SnapshotSummaryCollector()
        self._written: list[str] = []

    def build(self, change: Change, notes: Mapping[str, str]) -> Snapshot:
        """`notes` go into the summary."""
        parent = self._metadata.current_snapshot()
        parent_id = parent.snapshot_id if parent else None
        manifests = self._added(change.added)
        if parent:
            manifests += self._inherited(parent.manifests(self._io), change)
        sequence_number = self._metadata.next_sequence_number()
        manifest_list = self._new_location(f"snap-{self._snapshot_id}")
        with write_manifest_list(
            self._metadata.format_version,
            self._io.new_output(manifest_list),
            self._snapshot_id,
            parent_id,
            sequence_number,
            "deflate",
        ) as writer:
            writer.add_manifests(manifests)
        summary = self._summary(change, parent)
        return Snapshot(
            snapshot_id=self._snapshot_id,
            parent_snapshot_id=parent_id,
            sequence_number=sequence_number,
            # Write ids tell snapshots apart by their time, so it rises even when the clock steps back.
            timestamp_ms=max(time.time_ns() // 10**6, parent.timestamp_ms + 1 if parent else 0),
            manifest_list=manifest_list,
            summary=Summary(summary.operation, **summary.additional_properties, **notes),
            schema_id=self._metadata.current_schema_id,
        )

    def discard(self) -> None:
        for location in self._written:
            self._io.delete(location)

    def _added(self, files: Sequence[DataFile]) -> list[ManifestFile]:
        if not files:
            return []
        spec, schema = self._metadata.spec(), self._metadata.schema()
        with self._manifest_writer(spec.spec_id) as writer:
            for file in files:
                writer.add(ManifestEntry.from_args(status=ManifestEntryStatus.ADDED, data_file=file))
                try:
                    self._counts.add_file(file, schema, spec)
                except OverflowError:
                    raise DataError(
                        "a row would fall in a partition outside the years 1 to 9999; correct its date"
                    ) from None
        return [writer.to_manifest_file()]

    def _inherited(self, manifests: list[ManifestFile], change: Change) -> list[ManifestFile]:
        """The parent's manifests, less the removed files, and merged when many are small."""
        live = [each for each in manifests if each.has_added_files() or each.has_existing_files()]
        data = [each for each in live if each.content == ManifestContent.DATA]
        deletes = [each for each in live if each.content != ManifestContent.DATA]
        kept = [] if change.removes_all or change.drops_deletes else deletes
        merging = sum(map(_is_small, data)) >= _MAX_SMALL_MANIFESTS
        removed = set(change.removed)
        rewritten: dict[int, list[ManifestEntry]] = defaultdict(list)
        for manifest in data:
            rewrite = change.removes_all or (merging and _is_small(manifest))
            entries = live_entries(manifest, self._io) if rewrite or removed else ()
            if rewrite or any(entry.data_file in removed for entry in entries):
                rewritten[manifest.partition_spec_id] += entries
            else:
                kept.append(manifest)
        schema, specs = self._metadata.schema(), self._metadata.specs()
        for spec_id, inherited in rewritten.items():
            if change.removes_all and any(
                f.source_id not in index_by_id(schema) for f in specs[spec_id].fields
            ):
                # No manifest can be written for a partitioning whose column the replace dropped.
                continue
            with self._manifest_writer(spec_id) as writer:
                for entry in inherited:
                    if change.removes_all or entry.data_file in removed:
                        writer.delete(entry)
                        self._counts.remove_file(entry.data_file, schema, specs[spec_id])
                    else:
                        writer.existing(entry)
            kept.append(writer.to_manifest_file())
        return kept

    def _summary(self, change: Change, parent: Snapshot | None) -> Summary:
        overwrites = parent is not None and (change.removes_all or change.removed)
        operation = Operation.OVERWRITE if overwrites else Operation.APPEND
        if change.removed and not change.added:
            operation = Operation.DELETE
        counts = self._counts.build()
        if parent and not change.removes_all:
            totals = update_snapshot_summaries(
                Summary(operation, **counts), parent.summary
            ).additional_properties
            if change.drops_deletes:
                totals |= dict.fromkeys(("total-delete-files", "total-position-deletes"), "0")
            return Summary(Operation.REPLACE if change.keeps_rows else operation, **totals)
        added = {key: value for key, value in counts.items() if key.startswith("added-")}
        totals = update_snapshot_summaries(Summary(operation, **added)).additional_properties
        return Summary(operation, **(counts | totals | ({REPLACED_ALL: "true"} if parent else {})))

    def _manifest_writer(self, spec_id: int) -> ManifestWriter:
        return write_manifest(
            self._metadata.format_version,
            self._metadata.specs()[spec_id],
            self._metadata.schema(),
            self._io.new_output(self._new_location("manifest")),
            self._snapshot_id,
            "deflate",
        )

    def _new_location(self, stem: str) -> str:
        self._written.append(self._locations.new_metadata_location(f"{stem}-{uuid.uuid4()}.avro"))
        return self._written[-1]


def _is_small(manifest: ManifestFile) -> bool:
    return (manifest.added_files_count or 0) + (manifest.existing_files_count or 0) < _SMALL_MANIFEST_FILES
