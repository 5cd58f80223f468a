"""The API servers that share the store."""

from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from airflow_nova.control.store.tables.base import Row, now


class ServerRow(Row):
    __tablename__ = "servers"

    name: Mapped[str] = mapped_column(primary_key=True)
    joined_at: Mapped[datetime] = mapped_column(default=now)
    seen_at: Mapped[datetime]
