"""What one caller may see of lineage."""

from __future__ import annotations

from airflow_nova.control.caller import Caller
from airflow_nova.governance.access import Access
from airflow_nova.resources.lineage import Dataset
from airflow_nova.resources.pipeline import NAMESPACE
from airflow_nova.settings import Settings


class Sight:
    def __init__(self, settings: Settings, caller: Caller) -> None:
        self._caller = caller
        self._access = Access.current(settings, caller.identity)

    def sees_catalog(self, name: str) -> bool:
        return self._access.allows("browse", name)

    def sees(self, dataset: Dataset) -> bool:
        if dataset.catalog is None:
            return self._caller.sees(dataset.namespace.split("/")[2])
        return self.sees_catalog(dataset.catalog)

    def job(self, name: str, owner_group: str | None) -> tuple[str, str]:
        """Its namespace and name, which are empty for another group's pipeline."""
        return (NAMESPACE, name) if owner_group is None or self._caller.sees(owner_group) else ("", "")
