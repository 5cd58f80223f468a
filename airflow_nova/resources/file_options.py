"""How to read a data file, where the file itself does not say."""

from airflow_nova.resources.base import Model


class FileOptions(Model):
    table: str | None = None
    """Gather every matching file into this one table, instead of a table per file."""
