"""Warehouses as the file of Trino's resource group manager."""

from __future__ import annotations

from collections.abc import Iterable

from pydantic import Field

from airflow_nova.resources.base import Model
from airflow_nova.resources.warehouse import warehouse_tag


class ResourceGroup(Model):
    name: str
    soft_memory_limit: str
    hard_concurrency_limit: int
    max_queued: int


class Selector(Model):
    client_tags: list[str] = Field(default=[], exclude_if=lambda tags: not tags)
    group: str


# Trino refuses a statement that no selector matches. No warehouse's name has an underscore.
_THE_REST = ResourceGroup(
    name="no_warehouse", soft_memory_limit="100%", hard_concurrency_limit=100, max_queued=1000
)


class ResourceGroups(Model):
    root_groups: list[ResourceGroup]
    selectors: list[Selector]

    @classmethod
    def of(cls, warehouses: Iterable[ResourceGroup]) -> ResourceGroups:
        groups = list(warehouses)
        selectors = [Selector(client_tags=[warehouse_tag(each.name)], group=each.name) for each in groups]
        return cls(root_groups=[*groups, _THE_REST], selectors=[*selectors, Selector(group=_THE_REST.name)])
