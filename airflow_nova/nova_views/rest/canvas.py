"""What the canvas and the connections page read and write, beside the ingestion RPCs."""

from functools import cache
from typing import Any, Self

from fastapi import APIRouter
from pydantic import Field, JsonValue, model_validator

from airflow_nova.control.canvas import connections, loads, recipes, tables
from airflow_nova.control.projects.views import Address, Saved
from airflow_nova.nova_views.ingestion_rpc.connectors import (
    COLUMNS_SECONDS,
    ConfigRequest,
    named_connector,
    survey_of,
)
from airflow_nova.nova_views.ingestion_rpc.messages import NOT_STORABLE, is_storable
from airflow_nova.nova_views.ingestion_rpc.registry import Call
from airflow_nova.nova_views.rest.dependencies import CallerDep, ServicesDep
from airflow_nova.nova_views.rest.own_threads import in_own_threads
from airflow_nova.providers.connectors.forms import form_schema
from airflow_nova.providers.connectors.registry import Kind, connectors
from airflow_nova.providers.connectors.types import connection_types
from airflow_nova.resources.base import Model

router = APIRouter(prefix="/canvas")
_RECIPE = "/recipes/{project}/{branch}"


class ConnectorForms(Model):
    name: str
    kind: Kind
    title: str
    description: str
    maturity: str
    write_modes: list[str]
    settings: dict[str, Any]
    """The JSON Schema of what a connection holds."""
    node: dict[str, Any]
    """That of what a graph's node may set."""


class TypeFields(Model):
    config: list[str]
    secret: list[str]


class Library(Model):
    connectors: list[ConnectorForms]
    types: dict[str, TypeFields]
    """What `connections_create` takes, with the fields that each usually has."""


class Cards(Model):
    connections: list[connections.ConnectionCard]


class Ends(Model):
    connections: list[connections.ConnectionEnd]


class _Storable(Model):
    @model_validator(mode="after")
    def _check_storable(self) -> Self:
        if not is_storable(dict(self)):
            raise ValueError(NOT_STORABLE)
        return self


class Trial(_Storable):
    connector: str
    kind: Kind
    connection_id: str = ""
    owner_group: str = ""
    config: dict[str, JsonValue] = Field(default={}, repr=False)
    """Settings to try, laid over the saved connection's if there is one."""


class Reached(Model):
    tables: int | None
    """How many a source has."""


class SourceNode(_Storable):
    connection_id: str = Field(min_length=1)
    config: dict[str, JsonValue] = Field(default={})


class Loads(Model):
    loads: list[loads.LoadSummary]


class DrawingToCommit(recipes.Drawing, _Storable):
    message: str = Field(default="", max_length=1000)


@cache
def _library() -> Library:
    plain = ("name", "kind", "title", "description", "maturity", "write_modes")
    return Library(
        connectors=[
            ConnectorForms(
                **{key: getattr(each, key) for key in plain},
                settings=form_schema(each.settings),
                node=form_schema(each.node),
            )
            for each in connectors()
        ],
        types={
            name: TypeFields(config=[*required.config], secret=[*(required.secret or ((),))[0]])
            for name, required in sorted(connection_types().items())
        },
    )


@router.get("/library")
def canvas_library() -> Library:
    """Every connector, with the schemas that its forms are made from."""
    return _library()


@router.get("/connections", response_model_exclude_none=True)
def canvas_connections(caller: CallerDep, services: ServicesDep) -> Cards:
    """As `connections_list`, with the id, title and connectors that each has in the ingestion API."""
    return Cards(connections=connections.cards(services, caller))


@router.get("/groups/{group}/connections")
def canvas_group_connections(group: str, caller: CallerDep, services: ServicesDep) -> Ends:
    """The connections that this group's pipelines may use."""
    return Ends(connections=connections.usable_by(services, caller, group))


@router.post("/connections/test")
@in_own_threads
def canvas_connection_test(body: Trial, caller: CallerDep, services: ServicesDep) -> Reached:
    """Sign in to a source or sink, saved or not. Nothing is written. A failure is an error with its cause."""
    connector = named_connector(body.connector, body.kind)
    found = connections.try_connection(
        services, caller, connector, body.connection_id, body.owner_group, body.config
    )
    return Reached(tables=found)


@router.post("/tables")
@in_own_threads
def canvas_tables(body: SourceNode, caller: CallerDep, services: ServicesDep) -> tables.SourceTables:
    """A source's tables and views, each with its key and the columns that could be its cursor."""
    call, request = Call(caller, services), ConfigRequest(**dict(body))
    return tables.described(lambda wanted: survey_of(call, request, wanted, COLUMNS_SECONDS))


@router.get("/loads")
def canvas_loads(caller: CallerDep, services: ServicesDep) -> Loads:
    """The pipelines that were saved as a graph, with the connections at their ends."""
    return Loads(loads=loads.summaries(services, caller))


@router.get("/loads/{name}")
def canvas_load(name: str, caller: CallerDep, services: ServicesDep) -> loads.LoadView:
    """The loads of a pipeline's current version, as a graph."""
    return loads.opened(services, caller, name)


@router.get(_RECIPE)
def canvas_recipe(project: str, branch: str, caller: CallerDep, services: ServicesDep) -> recipes.RecipeView:
    """A branch's sources, nodes and targets, and the node library."""
    return recipes.opened(services, caller, Address(project, branch))


@router.post(_RECIPE + "/check")
@in_own_threads
def canvas_recipe_check(
    project: str, branch: str, body: recipes.Drawing, caller: CallerDep, services: ServicesDep
) -> recipes.Findings:
    """What would be wrong with the recipe as drawn, and each step's columns. Nothing is saved."""
    return recipes.check(services, caller, Address(project, branch), body)


@router.put(_RECIPE)
@in_own_threads
def canvas_recipe_commit(
    project: str, branch: str, body: DrawingToCommit, caller: CallerDep, services: ServicesDep
) -> Saved:
    """Commit what the drawing changed. 409 if someone has changed one of the same entries since."""
    return recipes.commit(services, caller, Address(project, branch), body, body.message)
