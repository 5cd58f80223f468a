"""Streams: pipelines that load one Kafka topic in micro-batches."""

from fastapi import APIRouter
from pydantic import BaseModel, StrictBool

from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.resources.stream import StreamList, StreamView

router = APIRouter(prefix="/streams")


class StreamPatch(BaseModel):
    stopped: StrictBool


@router.get("")
def streams_list(caller: CallerDep, services: ServicesDep) -> StreamList:
    """Your groups' streams by name, or all of them for an administrator."""
    return StreamList(streams=services.streams.visible(caller))


@router.patch("/{namespace}/{name}")
def streams_patch(
    namespace: str, name: str, body: StreamPatch, caller: CallerDep, services: ServicesDep
) -> StreamView:
    """Stop a stream, with the micro-batch under way, or resume it from the offsets that its table keeps."""
    return services.streams.set_stopped(caller, namespace, name, body.stopped)
