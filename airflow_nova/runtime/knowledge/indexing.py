"""Keeps a table of passages in step with a collection. Only new and changed documents are embedded."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.errors import DataError
from airflow_nova.providers.embeddings import EXTRA, Embedder, embedder
from airflow_nova.providers.extras import needs_extra
from airflow_nova.resources.names import TableName
from airflow_nova.resources.object_keys import digest_of
from airflow_nova.resources.recipe import KnowledgeBase
from airflow_nova.resources.results import TableResult
from airflow_nova.runtime.knowledge.documents import Document, Documents, is_markdown, some_of
from airflow_nova.runtime.lakehouse import is_governed
from airflow_nova.runtime.recipe.keeping import Held, Keeper
from airflow_nova.runtime.recipe.sources import SourceRows, Sources
from airflow_nova.settings import Settings

MOST_PASSAGES = 250_000
_PASSAGES_AT_ONCE = 1024
PASSAGE = pa.schema({"path": pa.string(), "title": pa.string(), "number": pa.int32(), "text": pa.string()})
SCHEMA = pa.schema(
    [
        *PASSAGE,
        ("id", pa.int64()),
        ("version", pa.string()),
        ("model", pa.string()),
        ("embedding", pa.list_(pa.float32())),
    ]
)
_HELD = {
    "path": Held(["path"], is_copy=True),
    "title": Held(["title"], is_copy=True),
    **dict.fromkeys(("text", "version", "embedding"), Held(["text"])),
}


def passages(
    documents: Iterable[Document], config: KnowledgeBase, model: Embedder
) -> Iterator[dict[str, Any]]:
    with needs_extra(*EXTRA):
        from semantic_text_splitter import MarkdownSplitter, TextSplitter
    plain, markdown = (
        splitter.from_callback(model.count_tokens, config.chunk_tokens, config.overlap_tokens)
        for splitter in (TextSplitter, MarkdownSplitter)
    )
    for path, title, text in documents:
        for number, part in enumerate((markdown if is_markdown(path) else plain).chunks(text), 1):
            yield {"path": path, "title": title, "number": number, "text": part}


def first_passages(
    documents: Documents, config: KnowledgeBase, settings: Settings, rows: int
) -> pa.RecordBatch:
    found = passages(map(documents.read, documents.paths), config, embedder(settings.embedding_model))
    return pa.RecordBatch.from_pylist(list(islice(found, rows)), PASSAGE)


class Indexed:
    """A Derivation. A document that cannot be read keeps its passages, and fails the run after the others."""

    def __init__(self, keeper: Keeper, base: SourceRows, sources: Sources) -> None:
        self._keeper, self._sources, self.rows = keeper, sources, base
        keeper.require_seen(base.schema.names)
        self._faults: dict[str, str] = {}
        self._textless: list[str] = []

    def refresh(self) -> list[TableResult]:
        keeper, source = self._keeper, self._keeper.source
        assert source.knowledge and source.origin
        name = keeper.writer.task.kept_table(keeper.name, "passages")
        table, model = keeper.open(name), embedder(keeper.writer.context.settings.embedding_model)
        held: dict[str, str] = {}
        for batch in table.rows(pa.schema(map(SCHEMA.field, ("path", "version")))):
            held.update(zip(*batch.to_pydict().values(), strict=True))
        how = f"{model.identity} {source.knowledge.chunk_tokens} {source.knowledge.overlap_tokens}"
        rows = keeper.scratch.spool(SCHEMA)
        with self._sources.documents(keeper.name) as documents:
            versions = {
                path: digest_of(f"{how} {source.origin.encoding} {version}".encode())[:16]
                for path, version in documents.store.versions(documents.paths).items()
            }
            changed = [path for path in versions if held.get(path) != versions[path]]
            documents.store.fetch(changed)
            cut = passages(self._readable(documents, changed), source.knowledge, model)
            while some := list(islice(cut, _PASSAGES_AT_ONCE)):
                rows.add(_embedded(some, versions, model))
                _require_room(rows.rows)
                keeper.writer.context.port.progress(str(name), rows.rows, None)
        staying = {path for path in held if held[path] == versions.get(path) or path in self._faults}
        kept, embedded = keeper.table(name, "replace", SCHEMA, _HELD), rows.rows
        if embedded or staying != held.keys() or table.schema is None:
            paths = pa.array(staying, pa.string())
            for batch in table.rows(SCHEMA):
                rows.add(
                    batch.filter(
                        pc.and_(pc.is_in(batch["path"], paths), pc.equal(batch["model"], model.identity))
                    )
                )
            _require_room(rows.rows)
            result = keeper.write(kept, rows)
        else:
            result = keeper.leave(kept)
        return [result.model_copy(update=self._account(name, embedded, len(held.keys() - versions.keys())))]

    def _readable(self, documents: Documents, paths: Iterable[str]) -> Iterator[Document]:
        for path in paths:
            try:
                document = documents.read(path)
            except DataError as error:
                self._faults[path] = str(error)
            else:
                self._textless += [] if document.text else [path]
                yield document

    def _account(self, name: TableName, embedded: int, removed: int) -> dict[str, Any]:
        """Whoever sees the run may be bound by a policy on the paths."""
        is_open = not is_governed(self._keeper.writer.context.settings, name)
        textless = f": {some_of(self._textless)}" if is_open else ""
        notes = {
            f"{embedded:,} passages were embedded": embedded,
            f"{removed:,} documents were removed": removed,
            f"{len(self._textless):,} documents hold no text, as scans do{textless}": len(self._textless),
        }
        first = min(self._faults.values(), default="") if is_open else "sample the source for the cause"
        error = f"{len(self._faults):,} documents could not be read, and the others are indexed; {first}"
        return {
            "notes": [note for note, count in notes.items() if count],
            "error": error if self._faults else None,
        }


def _embedded(some: list[dict[str, Any]], versions: dict[str, str], model: Embedder) -> pa.RecordBatch:
    vectors = model.embed([passage["text"] for passage in some])
    return pa.record_batch(
        [
            *pa.RecordBatch.from_pylist(some, PASSAGE).columns,
            [secrets.randbits(63) for _ in some],
            [versions[passage["path"]] for passage in some],
            pa.repeat(model.identity, len(some)),
            pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]).cast(
                SCHEMA.field("embedding").type
            ),
        ],
        schema=SCHEMA,
    )


def _require_room(count: int) -> None:
    if count > MOST_PASSAGES:
        raise DataError(
            f"it has more than {MOST_PASSAGES:,} passages; raise `chunkTokens`, or split the collection"
        )
