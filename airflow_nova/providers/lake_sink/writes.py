"""Stages a load's rows as Parquet files, and commits them with its checkpoint."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Self

from pyiceberg.manifest import DataFile

from airflow_nova.errors import NovaError
from airflow_nova.providers.iceberg.checkpoints import Saved, Swap
from airflow_nova.providers.iceberg.lake import Lake
from airflow_nova.providers.iceberg.table_write import TableChangedError, TableWrite
from airflow_nova.providers.iceberg.upkeep import compact, is_fragmented
from airflow_nova.providers.lake_sink.merge_target import DeletedKeys, MergeTarget
from airflow_nova.providers.sink import LostRaceError, Target
from airflow_nova.resources.names import TableName

log = logging.getLogger(__name__)


class LakeWrite:
    def __init__(
        self, lake: Lake, name: TableName, write: TableWrite, saved: Saved, merge_key: Sequence[str]
    ) -> None:
        self._lake = lake
        self._name = name
        self._write = write
        self._saved = saved
        self._merge = MergeTarget.beside(write.target, merge_key) if merge_key else None
        self.target: Target = self._merge or write.target

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._merge:
            self._merge.deleted.discard()

    def commit(self, pieces: Sequence[DataFile | DeletedKeys], checkpoint: str) -> int:
        write = self._write
        files = [piece for piece in pieces if isinstance(piece, DataFile)]
        write.checkpoint = Swap(self._saved, checkpoint)
        try:
            if self._merge and write.table and pieces:
                from airflow_nova.providers.lake_sink.joins import rewrite_without

                keyed = [piece.file if isinstance(piece, DeletedKeys) else piece for piece in pieces]
                kept, removed = rewrite_without(
                    self._name, write, self._lake.scratch_dir, self._merge.key, keyed
                )
                write.commit_rewrite(kept + files, removed)
            else:
                write.commit(files)
        except TableChangedError as error:
            raise LostRaceError(str(error)) from None
        if write.already_committed:
            raise LostRaceError(f"another attempt has written {self._name} meanwhile")
        self._compact()
        return sum(file.file_size_in_bytes for file in files)

    def _compact(self) -> None:
        """Frequent small loads would otherwise slow every reader until someone ran `optimize`."""
        try:
            if self._write.table and self._write.keeps_files and is_fragmented(self._name, self._write.table):
                compact(self._lake, self._name)
        except NovaError as error:
            log.warning("%s was loaded, but its small files were not compacted: %s", self._name, error)
