"""The graph, the library of node kinds, connector types and access policies."""

from typing import Any

from airflow_nova.control.projects.snapshots import Snapshot
from airflow_nova.control.projects.trees import Delta
from airflow_nova.control.projects.views import Saved
from airflow_nova.nova_views.governance.entries import add_collection, compiles, save
from airflow_nova.nova_views.governance.operations import BRANCH, Call, Message, Operations
from airflow_nova.resources.base import Model
from airflow_nova.resources.policy import Policy
from airflow_nova.resources.recipe import graph
from airflow_nova.resources.recipe.library import node_library
from airflow_nova.resources.recipe.model import Node
from airflow_nova.resources.recipe.registered import ConnectorType, SqlKind
from airflow_nova.runtime.recipe import inspection

operations = Operations()


class Library(Model):
    kinds: list[dict[str, Any]]


class Archetypes(Model):
    archetypes: list[dict[str, Any]]


class DataPoints(Model):
    data_points: list[dict[str, Any]]


add_collection(
    operations,
    "nodes",
    "node",
    Node,
    "A node is one step, such as deduplication or enrichment; list_node_kinds has each kind's `params`. "
    "A recipe with no node runs every mapped source through the rules into every target. So call "
    "assemble_chain first, add the step with its `inputs`, and then point the next node's `inputs` at it "
    "with update_node. list_data_points then shows each step's columns, or what is wrong with it.",
)
add_collection(
    operations,
    "kinds",
    "kind",
    SqlKind,
    "A transformation kind is a reusable SQL step with parameters, which joins this project's node library.",
    add_as="register",
)
add_collection(
    operations,
    "connectorTypes",
    "connector_type",
    ConnectorType,
    "A connector type is a form for sources of one system, bound to one of list_archetypes.",
    check=compiles,
    add_as="register",
)
add_collection(
    operations,
    "policies",
    "policy",
    Policy,
    "A policy filters rows or masks columns, such as "
    '{"eu": {"roles": ["analysts"], "rowFilter": "region = ${caller.region}", '
    '"masks": [{"columns": ["phone"]}]}}. '
    "Only main's policies are in force, and at once. Whoever one binds can no longer change the project, and "
    "with no `roles` it binds everyone but administrators and those under `exempt`.",
)


@operations.add("POST", BRANCH + "/chains")
def assemble_chain(call: Call, source: str, target: str, message: Message = "") -> Saved:
    """Link a source through the processing rules to a target, adding the nodes that this needs."""

    def change(head: Snapshot) -> Delta:
        return {"nodes": graph.assemble_chain(head.recipe, source, target).nodes}

    return save(call, change, message)


@operations.add("GET", BRANCH + "/node-kinds")
def list_node_kinds(call: Call) -> Library:
    """The node library: each kind with the types that it takes and gives, and the schema of its `params`."""
    recipe = call.services.projects.commits.open(call.caller, call.at).recipe
    return Library(kinds=[kind.describe() for kind in node_library(recipe).values()])


@operations.add("GET", BRANCH + "/data-points")
def list_data_points(call: Call) -> DataPoints:
    """Every source, intermediate and target of the graph, with its type, inputs, and columns or problem."""
    points = call.services.projects.sources.data_points(call.caller, call.at)
    return DataPoints(data_points=[point._asdict() for point in points])


@operations.add("GET", "/archetypes")
def list_archetypes(call: Call) -> Archetypes:
    """The adapter archetypes, which are the ways to read a system, with their settings."""
    return Archetypes(archetypes=call.services.projects.sources.in_worker(inspection.archetypes))
