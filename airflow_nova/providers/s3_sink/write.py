"""Commits a write: declares its objects in the manifest, completes them, and then makes them live.

Whatever a killed commit leaves in the bucket is so named in the manifest, for a later one to delete.
"""

from __future__ import annotations

import logging
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
from msgspec.structs import replace

from airflow_nova.errors import CommitUnknownError, NovaError, UnavailableError
from airflow_nova.providers.s3_sink.bounds import merged
from airflow_nova.providers.s3_sink.manifest import OWN_FOLDER, Folder, Intent, Manifest, Page
from airflow_nova.providers.s3_sink.uploads import Piece, Uploader
from airflow_nova.providers.sink import LostRaceError
from airflow_nova.providers.sink_receipt import digest, lost_race
from airflow_nova.providers.sink_values.kinds import widened
from airflow_nova.providers.sink_values.schemas import packed, unpacked

log = logging.getLogger(__name__)
PAGE_OBJECTS = 100
INTENT_SECONDS = 3600
_TURNS = 50
_UNANSWERED_TURNS = 3


def schema_after(label: str, manifest: Manifest, schema: pa.Schema, *, is_replace: bool) -> pa.Schema:
    held = unpacked(manifest.arrow_schema) if manifest.arrow_schema and not is_replace else ()
    kinds = {field.name: field.type for field in held}
    for field in schema:
        kinds[field.name] = widened(label, field.name, kinds.get(field.name, field.type), field.type)
    return pa.schema(kinds)


@contextmanager
def tidying(label: str) -> Iterator[None]:
    try:
        yield
    except NovaError as error:
        log.warning("Could not tidy up after writing %s; a later load tries again: %s", label, error)


@dataclass
class S3Write:
    target: Uploader
    opened_at: str
    """The checkpoint."""
    is_replace: bool
    write_id: str | None

    @property
    def _folder(self) -> Folder:
        return self.target.folder

    def commit(self, pieces: Sequence[Piece], checkpoint: str) -> int:
        folder = self._folder
        keys = tuple(piece.object.key for piece in pieces)
        self._change(lambda manifest: self._declared(manifest, keys))
        try:
            for piece in pieces:
                piece.complete(folder)
            landed = self._change(lambda manifest: self._landed(manifest, pieces, checkpoint))
        except NovaError as error:
            landed = self._settle(keys, error)
        with tidying(folder.label):
            folder.delete(landed.garbage)
        return sum(piece.object.bytes for piece in pieces)

    def _change(self, edit: Callable[[Manifest], Manifest]) -> Manifest:
        """`edit` returns the manifest it was given once that has its change, so a lost reply does no harm."""
        unanswered = 0
        for turn in range(_TURNS):
            try:
                manifest, etag = self._folder.read()
                edited = edit(manifest)
                if edited is manifest or self._folder.swap(edited, etag):
                    return edited
            except LostRaceError:
                raise
            except UnavailableError:
                if (unanswered := unanswered + 1) == _UNANSWERED_TURNS:
                    raise
            time.sleep(random.uniform(0, 0.02 * turn))
        raise UnavailableError(f"{self._folder.label}: other loads keep changing its manifest; run again")

    def _is_declared(self, manifest: Manifest) -> bool:
        return any(intent.token == self.target.token for intent in manifest.intents)

    def _declared(self, manifest: Manifest, keys: tuple[str, ...]) -> Manifest:
        if self._is_declared(manifest):
            return manifest
        manifest.receipt.check(self._folder.label, self.opened_at, self.write_id)
        with tidying(self._folder.label):
            self._folder.delete(manifest.garbage)
            manifest = replace(manifest, garbage=())
        intent = Intent(self.target.token, keys, time.time(), digest(self.opened_at), self.write_id)
        return replace(manifest, intents=(*manifest.intents, intent))

    def _landed(self, manifest: Manifest, pieces: Sequence[Piece], checkpoint: str) -> Manifest:
        folder, token = self._folder, self.target.token
        if token in manifest.receipt.commits:
            return manifest
        if not self._is_declared(manifest):
            raise lost_race(folder.label)
        manifest.receipt.check(folder.label, self.opened_at, self.write_id)
        receipt = manifest.receipt.after(checkpoint, self.write_id, token)
        schema = schema_after(folder.label, manifest, self.target.schema, is_replace=self.is_replace)
        pages, objects, garbage = manifest.pages, manifest.objects, manifest.garbage
        if self.is_replace:
            pages, objects, garbage = (), (), (*garbage, *folder.listed_keys(manifest))
        objects = (*objects, *(piece.object for piece in pieces))
        if len(objects) >= PAGE_OBJECTS:
            # Named by its content, as an earlier try of this commit may yet land with another page.
            key = f"{OWN_FOLDER}/pages/{digest(repr(objects))}.json"
            folder.write_page(key, objects)
            page = Page(key, sum(each.rows for each in objects), merged(each.bounds for each in objects))
            pages, objects = (*pages, page), ()

        others = [intent for intent in manifest.intents if intent.token != token]
        # One that is dropped here cannot land, so deleting its objects is safe even if its writer lives.
        hopeful = tuple(
            intent
            for intent in others
            if intent.checkpoint == digest(checkpoint)
            and not (self.is_replace or receipt.has_landed(intent.write_id))
            and time.time() - intent.started < INTENT_SECONDS
        )
        return Manifest(
            columns={field.name: str(field.type).replace("large_", "") for field in schema},
            arrow_schema=packed(schema),
            pages=pages,
            objects=objects,
            receipt=receipt,
            intents=hopeful,
            garbage=(*garbage, *(key for intent in others if intent not in hopeful for key in intent.keys)),
        )

    def _withdrawn(self, manifest: Manifest, keys: tuple[str, ...]) -> Manifest:
        if not self._is_declared(manifest):
            return manifest
        intents = tuple(intent for intent in manifest.intents if intent.token != self.target.token)
        return replace(manifest, intents=intents, garbage=(*manifest.garbage, *keys))

    def _settle(self, keys: tuple[str, ...], error: NovaError) -> Manifest:
        """Once the intent is withdrawn, no request that is still on its way can land."""
        try:
            manifest = self._change(lambda manifest: self._withdrawn(manifest, keys))
        except NovaError:
            if isinstance(error, LostRaceError) or not isinstance(error, UnavailableError):
                raise error from None
            raise CommitUnknownError(
                f"{self._folder.label}: the reply to the commit was lost, and the bucket cannot be asked; "
                "run again, which repeats nothing"
            ) from error
        if self.target.token in manifest.receipt.commits:
            return manifest
        with tidying(self._folder.label):
            self._folder.delete(keys)
        raise error
