"""One call on a catalog, in a worker of the server's pool. It uses only what every Iceberg catalog offers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from airflow_nova.errors import CommitUnknownError, NotFoundError, UnavailableError
from airflow_nova.resources.names import TableName
from airflow_nova.settings import Settings

if TYPE_CHECKING:
    from pyiceberg.table import Table

    from airflow_nova.providers.iceberg import Lake

T = TypeVar("T")


def call_on_lake(settings: Settings, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
    from pyiceberg.exceptions import CommitStateUnknownException, RESTError, ValidationError
    from sqlalchemy.exc import SQLAlchemyError

    try:
        yield function(_warm_lake(settings), *arguments)
    except CommitStateUnknownException:
        raise CommitUnknownError("the catalog did not confirm the change; read the table again") from None
    except (OSError, RESTError, SQLAlchemyError, ValidationError) as error:
        # Only its kind: the text may quote an address with credentials, or a table's properties.
        raise UnavailableError(f"the catalog or its storage failed ({type(error).__name__})") from None


def warm_up(lake: Lake) -> None:
    """Imports what the catalog's jobs and queries need."""
    import_module("airflow_nova.runtime.lakehouse")
    import_module("airflow_nova.providers.embedded")
    lake.catalog()


def existing_table(lake: Lake, name: TableName) -> Table:
    from pyiceberg.exceptions import BadRequestError, NoSuchNamespaceError

    try:
        table = lake.find_table(name)
    except (NoSuchNamespaceError, BadRequestError):  # A REST server refuses a name that no table can have.
        table = None
    if table is None:
        raise NotFoundError(f"the table {name} does not exist")
    return table


@lru_cache(maxsize=1)
def _warm_lake(settings: Settings) -> Lake:
    from airflow_nova.providers.iceberg import Lake

    return Lake(settings)
