"""Semantic search, in one of the server's workers, which keeps the vectors between searches.

The vectors only rank. Which passages take part, and all that is answered, come from the caller's own queries.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from cachetools import LRUCache, cached

from airflow_nova.errors import ConflictError, ForbiddenError
from airflow_nova.governance.access import Access, Identity
from airflow_nova.governance.sight import Sight
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    from pyiceberg.table import Table

    from airflow_nova.providers.iceberg import Lake
    from airflow_nova.runtime.lakehouse import GuardedEngine

_CACHE_BYTES = 2**29


class Search(NamedTuple):
    settings: Settings
    identity: Identity
    grant: str | None
    table: TableName
    question: str
    limit: int


class _Index(NamedTuple):
    ids: np.ndarray
    vectors: np.ndarray
    models: set[str]


def search(request: Search) -> list[dict[str, Any]]:
    """The path, title, number, text and score of the nearest passages, the best first."""
    import numpy as np

    from airflow_nova.providers.embeddings import embedder
    from airflow_nova.runtime.lakehouse.screen import Screen, require_open

    settings, identity, grant, name, question, limit = request
    Access.current(settings, identity).require("select", name.catalog)
    lake, engine = _warm(settings, identity)
    if (table := lake.find_table(name)) is None:
        raise ConflictError("this knowledge base has not been indexed yet; run its project")
    restriction = Screen(Sight.granted(settings, grant, identity), lake).restriction(name)
    require_open(name, restriction)
    if restriction.masks.keys() & {"text", "embedding", "id"}:
        raise ForbiddenError("a policy masks these passages for you, and their ranking would tell of them")
    model, index, engine = embedder(settings.embedding_model), _index(table), engine.granted(grant)
    if index.models - {model.identity}:
        raise ConflictError("this knowledge base was indexed with another embedding model; run its project")
    if not len(index.ids):
        return []
    ids, scores = index.ids, index.vectors @ model.embed([question])[0]
    if restriction.filters:
        with engine.execute(f"SELECT id FROM {name.sql}") as answer:
            is_seen = np.isin(ids, answer.batches.read_all()["id"].to_numpy())
        ids, scores = ids[is_seen], scores[is_seen]
    best = {int(ids[place]): round(float(scores[place]), 4) for place in np.argsort(-scores)[:limit]}
    if not best:
        return []
    columns = 'id, "path", title, "number", "text"'
    with engine.execute(
        f"SELECT {columns} FROM {name.sql} WHERE id IN ({', '.join(map(str, best))})"
    ) as answer:
        found = {row.pop("id"): row for row in answer.batches.read_all().to_pylist()}
    return [found[key] | {"score": score} for key, score in best.items() if key in found]


@lru_cache(maxsize=4)
def _warm(settings: Settings, identity: Identity) -> tuple[Lake, GuardedEngine]:
    from airflow_nova.providers.iceberg import Lake
    from airflow_nova.runtime.lakehouse import open_engine

    return Lake(settings), open_engine(settings, identity, "nova-search")


@cached(
    LRUCache(_CACHE_BYTES, getsizeof=lambda index: index.vectors.nbytes + 1),
    key=lambda table: table.metadata_location,
)
def _index(table: Table) -> _Index:
    import numpy as np

    rows = table.scan(selected_fields=("id", "model", "embedding")).to_arrow()
    values = [chunk.flatten().to_numpy() for chunk in rows["embedding"].chunks]
    vectors = np.concatenate(values).reshape(len(rows), -1) if len(rows) else np.zeros((0, 0), np.float32)
    return _Index(rows["id"].to_numpy(), vectors, set(rows["model"].unique().to_pylist()))
