"""Which folder or bucket holds what."""

from pathlib import Path

from airflow_nova.errors import ConfigError
from airflow_nova.providers.objects.bucket import BucketObjects
from airflow_nova.providers.objects.folder import FolderObjects
from airflow_nova.providers.objects.protocol import Objects
from airflow_nova.settings import Settings


def open_objects(settings: Settings) -> Objects:
    """What only the server writes, and tasks read."""
    if not settings.objects_location:
        return FolderObjects(settings.objects_dir)
    if not settings.objects_location.startswith("s3://"):
        raise ConfigError(
            f"[nova] objects_location is {settings.objects_location!r}; give s3://bucket/prefix"
        )
    return BucketObjects(settings.objects_location, settings.s3_endpoint, settings.scratch_dir)


def open_local_records(settings: Settings) -> Objects:
    """For the results of tasks that no server started, which a retry on another machine must find."""
    return open_lake_objects(settings, "_tasks") if settings.objects_location else open_objects(settings)


def open_lake_objects(settings: Settings, folder: str) -> Objects:
    """What whoever writes tables writes beside them. `folder` starts with `_`, as no catalog's name does."""
    if not (settings.objects_location and (settings.lake_location or settings.catalog_url)):
        return FolderObjects(settings.lake_dir / folder)
    location = f"{settings.lake_location.rstrip('/')}/{folder}"
    if location.startswith("s3://"):
        return BucketObjects(location, settings.s3_endpoint, settings.scratch_dir)
    if not Path(settings.lake_location).is_absolute():
        raise ConfigError(
            "[nova] objects_location and catalog_url need a lake_location that every machine shares, for "
            "views and the origins of tables; give s3://bucket/prefix"
        )
    return FolderObjects(Path(location))
