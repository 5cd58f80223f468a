"""What policies come to on one table, which takes its columns and so a worker."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from airflow_nova.governance.restrictions import Gap, Restriction
from airflow_nova.governance.sight import Sight
from airflow_nova.governance.subject import Subject
from airflow_nova.providers.objects.origins import Records
from airflow_nova.resources.names import TableName
from airflow_nova.runtime.catalog_job import existing_table
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.providers.iceberg import Lake


def table_restriction(lake: Lake, settings: Settings, name: TableName, subject: Subject) -> Restriction:
    return _restriction(lake, name, Sight.of(settings, subject))


def set_opened(lake: Lake, settings: Settings, name: TableName, is_open: bool) -> list[Gap]:
    """Accepts the table's gaps as they are now, or takes that back. Returns those that closed it."""
    gaps, records = _restriction(lake, name, Sight.of_anyone(settings)).gaps, Records(settings)
    tokens = {gap.token for gap in gaps if gap.token}
    records.change(name, lambda each: replace(each, opened=each.opened | tokens if is_open else frozenset()))
    return gaps


def _restriction(lake: Lake, name: TableName, sight: Sight) -> Restriction:
    from airflow_nova.runtime.lakehouse.screen import types_of

    return sight.restriction(name, types_of(existing_table(lake, name).schema()))
