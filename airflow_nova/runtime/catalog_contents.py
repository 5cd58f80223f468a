"""What a catalog holds: its names, and its totals."""

from __future__ import annotations

from collections.abc import Iterator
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
    tables = filter(None, map(lake.find_table, names[:_MOST_TABLES_MEASURED]))
    snapshots = [snapshot for table in tables if (snapshot := table.current_snapshot())]

    def total(key: str) -> int:
        return sum(int(each.summary.additional_properties.get(key, 0)) for each in snapshots if each.summary)

    return Totals(
        schemas=len(schemas),
        tables=len(names),
        records=total("total-records"),
        size_bytes=total("total-files-size"),
        truncated=len(names) > _MOST_TABLES_MEASURED,
        last_commit_ms=max((each.timestamp_ms for each in snapshots), default=None),
    )


def _tables_in(lake: Lake, catalog: str, schemas: list[str]) -> Iterator[TableName]:
    for schema in schemas:
        try:
            tables = table_names(lake, catalog, schema)
        except NotFoundError:
            continue  # It was dropped a moment ago.
        yield from (TableName(catalog, schema, table) for table in tables)
