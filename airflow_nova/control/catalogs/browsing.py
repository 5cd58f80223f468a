"""Lists and searches the names in the catalogs that the caller may browse."""

import uuid
from contextlib import suppress
from dataclasses import dataclass

from airflow_nova.control.caller import Caller
from airflow_nova.control.catalogs.gateway import Gateway
from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.resources.catalog import Catalog
from airflow_nova.resources.names import TableName
from airflow_nova.runtime import catalog_contents, catalog_job

_LONGEST_SEARCH = 100
_MOST_MATCHES = 100


def catalog_id(name: str) -> str:
    """Not every kind of Iceberg catalog has an id of its own, so it follows from the name."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"iceberg://{name}"))


@dataclass
class Browsing:
    gateway: Gateway

    def warm_up(self) -> None:
        with suppress(NovaError):  # The request that needs the catalog will say what is wrong.
            self.gateway.call(catalog_job.warm_up)

    def catalogs(self, caller: Caller) -> list[Catalog]:
        return self.gateway.visible(caller)

    def schemas(self, caller: Caller, catalog: str) -> list[str]:
        self.gateway.enter(caller, catalog)
        return self.gateway.call(catalog_contents.schema_names, catalog)

    def tables(self, caller: Caller, catalog: str, schema: str) -> list[str]:
        self.gateway.enter(caller, catalog, schema)
        return self.gateway.call(catalog_contents.table_names, catalog, schema)

    def search(self, caller: Caller, catalog: str, text: str, limit: int) -> tuple[list[TableName], bool]:
        """The first matches, and whether there may be more."""
        if not 1 <= len(text) <= _LONGEST_SEARCH:
            raise ConfigError(f"q: give the words to look for, in 1 to {_LONGEST_SEARCH} characters")
        self.gateway.enter(caller, catalog)
        most = min(max(limit, 1), _MOST_MATCHES)
        return self.gateway.call(catalog_contents.search, catalog, text.split(), most)
