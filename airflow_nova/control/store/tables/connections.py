"""Connections."""

from __future__ import annotations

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
    """Encrypted."""
