from tests.dialect.differential import grid

TRUTHS = "true;; false;; NULL"
COMPARISONS = [f"#0 {operator} #1" for operator in ("=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM")]
EQUALITIES = "#0 = #1;; #0 != #1;; #0 IS NOT DISTINCT FROM #1;; #0 < #1;; nullif(#0, #1);; #0 IN (#1, #1)"
FLOATS = "1e0;; nan();; CAST(NULL AS double)"
ARRAYS = "ARRAY[1, 2];; ARRAY[1, NULL];; ARRAY[2, NULL];; ARRAY[];; CAST(NULL AS array(integer))"
ROWS = "ROW(1, 'a');; ROW(1, NULL);; (2, 'b');; CAST(NULL AS row(a integer, b varchar))"

PRECEDENCE = """
    10 - 7 % 4;; 20 / 7 % 2 * 3;; 1 + 2 IN (3);; 'a' || 'b' = 'ab';; 'a' || 'b' LIKE 'a' || '%'
    1 + 1 IS NULL
    1 IS DISTINCT FROM 1 + 1 AND false;; NOT 1 IS NULL;; NOT true AND false;; true OR true AND false
    1 BETWEEN 0 AND 1 + 1 AND false;; -ARRAY[1][1];; 1 IN ((SELECT 1), 2);; 2 IN ((VALUES 1, 2))
    2 IN ((SELECT 1) UNION (SELECT 2));; 2 IN ((SELECT 1 UNION SELECT 2))
    2 IN ((VALUES 1, 2) LIMIT 5);; 1 = 1 IS NULL;; 1 IS NULL IS NULL
    hour(TIMESTAMP '2020-01-01 00:00' AT TIME ZONE '+01:00' + INTERVAL '1' HOUR)
    DATE '2020-01-31' + INTERVAL '1' MONTH + INTERVAL '1' MONTH - INTERVAL '1' DAY
    EXISTS (VALUES 1);; 1 < ANY (TABLE (VALUES 2));; CASE 1 END;; CAST(1 AS varchar(1, 2))
"""

CASES = [
    *grid(PRECEDENCE),
    *grid("#0 AND #1;; #0 OR #1;; NOT #0 = #1;; #0 < #1", TRUTHS, TRUTHS),
    *grid("#0 IS NULL;; #0 IS NOT NULL", "1;; NULL;; ROW(NULL);; ARRAY[NULL]"),
    *grid(COMPARISONS, FLOATS, FLOATS + ";; 2"),
    *grid(COMPARISONS, "'a';; 'é';; '😀'", "'a ';; 'B';; U&'\\FF5A'"),
    *grid(
        "#0 = #1;; #0 < #1",
        "0.1;; 16777217;; 9007199254740993;; -0e0",
        "0.1e0;; REAL '0.1';; REAL '16777216';; 9007199254740992e0;; 0",
    ),
    *grid("#0 = #1", "1;; DATE '2020-01-01';; true", "'1';; '2020-01-01';; 1"),
    *grid(
        "#0 = #1;; #0 < #1",
        "DATE '2020-01-01';; TIMESTAMP '2020-01-01 01:00 +01:00'",
        "TIMESTAMP '2020-01-01 00:00:00.000001';; TIMESTAMP '2020-01-01 00:00 UTC'",
    ),
    *grid(
        "#0 < #1",
        "UUID '80000000-0000-0000-0000-000000000000';; UUID '00000000-0000-0000-0000-000000000080'",
        "UUID '00000001-0000-0000-0000-000000000001';; UUID '00000000-0000-0000-0000-000000000101'",
    ),
    *grid("#0 < #1", "x'ff';; x''", "x'0100'"),
    *grid(EQUALITIES, ARRAYS, ARRAYS),
    *grid(EQUALITIES, ROWS, ROWS),
    *grid(
        "#0 = #1",
        "ARRAY[ARRAY[1], ARRAY[NULL]];; ARRAY[ARRAY[nan()]]",
        "ARRAY[ARRAY[1], ARRAY[2]];; ARRAY[ARRAY[nan()]]",
    ),
    *grid(
        "#0 BETWEEN #1 AND #2;; #0 NOT IN (#1, #2)",
        "1;; nan();; NULL",
        "1;; 1.5;; nan();; NULL",
        "2;; nan();; NULL",
    ),
    *grid(
        "#0 IN (SELECT #1);; #0 NOT IN (SELECT #1 WHERE false)",
        "1;; nan();; CAST(NULL AS integer)",
        "1.0;; nan();; CAST(NULL AS integer)",
    ),
    *grid("(1, #0) IN (SELECT 1, #1)", "2;; CAST(NULL AS integer)", "2;; 3;; CAST(NULL AS integer)"),
    *grid(
        [
            f"#0 {test} (#1)".replace("#1", rows)
            for test in ("> ALL", "<= ANY", "= ALL", "<> ALL", "= SOME", "<> ANY")
            for rows in ("VALUES 1, 2", "VALUES 1, NULL", "SELECT 1 WHERE false")
        ],
        "1;; 3;; CAST(NULL AS integer)",
    ),
    *grid("CASE #0 WHEN #1 THEN 'same' WHEN 2 THEN 'two' END", FLOATS + ";; 2;; NULL", "1;; nan();; NULL"),
    *grid("CASE WHEN #0 THEN 1 ELSE 2.50 END;; if(#0, 'a');; if(#0, 1, 1 / 0)", TRUTHS + ";; 1"),
    *grid("coalesce(#0, #1);; nullif(#0, #1)", "1;; NULL;; nan();; 'abc'", "1.0;; NULL;; nan();; 'a'"),
    *grid(
        "coalesce(#0, 1 / 0);; try(10 / #0);; try(ARRAY[1][#0]);; TRY_CAST(1 / #0 AS varchar)",
        "1;; 0;; CAST(NULL AS integer)",
    ),
    *grid(
        "typeof(#0)",
        "1;; NULL;; 'ab';; ARRAY[1.5, 10];; TIMESTAMP '2020-01-01 00:00:00.12 UTC';; "
        "map(ARRAY[1], ARRAY[ROW(1, 'a')]);; CAST(ROW(1) AS row(a integer))",
    ),
    *grid(
        "(SELECT 1, 'a');; (SELECT 1 WHERE false);; (VALUES 1, 2);; EXISTS (SELECT NULL);; "
        "NOT EXISTS (SELECT 1 WHERE false)"
    ),
    *grid(
        "coalesce(1);; true IS TRUE;; 1 = 1 = true;; 1 == 1;; 1::varchar;; 'a' ILIKE 'A';; "
        "1 <=> 1;; 'a' 'b';; [1];; 7 DIV 2;; 1 IN ()"
    ),
]
