"""Looks at a group's source for `nova bundle plan`, in a worker, so the secret stays on the server."""

from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.trust import require_trusted_for
from airflow_nova.control.workers import Limits, Workers
from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.registry import connector_for
from airflow_nova.resources.deploy import LoadPreviewRequest, TablePreview
from airflow_nova.runtime.ingest.preview import preview_load
from airflow_nova.runtime.requirements import Requirement, load_requirements

_LIMITS = Limits(seconds=45)


def preview_for_group(
    caller: Caller, request: LoadPreviewRequest, connections: Connections, workers: Workers
) -> list[TablePreview]:
    group, ingest = request.owner_group, request.ingest
    caller.require_member(group)
    if ingest.source.connection is None:
        raise ConfigError(
            "the server previews loads from a connection; a bundle's own files are read where they are"
        )
    if ingest.sink.connection:
        sink = connector_for(connections.resolve(group, ingest.sink.connection), "sink")
        for write in sorted(set(map(ingest.write_of, ingest.tables.values())) - set(sink.write_modes)):
            raise ConfigError(sink.refusal_of(write, sink.write_modes))
    connection = connections.resolve(group, ingest.source.connection)
    require_trusted_for(connections.settings, caller, group, connection.type)
    previews = workers.gather(_LIMITS, preview_load, ingest, connection, {}, connections.settings)
    if ingest.source.files or ingest.source.topic:
        return previews
    by_table = dict(workers.gather(_LIMITS, load_requirements, ingest, connection, connections.settings))
    return [_judged(preview, by_table.get(preview.source, [])) for preview in previews]


def _judged(preview: TablePreview, requirements: list[Requirement]) -> TablePreview:
    blocking = "; ".join(each.message for each in requirements if each.blocking)
    notes = [each.message for each in requirements if not (each.satisfied or each.blocking)]
    return preview.model_copy(update={"error": preview.error or blocking or None, "notes": notes})
