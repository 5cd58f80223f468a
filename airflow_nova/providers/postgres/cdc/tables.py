"""What the catalogs say about the tables to follow, and why one cannot be."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import ConfigError
from airflow_nova.providers.column_options import choose_columns, spelt_as
from airflow_nova.providers.postgres import catalog
from airflow_nova.providers.postgres.reads import Table
from airflow_nova.resources.ingest import TableOptions

GENERATED_SINCE = 18_0000

# A child by inheritance that is followed as a table of its own is no member of its parent.
_MEMBERS = """
WITH RECURSIVE family (root, oid, attached_by) AS (
    SELECT oid, oid, NULL FROM unnest(%(oids)s::oid[]) oid
  UNION ALL
    SELECT root, inhrelid, i.xmin::text
    FROM family JOIN pg_inherits i ON inhparent = family.oid JOIN pg_class c ON c.oid = inhrelid
    WHERE c.relispartition OR inhrelid <> ALL (%(oids)s::oid[])
)
SELECT root, oid, oid::regclass::text, relkind, relpersistence = 'p', relfilenode, attached_by,
       pg_has_role(relowner, 'USAGE'), has_table_privilege(oid, 'SELECT'),
       CASE WHEN relreplident <> 'f' THEN ARRAY(
           SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid
           WHERE indrelid = c.oid AND attnum = ANY ((indkey::int2[])[0 : indnkeyatts - 1])
             AND indisvalid AND indimmediate
             AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END) END,
       EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary AND NOT indimmediate)
FROM family JOIN pg_class c USING (oid)
ORDER BY root, c.oid <> root, c.oid
"""


class Member(NamedTuple):
    oid: int
    sql: str
    kind: str
    is_logged: bool
    file: int
    """Its oid at first. A truncate or a rewrite changes it."""
    attached_by: str | None
    is_owned: bool
    is_readable: bool
    identity: list[str] | None
    """The columns whose old values are logged; None for all."""
    has_deferrable_key: bool

    def identifies(self, columns: Collection[str]) -> bool:
        return self.identity is None or set(columns) <= set(self.identity)


@dataclass(frozen=True)
class FollowedTable:
    table: Table
    options: TableOptions
    attributes: Sequence[catalog.Attribute]
    members: Sequence[Member]
    """The table, then its partitions."""

    @property
    def name(self) -> str:
        return self.table.name

    @property
    def oid(self) -> int:
        return self.members[0].oid

    @property
    def is_partitioned(self) -> bool:
        return self.members[0].kind == "p"

    @property
    def loaded(self) -> list[str]:
        """Raises if the options name a column that is not there."""
        return list(choose_columns(self.table.label, [a.name for a in self.attributes], self.options))

    @property
    def key(self) -> list[str]:
        names = [attribute.name for attribute in self.attributes]
        declared = [found for name in self.options.key or () for found in spelt_as(name, names)]
        return catalog.primary_key(self.attributes) or declared

    def partitions(self, newest_oid: int) -> str:
        """Differs once one of those up to `newest_oid` was attached, detached, dropped or truncated."""
        files = [(m.oid, m.file, m.attached_by) for m in self.members[1:] if m.oid <= newest_oid]
        return hashlib.sha256(repr(files).encode()).hexdigest()[:12]

    def hazards(self, version: int, logs_generated: bool) -> Iterator[str]:
        """Why Postgres would not publish the table, or would refuse the application's updates if it did."""
        if self.members[0].kind not in "rp":
            yield "only a table has a log of changes; load it in another task, without `replication: cdc`"
        unlogged = [a.name for a in self.attributes if a.generated and not _is_logged(a, logs_generated)]
        for member in self.members if self.is_partitioned else self.members[:1]:
            if member.kind == "f" or not member.is_logged:
                yield f"{member.sql} is foreign or unlogged, so its changes are not in the log; leave it out"
            if member.identity == []:
                yield (
                    f"{member.sql} has no replica identity, so Postgres would refuse updates and deletes "
                    "on it once published; give it a primary key, "
                    f"or run ALTER TABLE {member.sql} REPLICA IDENTITY FULL"
                )
            if version >= GENERATED_SINCE and any(member.identifies([name]) for name in unlogged):
                yield (
                    f"the replica identity of {member.sql} has a generated column that is not in the log, "
                    "so Postgres would refuse updates on it once published; use a primary key as its identity"
                )

    def gaps(self, logs_generated: bool, followed: Mapping[int, FollowedTable]) -> Iterator[str]:
        """Why the log would not keep a copy of the table right."""
        root, needed = self.members[0], {*self.loaded, *self.key}
        if not self.is_partitioned and len(self.members) > 1:
            yield f"its child {self.members[1].sql} has its own log; list that under `tables` as well"
        if partition := next((m for m in self.members[1:] if m.oid in followed), None):
            yield f"its partition {partition.sql} is under `tables` too; follow one of them"
        if root.has_deferrable_key:
            yield "its primary key is deferrable, so two rows may share it in the log; make it NOT DEFERRABLE"
        for member in self.members:
            if not member.identifies(self.key):
                yield (
                    f"the log does not have the old values of its key ({', '.join(self.key)}); "
                    f"run ALTER TABLE {member.sql} REPLICA IDENTITY FULL"
                )
        for attribute in self.attributes:
            if attribute.name in needed and not _is_logged(attribute, logs_generated):
                yield (
                    f"the generated column {attribute.name} is not in the log; "
                    f"add `exclude: [{attribute.name}]`, and compute it in a SQL task"
                )


def followed_tables(
    cursor: Cursor, tables: Mapping[int, tuple[Table, TableOptions]]
) -> dict[int, FollowedTable]:
    attributes = catalog.attributes(cursor, tables)
    members: dict[int, list[Member]] = {oid: [] for oid in tables}
    cursor.execute(_MEMBERS, {"oids": list(tables)})
    for root, *facts in cursor:
        members[root].append(Member(*facts))
    for oid, (table, _) in tables.items():
        if not members[oid]:
            raise ConfigError(f"{table.label} was dropped while the load began; run again")
    return {oid: FollowedTable(*tables[oid], attributes[oid], members[oid]) for oid in tables}


def _is_logged(attribute: catalog.Attribute, logs_generated: bool) -> bool:
    return not attribute.generated or (attribute.generated == "s" and logs_generated)
