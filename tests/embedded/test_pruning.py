import random
import re

import pytest

from airflow_nova.providers.embedded import pruning

LONG = "a" * 16
UUIDS = [f"UUID '{digit * 8}-0000-0000-0000-000000000000'" for digit in "078f"]
MOMENTS = ["1969-12-31 23:59:59.999999", "1970-01-01 00:00:00", "2024-02-29 23:30:00.5", "2024-03-01 00:00"]
# For each column: its type, the values stored, and further literals to compare with.
COLUMNS = {
    "i": ("integer", ["-2147483648", "-1", "0", "7", "10"], ["6.5", "-0.5", "7.0", "3000000000", "7E0"]),
    "d": ("decimal(20,2)", ["-1.25", "0", "1.28", "99.99"], ["1.275", "1", "-1.251"]),
    "f": ("double", ["nan()", "-0E0", "1E0", "infinity()"], ["0", "1.0"]),
    "s": (
        "varchar",
        ["''", f"'{LONG}a'", f"'{LONG}z'", "'é'", "'\U0001f600'", "'\uffee'"],
        [f"'{LONG}'", "'b'"],
    ),
    "u": ("uuid", UUIDS, []),
    "day": (
        "date",
        ["DATE '1969-12-31'", "DATE '1970-01-01'", "DATE '2024-02-29'", "DATE '2024-03-01'"],
        ["TIMESTAMP '2024-02-29 12:00'", "TIMESTAMP '2024-03-01 01:00 +01:00'", "DATE '0001-01-01'"],
    ),
    "ts": (
        "timestamp(6)",
        [f"TIMESTAMP '{moment}'" for moment in MOMENTS],
        [
            "DATE '2024-03-01'",
            "CAST('1969-12-31 23:59:59.9' AS timestamp(0))",
            "TIMESTAMP '0001-01-01 00:00'",
        ],
    ),
    "tz": (
        "timestamp(6) with time zone",
        [f"TIMESTAMP '{moment} UTC'" for moment in MOMENTS],
        [
            "TIMESTAMP '2024-03-01 01:00 +01:00'",
            "TIMESTAMP '2024-03-01 01:00 Europe/Berlin'",
            "DATE '1970-01-01'",
        ],
    ),
}
LAYOUTS = [
    "",
    "'i', 'u', 's', 'd'",
    "'f', 'day', 'ts', 'tz'",
    "'bucket(i, 3)', 'bucket(u, 3)', 'bucket(s, 3)', 'bucket(ts, 3)', 'bucket(day, 3)', 'bucket(d, 3)'",
    "'truncate(s, 1)', 'truncate(d, 10)', 'truncate(i, 5)', 'month(day)', 'hour(ts)', 'day(tz)'",
    "'day(day)', 'year(ts)', 'month(tz)', 'void(i)'",
]
SHAPES = [
    *["s.t a WHERE {a}"] * 5,
    "s.t a JOIN s.t b ON a.id = b.id + 1 AND {b} WHERE {a}",
    "s.t b LEFT JOIN s.t a ON a.id = b.id + 1 WHERE {a}",
    "s.t a LEFT JOIN s.t b ON a.id = b.id + 1 AND {a} AND {b}",
    "s.t b RIGHT JOIN s.t a ON a.id = b.id + 1 AND {a} WHERE {b}",
]


def random_condition(rng, table, depth=0):
    if depth < 2 and rng.random() < 0.3:
        left, right = (random_condition(rng, table, depth + 1) for _ in range(2))
        return rng.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"])
    name, (_, stored, others) = rng.choice(list(COLUMNS.items()))
    column, a, b = f"{table}.{name}", *rng.choices([*stored, *others, "NULL"], k=2)
    operator = rng.choice(["=", "=", "<", "<=", ">", ">=", "<>"])
    return rng.choice(
        [
            *(f"{column} {operator} {a}", f"{a} {operator} {column}") * 3,
            *(f"{column} {no}BETWEEN {a} AND {b}" for no in ("", "NOT ")),
            *(f"{column} {no}IN ({a}, {b})" for no in ("", "NOT ")),
            *(f"{column} IS {no}NULL" for no in ("", "NOT ")),
        ]
    )


def test_pruning_never_changes_an_answer(sql, monkeypatch):
    rng = random.Random(4)
    columns = ", ".join(f"{name} {kind}" for name, (kind, *_) in COLUMNS.items())
    sql(f"CREATE TABLE s.t (id integer, {columns})")
    for number, layout in enumerate(["", "", *LAYOUTS]):
        sql(f"ALTER TABLE s.t SET PROPERTIES partitioning = ARRAY[{layout}]")
        rows = [[rng.choice([*stored, "NULL"]) for _, stored, _ in COLUMNS.values()] for _ in range(3)]
        values = ", ".join(f"({number * 3 + n}, {', '.join(row)})" for n, row in enumerate(rows))
        sql(f"INSERT INTO s.t VALUES {values}")
    sources = [
        rng.choice(SHAPES).format(a=random_condition(rng, "a"), b=random_condition(rng, "b"))
        for _ in range(150)
    ]
    queries = [f"SELECT count(*), sum(a.id) FROM {source}" for source in sources]
    file_test, verdicts = pruning.file_test, []

    def recorded(*arguments):
        test = file_test(*arguments)
        return lambda file: verdicts.append(test(file)) or verdicts[-1]

    monkeypatch.setattr(pruning, "file_test", recorded)
    pruned = {query: sql(query) for query in queries}
    monkeypatch.setattr(pruning, "file_test", lambda *_: lambda file: True)
    assert pruned == {query: sql(query) for query in queries}
    assert verdicts.count(False) > len(verdicts) / 10


def test_joins_that_change_what_a_condition_is_about(sql):
    sql("CREATE TABLE s.t AS SELECT 1 AS id, 5 AS x")
    sql("INSERT INTO s.t VALUES (2, NULL)")
    joined = "s.t a JOIN s.t b RIGHT JOIN s.t c ON b.id = c.id ON a.id = c.id"
    for last_word in ("WHERE", "AND"):
        assert sql(f"SELECT c.id FROM {joined} {last_word} b.x IS NULL") == [(2,)]
    inner = "SELECT count(*) FROM s.t a JOIN s.t b USING (id) WHERE a.id = 1"
    assert sql(f"SELECT ({inner}) FROM (VALUES 1) a(id)") == [(2,)]


@pytest.mark.parametrize("layout", ["", "'u'"])
def test_which_conditions_prune(sql, layout):
    columns = "id bigint, ts timestamp(6), s varchar, u uuid"
    sql(f"CREATE TABLE s.t ({columns}) WITH (partitioning = ARRAY[{layout}])")
    for n in (1, 2, 3):
        sql(f"INSERT INTO s.t VALUES ({n}, DATE '2024-01-0{n}', nullif('v{n}', 'v3'), {UUIDS[n]})")
    expected = {
        "SELECT * FROM s.t WHERE id = 2": 1,
        "SELECT * FROM s.t WHERE id > 1.5 AND lower(s) = 'x'": 2,
        "SELECT * FROM s.t WHERE id IN (1, 9) OR s IS NULL": 2,
        "SELECT * FROM s.t WHERE s >= 'v2'": 1,
        "SELECT * FROM s.t WHERE s IS NOT NULL": 2,
        "DELETE FROM s.t WHERE ts < DATE '2024-01-02'": 1,
        "UPDATE s.t SET id = 0 WHERE ts BETWEEN TIMESTAMP '2024-01-01 00:00:01' AND DATE '2024-01-02'": 1,
        "MERGE INTO s.t USING (VALUES 1) n(k) ON id < 2 WHEN NOT MATCHED THEN INSERT (id) VALUES (k)": 1,
        f"SELECT * FROM s.t WHERE u = {UUIDS[2]}": 1 if layout else 3,
        "SELECT * FROM s.t AS x(s, ts, id, u) WHERE id = 'v1' AND s IS NULL": 3,
        "SELECT * FROM s.t FULL JOIN (VALUES 2) n(id) USING (id) WHERE id = 1": 3,
    }
    found = {
        query: int(re.search(r"(\d) of 3 files", sql(f"EXPLAIN {query}")[0][0])[1]) for query in expected
    }
    assert found == expected
