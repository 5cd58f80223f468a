"""The store's tables. A change here needs a migration, and a test compares the two."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, DateTime, Dialect, ForeignKey, Index, MetaData, TypeDecorator, text
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Json = dict[str, Any]


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite drops the zone, so it is put back on the way out."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )
    type_annotation_map: ClassVar = {datetime: UtcDateTime, Json: JSON(none_as_null=True), list[str]: JSON}


class PipelineRow(Row):
    """What changes in place. Deletion is soft, and frees the name."""

    __tablename__ = "pipelines"
    __table_args__ = (
        Index("ix_pipelines_live_name", "name", unique=True, sqlite_where=text("deleted_at IS NULL")),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    owner_group: Mapped[str]
    description: Mapped[str]
    schedule: Mapped[Json | None]
    schedule_since: Mapped[datetime]
    options: Mapped[Json]
    version: Mapped[int]
    revision: Mapped[int]
    """Counts every change, so that an editor can tell when someone else got there first."""
    manifest: Mapped[str]
    loaded_manifest: Mapped[str | None]
    """The one that Airflow was last seen to have read."""
    writes: Mapped[list[str]]
    deployment: Mapped[Json | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]
    changed_at: Mapped[datetime]
    deleted_at: Mapped[datetime | None]


class VersionRow(Row):
    """Never changed once written."""

    __tablename__ = "versions"

    pipeline_id: Mapped[str] = mapped_column(ForeignKey("pipelines.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    definition: Mapped[Json]
    """The pipeline's tasks, params and files."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    created_by: Mapped[str]


class RunRow(Row):
    """A run's state is Airflow's. The store adds the version it ran and what its tasks did."""

    __tablename__ = "runs"
    __table_args__ = (Index(None, "pipeline_id", "run_id", unique=True),)

    id: Mapped[int] = mapped_column(primary_key=True)
    pipeline_id: Mapped[str] = mapped_column(ForeignKey("pipelines.id"))
    run_id: Mapped[str]
    version: Mapped[int]
    started_at: Mapped[datetime] = mapped_column(default=now)


class AttemptRow(Row):
    __tablename__ = "attempts"

    run: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    task: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    version: Mapped[int]
    result: Mapped[Json | None]
    """None while it runs, and for good if it was killed."""


class DeployRow(Row):
    """Each deploy that changed something, whole, so that it can be applied again."""

    __tablename__ = "deploys"
    __table_args__ = (Index(None, "bundle", "target"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    owner_group: Mapped[str]
    bundle: Mapped[str]
    target: Mapped[str]
    developer: Mapped[str]
    """Whose development deploy this is; empty in production."""
    request: Mapped[Json]
    rolled_back: Mapped[bool] = mapped_column(default=False)
    deployed_by: Mapped[str]
    deployed_at: Mapped[datetime] = mapped_column(default=now)


class PrincipalRow(Row):
    __tablename__ = "principals"

    name: Mapped[str] = mapped_column(primary_key=True)
    owner_group: Mapped[str]
    purpose: Mapped[str] = mapped_column(default="pipeline")
    ready: Mapped[bool] = mapped_column(default=True)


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


class AuditRow(Row):
    """Append-only: triggers refuse updates and deletes."""

    __tablename__ = "audit"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now)
    actor: Mapped[str]
    action: Mapped[str] = mapped_column(index=True)
    subject: Mapped[str]
    outcome: Mapped[str]
    detail: Mapped[Json]


class RateSlotRow(Row):
    __tablename__ = "rate_slots"
    __table_args__ = (Index(None, "sub", "action"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    sub: Mapped[str]
    action: Mapped[str]
    expires_at: Mapped[datetime]
