"""A table's row count and the sum of its rows' MD5 hashes, computed apart by Postgres and by DuckDB."""

import duckdb
from pyiceberg.table import StaticTable

# The engines spell booleans differently, dlt gives every decimal ten places, and from MySQL no zone.
_CASTS = {"boolean": "::int", "numeric": "::decimal(38,10)", "timestamp with time zone": "::timestamp"}


def row_hash_sql(database, table):
    """Hex digits for one row, in SQL that means the same to both engines."""
    columns = database.execute(
        "SELECT attname, atttypid::regtype::text FROM pg_attribute"
        " WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
        [table],
    )
    # concat() keeps the padding of char(n), which a cast drops.
    values = (
        f"CASE WHEN {name} IS NULL THEN '~' ELSE concat({name}{_CASTS.get(kind, '')}) END"
        for name, kind in columns
    )
    return f"left(md5(concat_ws('|', {', '.join(values)})), 15)"


def in_postgres(database, table, row_hash):
    return database.execute(
        f"SET TimeZone = 'UTC'; SELECT count(*), sum(('x' || {row_hash})::bit(60)::bigint) FROM {table}"
    )[0]


def in_iceberg(folder, table, row_hash):
    # Nova ends a table's folder with an id, and dlt does not.
    newest = max(
        file for end in ("", "-*") for file in folder.glob(f"**/{table}{end}/metadata/*.metadata.json")
    )
    rows = StaticTable.from_metadata(str(newest)).scan().to_arrow_batch_reader()
    with duckdb.connect() as engine:
        engine.execute("SET TimeZone = 'UTC'")
        return engine.from_arrow(rows).aggregate(f"count(*), sum(('0x' || {row_hash})::bigint)").fetchall()[0]


def lake_check(database, tables):
    """Tells whether the lake in a folder holds what these tables hold now."""
    hashes = {table: row_hash_sql(database, table) for table in tables}
    expected = [in_postgres(database, *each) for each in hashes.items()]
    return lambda folder: [in_iceberg(folder, *each) for each in hashes.items()] == expected
