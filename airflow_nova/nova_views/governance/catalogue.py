"""Every operation. A new module of them is one more name here."""

from airflow_nova.nova_views.governance import (
    analyst,
    branches,
    dictionary,
    graph,
    knowledge,
    mappings,
    masters,
    projects,
    reports,
    runs,
    sources,
)

_MODULES = (
    projects,
    sources,
    masters,
    dictionary,
    mappings,
    runs,
    branches,
    graph,
    analyst,
    reports,
    knowledge,
)
OPERATIONS = [operation for module in _MODULES for operation in module.operations]
