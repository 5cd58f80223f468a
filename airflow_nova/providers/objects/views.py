"""Views. Nova keeps them itself, as neither kind of Iceberg catalog holds them for both engines."""

from urllib.parse import quote, unquote

from airflow_nova.providers.objects.locations import open_lake_objects
from airflow_nova.resources.base import Model
from airflow_nova.resources.names import TableName, quote_identifier
from airflow_nova.settings import Settings

_SUFFIX = ".json"
_LONGEST_FILE_NAME = 255


class View(Model):
    sql: str
    columns: list[str]
    """As they were when it was created, so that a `*` never shows a column that was added since."""
    comment: str | None = None

    @property
    def query(self) -> str:
        return f"SELECT {', '.join(map(quote_identifier, self.columns))} FROM (\n{self.sql}\n) AS v"


class Views:
    def __init__(self, settings: Settings) -> None:
        self._objects = open_lake_objects(settings, "_views")

    def find(self, name: TableName) -> View | None:
        content = can_be_stored(name) and self._objects.read_if_exists(_key(*name) + _SUFFIX)
        return View.model_validate_json(content) if content else None

    def names(self, catalog: str, schema: str) -> list[str]:
        if not can_be_stored(TableName(catalog, schema, "any")):
            return []
        files = (key.rpartition("/")[2] for key, _ in self._objects.under(_key(catalog, schema)))
        return sorted(unquote(file.removesuffix(_SUFFIX)) for file in files)

    def save(self, name: TableName, view: View) -> None:
        self._objects.write(_key(*name) + _SUFFIX, [view.model_dump_json().encode()])

    def remove(self, name: TableName) -> None:
        self._objects.delete(_key(*name) + _SUFFIX)


def can_be_stored(name: TableName) -> bool:
    return all(0 < len(_key(part)) <= _LONGEST_FILE_NAME - len(_SUFFIX) for part in name)


def _key(*parts: str) -> str:
    return "/".join(quote(part, safe="", errors="replace").replace(".", "%2E") for part in parts)
