"""Looks at a group's source for `nova bundle plan`, in a worker, so the secret stays on the server."""

from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.workers import Limits, Workers
from airflow_nova.errors import ConfigError
from airflow_nova.resources.deploy import LoadPreviewRequest, TablePreview
from airflow_nova.runtime.ingest.preview import preview_load

_LIMITS = Limits(seconds=45)


def preview_for_group(
    caller: Caller, request: LoadPreviewRequest, connections: Connections, workers: Workers
) -> list[TablePreview]:
    caller.require_member(request.owner_group)
    if request.ingest.source.connection is None:
        raise ConfigError(
            "the server previews loads from a connection; a bundle's own files are read where they are"
        )
    connection = connections.resolve(request.owner_group, request.ingest.source.connection)
    with workers.run(_LIMITS, preview_load, request.ingest, connection, {}) as job:
        return list(job)
