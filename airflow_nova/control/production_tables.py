"""Keeps development work off the tables that production pipelines write."""

from collections.abc import Callable, Iterable

from airflow_nova.control.store.tables import PipelineRow
from airflow_nova.errors import ConfigError
from airflow_nova.resources.names import TableName
from airflow_nova.resources.order import may_be_same_table


class ProductionTables:
    def __init__(self, pipelines: Iterable[PipelineRow], may_name: Callable[[str], bool]) -> None:
        """`may_name` says whether a refusal may name a pipeline of this group."""
        self._writers = [
            (
                TableName(*table.split(".", 2)),
                f"the production pipeline {row.name}"
                if may_name(row.owner_group)
                else "a production pipeline",
            )
            for row in pipelines
            if not (row.deployment and row.deployment["developer"])
            for table in row.writes
        ]

    def refuse(self, writes: Iterable[TableName]) -> None:
        for written in sorted(writes):
            for table, writer in self._writers:
                if written.table and may_be_same_table(written, table):
                    raise ConfigError(
                        f"a development target may not write {written}, which {writer} writes; "
                        "give this target its own schema, such as dev_${var.user}"
                    )
