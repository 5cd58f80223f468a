"""Tells a disk or an S3 service that fails from the other causes of an `OSError`."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from airflow_nova.errors import UnavailableError

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.ESTALE)
# Arrow's S3 client tells of its errors in words alone.
_S3_FAULT = re.compile(r"AWS Error (\w+)(?: \(HTTP status (\d+)\))? during")


def explained(error: Exception) -> Exception:
    """An `UnavailableError` for a fault of storage, and else the error as it is."""
    if not isinstance(error, OSError):
        return error
    if error.errno in _DISK_FAULTS:
        return UnavailableError(f"the disk refused: {os.strerror(error.errno)}")
    if fault := _S3_FAULT.search(str(error)):
        what = "did not answer" if fault[1] == "NETWORK_CONNECTION" else f"refused: {fault[2] or fault[1]}"
        return UnavailableError(f"the tables' S3 service {what}")
    return error


@contextmanager
def reporting_storage_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if (fault := explained(error)) is error:
            raise
        raise fault from error
