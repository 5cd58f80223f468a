"""How a request names a catalog and a table."""

import re
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Query
from fastapi.routing import APIRoute
from starlette.routing import Match
from starlette.types import Scope

from airflow_nova.resources.names import TableName
from airflow_nova.settings import DEFAULT_CATALOG

_ENCODED_SLASH = re.compile("%2f", re.IGNORECASE)
# Half a character, which no decoded path holds.
_STAND_IN = "\ud800"


class WholeNamesRoute(APIRoute):
    """Keeps `%2F` inside its name, such as the column `km/h`. Starlette would divide the path there."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        path, slashes = _ENCODED_SLASH.subn(_STAND_IN, (scope.get("raw_path") or b"").decode("latin-1"))
        if not slashes:
            return super().matches(scope)
        match, found = super().matches({**scope, "path": unquote(path)})
        for key, name in found.get("path_params", {}).items():
            found["path_params"][key] = name.replace(_STAND_IN, "/")
        return match, found


async def _catalog(
    catalog: Annotated[str, Query(description="The catalog to work in.")] = DEFAULT_CATALOG,
) -> str:
    return catalog


CatalogDep = Annotated[str, Depends(_catalog)]


async def _table(catalog: CatalogDep, ns: str, tbl: str) -> TableName:
    return TableName(catalog, ns, tbl)


TableDep = Annotated[TableName, Depends(_table)]
