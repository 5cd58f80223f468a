"""A table's manifest, and the folder that it and the table's objects lie in."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, TypeVar

import msgspec
from botocore.exceptions import ClientError
from msgspec import Struct

from airflow_nova.errors import ConfigError, DataError
from airflow_nova.providers.s3 import Bucket, code_of
from airflow_nova.providers.s3_sink.bounds import Bounds
from airflow_nova.providers.sink_receipt import Receipt, lost_race

OWN_FOLDER = "_nova"
"""Hive, Spark, Trino and Athena pass over a folder that starts with an underscore."""
_MANIFEST = f"{OWN_FOLDER}/manifest.json"
_DELETES_AT_ONCE = 1000
_T = TypeVar("_T")


class DataObject(Struct, frozen=True):
    key: str
    rows: int
    bytes: int
    sha256: str
    bounds: Bounds


class Page(Struct, frozen=True):
    """An object that lists older data objects, so that the manifest stays small."""

    key: str
    rows: int
    bounds: Bounds


class Intent(Struct, frozen=True):
    """A commit under way. It can land only while this is in the manifest."""

    token: str
    keys: tuple[str, ...]
    started: float
    checkpoint: str
    """The digest of the one that it follows."""
    write_id: str | None


class Manifest(Struct, frozen=True):
    """Keys are relative to the table's folder."""

    version: Literal[1] = 1
    columns: dict[str, str] = {}
    """For people."""
    arrow_schema: str | None = None
    """None until the first commit."""
    pages: tuple[Page, ...] = ()
    objects: tuple[DataObject, ...] = ()
    receipt: Receipt = Receipt()
    intents: tuple[Intent, ...] = ()
    garbage: tuple[str, ...] = ()
    """Objects that are no longer live, and may not have been deleted yet."""


@dataclass(frozen=True)
class Folder:
    bucket: Bucket
    prefix: str
    """With a slash at its end."""
    label: str

    def place(self, key: str) -> dict[str, Any]:
        return {"Bucket": self.bucket.name, "Key": self.prefix + key}

    def read(self) -> tuple[Manifest, str | None]:
        """With its ETag, if it exists."""
        return self._get(_MANIFEST, Manifest) or (Manifest(), None)

    def swap(self, manifest: Manifest, etag: str | None) -> str | None:
        """The new ETag, or None if the manifest is no longer the one that was read."""
        with self.bucket.translated(self.label):
            try:
                return self._put(_MANIFEST, manifest, **{"IfMatch": etag} if etag else {"IfNoneMatch": "*"})
            except ClientError as error:
                if code_of(error) in ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"):
                    return None
                raise

    def write_page(self, key: str, objects: Iterable[DataObject]) -> None:
        with self.bucket.translated(self.label):
            self._put(key, list(objects))

    def objects(
        self, manifest: Manifest, is_wanted: Callable[[Page | DataObject], bool] = lambda _: True
    ) -> Iterator[DataObject]:
        for page in filter(is_wanted, manifest.pages):
            if (found := self._get(page.key, list[DataObject])) is None:
                raise self.missing(page.key, manifest)
            yield from filter(is_wanted, found[0])
        yield from filter(is_wanted, manifest.objects)

    def listed_keys(self, manifest: Manifest) -> list[str]:
        """Those of a page that is gone are unknown."""
        pages = (self._get(page.key, list[DataObject]) for page in manifest.pages)
        paged = [each for found in pages if found for each in found[0]]
        return [each.key for each in (*paged, *manifest.objects)] + [page.key for page in manifest.pages]

    def missing(self, key: str, manifest: Manifest) -> Exception:
        if self.read()[0].receipt.commits != manifest.receipt.commits:
            return lost_race(self.label)
        return self.damaged(key, "is gone")

    def damaged(self, key: str, problem: str) -> DataError:
        return DataError(
            f"{self.label}: {self.prefix}{key} is in the manifest, but {problem}; "
            "restore it, or load the table anew with `--reload`"
        )

    def delete(self, keys: Iterable[str]) -> None:
        remaining = iter(keys)
        with self.bucket.translated(self.label):
            while some := list(islice(remaining, _DELETES_AT_ONCE)):
                answer = self.bucket.client.delete_objects(
                    Bucket=self.bucket.name,
                    Delete={"Objects": [{"Key": self.prefix + key} for key in some], "Quiet": True},
                )
                for failure in answer.get("Errors", ()):
                    raise ConfigError(
                        f"{self.label}: {failure['Key']} is no longer live, but deleting it gave "
                        f"{failure['Code']}; let the connection's keys delete objects there"
                    )

    def _put(self, key: str, content: object, **condition: Any) -> str:
        body = json.dumps(msgspec.to_builtins(content), separators=(",", ":")).encode()
        put = self.bucket.client.put_object
        return put(**self.place(key), Body=body, ContentType="application/json", **condition)["ETag"]

    def _get(self, key: str, kind: type[_T]) -> tuple[_T, str] | None:
        with self.bucket.translated(self.label):
            try:
                found = self.bucket.client.get_object(**self.place(key))
            except ClientError as error:
                if code_of(error) == "NoSuchKey":
                    return None
                raise
            content = found["Body"].read()
        try:
            return msgspec.convert(json.loads(content), kind), found["ETag"]
        except (ValueError, msgspec.ValidationError) as error:
            raise DataError(
                f"{self.label}: {self.prefix}{key} is not as Nova wrote it ({error}); "
                "restore it, or delete the table's folder"
            ) from None
