"""Where published notebooks are kept: a versioned folder, or a versioned S3 bucket."""

from airflow_nova.providers.notebook_storage.bucket import BucketStorage
from airflow_nova.providers.notebook_storage.folder import FolderStorage
from airflow_nova.providers.notebook_storage.protocol import NotebookStorage
from airflow_nova.settings import Settings

__all__ = ["NotebookStorage", "open_notebook_storage"]


def open_notebook_storage(settings: Settings) -> NotebookStorage:
    if settings.notebook_bucket:
        return BucketStorage(settings.notebook_bucket, settings.s3_endpoint)
    if settings.objects_location:
        return BucketStorage(f"{settings.objects_location.rstrip('/')}/notebooks", settings.s3_endpoint)
    return FolderStorage(settings.home / "notebooks")
