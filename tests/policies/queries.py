"""Generated queries over `people` and `orders`, in a schema called SCHEMA."""

from hypothesis import strategies as st

_PEOPLE = [
    "SCHEMA.people p",
    'WAREHOUSE.SCHEMA."People" AS P',
    "SCHEMA.everyone p",
    "(SELECT * FROM SCHEMA.people) p",
    "(TABLE SCHEMA.people) p",
    "SCHEMA.people p(id, region, name, ssn, phone, country, code, score)",
    "(SELECT people.* FROM /* SCHEMA.orders */ SCHEMA . people WHERE SCHEMA.people.id > 0) p",
    "(WITH people AS (SELECT * FROM SCHEMA.people) SELECT * FROM people) p",
    "(SELECT * FROM SCHEMA.people WHERE id < 3 UNION ALL SELECT * FROM SCHEMA.everyone WHERE id > 2) p",
]
_EARLIER = [
    "SCHEMA.people FOR VERSION AS OF SNAPSHOT p",
    "(SELECT * FROM SCHEMA.people FOR TIMESTAMP AS OF TIMESTAMP 'MOMENT UTC') p",
]
_JOINS = [
    "JOIN SCHEMA.orders o ON o.person = p.id",
    "JOIN SCHEMA.orders o ON o.person = p.id AND o.region = p.region",
    "LEFT JOIN SCHEMA.orders o ON o.person = p.id AND CAST(o.code AS integer) > 1",
    "RIGHT JOIN SCHEMA.orders o ON o.person = p.id",
    "FULL JOIN SCHEMA.orders o ON o.person = p.id",
    "JOIN SCHEMA.orders o ON CAST(o.code AS integer) * 10 = CAST(p.code AS integer)",
    "JOIN SCHEMA.people o ON o.country = p.country",
    "CROSS JOIN (SELECT max(id) id, max(score) score, min(region) region FROM SCHEMA.orders) o",
]
_CONDITIONS = [
    "p.id IN (1, 3, 4)",
    "p.score > 5",
    "p.score IS NULL",
    "NOT p.id BETWEEN 2 AND 3",
    "p.region = 'us' OR p.id = 1",
    "p.ssn = 'SECRET-1'",
    "p.ssn IS NOT NULL",
    "p.phone LIKE '%SECRET'",
    "p.phone = '030'",
    "CAST(p.code AS integer) > 10",
    "100 / (p.score - 9004) = 0",
    "CAST(p.ssn AS integer) IS NULL",
    "p.id IN (SELECT person FROM SCHEMA.orders WHERE CAST(code AS integer) > 0)",
    "EXISTS (SELECT 1 FROM SCHEMA.orders x WHERE x.person = p.id AND x.score > 9000)",
    "p.score < (SELECT max(score) FROM SCHEMA.people)",
]
_JOINED_CONDITIONS = ["o.score > 3", "o.id IS NULL", "100 / (o.score - 9006) = 0"]
_SELECTS = [
    "SELECT p.* FROM {}",
    "SELECT p.phone FROM {}",
    "SELECT p.region, p.name, upper(p.ssn) AS loud, p.phone, p.country FROM {}",
    "SELECT p.region AS place, CAST(p.code AS integer) AS n FROM {}",
    "SELECT count(*) AS n, max(p.ssn) AS ssn, sum(p.score) AS total FROM {}",
    "SELECT p.region, count(*) AS n, max(p.name) AS name FROM {} GROUP BY p.region",
    "SELECT p.region, p.country, sum(p.score) AS total FROM {} GROUP BY ROLLUP (p.region, p.country)",
    "SELECT p.code FROM {} GROUP BY p.code HAVING CAST(p.code AS integer) > 0",
    "SELECT p.region, sum(p.score) OVER () AS total FROM {}",
    "SELECT p.region, sum(p.score) OVER (PARTITION BY p.region) AS total FROM {}",
    "SELECT DISTINCT p.region, (SELECT max(name) FROM SCHEMA.people) AS last FROM {}",
    "SELECT p.region, u.v FROM {} UNNEST",
]
_JOINED_SELECTS = ["SELECT p.region, o.score FROM {}", "SELECT o.region, p.name, p.region AS home FROM {}"]
_WHOLES = [
    "{0}",
    "{0}",
    "WITH w AS ({0}) SELECT * FROM w",
    "({0}) UNION ALL ({1})",
    "({0}) EXCEPT ({1})",
    "({0}) INTERSECT ({1})",
]
_ECHOES = [
    "SELECT id FROM SCHEMA.orders WHERE CAST(code AS integer) = 1",
    "SELECT id FROM (SELECT id, CAST(code AS integer) AS n FROM SCHEMA.orders) WHERE n = 1",
    "SELECT code FROM SCHEMA.orders GROUP BY code HAVING CAST(code AS integer) = 1",
    "SELECT CAST(name AS integer) FROM SCHEMA.people WHERE id > 3",
    "SELECT CAST(max(name) AS integer) FROM SCHEMA.people",
    "SELECT CAST(phone || 'x' AS date) FROM SCHEMA.people",
    "SELECT id FROM SCHEMA.people WHERE CAST(coalesce(ssn, name) AS boolean)",
    "SELECT id FROM SCHEMA.people WHERE score = 0.00000000000000000000000000000000001",
    'SELECT record_count FROM SCHEMA."people$files" WHERE record_count > 3',
    'SELECT record_count FROM SCHEMA."PEOPLE$partitions"',
    'SELECT * FROM SCHEMA."people$data"',
    'SELECT added_rows_count FROM SCHEMA."people$manifests"',
    "SELECT count(*) FROM SCHEMA.\"people$snapshots\" WHERE summary['total-records'] = '5'",
    'SELECT count(*) > 0 FROM SCHEMA."people$history"',
    'SELECT count("$path") FROM SCHEMA.people',
]


@st.composite
def ordinary(draw, tables=_PEOPLE):
    join = draw(st.sampled_from([""] * 4 + _JOINS))
    select = draw(st.sampled_from(_SELECTS + _JOINED_SELECTS * 2 * bool(join)))
    if select.endswith(" UNNEST"):
        select, more = select.removesuffix(" UNNEST"), " CROSS JOIN UNNEST(ARRAY[p.ssn, p.name]) u(v)"
    else:
        more = ""

    def branch():
        conditions = draw(
            st.lists(st.sampled_from(_CONDITIONS + _JOINED_CONDITIONS * bool(join)), max_size=2)
        )
        where = " WHERE " + " AND ".join(f"({each})" for each in conditions) if conditions else ""
        return select.format(f"{draw(st.sampled_from(tables))} {join}{more}{where}")

    return draw(st.sampled_from(_WHOLES)).format(branch(), branch())


def of_earlier_versions():
    return ordinary(_EARLIER)


def unusual():
    """On metadata tables, or written to fail with a value in the message."""
    return list(_ECHOES)
