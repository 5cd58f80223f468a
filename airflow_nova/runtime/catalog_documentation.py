"""A table's documentation, and who may edit it. It lives in the table, where other engines see it too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from filelock import Timeout
from tenacity import RetryError, Retrying, retry_if_exception_type, stop_after_attempt, wait_random

from airflow_nova.errors import ConfigError, ForbiddenError, UnavailableError
from airflow_nova.governance.access import Access
from airflow_nova.resources.base import Model
from airflow_nova.resources.names import TableName
from airflow_nova.runtime.catalog_job import existing_table

if TYPE_CHECKING:
    from pyiceberg.table import Table
    from pyiceberg.types import NestedField

    from airflow_nova.providers.iceberg import Lake

_PROPERTIES = {
    "description": "comment",
    "tags": "stardelt.tags",
    "owner": "stardelt.owner",
    "domain": "stardelt.domain",
}
_LOCK_SECONDS = 5
_COMMIT_ATTEMPTS = 5


class ColumnDoc(Model):
    name: str
    type: str
    """Iceberg's name for it. A nested type is its JSON text."""
    description: str | None


class TableDoc(Model):
    description: str | None
    tags: list[str]
    owner: str | None
    domain: str | None
    can_edit: bool
    edit_rule: str
    """Why the caller may edit, or may not."""
    columns: list[ColumnDoc]

    def require_editable(self) -> None:
        if not self.can_edit:
            raise ForbiddenError(self.edit_rule)


class _Rule(NamedTuple):
    allows: bool
    text: str


def read_documentation(lake: Lake, name: TableName, access: Access) -> TableDoc:
    return _documentation(existing_table(lake, name), name, access)


def edit_documentation(
    lake: Lake, name: TableName, access: Access, changes: Mapping[str, str | None]
) -> TableDoc:
    """`changes` has the stored text of `TableDoc`'s fields, or None for those to remove."""
    from pyiceberg.exceptions import CommitFailedException

    # The lock holds off this home's writers only.
    retrying = Retrying(
        retry=retry_if_exception_type(CommitFailedException),
        stop=stop_after_attempt(_COMMIT_ATTEMPTS),
        wait=wait_random(0.02, 0.2),
    )
    existing_table(lake, name)  # A name that is no table must not leave a lock file behind.
    try:
        with lake.table_lock(name).acquire(timeout=_LOCK_SECONDS):
            retrying(_commit, lake, name, access, changes)
    except (Timeout, RetryError):
        raise UnavailableError("the catalog is busy, try again") from None
    return read_documentation(lake, name, access)


def _commit(lake: Lake, name: TableName, access: Access, changes: Mapping[str, str | None]) -> None:
    table = existing_table(lake, name)
    before, identity = _documentation(table, name, access), access.identity
    before.require_editable()
    claim = changes.get("owner")
    if before.owner is None and not (claim and (identity.is_admin or claim in identity.groups)):
        raise ConfigError(f"the table {name} has no owner; set owner to one of your groups in this request")
    wanted = {_PROPERTIES[field]: text for field, text in changes.items()}
    differing = {key: text for key, text in wanted.items() if text != table.properties.get(key)}
    if differing:
        with table.transaction() as change:
            change.set_properties({key: text for key, text in differing.items() if text is not None})
            change.remove_properties(*(key for key, text in differing.items() if text is None))


def _documentation(table: Table, name: TableName, access: Access) -> TableDoc:
    stored = {field: table.properties.get(key) or None for field, key in _PROPERTIES.items()}
    rule = _edit_rule(access, name.catalog, stored["owner"])
    return TableDoc(
        description=stored["description"],
        tags=sorted({tag.strip() for tag in (stored["tags"] or "").split(",")} - {""}),
        owner=stored["owner"],
        domain=stored["domain"],
        can_edit=rule.allows,
        edit_rule=rule.text,
        columns=list(map(_column, table.schema().fields)),
    )


def _edit_rule(access: Access, catalog: str, owner: str | None) -> _Rule:
    if not access.allows("write", catalog):
        return _Rule(False, f"editing needs `write` on the catalog {catalog}; ask its owner for a grant")
    if owner is None:
        return _Rule(True, "the table has no owner; an edit must set owner to one of your groups")
    allows = access.identity.is_admin or owner in access.identity.groups
    return _Rule(allows, f"only the owner group and administrators may edit; the owner is {owner}")


def _column(field: NestedField) -> ColumnDoc:
    kind = field.field_type
    text = str(kind) if kind.is_primitive else kind.model_dump_json()
    return ColumnDoc(name=field.name, type=text, description=field.doc or None)
