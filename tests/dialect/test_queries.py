"""Clauses, names and scopes, compared with Trino."""

import pytest

from tests.dialect.differential import Answer, Failure, ask_trino, difference

TABLES = """WITH
t(i, g, x) AS (VALUES (1, 'a', 1.5), (2, 'a', NULL), (3, 'b', 1.5), (4, 'b', 4.0),
    (5, NULL, 0.2), (NULL, NULL, NULL)),
u(i, y) AS (VALUES (BIGINT '1', 1e0), (1, nan()), (3, 1.5e0), (9, NULL), (NULL, nan())),
n(i, a, m, r) AS (VALUES
    (1, ARRAY[10, NULL], map(ARRAY['k'], ARRAY[1]), CAST(ROW(1, 'p') AS row(i integer, "B c" varchar))),
    (2, ARRAY[], map(), NULL), (3, NULL, NULL, CAST(ROW(NULL, 'q') AS row(i integer, "B c" varchar))))
"""

ORDERED = """
SELECT i, x FROM t ORDER BY x DESC, i
SELECT i FROM t ORDER BY x NULLS FIRST, i DESC NULLS FIRST
SELECT -i AS i FROM t ORDER BY i
SELECT -i AS i FROM t ORDER BY i + 0
SELECT -i AS i FROM t ORDER BY t.i
SELECT i, i FROM t ORDER BY 'a', 2
SELECT DISTINCT g, x + 1 FROM t ORDER BY x + 1, 1
SELECT y FROM u ORDER BY y DESC
SELECT i FROM t ORDER BY i OFFSET 1 LIMIT 2
SELECT i FROM t ORDER BY i OFFSET 4 ROWS FETCH FIRST ROW ONLY
SELECT i FROM t ORDER BY i LIMIT ALL
SELECT g FROM t GROUP BY g ORDER BY sum(i) DESC
SELECT i FROM t ORDER BY row_number() OVER (ORDER BY i DESC)
SELECT i FROM t UNION ALL SELECT y FROM u ORDER BY i DESC LIMIT 6
(SELECT i FROM t ORDER BY i LIMIT 3) UNION ALL (SELECT i FROM u ORDER BY i DESC LIMIT 1) ORDER BY -i
(SELECT i FROM t ORDER BY i LIMIT 3) ORDER BY i DESC
SELECT * FROM (VALUES 2, 3, 1 ORDER BY 1 LIMIT 2) ORDER BY 1
SELECT ARRAY[i, 1] FROM t WHERE i > 0 ORDER BY 1 DESC
"""

UNORDERED = """
SELECT 1, 'a' AS "B c", NULL, i, (i), t.i, i + 1, t.*, * FROM t
SELECT * FROM (SELECT 1, 2 AS b, 3) WHERE NULL IS NULL
SELECT i AS text, g AS list, x AS out, 1 AS date, 2 AS range FROM t AS semi
SELECT "I", T.G FROM "T" /* comment */ -- another
SELECT i FROM t LIMIT 0
TABLE t
SELECT * FROM (VALUES (1, 'a'), ROW(2.5, 'bc'), (NULL, NULL))
SELECT * FROM (VALUES ROW(ROW(1, 2))) v
SELECT * FROM t JOIN u ON t.i = u.i
SELECT * FROM t LEFT OUTER JOIN u ON x = y
SELECT * FROM u a JOIN u b ON a.y = b.y
SELECT * FROM t FULL JOIN u USING (i)
SELECT * FROM t RIGHT JOIN u USING (i)
SELECT i, t.*, u.y FROM t JOIN u USING (i)
SELECT count(*) FROM t a, t b RIGHT JOIN u ON b.i = u.i
SELECT count(*) FROM t a CROSS JOIN t b RIGHT JOIN u ON b.i = u.i
SELECT t.i, v.i FROM t LEFT JOIN (u JOIN u v ON u.i < v.i) ON t.i = u.i
SELECT t.i, v.i FROM t LEFT JOIN u JOIN u v ON u.i < v.i ON t.i = u.i
SELECT t.i, b FROM t LEFT JOIN (SELECT 1 a) p JOIN (VALUES 1) q(b) ON a = b ON t.i = a
SELECT * FROM ((VALUES 1) p(a) LEFT JOIN (VALUES 2) q(b) ON a = b)
SELECT * FROM t FULL JOIN u ON t.i = u.i AND x < y
SELECT i, (SELECT max(y) FROM u WHERE u.y > t.x) FROM t
SELECT i, count(DISTINCT y) FILTER (WHERE y > 1) FROM u GROUP BY i HAVING i IN (SELECT i FROM t)
SELECT DISTINCT i, a, r FROM n
SELECT DISTINCT z FROM (VALUES 0e0, -0e0, nan(), -nan()) v(z) WHERE z <> 0
SELECT j.b FROM ((SELECT 1 a) p CROSS JOIN (SELECT 2 b) q) j
SELECT * FROM ((SELECT i FROM t)) s(k), ((VALUES 1) v(w))
SELECT i, z FROM t, LATERAL (SELECT i * 2 AS z)
SELECT i, e, o FROM n CROSS JOIN UNNEST(a) WITH ORDINALITY AS z(e, o)
SELECT i, e FROM n LEFT JOIN UNNEST(a) z(e) ON true
SELECT i, z.* FROM n, UNNEST(a, m) WITH ORDINALITY z(e, k, v, o)
SELECT z.* FROM n, UNNEST(ARRAY[r]) z
SELECT * FROM UNNEST(ARRAY[ARRAY[1], NULL]) WITH ORDINALITY
SELECT r.i, n.r."b C", r[2], (r).i, a[1] FROM n WHERE i <> 2
SELECT n.r.*, CAST(ROW(i) AS row(k integer)).* FROM n
SELECT r.i, count(*) FROM n GROUP BY r.i
SELECT transform(a, i -> i + n.i), transform(ARRAY[r], r -> r.i) FROM n
SELECT g, count(*), sum(x) FROM t GROUP BY 1 HAVING count(x) > 1 OR g IS NULL
SELECT i % 2, (t.i % 2) + 1, max(x) FROM t GROUP BY i % 2
SELECT i, i + x, upper(g), transform(ARRAY[1], e -> e + i) FROM t GROUP BY i + x, i, upper(g)
SELECT 'k', 1, date_trunc('day', DATE '2020-01-01'), count(*) FROM t GROUP BY 1, 2, 3
SELECT * FROM u GROUP BY i, y
SELECT y, count(*) FROM u GROUP BY y
SELECT count(*), sum(i), 1 FROM t WHERE false
SELECT 1 FROM t HAVING true
SELECT 1 FROM t GROUP BY ()
SELECT g, x, grouping(g, x), count(*), count(g) FROM t GROUP BY ROLLUP (g, x)
SELECT g, x, grouping(x), count(*) FROM t GROUP BY CUBE (g, x)
SELECT g, x, i, count(*) FROM t GROUP BY g, GROUPING SETS ((x, i), x, (), ())
SELECT g, sum(sum(i)) OVER (ORDER BY g), rank() OVER w FROM t GROUP BY g WINDOW w AS (ORDER BY count(x))
SELECT i, sum(i) OVER (w ORDER BY i) FROM t WINDOW w AS (PARTITION BY g)
SELECT g, (SELECT count(*) FROM t b WHERE b.g = t.g) FROM t GROUP BY g
SELECT (SELECT max(i) FROM u), count(*) FROM t GROUP BY 1
SELECT i, (SELECT count(*) FROM u WHERE u.i = t.i), (SELECT avg(x) FROM t b WHERE b.i <= t.i) FROM t
SELECT i FROM t WHERE EXISTS (SELECT * FROM u WHERE u.i = t.i) OR i NOT IN (SELECT i FROM u)
SELECT i, i IN (SELECT i FROM u WHERE u.i > t.i - 3) FROM t WHERE i > 0
SELECT i FROM t WHERE i > (SELECT avg(y) FROM u WHERE u.i = t.i)
SELECT i FROM t WHERE i <> 1 AND 10 / (i - 1) > 3
SELECT CASE WHEN i <> 1 THEN 10 / (i - 1) END, if(i <> 1, 1.0 / (i - 1)), try(10 / (i - 1)) FROM t
SELECT CAST(s AS integer) FROM (VALUES 'x', '12') v(s) WHERE regexp_like(s, '^[0-9]+$')
SELECT CAST(s AS integer) FROM (VALUES ('x', 1), ('12', 2)) v(s, k) WHERE k = 2 AND CAST(s AS integer) > 3
SELECT i FROM t UNION SELECT i FROM u
SELECT i FROM t EXCEPT SELECT i FROM u UNION ALL SELECT 1 INTERSECT SELECT 2
SELECT i FROM u EXCEPT ALL SELECT i FROM t EXCEPT ALL SELECT 9
SELECT y FROM u INTERSECT SELECT y FROM u
SELECT NULL UNION ALL SELECT 'ab' UNION ALL SELECT g FROM t
SELECT r FROM n UNION SELECT ROW(1.5, 'z')
SELECT * FROM (WITH t AS (SELECT i + 1 AS i FROM t), u AS (TABLE t) TABLE u) a, (SELECT max(i) FROM t)
SELECT * FROM (WITH RECURSIVE c(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM c WHERE k < 4) SELECT * FROM c)
SELECT * FROM (WITH RECURSIVE c(k) AS (SELECT 1 UNION SELECT k + 1 FROM c WHERE k < 10) SELECT sum(k) FROM c)
"""

FAILING = """
SELECT nothing FROM t
SELECT i FROM t, u
SELECT t.i FROM t a
SELECT t.i FROM t JOIN u USING (i)
SELECT i AS k, k + 1 FROM t
SELECT i AS k FROM t WHERE k = 1
SELECT g AS k FROM t GROUP BY k
SELECT count(*) AS k FROM t HAVING k > 1
SELECT i, count(*) FROM t
SELECT * FROM t GROUP BY g
SELECT i FROM t GROUP BY i + 1
SELECT 1 FROM t GROUP BY
SELECT g, (SELECT max(y) FROM u WHERE u.i = t.i) FROM t GROUP BY g
SELECT i FROM t WHERE count(*) > 1
SELECT sum(count(*)) FROM t
SELECT i FROM t WHERE rank() OVER () = 1
SELECT sum(x) AS x FROM t ORDER BY sum(x)
SELECT DISTINCT g FROM t ORDER BY i
SELECT i FROM t ORDER BY 2
SELECT m FROM n ORDER BY m
SELECT i FROM t LIMIT 1 OFFSET 1
SELECT i FROM t WHERE i
SELECT i, FROM t
SELECT * FROM t JOIN u
SELECT * FROM t a, t b JOIN u ON a.i = u.i
SELECT * FROM t, (SELECT i) z
SELECT * FROM t z(a)
SELECT i FROM t UNION SELECT g FROM t
SELECT i FROM t UNION SELECT i, g FROM t
SELECT (SELECT i FROM t)
SELECT 10 / (i - 1) FROM t
SELECT * FROM (VALUES (1, 2), (3))
SELECT i, i FROM t ORDER BY i
SELECT r.* FROM n
SELECT i FROM t QUALIFY true
SELECT 1 AS 'a'
SELECT 1 2
SELECT 1a
"""


def lines(text):
    return text.strip().splitlines()


@pytest.mark.parametrize("query", lines(ORDERED) + lines(UNORDERED))
def test_query_gives_trinos_answer(trino, embedded, query):
    ours = embedded.run(TABLES + query)
    assert isinstance(ours, Answer), ours
    assert difference(ours, ask_trino(trino, TABLES + query), ordered=query in lines(ORDERED)) is None


@pytest.mark.parametrize("query", lines(FAILING))
def test_query_fails_on_both(trino, embedded, query):
    assert isinstance(embedded.run(TABLES + query), Failure)
    assert isinstance(ask_trino(trino, TABLES + query), Failure)
