"""Connections."""

from __future__ import annotations

import uuid
from datetime import datetime

from sqlalchemy import Index, false
from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.tables.base import LIVE_ONLY, Json, Row, now


class ConnectionRow(Row):
    """Deletion is soft. It frees the name and erases the secret."""

    __tablename__ = "connections"
    __table_args__ = (
        Index(
            "ix_connections_live_name",
            "scope",
            "owner",
            "name",
            unique=True,
            **LIVE_ONLY,
        ),
    )

    id: Mapped[str] = mapped_column(primary_key=True, default=lambda: str(uuid.uuid4()))
    scope: Mapped[str]
    owner: Mapped[str]
    """The group, or a person's `sub`; empty for a managed connection."""
    name: Mapped[str]
    title: Mapped[str | None]
    """A name in free text, if it was given one. It may change; `name`, which tasks use, never does."""
    kind: Mapped[str | None]
    """`source` or `sink`, if it was made as one."""
    settings: Mapped[Json | None]
    """If it was saved in its connector's terms: those, by dotted path, less the secrets."""
    type: Mapped[str]
    config: Mapped[Json]
    secret: Mapped[bytes]
    """Sealed by the secret store; empty if there is none."""
    secret_keys: Mapped[list[str]] = mapped_column(server_default="[]")
    secret_refs: Mapped[Json] = mapped_column(server_default="{}")
    """For each secret field that is kept outside Nova, its reference."""
    usable_by: Mapped[list[str]] = mapped_column(server_default="[]")
    version: Mapped[int] = mapped_column(server_default="1")
    last_rotated: Mapped[datetime | None]
    break_glass: Mapped[Json | None]
    guarded: Mapped[bool] = mapped_column(server_default=false())
    """Made by a non-administrator, so its hosts pass the egress guard."""
    created_at: Mapped[datetime | None] = mapped_column(default=now)
    created_by: Mapped[str | None]
    changed_at: Mapped[datetime | None] = mapped_column(default=now)
    changed_by: Mapped[str | None]
    deleted_at: Mapped[datetime | None]
    deleted_by: Mapped[str | None]
    origin: Mapped[str | None]
    """The file or Kubernetes resource that defines it, if it is managed outside Nova."""

    @property
    def display_name(self) -> str:
        return self.title or self.name


class VaultEntryRow(Row):
    """A secret that this store's servers wrote to Vault, noted beforehand so that none is left behind."""

    __tablename__ = "vault_entries"

    sealed: Mapped[bytes] = mapped_column(primary_key=True)
    was_used: Mapped[bool] = mapped_column(default=False)
    """Whether a row has been seen to hold it."""
    created_at: Mapped[datetime] = mapped_column(default=now)
