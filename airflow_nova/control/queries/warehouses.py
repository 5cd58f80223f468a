"""The classes of compute: which one a person's statements run in, and with what limits."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.queries.resource_groups import ResourceGroup, ResourceGroups
from airflow_nova.control.store import Store
from airflow_nova.control.store.tables.queries import WarehouseRow
from airflow_nova.control.workers import machine_memory
from airflow_nova.errors import ConfigError, NotFoundError
from airflow_nova.resources.base import Model
from airflow_nova.resources.group_name import is_group_name
from airflow_nova.resources.managed_by import Manageable, manager_of, require_no_origin
from airflow_nova.resources.warehouse import Size

# The rest is for Airflow and its tasks.
_SQL_SHARE_OF_MACHINE = 0.5
_LEAST_MEMORY = 256 * 2**20
_RANGES = {"running": (1, 100), "queued": (0, 1000), "time_limit_seconds": (1, 86_400)}


class _Numbers(NamedTuple):
    running: int
    queued: int
    memory_share: str
    time_limit_seconds: int


# Largest first.
_SIZES = {
    "large": _Numbers(6, 70, "70%", 6 * 3600),
    "medium": _Numbers(5, 50, "40%", 2 * 3600),
    "small": _Numbers(10, 100, "20%", 3600),
    "xs": _Numbers(2, 10, "10%", 600),
}


class WarehouseDefinition(Model):
    """A number that is left out is the size's own."""

    display_name: str | None = None
    size: str = "small"
    """xs, small, medium or large."""
    default: bool = False
    """For people whose groups have no warehouse. Only one is the default."""
    groups: list[str] = Field(default=[])
    running: int | None = None
    queued: int | None = None
    memory_share: str | None = None
    time_limit_seconds: int | None = None


class _Common(Manageable):
    name: str
    display_name: str | None
    size: Size | None
    running: int
    queued: int
    memory_share: str
    default: bool


class Warehouse(_Common):
    groups: list[str]
    time_limit_seconds: int

    @classmethod
    def of(cls, name: str, definition: WarehouseDefinition, origin: str | None = None) -> Warehouse:
        given = definition.model_dump(by_alias=False, exclude_none=True)
        return cls.model_validate(
            {"name": name, "display_name": None, "managed_by": manager_of(origin)}
            | _SIZES[definition.size]._asdict()
            | given
        )

    @property
    def memory_bytes(self) -> int:
        share = int(self.memory_share.removesuffix("%")) / 100
        return max(_LEAST_MEMORY, int(machine_memory() * _SQL_SHARE_OF_MACHINE * share))


class WarehouseView(_Common):
    can_use: bool
    yours: bool


_SMALL = Warehouse.of("small", WarehouseDefinition(display_name="small", default=True))
_ADMINISTRATORS = Warehouse(
    name="admin",
    display_name="Administrators",
    size=None,
    running=50,
    queued=100,
    memory_share="100%",
    default=False,
    groups=[],
    time_limit_seconds=6 * 3600,
)


def warehouse_for(session: Session, caller: Caller) -> Warehouse:
    return _chosen(_offered(session, caller), caller)


def save_warehouse(
    session: Session, name: str, definition: WarehouseDefinition, origin: str | None = None
) -> None:
    _check(name, definition)
    for row in session.scalars(select(WarehouseRow)).all():
        if row.name == name and origin is None:
            require_no_origin("warehouse", row.origin)
        elif row.name != name and definition.default and row.definition.get("default"):
            require_no_origin(f"installation's default warehouse, {row.name},", row.origin)
            row.definition = row.definition | {"default": False}
    session.merge(WarehouseRow(name=name, definition=definition.model_dump(), origin=origin))


@dataclass
class Warehouses:
    store: Store
    audit: Audit

    def all(self, caller: Caller) -> list[WarehouseView]:
        with self.store.read() as session:
            offered = _offered(session, caller)
        yours = _chosen(offered, caller)
        return [
            WarehouseView(
                **warehouse.model_dump(include=set(_Common.model_fields)),
                can_use=offered == [_SMALL] or _is_granted(warehouse, caller),
                yours=warehouse is yours,
            )
            for warehouse in offered
        ]

    def get(self, caller: Caller, name: str) -> Warehouse:
        caller.require_admin("read a warehouse's definition")
        with self.store.read() as session:
            for warehouse in _offered(session, caller):
                if warehouse.name == name:
                    return warehouse
        raise NotFoundError("no such warehouse")

    def resource_groups(self, caller: Caller) -> ResourceGroups:
        caller.require_admin("read Trino's resource groups")
        with self.store.read() as session:
            offered = _offered(session, caller)
        return ResourceGroups.of(
            ResourceGroup(
                name=each.name,
                soft_memory_limit=each.memory_share,
                hard_concurrency_limit=each.running,
                max_queued=each.queued,
            )
            for each in offered
        )

    def put(self, caller: Caller, name: str, definition: WarehouseDefinition) -> Warehouse:
        with self.audit.attempt(caller, "warehouse.put", name) as detail:
            caller.require_admin("define warehouses")
            with self.store.write() as session:
                save_warehouse(session, name, definition)
            detail.update(definition.model_dump(exclude_none=True))
        return Warehouse.of(name, definition)

    def delete(self, caller: Caller, name: str) -> None:
        with self.audit.attempt(caller, "warehouse.delete", name):
            caller.require_admin("delete warehouses")
            with self.store.write() as session:
                if (row := session.get(WarehouseRow, name)) is None:
                    raise NotFoundError("no such warehouse has been defined")
                require_no_origin("warehouse", row.origin)
                session.delete(row)


def _offered(session: Session, caller: Caller) -> list[Warehouse]:
    """In the order of choice. One is always the default: `small`, unless another is marked."""
    defined = {
        row.name: Warehouse.of(row.name, WarehouseDefinition.model_validate(row.definition), row.origin)
        for row in session.scalars(select(WarehouseRow))
    }
    if not defined:
        return [_SMALL]
    if not any(warehouse.default for warehouse in defined.values()):
        defined[_SMALL.name] = defined.get(_SMALL.name, _SMALL).model_copy(update={"default": True})
    ordered = sorted(defined.values(), key=lambda each: (list(_SIZES).index(str(each.size)), each.name))
    return [_ADMINISTRATORS, *ordered] if caller.is_admin else ordered


def _chosen(offered: list[Warehouse], caller: Caller) -> Warehouse:
    granted = [warehouse for warehouse in offered if _is_granted(warehouse, caller)]
    return granted[0] if granted else next(warehouse for warehouse in offered if warehouse.default)


def _is_granted(warehouse: Warehouse, caller: Caller) -> bool:
    return warehouse is _ADMINISTRATORS or not caller.groups.isdisjoint(warehouse.groups)


def _check(name: str, definition: WarehouseDefinition) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,39}", name):
        raise ConfigError(f"name: found {name[:80]!r}; use up to 40 lower-case letters, digits and dashes")
    if name == _ADMINISTRATORS.name:
        raise ConfigError(f"name: {name} is the administrators' own warehouse; choose another name")
    if definition.size not in _SIZES:
        raise ConfigError(f"size: found {definition.size[:80]!r}; use one of {', '.join(_SIZES)}")
    if len(definition.display_name or "") > 100:
        raise ConfigError("displayName: use at most 100 characters")
    if len(definition.groups) > 100 or not all(map(is_group_name, definition.groups)):
        raise ConfigError("groups: give the names of at most 100 groups")
    if definition.memory_share is not None and not re.fullmatch(
        r"(100|[1-9][0-9]?)%", definition.memory_share
    ):
        raise ConfigError(f"memoryShare: found {definition.memory_share[:80]!r}; use 1% to 100%")
    for field, (least, most) in _RANGES.items():
        if (value := getattr(definition, field)) is not None and not least <= value <= most:
            raise ConfigError(f"{WarehouseDefinition.model_fields[field].alias}: use {least} to {most:,}")
