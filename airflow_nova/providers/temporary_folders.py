"""Temporary folders. One that a killed process leaves is removed when the next is made."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SYSTEM_PREFIX = "nova-scratch-"
_UNCLAIMED_SECONDS = 5


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """In `parent`, which must hold nothing else, or in TMPDIR."""
    parent, prefix = (parent, "") if parent else (Path(tempfile.gettempdir()), _SYSTEM_PREFIX)
    parent.mkdir(parents=True, exist_ok=True)
    # A folder is locked for as long as it is used, but for the moment in which it is made.
    for other in parent.glob(f"{prefix}*/"):
        with suppress(OSError):
            if time.time() - other.stat().st_mtime > _UNCLAIMED_SECONDS:
                with _locked(other):
                    shutil.rmtree(other)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as name, _locked(Path(name)):
        yield Path(name)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
