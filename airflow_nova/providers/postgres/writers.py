"""Exports a snapshot, and names the transactions that may yet commit rows behind what it shows."""

from __future__ import annotations

import time

from psycopg2.extensions import cursor as Cursor

from airflow_nova.providers.postgres.catalog import value_of

_TRIES = 3

# Every transaction locks its virtual id. A role without privileges sees these too, but not since when.
_OTHERS = """
SELECT virtualtransaction FROM {locks} JOIN pg_stat_activity USING (pid)
WHERE locktype = 'virtualxid' AND granted AND datname = current_database() AND usesysid IS NOT NULL
  AND pid <> pg_backend_pid() AND application_name <> 'nova'
"""
# This session has locked whatever the read touches: partitions, and the tables under a view.
# A standby sees none of the primary's locks, only which of its transactions have not ended.
_SNAPSHOT = f"""
WITH locks AS MATERIALIZED (SELECT * FROM pg_locks),
tables AS (SELECT database, relation FROM locks WHERE pid = pg_backend_pid() AND relation >= 16384),
sequences AS (
    SELECT database, objid FROM tables JOIN pg_depend ON refobjid = relation
    WHERE refclassid = 'pg_class'::regclass AND classid = 'pg_class'::regclass AND deptype = 'i'
  UNION
    SELECT database, refobjid FROM tables JOIN pg_attrdef d ON adrelid = relation
    JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
),
writers AS (
    SELECT virtualtransaction FROM locks
    WHERE mode = 'RowExclusiveLock' AND (database, relation) IN (TABLE tables UNION TABLE sequences)
  UNION
    {_OTHERS.format(locks="locks")} AND %(lookback)s IS NOT NULL AND coalesce(
        xact_start < clock_timestamp() - %(lookback)s::float8 * interval '1 second',
        %(all_may_be_old)s OR virtualtransaction = ANY (%(earlier)s))
)
SELECT pg_export_snapshot(), s::text, ARRAY(
    SELECT coalesce(transactionid::text, virtualtransaction)
    FROM locks JOIN writers USING (virtualtransaction)
    WHERE locktype IN ('virtualxid', 'transactionid') AND mode = 'ExclusiveLock'
  UNION
    SELECT id::text FROM generate_series(txid_snapshot_xmin(s), newest) id
    WHERE txid_status(id) = 'in progress')
FROM txid_current_snapshot() s, txid_snapshot_xmax(s) xmax, LATERAL (
    SELECT CASE WHEN pg_is_in_recovery() THEN xmax + age(mod(xmax, 4294967296)::text::xid) - 1 END
) n (newest)
"""


class Writers:
    """A transaction counts if it writes the table or draws from its sequences.

    It also counts if it may be older than the lookback, as `now()` would stamp a row with its start.
    """

    def __init__(self, cursor: Cursor) -> None:
        self._since = time.monotonic()
        self._earlier = value_of(cursor, f"ARRAY({_OTHERS.format(locks='pg_locks')})")

    def snapshot(self, cursor: Cursor, lookback_seconds: int | None) -> tuple[str, list[str]]:
        """In a READ COMMITTED transaction that has locked the table."""
        parameters = {
            "lookback": lookback_seconds,
            "earlier": self._earlier,
            "all_may_be_old": time.monotonic() - self._since > (lookback_seconds or 0),
        }
        for _ in range(_TRIES):
            cursor.execute(_SNAPSHOT, parameters)
            [(exported, before, writers)] = cursor.fetchall()
            if (after := value_of(cursor, "txid_current_snapshot()::text")) == before:
                return exported, writers
        # One ended between the snapshot and the look at the locks, so it is in neither.
        return exported, [*writers, f"ended by {after.rpartition(':')[0]}"]
