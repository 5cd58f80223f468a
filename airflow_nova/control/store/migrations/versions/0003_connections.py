"""Scopes, rotation and break-glass for connections."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("connections", sa.Column("secret_keys", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("connections", sa.Column("usable_by", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("connections", sa.Column("version", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("connections", sa.Column("last_rotated", sa.DateTime()))
    op.add_column("connections", sa.Column("break_glass", sa.JSON(none_as_null=True)))
    op.add_column(
        "connections", sa.Column("guarded", sa.Boolean(), nullable=False, server_default=sa.false())
    )
