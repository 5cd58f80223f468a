"""The way from a request to a catalog: past its grants, and into a worker."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple, get_args

from pydantic import TypeAdapter, ValidationError

from airflow_nova.control.caller import Caller
from airflow_nova.control.workers import Limits, StoppedError, Workers
from airflow_nova.errors import ConfigError, NotFoundError, UnavailableError
from airflow_nova.governance.access import Access
from airflow_nova.providers.objects.catalogs import read_catalogs
from airflow_nova.resources.catalog import Catalog, CatalogName, Layer
from airflow_nova.runtime.catalog_job import call_on_lake
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from airflow_nova.providers.iceberg import Lake

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")
LAYERS: tuple[Layer, ...] = get_args(Layer)
_CATALOG_NAME: TypeAdapter[str] = TypeAdapter(CatalogName)
_LIMITS = Limits(seconds=120)
_LONGEST_NAME = 255
_NOT_IN_A_SEGMENT = re.compile(r"[/\\\x00-\x1f\x7f]")


@dataclass
class Gateway:
    settings: Settings
    workers: Workers

    def access(self, caller: Caller) -> Access:
        return Access.current(self.settings, caller.identity)

    def existing(self, name: str) -> Catalog:
        if (catalog := read_catalogs(self.settings).get(name)) is None:
            raise NotFoundError(f"the catalog {name[:80]} does not exist")
        return catalog

    def visible(self, caller: Caller) -> list[Catalog]:
        """Layers first, then by name. A catalog that is named after a layer has it unless told otherwise."""
        catalogs = [
            one.model_copy(update={"layer": one.name}) if one.layer is None and one.name in LAYERS else one
            for one in self.access(caller).browsable()
        ]
        return sorted(catalogs, key=lambda one: (*LAYERS, None).index(one.layer))

    def enter(self, caller: Caller, catalog: str, *names: str) -> Access:
        """Checks the names, and that the caller may browse the catalog."""
        check_names(catalog, *names)
        access = self.access(caller)
        access.require("browse", catalog)
        return access

    def call(self, function: Callable[[Lake, *Arguments], T], *arguments: *Arguments) -> T:
        try:
            [answer] = self.workers.gather(_LIMITS, call_on_lake, self.settings, function, *arguments)
        except StoppedError as error:
            raise UnavailableError(f"the catalog did not answer: {error}") from None
        return answer


def check_names(catalog: str, *names: str) -> None:
    for name in names:
        is_plain = name == name.strip() and not _NOT_IN_A_SEGMENT.search(name)
        if not is_plain or not name.strip(".") or len(name) > _LONGEST_NAME:
            raise ConfigError(f"{name[:80]!r} is not a single path segment; give one schema or table name")
    try:
        _CATALOG_NAME.validate_python(catalog)
    except ValidationError:
        raise ConfigError(
            f"catalog: found {catalog[:80]!r}; use 1 to 40 lower-case letters and digits, first a letter"
        ) from None
