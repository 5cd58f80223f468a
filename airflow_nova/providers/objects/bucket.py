"""Objects under one prefix of an S3 bucket."""

from __future__ import annotations

import errno
import random
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.objects.folder import FolderObjects
from airflow_nova.providers.objects.protocol import Entry
from airflow_nova.providers.objects.s3_client import s3_client, split_location
from airflow_nova.providers.storage_faults import reporting_storage_faults

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client
    from mypy_boto3_s3.type_defs import GetObjectOutputTypeDef

_IN_MEMORY_BYTES = 8 << 20
_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")
_RACES = 50


class BucketObjects:
    def __init__(self, location: str, endpoint: str, scratch_dir: Path) -> None:
        self._bucket, self._prefix = split_location(location)
        self._endpoint = endpoint
        self._scratch_dir = scratch_dir
        self._copies = FolderObjects(scratch_dir / "objects")

    def address(self, key: str) -> str:
        return f"s3://{self._bucket}/{self._prefix}{key}"

    def exists(self, key: str) -> bool:
        # The answer to a HEAD would not tell a missing object from a missing bucket.
        with self._s3() as s3:
            listed = s3.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix + key, MaxKeys=1)
        return any(found["Key"] == self._prefix + key for found in listed.get("Contents", []))

    def read(self, key: str) -> bytes:
        with self._s3() as s3:
            return self._get(s3, key)["Body"].read()

    def read_if_exists(self, key: str) -> bytes | None:
        try:
            return self.read(key)
        except FileNotFoundError:
            return None

    def path(self, key: str) -> Path:
        if not self._copies.exists(key):
            with self._s3() as s3:
                self._copies.write(key, self._get(s3, key)["Body"].iter_chunks(_IN_MEMORY_BYTES))
        return self._copies.path(key)

    def write(self, key: str, chunks: Iterable[bytes]) -> None:
        with reporting_storage_faults():
            self._scratch_dir.mkdir(parents=True, exist_ok=True)
            with SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(self._scratch_dir)) as body:
                for chunk in chunks:
                    body.write(chunk)
                body.seek(0)
                with self._s3() as s3:
                    s3.put_object(Bucket=self._bucket, Key=self._prefix + key, Body=body)

    def change(self, key: str, change: Callable[[bytes], bytes]) -> bytes:
        mark, before = {"change": uuid.uuid4().hex}, b""
        with self._s3() as s3:
            for race in range(_RACES):
                try:
                    found = self._get(s3, key)
                    content = found["Body"].read()
                    # Its answer was lost, and boto3's second try was refused for the first one's sake.
                    if mark["change"] in found["Metadata"].values():
                        return before
                    before = content
                    condition: dict[str, Any] = {"IfMatch": found["ETag"]}
                except FileNotFoundError:
                    before, condition = b"", {"IfNoneMatch": "*"}
                try:
                    if (after := change(before)) != before:
                        s3.put_object(
                            Bucket=self._bucket,
                            Key=self._prefix + key,
                            Body=after,
                            Metadata=mark,
                            **condition,
                        )
                    return before
                except s3.exceptions.ClientError as error:
                    if error.response["Error"]["Code"] not in _LOST_RACE:
                        raise
                time.sleep(random.uniform(0, race / 100))
        raise UnavailableError(f"other writers keep changing {self.address(key)}; try again")

    def delete(self, key: str) -> None:
        with self._s3() as s3:
            s3.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def delete_under(self, folder: str) -> None:
        for key, _ in list(self.under(folder)):
            self.delete(key)

    def under(self, folder: str) -> Iterator[Entry]:
        prefix = self._prefix + f"{folder.rstrip('/')}/".lstrip("/")
        with self._s3() as s3:
            for page in s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, Prefix=prefix):
                for found in page.get("Contents", []):
                    if not found["Key"].endswith("/"):
                        yield Entry(found["Key"].removeprefix(self._prefix), found["LastModified"])

    def _get(self, s3: S3Client, key: str) -> GetObjectOutputTypeDef:
        try:
            return s3.get_object(Bucket=self._bucket, Key=self._prefix + key)
        except s3.exceptions.NoSuchKey:
            raise FileNotFoundError(errno.ENOENT, "No such object", self.address(key)) from None

    def _s3(self) -> AbstractContextManager[S3Client]:
        return s3_client(self._endpoint, f"the object store at s3://{self._bucket}")
