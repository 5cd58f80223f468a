"""What the server's catalog says about a database and its tables."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from pymysql.connections import Connection as Session

from airflow_nova.errors import ConfigError
from airflow_nova.providers.mysql.sessions import fetch, is_mariadb

_TABLES = """
SELECT table_name, table_type FROM information_schema.tables
WHERE table_schema = %s AND table_type NOT IN ('SEQUENCE', 'TEMPORARY') ORDER BY 1
"""
_DATABASES = """
SELECT schema_name FROM information_schema.schemata
WHERE schema_name NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys') ORDER BY 1
"""
# The key has rows of its own, so that it stays whole for a user who may not see all of its columns.
_COLUMNS = """
SELECT table_name, ordinal_position, column_name, data_type, column_type, character_set_name,
       numeric_precision, numeric_scale, is_nullable = 'YES'
FROM information_schema.columns WHERE table_schema = %s AND table_name IN %s
UNION ALL
SELECT table_name, seq_in_index, column_name, NULL, NULL, NULL, NULL, NULL, NULL
FROM information_schema.statistics WHERE table_schema = %s AND table_name IN %s AND index_name = 'PRIMARY'
ORDER BY 2
"""
_STORAGE = """
SELECT table_type, engine, table_rows, create_time, (
    SELECT md5(view_definition) FROM information_schema.views WHERE table_schema = %s AND table_name = %s)
FROM information_schema.tables WHERE table_schema = %s AND table_name = %s
"""


class Attribute(NamedTuple):
    name: str
    type: str
    """Such as `int`."""
    native: str
    """Such as `int(10) unsigned`."""
    charset: str | None = None
    precision: int = 0
    scale: int = 0
    is_nullable: bool = True


class Definition(NamedTuple):
    attributes: Sequence[Attribute]
    key: Sequence[str]


class Storage(NamedTuple):
    kind: str
    engine: str | None
    rows: int | None
    created: object
    """When the table was created or last rebuilt; on MariaDB, last altered."""
    view_digest: str | None


def tables(session: Session, database: str, subject: str) -> dict[str, str]:
    """Each table's and view's kind."""
    if found := fetch(session, _TABLES, database):
        return dict(found)
    databases = [name for (name,) in fetch(session, _DATABASES)]
    problem = "has no tables that its user may see" if database in databases else "does not exist"
    raise ConfigError(
        f"{subject}: database {database!r} {problem}; "
        f"set `schema` to the right one (it has {', '.join(databases[:20]) or 'none'})"
    )


def definitions(session: Session, database: str, names: Collection[str]) -> dict[str, Definition]:
    """A table that is gone has no attributes."""
    place = (database, tuple(names))
    attributes: dict[str, list[Attribute]] = {name: [] for name in names}
    keys: dict[str, list[str]] = {name: [] for name in names}
    for table, _, name, kind, native, charset, precision, scale, is_nullable in (
        fetch(session, _COLUMNS, *place, *place) if names else ()
    ):
        if table not in attributes:  # The catalog may compare names without their case.
            continue
        if kind is None:
            keys[table].append(name)
        else:
            facts = (_text(kind), _text(native), charset, precision or 0, scale or 0, bool(is_nullable))
            attributes[table].append(Attribute(name, *facts))
    return {name: Definition(attributes[name], keys[name]) for name in names}


def storage(session: Session, database: str, table: str) -> Storage:
    return Storage(*fetch(session, _STORAGE, database, table, database, table)[0])


def server_identity(session: Session) -> str:
    """MariaDB has no id that outlives a container, so there a table's creation time tells servers apart."""
    names = "@@server_id, @@port, @@datadir" if is_mariadb(session) else "@@server_uuid"
    return ":".join(map(str, fetch(session, f"SELECT {names}")[0]))


def _text(value: str | bytes) -> str:
    """Some releases of MySQL 8 send these columns as bytes."""
    return value.decode() if isinstance(value, bytes) else value
