"""Whether a graph would run: its own faults, then what its sources hold against what its modes need."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from airflow_nova.control.caller import Caller
from airflow_nova.control.connections import Connections
from airflow_nova.control.graph_nodes import Ends, SinkEnd, SourceEnd
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.control.surveys import run_survey
from airflow_nova.control.trust import require_trusted_for
from airflow_nova.control.workers import StoppedError, Workers
from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.governance.access import Access, Identity
from airflow_nova.resources.graph import Edge, Graph, ReadMode
from airflow_nova.resources.graph_checks import CDC_WRITES, STANDARD_WRITES, Fault, edge_faults, graph_faults
from airflow_nova.resources.graph_routes import compile_route, tables_of, task_name
from airflow_nova.resources.ingest import EVERY_TABLE, TableOptions, WriteMode
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.task import Task
from airflow_nova.runtime.ingest.cursors import cursor_candidates
from airflow_nova.runtime.requirements import Modes, Requirement, requirements
from airflow_nova.runtime.survey import Survey
from airflow_nova.settings import Settings

SECONDS = 30
_MOST_TABLES = 50_000
_FAULTS_SHOWN = 10


class ResourceCheck(NamedTuple):
    name: str
    requirements: list[Requirement]
    read_modes: list[ReadMode]


@dataclass
class EdgeCheck:
    edge: Edge
    """With its default modes, once its source is known."""
    faults: list[Fault]
    is_cdc: bool | None = None
    write_modes: list[WriteMode] = field(default_factory=list)
    resources: list[ResourceCheck] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    """Where the resources could not be listed."""
    has_columns: bool = False


@dataclass
class Validation:
    faults: list[Fault]
    edges: list[EdgeCheck]
    ends: Ends

    def reasons(self) -> Iterator[str]:
        """Why the graph is not valid."""
        told = dict.fromkeys(map(str, self.faults))
        yield from told
        for index, check in enumerate(self.edges):
            # An edge repeats the faults of its nodes, and the graph those of its dangling edges.
            own = (f"edges[{index}].{fault}" for fault in check.faults if fault.message not in told)
            yield from (reason for reason in own if reason not in told)
            needs = (need for resource in check.resources for need in resource.requirements)
            yield from (f"edges[{index}]: {need.message}" for need in needs if need.blocking)

    def compiled(self, graph: Graph) -> tuple[Graph, list[Task]]:
        """The graph with every default made explicit, and a task for each of its routes."""
        if reasons := list(self.reasons()):
            more = [f"and {len(reasons) - _FAULTS_SHOWN} more"] if len(reasons) > _FAULTS_SHOWN else []
            raise ConfigError("; ".join(reasons[:_FAULTS_SHOWN] + more))
        ends = self.ends
        graph = Graph(
            nodes=[ends.nodes[node.id] for node in graph.nodes], edges=[each.edge for each in self.edges]
        )
        tasks = [
            Task(
                name=task_name(route),
                ingest=compile_route(
                    edges, ends.sources[route.from_node].options, ends.sinks[route.to_node].options
                ),
            )
            for route, edges in graph.routes().items()
        ]
        return graph, tasks


@dataclass
class GraphValidator:
    settings: Settings
    store: Store
    connections: Connections
    workers: Workers

    def group_of(self, caller: Caller, graph: Graph) -> str | None:
        """The first of the caller's groups to own one of the graph's connections."""
        with self.store.read() as session:
            rows = [session.get(ConnectionRow, node.connection) for node in graph.nodes]
        owners = (row.owner for row in rows if row and row.scope == "group")
        return next((owner for owner in owners if owner in caller.groups), None)

    def validate(self, caller: Caller, group: str, graph: Graph) -> Validation:
        caller.require_member(group)
        deadline = time.monotonic() + SECONDS
        with self.store.read() as session:
            ends = Ends(session, group, graph)
        for end in ends.sources.values():
            require_trusted_for(self.settings, caller, group, end.row.type)
        found = edge_faults(graph, {node: end.is_cdc for node, end in ends.sources.items()})
        checks = [EdgeCheck(edge, faults) for edge, faults in zip(graph.edges, found, strict=True)]
        access = Access.current(self.settings, Identity.of_pipelines(group))
        surveys = {node: self._survey(end, node, graph, deadline) for node, end in ends.sources.items()}
        routes = _Routes(graph, ends, access)
        for check in checks:
            _seconds_left(deadline)
            routes.check(check, surveys.get(check.edge.from_node))
        of_nodes = (fault for faults in ends.faults.values() for fault in faults)
        return Validation([*graph_faults(graph), *of_nodes], checks, ends)

    def _survey(self, end: SourceEnd, node: str, graph: Graph, deadline: float) -> Survey | NovaError | None:
        edges = [edge for edge in graph.edges if edge.from_node == node]
        wanted = {edge.resource or EVERY_TABLE for edge in edges}
        if not wanted:
            return None
        try:
            connection = self.connections.for_task(end.row)
            return run_survey(
                self.workers, self.settings, connection, end.options, wanted, _seconds_left(deadline)
            )
        except StoppedError:
            _seconds_left(deadline)
            raise
        except NovaError as error:
            return error


def _seconds_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise StoppedError(
            "EXCEEDED_TIME_LIMIT", f"validation took longer than its limit of {SECONDS} seconds"
        )
    return left


class _Routes:
    """Checks each edge against its two ends, and against the edges before it."""

    def __init__(self, graph: Graph, ends: Ends, access: Access) -> None:
        self._ends, self._access = ends, access
        self._named = {(edge.route, edge.resource) for edge in graph.edges}
        self._incremental = {edge.route for edge in graph.edges if edge.read_mode == "incremental"}
        self._writers: dict[tuple[str, ...], str] = {}
        self._tables = 0

    def check(self, check: EdgeCheck, survey: Survey | NovaError | None) -> None:
        edge, ends = check.edge, self._ends
        is_sound = not any(fault.field != "write_mode" for fault in check.faults)
        for side, node in (("from_node", edge.from_node), ("to_node", edge.to_node)):
            check.faults += [Fault(side, str(fault)) for fault in ends.faults.get(node, [])[:1]]
        source, sink = ends.sources.get(edge.from_node), ends.sinks.get(edge.to_node)
        if source is None:
            return
        check.is_cdc, check.edge = source.is_cdc, edge.with_default_modes(source.is_cdc)
        modes = Modes(str(check.edge.write_mode), source.is_cdc)
        if sink:
            modes = modes._replace(sink_writes=sink.connector.write_modes)
            self._check_sink(check, sink)
        # An edge whose cursors or names are wrong still shows its candidates.
        plain = TableOptions(read="incremental" if check.edge.read_mode == "incremental" else None)
        tables = tables_of(check.edge) if is_sound else {edge.resource or EVERY_TABLE: plain}
        if isinstance(survey, Survey):
            self._check_tables(
                check, self._chosen(check, tables, survey), survey, modes, sink if is_sound else None
            )
        else:
            check.faults.append(Fault("from_node", str(survey)))
            check.requirements = requirements(
                edge.resource, None, tables[edge.resource or EVERY_TABLE], modes
            )

    def _check_sink(self, check: EdgeCheck, sink: SinkEnd) -> None:
        possible = CDC_WRITES if check.is_cdc else STANDARD_WRITES
        is_incremental = check.edge.route in self._incremental
        check.write_modes = [
            mode
            for mode in possible
            if mode in sink.connector.write_modes and not (is_incremental and mode == "replace")
        ]
        if (write := check.edge.write_mode) in possible and write not in sink.connector.write_modes:
            check.faults.append(Fault("write_mode", sink.connector.refusal_of(write, check.write_modes)))
        if sink.options.connection is None:
            try:
                self._access.require("create", sink.options.catalog)
            except NovaError as error:
                check.faults.append(Fault("to_node", str(error)))

    def _chosen(
        self, check: EdgeCheck, tables: dict[str, TableOptions], survey: Survey
    ) -> dict[str, TableOptions]:
        edge = check.edge
        if edge.resource and edge.resource not in survey.nameable:
            check.faults.append(Fault("resource", f"the source has no resource {edge.resource[:200]!r}"))
            return {}
        if edge.resource:
            return tables
        if not survey.selectable:
            check.faults.append(
                Fault("resource", "the source has no table; check its schema, or name a view")
            )
        for name in sorted(tables.keys() - {EVERY_TABLE, *survey.selectable}):
            check.faults.append(
                Fault("cursors", f"this edge routes no resource {name[:200]!r}; remove its cursor")
            )
        own = (name for name in survey.selectable if (edge.route, name) not in self._named)
        return {name: tables.get(name, tables[EVERY_TABLE]) for name in own}

    def _check_tables(
        self,
        check: EdgeCheck,
        tables: dict[str, TableOptions],
        survey: Survey,
        modes: Modes,
        sink: SinkEnd | None,
    ) -> None:
        self._tables += len(tables)
        if self._tables > _MOST_TABLES:
            raise ConfigError(
                f"the graph routes more than {_MOST_TABLES:,} tables; split it into several pipelines"
            )
        check.has_columns = survey.columns is not None
        modes = modes._replace(keeps_position=survey.keeps_position)
        if survey.columns is None and not survey.keeps_position and check.edge.read_mode == "incremental":
            check.faults.append(Fault("read_mode", "this source has no cursors; read it in full"))
        if survey.is_files and check.edge.cursors:
            check.faults.append(Fault("cursors", "files are loaded once each and have no cursor; remove it"))
        for name, options in tables.items():
            # A file's columns are unknown until it is read, but none of them is a key.
            columns = [] if survey.is_files else (survey.columns or {}).get(name)
            reads: Sequence[ReadMode] = (
                ("full", "incremental")
                if survey.keeps_position or cursor_candidates(columns or ())
                else ("full",)
            )
            needs = requirements(name, columns, options, modes)
            check.resources.append(ResourceCheck(name, needs, [] if modes.is_cdc else list(reads)))
            if sink:
                self._claim(check, sink, name, options.name or snake_case(name))

    def _claim(self, check: EdgeCheck, sink: SinkEnd, resource: str, table: str) -> None:
        """Two loads of one table would undo each other. A sink without schemas keeps no tables."""
        options, writer = sink.options, f"{resource} of {check.edge.from_node}"
        owner = () if sink.connector.schema_field else check.edge.route
        place = (*owner, options.connection or "", options.catalog, options.schema_name, table)
        if not table:
            message = f"{resource!r} has no letter or digit; route it by an edge that gives it a name"
            check.faults.append(Fault("destination_resource", message))
        elif place in self._writers:
            message = f"{self._writers[place]} and {writer} would both be written to {table}; rename one"
            check.faults.append(Fault("destination_resource", message))
        self._writers.setdefault(place, writer)
