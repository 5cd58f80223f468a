"""An S3 bucket with versioning on. A notebook is the object `<prefix>/<group>/<name>`."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from airflow_nova.errors import NotConfiguredError
from airflow_nova.providers.objects.s3_client import s3_client, split_location
from airflow_nova.resources.notebook_views import NotebookVersion
from airflow_nova.resources.object_keys import digest_of

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import ListObjectVersionsOutputTypeDef, ObjectVersionTypeDef

_NOT_CONFIGURED = "notebook storage is not configured"
# Amazon answers InvalidArgument to an id of the wrong form, and MethodNotAllowed to a delete marker's.
_NO_SUCH_VERSION = ("NoSuchKey", "NoSuchVersion", "InvalidArgument", "MethodNotAllowed")
_PARALLEL_REQUESTS = 8


class BucketStorage:
    _s3: S3Client

    def __init__(self, location: str, endpoint: str) -> None:
        self._bucket, self._prefix = split_location(location)
        self._endpoint = endpoint

    def add(self, group: str, name: str, content: bytes, uploaded_by: str) -> str:
        # Metadata travels in headers, which hold only ASCII.
        metadata = {"uploaded-by": quote(uploaded_by), "sha256": digest_of(content)}
        with self._versioned_bucket():
            return self._s3.put_object(
                Bucket=self._bucket,
                Key=self._key(group, name),
                Body=content,
                ContentType="application/x-ipynb+json",
                Metadata=metadata,
            )["VersionId"]

    def read(self, group: str, name: str, version: str) -> bytes | None:
        with self._versioned_bucket():
            try:
                found = self._s3.get_object(
                    Bucket=self._bucket, Key=self._key(group, name), VersionId=version
                )
            except self._s3.exceptions.ClientError as error:
                if error.response["Error"]["Code"] in _NO_SUCH_VERSION:
                    return None
                raise
            return found["Body"].read()

    def versions(self, group: str, name: str, most: int) -> list[NotebookVersion]:
        key = self._key(group, name)
        with self._versioned_bucket():
            return self._describe(list(islice((v for v in self._listed(key) if v["Key"] == key), most)))

    def latest(self, group: str) -> dict[str, NotebookVersion]:
        prefix = self._key(group, "")
        newest: dict[str, ObjectVersionTypeDef] = {}
        with self._versioned_bucket():
            for version in self._listed(prefix):
                newest.setdefault(version["Key"].removeprefix(prefix), version)
            return dict(zip(newest, self._describe(list(newest.values())), strict=True))

    def delete(self, group: str, name: str) -> int:
        key = self._key(group, name)
        with self._versioned_bucket():
            pages = list(self._pages(key))
            versions = [v["VersionId"] for page in pages for v in page.get("Versions", []) if v["Key"] == key]
            markers = [
                m["VersionId"] for page in pages for m in page.get("DeleteMarkers", []) if m["Key"] == key
            ]
            # Oldest first, so that a delete which stops halfway does not make an old version the newest.
            for version in [*reversed(versions), *markers]:
                self._s3.delete_object(Bucket=self._bucket, Key=key, VersionId=version)
        return len(versions)

    def _key(self, group: str, name: str) -> str:
        return f"{self._prefix}{group}/{name}"

    def _pages(self, prefix: str) -> Iterator[ListObjectVersionsOutputTypeDef]:
        return iter(
            self._s3.get_paginator("list_object_versions").paginate(Bucket=self._bucket, Prefix=prefix)
        )

    def _listed(self, prefix: str) -> Iterator[ObjectVersionTypeDef]:
        """By key, then newest first."""
        return (version for page in self._pages(prefix) for version in page.get("Versions", []))

    def _describe(self, versions: list[ObjectVersionTypeDef]) -> list[NotebookVersion]:
        def describe(version: ObjectVersionTypeDef) -> NotebookVersion:
            head = self._s3.head_object(
                Bucket=self._bucket, Key=version["Key"], VersionId=version["VersionId"]
            )
            metadata = {key.lower(): value for key, value in head["Metadata"].items()}
            return NotebookVersion(
                object_version=version["VersionId"],
                size=version["Size"],
                uploaded_at=version["LastModified"],
                # An object that another program wrote has neither.
                uploaded_by=unquote(metadata.get("uploaded-by", "")),
                sha256=metadata.get("sha256", ""),
            )

        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            return list(pool.map(describe, versions))

    @contextmanager
    def _versioned_bucket(self) -> Iterator[None]:
        """Asks each time: with versioning suspended, a publish would overwrite a pinned version."""
        with s3_client(self._endpoint, "the notebook store", _NOT_CONFIGURED) as s3:
            if s3.get_bucket_versioning(Bucket=self._bucket).get("Status") != "Enabled":
                raise NotConfiguredError(
                    f"{_NOT_CONFIGURED}: the bucket {self._bucket} keeps no versions; turn versioning on"
                )
            self._s3 = s3
            yield
