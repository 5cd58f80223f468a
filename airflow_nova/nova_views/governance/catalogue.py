"""Every operation. A new module of them is one more name here."""

from airflow_nova.nova_views.governance import (
    analyst,
    branches,
    dictionary,
    graph,
    mappings,
    projects,
    reports,
    runs,
    sources,
)

_MODULES = (projects, sources, dictionary, mappings, runs, branches, graph, analyst, reports)
OPERATIONS = [operation for module in _MODULES for operation in module.operations]
