"""Graphs and connectors."""

import uuid

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_CARRIED_OVER = (
    "scope, owner, name, type, config, secret, secret_keys, usable_by, version, last_rotated, "
    "break_glass, guarded"
)


def upgrade() -> None:
    for column in (
        sa.Column("title", sa.String()),
        sa.Column("notify", sa.JSON(), server_default="[]", nullable=False),
        sa.Column("workers", sa.JSON()),
        sa.Column("changed_by", sa.String()),
        sa.Column("deleted_by", sa.String()),
    ):
        op.add_column("pipelines", column)
    op.add_column("versions", sa.Column("graph", sa.JSON()))
    _give_connections_ids()


def _give_connections_ids() -> None:
    op.rename_table("connections", "old_connections")
    op.create_table(
        "connections",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("scope", sa.String(), nullable=False),
        sa.Column("owner", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("title", sa.String()),
        sa.Column("kind", sa.String()),
        sa.Column("settings", sa.JSON()),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("config", sa.JSON(), nullable=False),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.Column("secret_keys", sa.JSON(), server_default="[]", nullable=False),
        sa.Column("secret_refs", sa.JSON(), server_default="{}", nullable=False),
        sa.Column("usable_by", sa.JSON(), server_default="[]", nullable=False),
        sa.Column("version", sa.Integer(), server_default="1", nullable=False),
        sa.Column("last_rotated", sa.DateTime()),
        sa.Column("break_glass", sa.JSON()),
        sa.Column("guarded", sa.Boolean(), server_default=sa.text("0"), nullable=False),
        sa.Column("created_at", sa.DateTime()),
        sa.Column("created_by", sa.String()),
        sa.Column("changed_at", sa.DateTime()),
        sa.Column("changed_by", sa.String()),
        sa.Column("deleted_at", sa.DateTime()),
        sa.Column("deleted_by", sa.String()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_connections")),
    )
    op.create_index(
        "ix_connections_live_name",
        "connections",
        ["scope", "owner", "name"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL"),
    )
    store = op.get_bind()
    copy = sa.text(
        f"INSERT INTO connections (id, {_CARRIED_OVER}) SELECT :id, {_CARRIED_OVER} FROM old_connections "
        "WHERE scope = :scope AND owner = :owner AND name = :name"
    )
    for key in store.execute(sa.text("SELECT scope, owner, name FROM old_connections")).mappings().all():
        store.execute(copy, {**key, "id": str(uuid.uuid4())})
    op.drop_table("old_connections")
