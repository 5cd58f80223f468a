"""Builds a source from a brief, keeps what was previewed, and creates exactly that."""

from airflow_nova.control.masters.service import Masters, Preview

__all__ = ["Masters", "Preview"]
