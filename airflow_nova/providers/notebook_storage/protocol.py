"""What every notebook storage does."""

from typing import Protocol

from airflow_nova.resources.notebook_views import NotebookVersion


class NotebookStorage(Protocol):
    """A version never changes, and its id is never used again. Callers check groups and names first."""

    def add(self, group: str, name: str, content: bytes, uploaded_by: str) -> str:
        """The id of the new version."""

    def read(self, group: str, name: str, version: str) -> bytes | None: ...

    def versions(self, group: str, name: str, most: int) -> list[NotebookVersion]:
        """Newest first."""

    def latest(self, group: str) -> dict[str, NotebookVersion]:
        """The newest version of each of the group's notebooks, by name."""

    def delete(self, group: str, name: str) -> int:
        """Remove every version for good, and say how many there were."""
