"""Graphs: validating one, and saving one as a pipeline's next version."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field, JsonValue

from airflow_nova.control import graph_pipelines
from airflow_nova.control.graph_validation import EdgeCheck
from airflow_nova.control.routes import version_id
from airflow_nova.nova_views.ingestion_rpc.enums import (
    ONLY_BOUNDED,
    ConnectorKind,
    ExecutionMode,
    ReadMode,
    ReplicationMode,
    WriteMode,
)
from airflow_nova.nova_views.ingestion_rpc.listing import ListRequest
from airflow_nova.nova_views.ingestion_rpc.messages import Audited, Int64, Message, Prefixed
from airflow_nova.nova_views.ingestion_rpc.registry import Answer, Call, rpc
from airflow_nova.resources import graph as authored
from airflow_nova.resources.graph_checks import Fault
from airflow_nova.runtime import requirements

CandidateStatus = Literal["enumerated", "not_supported", "unavailable"]


class Node(Message):
    id: str = ""
    kind: ConnectorKind = None
    connection: str = Field(
        default="", alias="connectionId", validation_alias=AliasChoices("connectionId", "connection_id")
    )
    config: dict[str, JsonValue] = Field(default={})
    secret_refs: dict[str, str] = Field(default={})


class Cursor(Message):
    resource: str = ""
    field: str = ""
    lookback_seconds: Int64 = 0


class Edge(Message):
    from_node: str = ""
    to_node: str = ""
    resource: str = ""
    selector: str = ""
    destination_resource: str = ""
    read_mode: ReadMode = None
    write_mode: WriteMode = None
    cursors: list[Cursor] = Field(default=[])


class Graph(Message):
    nodes: list[Node] = Field(default=[], max_length=authored.MAX_NODES)
    edges: list[Edge] = Field(default=[], max_length=authored.MAX_EDGES)

    @classmethod
    def of(cls, graph: authored.Graph) -> Graph:
        return cls.model_construct(
            nodes=[Node.model_validate(node.model_dump()) for node in graph.nodes],
            edges=[Edge.model_validate(edge.model_dump()) for edge in graph.edges],
        )

    def authored(self) -> authored.Graph:
        return authored.Graph.model_validate(self.model_dump(by_alias=False))


class Version(Audited):
    id: str
    version: Int64
    graph: Graph

    @classmethod
    def of(cls, version: graph_pipelines.Version) -> Version:
        row = version.row
        return cls(
            id=version_id(row.pipeline_id, row.number),
            version=row.number,
            graph=Graph.of(version.graph),
            created_at=row.created_at,
            updated_at=row.created_at,
            created_by_user_id=row.created_by,
            updated_by_user_id=row.created_by,
        )


class Requirement(Message):
    kind: Annotated[Literal["cursor_column", "primary_key"], Prefixed("REQUIREMENT_KIND_")]
    resource: str
    message: str
    satisfied: bool
    blocking: bool
    candidate_status: Annotated[CandidateStatus, Prefixed("CANDIDATE_STATUS_")]
    candidates: list[dict[str, Any]]

    @classmethod
    def of(cls, need: requirements.Requirement, resource: str, status: CandidateStatus) -> Requirement:
        candidates = [
            {"value": column.name, "rank": rank, "recommended": recommended, "warning": warning}
            for column, rank, recommended, warning in need.candidates
        ]
        return cls.model_validate(
            need._asdict() | {"resource": resource, "candidateStatus": status, "candidates": candidates}
        )


class ResourceValidation(Message):
    resource: str
    requirements: list[Requirement]
    supported_read_modes: list[ReadMode]


class EdgeValidation(Message):
    from_node: str
    to_node: str
    resource: str
    errors: list[dict[str, str]]
    requirements: list[Requirement]
    resources: list[ResourceValidation]
    supported_write_modes: list[WriteMode]
    replication: ReplicationMode
    effective_read_mode: ReadMode
    effective_write_mode: WriteMode
    effective_execution_mode: ExecutionMode = "bounded"
    supported_execution_modes: list[ExecutionMode] = Field(default=["bounded"])

    @classmethod
    def of(cls, check: EdgeCheck) -> EdgeValidation:
        edge = check.edge
        status: CandidateStatus = "enumerated" if check.has_columns else "not_supported"
        resources = [
            ResourceValidation(
                resource=name,
                requirements=[Requirement.of(need, name, status) for need in needs],
                supported_read_modes=list(reads),
            )
            for name, needs, reads in check.resources
        ]
        return cls(
            from_node=edge.from_node,
            to_node=edge.to_node,
            resource=edge.resource,
            errors=[fault._asdict() for fault in check.faults],
            requirements=[Requirement.of(need, edge.resource, "unavailable") for need in check.requirements],
            resources=resources,
            supported_write_modes=list(check.write_modes),
            replication=None if check.is_cdc is None else "cdc" if check.is_cdc else "standard",
            effective_read_mode=edge.read_mode,
            effective_write_mode=edge.write_mode,
        )


class ValidateRequest(Message):
    graph: Graph = Graph()
    execution_mode: ExecutionMode = None


class NewVersionRequest(Message):
    pipeline_id: str = ""
    graph: Graph = Graph()


class GetVersionRequest(Message):
    pipeline_id: str = ""
    version: Int64 = 0


class ListVersionsRequest(ListRequest):
    pipeline_id: str = ""


@rpc
def validate_pipeline(call: Call, request: ValidateRequest) -> Answer:
    graph, validator = request.graph.authored(), call.services.graphs.validator
    group = (not call.chosen_group and validator.group_of(call.caller, graph)) or call.group
    validation = validator.validate(call.caller, group, graph)
    if request.execution_mode == "continuous":
        validation.faults.append(Fault("execution_mode", ONLY_BOUNDED))
    return {
        "valid": not any(validation.reasons()),
        "errors": [fault._asdict() for fault in validation.faults],
        "edges": list(map(EdgeValidation.of, validation.edges)),
    }


@rpc
def create_pipeline_version(call: Call, request: NewVersionRequest) -> Answer:
    version = call.services.graphs.add_version(call.caller, request.pipeline_id, request.graph.authored())
    return {"version": Version.of(version)}


@rpc
def get_pipeline_version(call: Call, request: GetVersionRequest) -> Answer:
    row = call.services.graphs.get(call.caller, request.pipeline_id)
    [version] = call.services.graphs.versions([(row, request.version or row.version)])
    return {"version": Version.of(version)}


@rpc
def list_pipeline_versions(call: Call, request: ListVersionsRequest) -> Answer:
    graphs = call.services.graphs
    row = graphs.get(call.caller, request.pipeline_id)
    # A later version has a higher number, and none ever changes.
    numbers, pagination = request.page(range(row.version, 0, -1), {"created_at": int, "updated_at": int})
    versions = graphs.versions([(row, number) for number in numbers])
    return {"versions": list(map(Version.of, versions)), "pagination": pagination}
