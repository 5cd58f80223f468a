"""What a catalog holds: its names, and its totals."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from airflow_nova.errors import NotFoundError
from airflow_nova.resources.names import TableName

if TYPE_CHECKING:
    from airflow_nova.providers.iceberg import Lake

_MOST_SCHEMAS_SEARCHED = 100
_MOST_TABLES_MEASURED = 200


class Totals(NamedTuple):
    schemas: int = 0
    tables: int = 0
    records: int = 0
    size_bytes: int = 0
    truncated: bool = False
    last_commit_ms: int | None = None
    shares: tuple[tuple[TableName, int, int], ...] = ()
    """Each table's records and bytes."""

    def without(self, is_hidden: Callable[[TableName], bool]) -> Totals:
        shares = tuple(share for share in self.shares if not is_hidden(share[0]))
        records, size = sum(share[1] for share in shares), sum(share[2] for share in shares)
        return self._replace(records=records, size_bytes=size, shares=shares)


def schema_names(lake: Lake, catalog: str) -> list[str]:
    return sorted(levels[0] for levels in lake.catalog(catalog).list_namespaces())


def table_names(lake: Lake, catalog: str, schema: str) -> list[str]:
    from pyiceberg.exceptions import BadRequestError, NoSuchNamespaceError

    with suppress(NoSuchNamespaceError, BadRequestError):
        names = sorted(levels[-1] for levels in lake.catalog(catalog).list_tables((schema,)))
        # Some REST servers list a schema that they do not have as empty.
        if names or lake.has_schema(catalog, schema):
            return names
    raise NotFoundError(f"the schema {catalog}.{schema} does not exist")


def search(lake: Lake, catalog: str, words: list[str], most: int) -> tuple[list[TableName], bool]:
    """The first matches, and whether there may be more."""
    schemas, words = schema_names(lake, catalog), [word.casefold() for word in words]
    matches = (
        name
        for name in _tables_in(lake, catalog, schemas[:_MOST_SCHEMAS_SEARCHED])
        if all(word in f"{name.schema}.{name.table}".casefold() for word in words)
    )
    found = list(islice(matches, most + 1))
    return found[:most], len(found) > most or len(schemas) > _MOST_SCHEMAS_SEARCHED


def measure(lake: Lake, catalog: str) -> Totals:
    schemas = schema_names(lake, catalog)
    names = list(_tables_in(lake, catalog, schemas))
    snapshots = {
        name: snapshot
        for name in names[:_MOST_TABLES_MEASURED]
        if (table := lake.find_table(name)) and (snapshot := table.current_snapshot())
    }
    summaries = {name: each.summary.additional_properties for name, each in snapshots.items() if each.summary}
    shares = tuple(
        (name, int(summary.get("total-records", 0)), int(summary.get("total-files-size", 0)))
        for name, summary in summaries.items()
    )

    return Totals(
        schemas=len(schemas),
        tables=len(names),
        records=sum(records for _, records, _ in shares),
        size_bytes=sum(size for _, _, size in shares),
        truncated=len(names) > _MOST_TABLES_MEASURED,
        last_commit_ms=max((each.timestamp_ms for each in snapshots.values()), default=None),
        shares=shares,
    )


def _tables_in(lake: Lake, catalog: str, schemas: list[str]) -> Iterator[TableName]:
    for schema in schemas:
        try:
            tables = table_names(lake, catalog, schema)
        except NotFoundError:
            continue  # It was dropped a moment ago.
        yield from (TableName(catalog, schema, table) for table in tables)
