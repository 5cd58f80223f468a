"""Data files as a source: CSV, JSON, JSON Lines, Parquet and spreadsheets."""

from airflow_nova.providers.files.folder import folder_files
from airflow_nova.providers.files.source import FileSource

__all__ = ["FileSource", "folder_files"]
