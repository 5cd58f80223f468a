"""When a stage may take a Postgres table's place, which is far cheaper than moving its rows."""

from __future__ import annotations

from airflow_nova.errors import UnavailableError
from airflow_nova.providers.sql_sink.dialect import Session

_IS_BARE = """
SELECT (t.relkind, t.relowner, t.relacl::text, t.reloptions, t.reltablespace, t.relam, t.relrowsecurity)
       IS NOT DISTINCT FROM
       (s.relkind, s.relowner, s.relacl::text, s.reloptions, s.reltablespace, s.relam, s.relrowsecurity)
   AND t.relpersistence = 'p' AND t.relreplident = 'd'
   AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = t.oid)
   AND NOT EXISTS (SELECT FROM pg_description WHERE objoid = t.oid AND classoid = 'pg_class'::regclass)
   AND NOT EXISTS (SELECT FROM pg_seclabel WHERE objoid = t.oid AND classoid = 'pg_class'::regclass)
   AND NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = t.oid)
   AND NOT EXISTS (SELECT FROM pg_publication_tables WHERE (schemaname, tablename) = (n.nspname, t.relname))
   AND NOT EXISTS (
       SELECT FROM pg_attribute a JOIN pg_type y ON y.oid = atttypid
       WHERE attrelid = t.oid AND attnum > 0
         AND (attacl IS NOT NULL OR attoptions IS NOT NULL OR attidentity <> '' OR attgenerated <> ''
              OR attcollation <> typcollation OR attstorage <> typstorage OR attstattarget >= 0
              OR typtype = 'd'))
   AND NOT EXISTS (
       SELECT FROM pg_depend
       WHERE refobjid IN (t.oid, t.reltype, r.typarray) AND deptype <> 'i'
         AND refclassid IN ('pg_class'::regclass, 'pg_type'::regclass)
         AND (classid, objid) NOT IN (
             SELECT 'pg_constraint'::regclass::oid, oid FROM pg_constraint
             WHERE conrelid = t.oid AND contype IN ('p', 'n')))
FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace JOIN pg_type r ON r.oid = t.reltype, pg_class s
WHERE t.oid = to_regclass({table}) AND s.oid = to_regclass({stage})
"""
_SNAPSHOTS = (
    "pg_stat_activity WHERE backend_xmin IS NOT NULL AND pid <> pg_backend_pid() AND usesysid IS NOT NULL "
    "AND coalesce(datname = current_database(), true)"
)


def is_bare(session: Session, table: str, stage: str) -> bool:
    """No grant, view, index, constraint, default, trigger, policy, comment or publication is on it."""
    table, stage = (session.literal(session.table(name)) for name in (table, stage))
    return session.fetch(_IS_BARE.format(table=table, stage=stage)) == [(True,)]


def seize(session: Session, table: str, stage: str, *, is_frozen: bool) -> bool:
    # To a snapshot that is older than the staged rows, the new table would look empty.
    if not is_frozen and session.exists(_SNAPSHOTS):
        return False
    session.execute("SAVEPOINT unlocked")
    try:
        # New readers queue behind this lock, so it does not wait out a long query.
        session.execute(f"SET LOCAL lock_timeout = '1s'; LOCK TABLE {session.table(table)}")
        if is_bare(session, table, stage):
            return True
    except UnavailableError:
        pass
    session.execute("ROLLBACK TO unlocked")
    return False
