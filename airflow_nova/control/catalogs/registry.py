"""Which catalogs there are, and their owners, layers and grants."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, get_args

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.catalogs.gateway import LAYERS, Gateway, check_names
from airflow_nova.control.catalogs.metrics import Metrics
from airflow_nova.control.directory import Directory, require_group
from airflow_nova.control.store import Store
from airflow_nova.errors import ConfigError, ConflictError, ForbiddenError, NotFoundError
from airflow_nova.providers.objects.catalogs import read_catalogs, write_catalogs
from airflow_nova.resources.catalog import Catalog, Grant, Verb
from airflow_nova.resources.managed_by import require_no_origin
from airflow_nova.runtime.catalog_contents import schema_names
from airflow_nova.settings import DEFAULT_CATALOG, Settings

# A grant on one of these would open the engine's own catalog of that name.
_RESERVED = frozenset({"system", "information_schema", "memory", "tpch", "tpcds", "jmx", "temp"})


@dataclass
class Registry:
    gateway: Gateway
    store: Store
    audit: Audit
    metrics: Metrics
    directory: Directory

    def with_grants(self, caller: Caller) -> list[Catalog]:
        """Only a catalog's owner group and administrators see other groups' grants."""
        return [
            one
            if caller.sees(one.owner)
            else one.model_copy(update={"grants": [each for each in one.grants if caller.sees(each.group)]})
            for one in self.gateway.visible(caller)
        ]

    def create(self, caller: Caller, name: str, owner: str, layer: str | None) -> Catalog:
        with self._change(caller, "create", name, owner=owner, layer=layer) as catalogs:
            caller.require_admin("create catalogs")
            check_catalog_name(name)
            _check_choice("layer", layer, LAYERS)
            require_group(self.directory, owner)
            if name in catalogs:
                raise ConflictError(f"the catalog {name} already exists")
            catalogs[name] = Catalog.model_validate({"name": name, "owner": owner, "layer": layer})
        return catalogs[name]

    def update(self, caller: Caller, name: str, changes: Mapping[str, str | None]) -> Catalog:
        """`changes` has a new `owner`, a new `layer`, or both."""
        with self._change(caller, "update", name, **changes) as catalogs:
            catalog = self._owned(caller, name)
            _check_choice("layer", changes.get("layer"), LAYERS)
            if "owner" in changes:
                if changes["owner"] is None:
                    raise ConfigError("owner: a catalog always has one; give the name of a group")
                require_group(self.directory, changes["owner"])
            catalogs[name] = Catalog.model_validate({**catalog.model_dump(), **changes})
        return catalogs[name]

    def delete(self, caller: Caller, name: str) -> None:
        with self.audit.attempt(caller, "catalog.delete", name):
            caller.require_admin("delete catalogs")
            self._owned(caller, name)
            if name == DEFAULT_CATALOG:
                raise ConflictError(f"{name} is the default catalog, which cannot be deleted")
            # Asked first, so that the store is not locked while the catalog answers.
            if schemas := self.gateway.call(schema_names, name):
                raise ConflictError(f"the catalog {name} still has the schema {schemas[0]}; drop that first")
            with self._catalogs() as catalogs:
                catalogs.pop(name, None)
        self.metrics.forget(name)

    def grant(self, caller: Caller, name: str, group: str, verb: str) -> Catalog:
        with self._change(caller, "grant", name, group=group, verb=verb) as catalogs:
            catalog = self._owned(caller, name)
            _check_choice("verb", verb, get_args(Verb))
            require_group(self.directory, group)
            grants = [*_other_grants(catalog, group), Grant.model_validate({"group": group, "verb": verb})]
            catalogs[name] = catalog.model_copy(update={"grants": sorted(grants, key=lambda one: one.group)})
        return catalogs[name]

    def revoke(self, caller: Caller, name: str, group: str) -> None:
        with self._change(caller, "revoke", name, group=group) as catalogs:
            catalog = self._owned(caller, name)
            if (others := _other_grants(catalog, group)) == catalog.grants:
                why = "it is the owner" if group == catalog.owner else "`nova catalog list` shows the grants"
                raise NotFoundError(f"the group {group[:80]!r} has no grant on {name}; {why}")
            catalogs[name] = catalog.model_copy(update={"grants": others})

    def _owned(self, caller: Caller, name: str) -> Catalog:
        check_names(name)
        catalog = self.gateway.existing(name)
        if not caller.sees(catalog.owner):
            raise ForbiddenError(f"only the owner group and administrators may change the catalog {name}")
        require_no_origin("catalog", catalog.origin)
        return catalog

    @contextmanager
    def _change(self, caller: Caller, action: str, name: str, **asked: Any) -> Iterator[dict[str, Catalog]]:
        detail = {key: text and text[:80] for key, text in asked.items()}
        with self.audit.attempt(caller, f"catalog.{action}", name, **detail), self._catalogs() as catalogs:
            yield catalogs

    def _catalogs(self) -> AbstractContextManager[dict[str, Catalog]]:
        return changing_catalogs(self.gateway.settings, self.store)


@contextmanager
def changing_catalogs(settings: Settings, store: Store) -> Iterator[dict[str, Catalog]]:
    with store.write():
        catalogs = read_catalogs(settings)
        yield catalogs
        write_catalogs(settings, catalogs.values())


def check_catalog_name(name: str) -> None:
    if name in _RESERVED:
        raise ConfigError(f"{name} is one of the engine's own catalogs; choose another name")
    check_names(name)


def _other_grants(catalog: Catalog, group: str) -> list[Grant]:
    return [grant for grant in catalog.grants if grant.group != group]


def _check_choice(field: str, text: str | None, choices: tuple[str, ...]) -> None:
    if text is not None and text not in choices:
        raise ConfigError(f"{field}: found {text[:80]!r}; use one of {', '.join(choices)}")
