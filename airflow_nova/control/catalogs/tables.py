"""One table's metadata, documentation and history. What the engine does, it does as the caller."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from airflow_nova.control.audit import Audit
from airflow_nova.control.caller import Caller
from airflow_nova.control.catalogs.gateway import Gateway, check_names
from airflow_nova.control.queries import Queries, QueryResult
from airflow_nova.errors import ConfigError, ForbiddenError, NotFoundError
from airflow_nova.resources.group_name import is_group_name
from airflow_nova.resources.names import TableName, quote_identifier, quote_text
from airflow_nova.runtime.catalog_documentation import TableDoc, edit_documentation, read_documentation
from airflow_nova.runtime.catalog_metadata import metadata_json, without_secrets

_SOURCE = "nova-catalog"
_LONGEST_DESCRIPTION = 4000
_MOST_TAGS = 20
_TAG = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")
_DOMAIN = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
_HISTORY = (
    "SELECT committed_at, CAST(snapshot_id AS varchar) AS snapshot_id, "
    "CAST(parent_id AS varchar) AS parent_id, operation, summary "
    "FROM {} ORDER BY committed_at DESC LIMIT 100"
)


@dataclass
class Tables:
    gateway: Gateway
    audit: Audit
    queries: Queries

    def metadata(self, caller: Caller, name: TableName) -> bytes:
        access = self.gateway.enter(caller, *name)
        in_sql = TableName(*map(str.lower, name))
        is_restricted = self.queries.subjects.sight(caller).reaches(in_sql, with_earlier=True)
        return self.gateway.call(metadata_json, name, access.allows("select", name.catalog), is_restricted)

    def documentation(self, caller: Caller, name: TableName) -> TableDoc:
        return self.gateway.call(read_documentation, name, self.gateway.enter(caller, *name))

    def document(self, caller: Caller, name: TableName, changes: Mapping[str, Any]) -> TableDoc:
        """`changes` has only the fields to set or, with None, to remove."""
        with self.audit.attempt(caller, "table.document", str(name), fields=sorted(changes)) as detail:
            access = self.gateway.enter(caller, *name)
            stored = {field: _STORED[field](value) for field, value in changes.items()}
            detail |= {"owner": stored["owner"]} if "owner" in stored else {}
            return self.gateway.call(edit_documentation, name, access, stored)

    def describe_column(
        self, caller: Caller, name: TableName, column: str, changes: Mapping[str, Any]
    ) -> TableDoc:
        with self.audit.attempt(caller, "table.describe_column", str(name), column=column[:255]):
            access = self.gateway.enter(caller, *name)
            text = _description(changes.get("description"))
            before = self.gateway.call(read_documentation, name, access)
            before.require_editable()
            described = {each.name: each.description for each in before.columns}
            if column not in described:
                raise NotFoundError(f"the table {name} has no column {column[:80]!r}")
            if "description" not in changes or text == described[column]:
                return before
            if sum(other.lower() == column.lower() for other in described) > 1:
                raise ConfigError(
                    f"SQL cannot tell {column} from a column of {name} that differs only in case"
                )
            literal = "NULL" if text is None else quote_text(text)
            target = f"{_in_sql(name)}.{quote_identifier(column)}"
            self.queries.run(caller, f"COMMENT ON COLUMN {target} IS {literal}", _SOURCE)
        return self.documentation(caller, name)

    def history(self, caller: Caller, name: TableName) -> QueryResult:
        self.gateway.enter(caller, *name)
        snapshots = name._replace(table=f"{name.table}$snapshots")
        result = self.queries.run(caller, _HISTORY.format(_in_sql(snapshots)), _SOURCE)
        result.rows = [[*others, summary and without_secrets(summary)] for *others, summary in result.rows]
        return result

    def roll_back(self, caller: Caller, name: TableName, snapshot: str) -> QueryResult:
        with self.audit.attempt(caller, "table.rollback", str(name), snapshot=snapshot[:20]):
            check_names(*name)
            if not re.fullmatch(r"[0-9]{1,19}", snapshot) or int(snapshot) >= 2**63:
                raise ConfigError(f"snapshot_id: found {snapshot[:80]!r}; give an id of the table's history")
            if not caller.sees(self.gateway.existing(name.catalog).owner):
                raise ForbiddenError("only the catalog owner group or administrators may roll back")
            sql = f"ALTER TABLE {_in_sql(name)} EXECUTE rollback_to_snapshot({int(snapshot)})"
            return self.queries.run(caller, sql, _SOURCE)


def _in_sql(name: TableName) -> str:
    # The statement would reach another table than the one that was asked for, and checked.
    if str(name) != str(name).lower():
        raise ConfigError(f"SQL knows only lower-case names, so it cannot address {name}")
    return name.sql


def _description(text: str | None) -> str | None:
    if text and (len(text) > _LONGEST_DESCRIPTION or "\0" in text):
        raise ConfigError(f"description: use at most {_LONGEST_DESCRIPTION:,} characters, and no NUL")
    return text if text and text.strip() else None


def _tags(tags: list[str] | None) -> str | None:
    if not tags:
        return None
    if len(tags) > _MOST_TAGS or len(set(tags)) < len(tags):
        raise ConfigError(f"tags: give at most {_MOST_TAGS}, each once")
    for tag in tags:
        if not _TAG.fullmatch(tag):
            raise ConfigError(f"tags: found {tag[:80]!r}; use up to 32 lower-case letters, digits, _ and -")
    return ",".join(sorted(tags))


def _owner(group: str | None) -> str | None:
    if group is not None and not is_group_name(group):
        raise ConfigError(f"owner: found {group[:80]!r}; give the name of a group")
    return group


def _domain(text: str | None) -> str | None:
    if text is not None and not _DOMAIN.fullmatch(text):
        raise ConfigError(f"domain: found {text[:80]!r}; use up to 40 lower-case letters, digits, _ and -")
    return text


_STORED: dict[str, Callable[[Any], str | None]] = {
    "description": _description,
    "tags": _tags,
    "owner": _owner,
    "domain": _domain,
}
