"""The conflicts that a caller can tell apart, as each has its own way out."""

from airflow_nova.errors import ConflictError


class AlreadyExistsError(ConflictError):
    """Update the one that is there."""


class StaleError(ConflictError):
    """Someone else changed it first. Read it again, then repeat the edit."""
