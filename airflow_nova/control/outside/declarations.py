"""What a file or a resource declares."""

from __future__ import annotations

from typing import Any, NamedTuple

from airflow_nova.control.outside.connections import full_name
from airflow_nova.resources.bundle.models import StreamFile
from airflow_nova.resources.bundle.pipeline_file import with_tasks
from airflow_nova.resources.custom_resource import PipelineResource, StreamResource
from airflow_nova.resources.custom_resource_kinds import ConnectionResource, read_resource
from airflow_nova.resources.pipeline import Pipeline
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS
from airflow_nova.resources.problems import validated


class Declaration(NamedTuple):
    kind: str
    """A stream's is Pipeline."""
    name: str
    wanted: object


def declared_in(data: dict[str, Any]) -> Declaration:
    if "apiVersion" not in data:
        if data.get("kind") != "StreamApp":
            return _pipeline(with_tasks(data))
        stream = validated(StreamFile, data)
        return _pipeline(stream.as_pipeline(stream.name))
    resource = read_resource(data)
    if isinstance(resource, PipelineResource | StreamResource):
        return _pipeline(resource.as_pipeline())
    owner = resource.spec.owner_group if isinstance(resource, ConnectionResource) else None
    return Declaration(resource.kind, full_name(owner, resource.metadata.name), resource)


def _pipeline(keys: dict[str, Any]) -> Declaration:
    pipeline = validated(Pipeline, {"ownerGroup": ADMINISTRATORS, **keys})
    return Declaration("Pipeline", pipeline.name, pipeline)
