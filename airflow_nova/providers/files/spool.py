"""Keeps a table's text between the pass that decides its types and the pass that converts it."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.temporary_folders import temporary_folder

MEMORY_BYTES = 32 << 20


@dataclass(frozen=True)
class Spilled:
    path: Path

    def load(self) -> pa.RecordBatch:
        with pa.OSFile(str(self.path)) as stream:
            return pa.ipc.open_stream(stream).read_next_batch()


class Spool:
    """The first batches stay in memory; later ones go to a temporary folder that ends with `cleanup`."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._folder: Path | None = None
        self._bytes = 0

    def keep(self, batch: pa.RecordBatch) -> "pa.RecordBatch | Spilled":
        self._bytes += batch.nbytes + 1
        if self._bytes <= MEMORY_BYTES:
            return batch
        try:
            if self._folder is None:
                self._folder = self._cleanup.enter_context(temporary_folder())
            path = self._folder / str(self._bytes)
            with pa.OSFile(str(path), "wb") as stream, pa.ipc.new_stream(stream, batch.schema) as writer:
                writer.write_batch(batch)
        except OSError as error:
            raise UnavailableError(
                f"cannot write a temporary file ({error}); point TMPDIR at a disk with room for the data"
            ) from error
        return Spilled(path)
