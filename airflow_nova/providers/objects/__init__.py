"""Where manifests, deployed files and executed notebooks are kept."""

from airflow_nova.providers.objects.folder import FolderObjects, write_atomically

__all__ = ["FolderObjects", "write_atomically"]
