"""The catalogs of a Nova home, and the way to write their tables."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from pyiceberg.catalog import Catalog
from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.table import Table

from airflow_nova.providers.iceberg import write_ids
from airflow_nova.providers.iceberg.catalogs import open_catalog
from airflow_nova.providers.iceberg.locks import LakeLock
from airflow_nova.providers.iceberg.new_tables import check_new_name
from airflow_nova.providers.objects.views import Views
from airflow_nova.resources.names import TableName
from airflow_nova.settings import DEFAULT_CATALOG, Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from airflow_nova.providers.iceberg.table_write import Mode, TableWrite

_LOCK_POLL_SECONDS = 0.1


class Lake:
    def __init__(self, settings: Settings, outside: Mapping[str, Catalog] | None = None) -> None:
        """`outside` has open catalogs that are not the home's, by the names to find them under."""
        self._settings = settings
        self.views = Views(settings)
        self._catalogs = dict(outside or {})
        self.scratch_dir = settings.scratch_dir
        self.address = settings.catalog_url or str(settings.lake_dir)

    def catalog(self, name: str = DEFAULT_CATALOG) -> Catalog:
        """Any name opens: which catalogs exist, and who may use them, is decided above the lake."""
        if name not in self._catalogs:
            self._catalogs[name] = open_catalog(self._settings, name, self._lock("catalog"))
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

    def table_lock(self, name: TableName) -> LakeLock:
        """Excludes the other writers of the table. The thread that holds it may take it again."""
        return self._lock(hashlib.sha256(str(name).encode()).hexdigest()[:32])

    @contextmanager
    def waiting_for(self, name: TableName, stop_if_cancelled: Callable[[], None]) -> Iterator[None]:
        """Holds the table's lock. The wait for it ends if `stop_if_cancelled` raises."""
        lock = self.table_lock(name)
        while True:
            stop_if_cancelled()
            with suppress(TimeoutError):
                lock.acquire(timeout=_LOCK_POLL_SECONDS)
                break
        try:
            yield
        finally:
            lock.release()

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

    def _lock(self, key: str) -> LakeLock:
        return LakeLock(self._settings, key)
