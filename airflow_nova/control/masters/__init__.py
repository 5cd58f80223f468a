"""Builds a source from a brief, keeps what was previewed, and creates exactly that."""

from airflow_nova.control.masters.service import Masters, SourcePreview

__all__ = ["Masters", "SourcePreview"]
