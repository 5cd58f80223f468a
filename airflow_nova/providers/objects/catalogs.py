"""The list of catalogs. It is an object, not a table of the store, because every task must read it."""

from collections.abc import Iterable

from airflow_nova.providers.objects.locations import open_objects
from airflow_nova.resources.base import Model
from airflow_nova.resources.catalog import Catalog
from airflow_nova.settings import DEFAULT_CATALOG, FIRST_GROUP, Settings

_KEY = "catalogs.json"


class _Catalogs(Model):
    catalogs: list[Catalog]


def read_catalogs(settings: Settings) -> dict[str, Catalog]:
    if (content := open_objects(settings).read_if_exists(_KEY)) is None:
        return {DEFAULT_CATALOG: Catalog(name=DEFAULT_CATALOG, owner=FIRST_GROUP)}
    return {catalog.name: catalog for catalog in _Catalogs.model_validate_json(content).catalogs}


def write_catalogs(settings: Settings, catalogs: Iterable[Catalog]) -> None:
    """Callers take turns by holding a write transaction of the store."""
    open_objects(settings).write(_KEY, [_Catalogs(catalogs=list(catalogs)).model_dump_json().encode()])
