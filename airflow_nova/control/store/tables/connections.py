"""Connections."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import false
from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.tables.base import Json, Row


class ConnectionRow(Row):
    __tablename__ = "connections"

    scope: Mapped[str] = mapped_column(primary_key=True)
    owner: Mapped[str] = mapped_column(primary_key=True)
    """The group, or a person's `sub`; empty for a managed connection."""
    name: Mapped[str] = mapped_column(primary_key=True)
    type: Mapped[str]
    config: Mapped[Json]
    secret: Mapped[bytes]
    """Sealed by the secret store; empty if there is none."""
    secret_keys: Mapped[list[str]] = mapped_column(server_default="[]")
    usable_by: Mapped[list[str]] = mapped_column(server_default="[]")
    version: Mapped[int] = mapped_column(server_default="1")
    last_rotated: Mapped[datetime | None]
    break_glass: Mapped[Json | None]
    guarded: Mapped[bool] = mapped_column(server_default=false())
    """Made by a non-administrator, so its hosts pass the egress guard."""
