"""A catalog of the lake, and who may do what in it."""

from typing import Annotated, Literal

from pydantic import Field

from airflow_nova.resources.base import GroupName, Model, spelled
from airflow_nova.resources.managed_by import Manageable
from airflow_nova.resources.names import CATALOG_NAME

CatalogName = Annotated[str, spelled(CATALOG_NAME, "1 to 40 lower-case letters and digits, first a letter")]
Layer = Literal["bronze", "silver", "gold"]
Verb = Literal["browse", "select", "write", "create", "manage"]


class Grant(Model):
    group: GroupName
    verb: Verb
    """Each verb includes those before it."""


class Catalog(Manageable):
    name: CatalogName
    owner: GroupName
    layer: Layer | None = None
    grants: list[Grant] = Field(default=[])
    origin: str | None = Field(default=None, exclude_if=lambda origin: origin is None)
    """The file or Kubernetes resource that defines it, if it is managed outside Nova."""
