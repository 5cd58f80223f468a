"""A table's metadata document, less what its reader must not learn from it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

import msgspec

from airflow_nova.resources.names import TableName
from airflow_nova.runtime.catalog_job import existing_table

if TYPE_CHECKING:
    from airflow_nova.providers.iceberg import Lake

_MASK = "***"
_SECRET_KEY = re.compile(
    r"passw|passphrase|secret|token|credential|authorization|connection.?string"
    r"|(access|account|api|private|encryption|sse).?key",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"://[^/@:\s]*:[^/@\s]*@|[?&;](password|pwd|token|secret|sig)=", re.IGNORECASE)
# Other entries of a summary may hold values of the rows, such as those of the partitions written.
_OPERATION = ("operation",)
_COUNTS = (*_OPERATION, "added-", "changed-", "deleted-", "removed-", "total-")
# A load's checkpoint holds the greatest value of its cursor.
_BOOKKEEPING = "nova.checkpoint"


def metadata_json(lake: Lake, name: TableName, may_read_rows: bool, is_restricted: bool) -> bytes:
    """As JSON, which the server only passes on: a long history makes it large."""
    table = existing_table(lake, name)
    document = msgspec.json.decode(table.metadata.model_dump_json())
    may_read_rows &= not is_restricted
    counts = _OPERATION if is_restricted else _COUNTS
    properties = document["properties"].items()
    document["properties"] = without_secrets(
        {key: text for key, text in properties if may_read_rows or not key.startswith(_BOOKKEEPING)}
    )
    for snapshot in document["snapshots"]:
        if summary := snapshot.get("summary"):
            shown = {key: text for key, text in summary.items() if may_read_rows or key.startswith(counts)}
            snapshot["summary"] = without_secrets(shown)
    if not may_read_rows:
        document |= {"statistics": [], "partition-statistics": []}
    return msgspec.json.encode({"metadata-location": table.metadata_location, "metadata": document})


def without_secrets(properties: Mapping[str, str]) -> dict[str, str]:
    """Nova stores none in a table, but other writers do."""
    return {
        key: _MASK if _SECRET_KEY.search(key) or _SECRET_VALUE.search(text) else text
        for key, text in properties.items()
    }
