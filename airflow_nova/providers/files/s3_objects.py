"""The objects of a bucket, as remote files."""

import re
from functools import partial
from itertools import takewhile
from pathlib import PurePosixPath
from typing import BinaryIO

from botocore.exceptions import ClientError

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.files.remote import open_remote
from airflow_nova.providers.s3 import Bucket, code_of
from airflow_nova.resources.connection import Connection


class S3Objects:
    downloads_at_once = 8

    def __init__(self, connection: Connection) -> None:
        self._bucket = Bucket(connection)

    def close(self) -> None:
        self._bucket.client.close()

    def listing(self, pattern: str) -> dict[str, str]:
        """Only below the folders that the pattern spells out, as a bucket may hold billions."""
        parts = PurePosixPath(pattern).parts
        folders = list(takewhile(lambda part: not re.search(r"[*?\[]", part), parts[:-1]))
        is_flat = len(parts) == len(folders) + 1 and "**" not in parts
        with self._bucket.translated(pattern):
            pages = self._bucket.client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket.name,
                Prefix="".join(f"{folder}/" for folder in folders),
                Delimiter="/" if is_flat else "",
            )
            found = (each for page in pages for each in page.get("Contents", ()))
            return {each["Key"]: each["ETag"] for each in found if not each["Key"].endswith("/")}

    def download(self, name: str, version: str, into: BinaryIO) -> None:
        with self._bucket.translated(name):
            try:
                answer = self._bucket.client.get_object(Bucket=self._bucket.name, Key=name, IfMatch=version)
            except ClientError as error:
                if code_of(error) in ("PreconditionFailed", "NoSuchKey"):
                    raise UnavailableError(f"{name}: it changed while the load ran; run again") from None
                raise
            into.writelines(answer["Body"].iter_chunks(1 << 20))


open_source = partial(open_remote, S3Objects)
