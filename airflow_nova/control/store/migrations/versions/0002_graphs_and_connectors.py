"""Graphs and connectors."""

import uuid

import sqlalchemy as sa
from alembic import op

from airflow_nova.control.store.column_types import INTEGER, JSON, TEXT

revision = "0002"
down_revision = "0001"

_CARRIED_OVER = (
    "scope, owner, name, type, config, secret, secret_keys, usable_by, version, last_rotated, "
    "break_glass, guarded"
)


def upgrade() -> None:
    for column in (
        sa.Column("title", TEXT),
        sa.Column("notify", JSON, server_default="[]", nullable=False),
        sa.Column("workers", JSON),
        sa.Column("changed_by", TEXT),
        sa.Column("deleted_by", TEXT),
    ):
        op.add_column("pipelines", column)
    op.add_column("versions", sa.Column("graph", JSON))
    _give_connections_ids()


def _give_connections_ids() -> None:
    op.rename_table("connections", "old_connections")
    if op.get_bind().dialect.name == "postgresql":  # There, a key's name is the whole schema's.
        op.drop_constraint("pk_connections", "old_connections")
    op.create_table(
        "connections",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("title", TEXT),
        sa.Column("kind", TEXT),
        sa.Column("settings", JSON),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("config", JSON, nullable=False),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.Column("secret_keys", JSON, server_default="[]", nullable=False),
        sa.Column("secret_refs", JSON, server_default="{}", nullable=False),
        sa.Column("usable_by", JSON, server_default="[]", nullable=False),
        sa.Column("version", INTEGER, server_default="1", nullable=False),
        sa.Column("last_rotated", sa.DateTime()),
        sa.Column("break_glass", JSON),
        sa.Column("guarded", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("created_at", sa.DateTime()),
        sa.Column("created_by", TEXT),
        sa.Column("changed_at", sa.DateTime()),
        sa.Column("changed_by", TEXT),
        sa.Column("deleted_at", sa.DateTime()),
        sa.Column("deleted_by", TEXT),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_connections")),
    )
    op.create_index(
        "ix_connections_live_name",
        "connections",
        ["scope", "owner", "name"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    store = op.get_bind()
    copy = sa.text(
        f"INSERT INTO connections (id, {_CARRIED_OVER}) SELECT :id, {_CARRIED_OVER} FROM old_connections "
        "WHERE scope = :scope AND owner = :owner AND name = :name"
    )
    for key in store.execute(sa.text("SELECT scope, owner, name FROM old_connections")).mappings().all():
        store.execute(copy, {**key, "id": str(uuid.uuid4())})
    op.drop_table("old_connections")
