"""Principals, catalogs and warehouses from outside."""

from __future__ import annotations

from dataclasses import dataclass

from sqlalchemy import delete, select

from airflow_nova.control.catalogs.registry import changing_catalogs, check_catalog_name
from airflow_nova.control.directory import Directory, require_group
from airflow_nova.control.outside.mirror import name_taken
from airflow_nova.control.queries.warehouses import WarehouseDefinition, save_warehouse
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables import PrincipalRow
from airflow_nova.control.store.tables.queries import WarehouseRow
from airflow_nova.errors import ConfigError, ConflictError
from airflow_nova.providers.objects.catalogs import read_catalogs
from airflow_nova.resources.custom_resource_kinds import CatalogResource, PrincipalResource, WarehouseResource
from airflow_nova.resources.managed_by import manager_of
from airflow_nova.resources.pipeline_identity import pipeline_principal
from airflow_nova.resources.problems import validated
from airflow_nova.settings import Settings


@dataclass
class _RowsByName:
    store: Store
    table: type[PrincipalRow | WarehouseRow]
    removal = "delete"

    def origins(self) -> dict[str, str]:
        with self.store.read() as session:
            rows = session.execute(select(self.table.name, self.table.origin))
            return {name: origin for name, origin in rows if origin}

    def remove(self, name: str) -> None:
        with self.store.write() as session:
            session.execute(delete(self.table).filter_by(name=name).where(self.table.origin.is_not(None)))


class PrincipalMirror(_RowsByName):
    """A group gets its principal when it is made, so a resource takes over the one that is there."""

    noun = "principal"

    def __init__(self, store: Store, directory: Directory) -> None:
        super().__init__(store, PrincipalRow)
        self._directory = directory

    def apply(self, wanted: PrincipalResource, origin: str) -> bool:
        name, group, purpose = wanted.metadata.name, wanted.spec.owner_group, wanted.spec.purpose
        if name != pipeline_principal(group):
            raise ConfigError(f"a group has one principal; name this one {pipeline_principal(group)}")
        require_group(self._directory, group)
        with self.store.write() as session:
            row = session.get(PrincipalRow, name)
            if row and row.owner_group != group:
                raise name_taken(self.noun, name)
            if row and (row.purpose, row.origin) == (purpose, origin):
                return False
            # Read-only from here on, so a disabled one could never be enabled again.
            if row and not row.ready:
                raise ConflictError(f"an administrator has disabled it; run `nova principal enable {name}`")
            session.merge(PrincipalRow(name=name, owner_group=group, purpose=purpose, origin=origin))
        return True


class WarehouseMirror(_RowsByName):
    noun = "warehouse"

    def __init__(self, store: Store) -> None:
        super().__init__(store, WarehouseRow)

    def apply(self, wanted: WarehouseResource, origin: str) -> bool:
        name, definition = wanted.metadata.name, validated(WarehouseDefinition, wanted.as_definition())
        with self.store.write() as session:
            row = session.get(WarehouseRow, name)
            if row and row.origin is None:
                raise name_taken(self.noun, name)
            if row and (row.definition, row.origin) == (definition.model_dump(), origin):
                return False
            save_warehouse(session, name, definition, origin)
        return True


@dataclass
class CatalogMirror:
    """A catalog holds tables, so a resource takes over the one that is there, and later hands it back."""

    settings: Settings
    store: Store
    directory: Directory
    noun = "catalog"
    removal = "release"

    def origins(self) -> dict[str, str]:
        return {name: each.origin for name, each in read_catalogs(self.settings).items() if each.origin}

    def apply(self, wanted: CatalogResource, origin: str) -> bool:
        catalog = wanted.as_catalog().model_copy(update=_mark(origin))
        check_catalog_name(catalog.name)
        groups = [grant.group for grant in catalog.grants]
        if len(set(groups)) < len(groups):
            raise ConfigError("spec.grants: a group is listed twice; keep its highest verb")
        for group in (catalog.owner, *groups):
            require_group(self.directory, group)
        if read_catalogs(self.settings).get(catalog.name) == catalog:
            return False
        with changing_catalogs(self.settings, self.store) as catalogs:
            catalogs[catalog.name] = catalog
        return True

    def remove(self, name: str) -> None:
        with changing_catalogs(self.settings, self.store) as catalogs:
            catalogs[name] = catalogs[name].model_copy(update=_mark(None))


def _mark(origin: str | None) -> dict[str, str | None]:
    return {"origin": origin, "managed_by": manager_of(origin)}
