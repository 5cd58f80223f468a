"""Streams: pipelines that load one Kafka topic in micro-batches."""

from fastapi import APIRouter
from pydantic import BaseModel, StrictBool

from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.resources.stream import StreamLag, StreamList, StreamView

router = APIRouter(prefix="/streams")


class StreamPatch(BaseModel):
    stopped: StrictBool


@router.get("")
def streams_list(caller: CallerDep, services: ServicesDep) -> StreamList:
    """Your groups' streams by name, or all of them for an administrator."""
    return StreamList(streams=services.streams.visible(caller))


@router.get("/{namespace}/{name}/lag")
@in_own_threads
def streams_lag(namespace: str, name: str, caller: CallerDep, services: ServicesDep) -> StreamLag:
    """How far the stream's table is behind its topic. This asks Kafka, and may take a few seconds."""
    return services.streams.lag(caller, namespace, name)


@router.patch("/{namespace}/{name}")
@in_own_threads
def streams_patch(
    namespace: str, name: str, body: StreamPatch, caller: CallerDep, services: ServicesDep
) -> StreamView:
    """Stop a stream, with the micro-batch under way, or resume it from the offsets that its table keeps."""
    return services.streams.set_stopped(caller, namespace, name, body.stopped)
