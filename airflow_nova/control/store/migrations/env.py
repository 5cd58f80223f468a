"""Alembic's entry point. `Store` supplies the connection."""

from alembic import context

from airflow_nova.control.store.tables import Row

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Row.metadata, render_as_batch=True
)
with context.begin_transaction():
    context.run_migrations()
