"""The store's tables. A change here needs a migration, and a test compares the two."""

from airflow_nova.control.store.tables import lineage, policies, projects, queries, servers
from airflow_nova.control.store.tables.access import AuditRow, PrincipalRow, RateSlotRow
from airflow_nova.control.store.tables.base import Row, now
from airflow_nova.control.store.tables.connections import ConnectionRow
from airflow_nova.control.store.tables.pipelines import DeployRow, OutsideProblemRow, PipelineRow, VersionRow
from airflow_nova.control.store.tables.runs import AttemptRow, RunRow

__all__ = [
    "AttemptRow",
    "AuditRow",
    "ConnectionRow",
    "DeployRow",
    "OutsideProblemRow",
    "PipelineRow",
    "PrincipalRow",
    "RateSlotRow",
    "Row",
    "RunRow",
    "VersionRow",
    "lineage",
    "now",
    "policies",
    "projects",
    "queries",
    "servers",
]
