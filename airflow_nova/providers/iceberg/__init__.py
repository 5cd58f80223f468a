"""Iceberg tables in a Nova home."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from airflow_nova.providers.iceberg.lake import Lake

__all__ = ["Lake"]


def __getattr__(name: str) -> Any:
    # Worker processes import `data_files` alone, and should not pay for the catalog.
    if name == "Lake":
        from airflow_nova.providers.iceberg.lake import Lake

        return Lake
    raise AttributeError(name)
