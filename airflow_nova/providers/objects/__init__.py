"""Where manifests, deployed files and executed notebooks are kept: a folder, or an S3 bucket."""

from airflow_nova.providers.objects.folder import FolderObjects, write_atomically
from airflow_nova.providers.objects.locations import open_lake_objects, open_local_records, open_objects
from airflow_nova.providers.objects.protocol import Objects

__all__ = [
    "FolderObjects",
    "Objects",
    "open_lake_objects",
    "open_local_records",
    "open_objects",
    "write_atomically",
]
