"""Views. Nova keeps them itself, as neither kind of Iceberg catalog holds them for both engines."""

from urllib.parse import quote, unquote

from airflow_nova.providers.objects.folder import FolderObjects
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
        self._objects = FolderObjects(settings.lake_dir / "_views")

    def find(self, name: TableName) -> View | None:
        key = _key(*name) + _SUFFIX
        exists = can_be_stored(name) and self._objects.exists(key)
        return View.model_validate_json(self._objects.read(key)) if exists else None

    def names(self, catalog: str, schema: str) -> list[str]:
        if not can_be_stored(TableName(catalog, schema, "any")):
            return []
        return sorted(
            unquote(path.stem) for path in self._objects.path(_key(catalog, schema)).glob(f"*{_SUFFIX}")
        )

    def save(self, name: TableName, view: View) -> None:
        self._objects.write(_key(*name) + _SUFFIX, [view.model_dump_json().encode()])

    def remove(self, name: TableName) -> None:
        self._objects.path(_key(*name) + _SUFFIX).unlink(missing_ok=True)


def can_be_stored(name: TableName) -> bool:
    return all(0 < len(_key(part)) <= _LONGEST_FILE_NAME - len(_SUFFIX) for part in name)


def _key(*parts: str) -> str:
    return "/".join(quote(part, safe="", errors="replace").replace(".", "%2E") for part in parts)
