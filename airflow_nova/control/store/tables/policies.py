"""Policies, and where the attributes that they name come from."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.column_types import JSON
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
    mapped: Mapped[list[list[str]]] = mapped_column(JSON, default=list)
    """The source, the element and the column of each of main's mappings to an element that it masks."""
    updated_by: Mapped[str]
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)


class EarlierEdgeRow(Row):
    """Lineage from before Nova recorded origins. The first start turns it into those, and deletes it."""

    __tablename__ = "earlier_edges"

    id: Mapped[int] = mapped_column(primary_key=True)
    input_namespace: Mapped[str]
    input_name: Mapped[str]
    output_namespace: Mapped[str]
    output_name: Mapped[str]
    columns: Mapped[list[list[str]]] = mapped_column(JSON)
    complete: Mapped[bool]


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
