"""A catalog of the lake, and who may do what in it."""

from typing import Annotated, Literal

from pydantic import Field

from airflow_nova.resources.base import GroupName, Model, spelled

CatalogName = Annotated[
    str, spelled(r"[a-z][a-z0-9]{0,39}", "1 to 40 lower-case letters and digits, first a letter")
]
Layer = Literal["bronze", "silver", "gold"]
Verb = Literal["browse", "select", "write", "create", "manage"]


class Grant(Model):
    group: GroupName
    verb: Verb
    """Each verb includes those before it."""


class Catalog(Model):
    name: CatalogName
    owner: GroupName
    layer: Layer | None = None
    grants: list[Grant] = Field(default=[])
