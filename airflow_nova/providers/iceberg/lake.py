"""The catalog of a Nova home, and the way to write its tables."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from filelock import BaseFileLock, FileLock
from pyiceberg.catalog import Catalog
from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.table import Table

from airflow_nova.errors import ConfigError
from airflow_nova.providers.iceberg import write_ids
from airflow_nova.providers.iceberg.local_files import DurableFileIO, location_of, make_folder
from airflow_nova.providers.iceberg.new_tables import check_new_name
from airflow_nova.resources.names import TableName
from airflow_nova.settings import DEFAULT_CATALOG, Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_nova.providers.iceberg.table_write import Mode, TableWrite

_BUSY_SECONDS = 60
_CATALOG_NAME = re.compile(r"[a-z][a-z0-9]{0,39}")


class Lake:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.lake_dir
        self._catalogs: dict[str, Catalog] = {}

    def catalog(self, name: str = DEFAULT_CATALOG) -> Catalog:
        """Any name opens: which catalogs exist, and who may use them, is decided above the lake."""
        if name not in self._catalogs:
            if not _CATALOG_NAME.fullmatch(name):
                raise ConfigError(f"{name!r} cannot name a catalog; use lower-case letters and digits")
            self._catalogs[name] = self._open(name)
        return self._catalogs[name]

    def find_table(self, name: TableName) -> Table | None:
        try:
            return self.catalog(name.catalog).load_table((name.schema, name.table))
        except NoSuchTableError:
            return None

    def has_landed(self, name: TableName, write_id: str | None) -> bool:
        """Whether the table has the rows of an append under this id."""
        return write_ids.has_landed(self.find_table(name), write_id)

    def has_schema(self, catalog: str, schema: str) -> bool:
        return self.catalog(catalog).namespace_exists((schema,))

    def create_schema(self, catalog: str, schema: str) -> bool:
        """False if it was there already."""
        if self.has_schema(catalog, schema):
            return False
        check_new_name(schema, "schema")
        with self._lock("catalog"):
            if self.has_schema(catalog, schema):
                return False
            self.catalog(catalog).create_namespace((schema,))
            return True

    def table_lock(self, name: TableName) -> BaseFileLock:
        """Excludes this home's other writers of the table. The thread that holds it may take it again."""
        return self._lock(hashlib.sha256(str(name).encode()).hexdigest()[:32])

    @contextmanager
    def write(
        self, name: TableName, schema: pa.Schema, mode: Mode, write_id: str | None = None
    ) -> Iterator[TableWrite]:
        """Lock the table for one write. Without a commit, the table stays as it was."""
        from airflow_nova.providers.iceberg.table_write import TableWrite

        with self.table_lock(name):
            write = TableWrite(self, name, schema, mode, write_id)
            try:
                yield write
            finally:
                write.remove_uncommitted_files()

    def _lock(self, key: str) -> BaseFileLock:
        make_folder(self._folder / "_locks")
        return FileLock(self._folder / "_locks" / f"{key}.lock", is_singleton=True)

    def _open(self, name: str) -> Catalog:
        from pyiceberg.catalog.sql import SqlCatalog
        from sqlalchemy import URL

        if {"?", "#"} & set(str(self._folder)):
            raise ConfigError(f"Iceberg cannot address {self._folder}; choose a NOVA_HOME without ? or #")
        database = str(self._folder / "catalog.db")
        url = URL.create("sqlite", database=database, query={"timeout": str(_BUSY_SECONDS)})
        properties = {
            "uri": url.render_as_string(),
            "warehouse": location_of(self._folder / name),
            "py-io-impl": f"{DurableFileIO.__module__}.{DurableFileIO.__name__}",
        }
        # Opening a new catalog creates its tables, which fails if two processes do it at once.
        with self._lock("catalog"):
            return SqlCatalog(name, **properties)
