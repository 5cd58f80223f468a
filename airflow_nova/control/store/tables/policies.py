"""Policies, and where the attributes that they name come from."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.tables.base import Json, Row, now


class PolicyRow(Row):
    __tablename__ = "policies"

    scope: Mapped[str] = mapped_column(primary_key=True)
    """What keeps it: the API, one deploy of a bundle, or a project's main branch."""
    name: Mapped[str] = mapped_column(primary_key=True)
    owner_group: Mapped[str]
    definition: Mapped[Json]
    author_is_bound: Mapped[bool] = mapped_column(default=False)
    is_retired: Mapped[bool] = mapped_column(default=False)
    """Its project is gone, and the tables that it wrote are not."""
    updated_by: Mapped[str]
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)


class MembershipRow(Row):
    __tablename__ = "membership_attributes"

    sub: Mapped[str] = mapped_column(primary_key=True)
    owner_group: Mapped[str] = mapped_column(primary_key=True)
    attributes: Mapped[Json]


class AttributeProviderRow(Row):
    __tablename__ = "attribute_providers"

    owner_group: Mapped[str] = mapped_column(primary_key=True)
    url: Mapped[str]
    path: Mapped[str]
    cache_seconds: Mapped[int]
    header_names: Mapped[list[str]]
    sealed_headers: Mapped[bytes]
