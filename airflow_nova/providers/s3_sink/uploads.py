"""Stages objects as multipart uploads, which no listing shows until the commit completes them."""

from __future__ import annotations

import hashlib
import io
import re
import secrets
from base64 import b64encode
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from airflow_nova.providers.s3_sink.bounds import Bounds, bounds_of, merged
from airflow_nova.providers.s3_sink.formats import Format
from airflow_nova.providers.s3_sink.manifest import DataObject, Folder
from airflow_nova.providers.sink_values.casts import Blame, conformed, slices

PART_BYTES = 8 * 2**20
OBJECT_BYTES = 256 * 2**20
ABANDONED_AFTER = timedelta(days=3)
_PARTS_IN_FLIGHT = 3
_STAMP = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(r"/(\d{8}T\d{6}Z)-([0-9a-f]{16})-[0-9a-f]{8}\.[a-z.]+$")


class Piece(NamedTuple):
    object: DataObject
    upload_id: str
    etags: list[str]

    def complete(self, folder: Folder) -> None:
        parts: Any = [{"PartNumber": at, "ETag": etag} for at, etag in enumerate(self.etags, 1)]
        with folder.bucket.translated(folder.label):
            folder.bucket.client.complete_multipart_upload(
                **folder.place(self.object.key), UploadId=self.upload_id, MultipartUpload={"Parts": parts}
            )


@dataclass(frozen=True)
class Uploader:
    folder: Folder
    format: Format
    schema: pa.Schema
    partition: str
    started: datetime
    token: str

    def write(self, batches: Iterable[pa.RecordBatch]) -> list[Piece]:
        blame = Blame(self.folder.label)
        remaining = (conformed(batch, self.schema, blame) for batch in slices(batches))
        with ThreadPoolExecutor(_PARTS_IN_FLIGHT) as threads:
            return [self._upload(chain([first], remaining), blame, threads) for first in remaining]

    def _upload(self, batches: Iterator[pa.RecordBatch], blame: Blame, threads: ThreadPoolExecutor) -> Piece:
        """Takes batches until the object is full."""
        name = f"{self.started:{_STAMP}}-{self.token}-{secrets.token_hex(4)}.{self.format.extension}"
        key = f"{self.partition}/{name}".lstrip("/")
        upload, rows = _Upload(self.folder, key, threads), 0
        bounds: Bounds = {}
        with self.format.writer(upload, self.schema, blame) as add:
            for batch in batches:
                add(batch)
                rows, bounds = rows + len(batch), merged([bounds, bounds_of(batch)])
                upload.send(at_least=PART_BYTES)
                if upload.size >= OBJECT_BYTES:
                    break
        upload.send(at_least=1)
        etags = [part.result() for part in upload.parts]
        return Piece(DataObject(key, rows, upload.size, upload.hash.hexdigest(), bounds), upload.id, etags)

    def abort_leftovers(self) -> None:
        """This write's uploads, and those that a write of days ago left behind."""
        bucket, oldest = self.folder.bucket, f"{datetime.now(UTC) - ABANDONED_AFTER:{_STAMP}}"
        with bucket.translated(self.folder.label):
            pages = bucket.client.get_paginator("list_multipart_uploads")
            for page in pages.paginate(Bucket=bucket.name, Prefix=self.folder.prefix):
                for upload in page.get("Uploads", ()):
                    name = _NAME.search(upload["Key"])
                    if name and (name[2] == self.token or name[1] < oldest):
                        bucket.client.abort_multipart_upload(
                            Bucket=bucket.name, Key=upload["Key"], UploadId=upload["UploadId"]
                        )


class _Upload(io.RawIOBase):
    """Writing only buffers, so that no error of the store's has to pass through Arrow's writers."""

    def __init__(self, folder: Folder, key: str, threads: ThreadPoolExecutor) -> None:
        self._folder, self._place, self._threads = folder, folder.place(key), threads
        self._buffer = bytearray()
        self.hash = hashlib.sha256()
        self.size = 0
        self.parts: list[Future[str]] = []
        with folder.bucket.translated(folder.label):
            self.id = folder.bucket.client.create_multipart_upload(**self._place)["UploadId"]

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._buffer += data
        self.size += len(data)
        return len(data)

    def send(self, at_least: int) -> None:
        """In parts of one size but for the last, as some stores demand."""
        while len(self._buffer) >= at_least:
            if len(self.parts) >= _PARTS_IN_FLIGHT:
                self.parts[-_PARTS_IN_FLIGHT].result()
            part = bytes(self._buffer[:PART_BYTES])
            del self._buffer[:PART_BYTES]
            self.hash.update(part)
            self.parts.append(self._threads.submit(self._send, len(self.parts) + 1, part))

    def _send(self, number: int, part: bytes) -> str:
        bucket, md5 = self._folder.bucket, b64encode(hashlib.md5(part, usedforsecurity=False).digest())
        with bucket.translated(self._folder.label):
            return bucket.client.upload_part(
                **self._place, UploadId=self.id, PartNumber=number, Body=part, ContentMD5=md5.decode()
            )["ETag"]
