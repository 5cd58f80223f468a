"""What the system catalogs say about a schema and its tables."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import ConfigError

_RELATIONS = """
SELECT c.relname, c.oid, c.relkind,
       c.relispartition AND EXISTS (
           SELECT FROM pg_partition_ancestors(c.oid) a JOIN pg_class p ON p.oid = a.relid
           WHERE p.oid <> c.oid AND p.relnamespace = c.relnamespace),
       c.relpages * current_setting('block_size')::bigint
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = %s AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
ORDER BY c.relname
"""
_SCHEMAS = "SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema$' ORDER BY 1"

# Each column's type is followed down through domains, and through one array, to a plain type.
_WALK = """
WITH RECURSIVE walk (relation, position, type, modifier, declared_depth, is_array, step) AS (
    {start}
  UNION ALL
    SELECT relation, position, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END,
           CASE t.typtype WHEN 'd' THEN t.typtypmod ELSE modifier END,
           CASE WHEN is_array THEN declared_depth ELSE greatest(declared_depth, t.typndims) END,
           is_array OR t.typtype <> 'd', step + 1
    FROM walk JOIN pg_type t ON t.oid = type
    WHERE t.typtype = 'd' OR (t.typoutput = 'array_out'::regproc AND NOT is_array)
)
SELECT DISTINCT ON (relation, position)
       relation, a.attname, CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace THEN t.typname END,
       modifier, CASE WHEN is_array AND t.typdelim = ',' THEN greatest(declared_depth, 1) ELSE 0 END,
       (SELECT array_position(conkey, position) FROM pg_constraint
        WHERE conrelid = relation AND contype = 'p'),
       format_type(type, modifier)
           || CASE WHEN is_array THEN repeat('[]', greatest(declared_depth, 1)) ELSE '' END,
       NOT a.attnotnull, a.attgenerated, a.atttypid, a.atttypmod,
       concat(position, '@', a.xmin, ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = type ORDER BY oid))
FROM walk LEFT JOIN pg_type t ON t.oid = type
LEFT JOIN pg_attribute a ON (a.attrelid, a.attnum) = (relation, position)
ORDER BY relation, position, step DESC
"""
_COLUMNS = _WALK.format(
    start="SELECT attrelid, attnum, atttypid, atttypmod, attndims::int, false, 0 "
    "FROM pg_attribute WHERE attrelid = ANY (%s::oid[]) AND attnum > 0 AND NOT attisdropped"
)
_TYPE = _WALK.format(start="SELECT 0::oid, 0::int2, %s::oid, %s::int, %s::int, false, 0")

# A table, and below it every partition or child that is not cut off.
_MEMBERS = """
WITH RECURSIVE family (oid) AS (
    SELECT %(oid)s::oid
  UNION
    SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid WHERE inhrelid <> ALL (%(cut)s::oid[])
)
SELECT oid, relkind, reltuples,
       coalesce(pg_relation_size(oid), 0) / current_setting('block_size')::int,
       coalesce(pg_relation_size(oid), 0) + coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0),
       EXISTS (SELECT FROM pg_inherits WHERE inhparent = oid AND inhrelid = ANY (%(cut)s::oid[]))
FROM family JOIN pg_class USING (oid)
"""


class Relation(NamedTuple):
    oid: int
    kind: str
    """`pg_class.relkind`"""
    is_covered: bool
    """It is a partition of a table in the same schema."""
    bytes: int
    """When it was last vacuumed or analyzed."""


class Attribute(NamedTuple):
    name: str
    type: str | None
    """A built-in type's `typname`; for an array, its element's. None for an enum or any other added type."""
    modifier: int
    depth: int
    """The dimensions that an array declares; 0 for anything else."""
    key_position: int | None
    """Its place in the primary key."""
    spelling: str
    """The type as SQL writes it, with the base type in place of a domain."""
    is_nullable: bool
    generated: str
    """`s` for stored, `v` for virtual, or empty."""
    declared_oid: int
    declared_modifier: int
    version: str
    """Changes with the column's definition or its enum's labels, and with any `ALTER TYPE ... USING`."""


class Member(NamedTuple):
    oid: int
    kind: str
    rows: float
    """Negative if never counted."""
    pages: int
    bytes: int
    has_cut_child: bool


def relations(cursor: Cursor, schema: str, subject: str) -> dict[str, Relation]:
    cursor.execute(_RELATIONS, [schema])
    if found := {name: Relation(*facts) for name, *facts in cursor}:
        return found
    cursor.execute(_SCHEMAS)
    schemas = [name for (name,) in cursor]
    problem = "has no tables" if schema in schemas else "does not exist"
    raise ConfigError(
        f"{subject}: schema {schema!r} {problem}; check the database, "
        f"and set `schema` to the right one (it has {', '.join(schemas[:20]) or 'none'})"
    )


def identity(cursor: Cursor) -> str:
    """Of the database. A restored dump gets another oid, or lies in another cluster."""
    database = value_of(cursor, "oid FROM pg_database WHERE datname = current_database()")
    if not value_of(cursor, "has_function_privilege('pg_control_system()', 'EXECUTE')"):
        return str(database)
    return f"{value_of(cursor, 'system_identifier FROM pg_control_system()')}/{database}"


def attributes(cursor: Cursor, oids: Collection[int]) -> dict[int, list[Attribute]]:
    found: dict[int, list[Attribute]] = {oid: [] for oid in oids}
    cursor.execute(_COLUMNS, [list(oids)])
    for oid, *facts in cursor:
        found[oid].append(Attribute(*facts))
    return found


def attribute_of_type(cursor: Cursor, name: str, type_oid: int, modifier: int, depth: int) -> Attribute:
    """For a column that the table no longer has in this form. Only what concerns its type is filled in."""
    cursor.execute(_TYPE, [type_oid, modifier, depth])
    return Attribute(name, *cursor.fetchall()[0][2:])


def primary_key(attributes: Collection[Attribute]) -> list[str]:
    return [name for _, name in sorted((a.key_position, a.name) for a in attributes if a.key_position)]


def members(cursor: Cursor, oid: int, cut: Collection[int]) -> list[Member]:
    """The table `oid` and its descendants, without those at or below one in `cut`."""
    cursor.execute(_MEMBERS, {"oid": oid, "cut": list(cut)})
    return [Member(*row) for row in cursor]


def value_of(cursor: Cursor, expression: str, *parameters: object) -> Any:
    cursor.execute(f"SELECT {expression}", parameters)
    return cursor.fetchall()[0][0]
