"""What a master is, and what it makes of a brief."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from airflow_nova.resources.base import Model
from airflow_nova.resources.recipe.places import Source


class Master(Model):
    name: str
    title: str
    description: str
    example: str
    """A brief that it could take."""
    connection_types: list[str] = Field(default=[])
    """Those that `connection` may have."""
    extra: str = ""
    """What the server must have installed, as in airflow-nova[web]."""
    extends_source: bool = False
    """It builds on one of the recipe's sources, or on a lake table."""


class Step(Model):
    by: Literal["probe", "model"]
    outcome: str


class PublicConnection(Model):
    """An address that needs no secret."""

    name: str
    type: str
    base_url: str


class Blueprint(Model):
    """All that `create` writes."""

    name: str
    source: Source
    connection: PublicConnection | None = None
    """Made with the source, unless the group has it already."""
