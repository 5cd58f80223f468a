"""Subjects, grants and attributes, and what they let through."""

import jwt
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from airflow_nova.errors import SqlError
from airflow_nova.governance import grants
from airflow_nova.governance.access import Identity
from airflow_nova.governance.sight import Sight
from airflow_nova.providers.embedded import EmbeddedEngine
from airflow_nova.providers.embedded.plan import Plan
from airflow_nova.providers.iceberg import Lake
from airflow_nova.resources.policy import Policy
from airflow_nova.runtime.catalog_contents import measure
from airflow_nova.runtime.lakehouse import open_engine
from tests.policies.support import MASKS, OWN_REGION, rows

PEOPLE = {"tables": ["warehouse.s.people"]}
IDS = "SELECT id FROM s.people ORDER BY id"


def ids(found):
    return [row[0] for row in found]


@pytest.mark.parametrize(
    ("row_filter", "attributes", "expected"),
    [
        (OWN_REGION, {"region": "us"}, [4]),
        ("region = '${caller.Region}' -- own", {"region": "us"}, [4]),
        (OWN_REGION, {"other": "eu"}, []),
        ("NOT region = ${caller.region} OR true", {"other": "eu"}, []),
        (OWN_REGION, {"region": ["eu", "us"]}, []),
        ("region IN (${caller.region})", {"region": ["eu", "us"]}, [1, 2, 3, 4]),
        ("region NOT IN (${caller.region})", {"region": []}, []),
        ("id IN (${caller.ids})", {"ids": ["2", 4, "4 OR true"]}, [2, 4]),
        ("code = ${caller.code}", {"code": 20}, [2]),
        ("id - ${caller.n} = 5", {"n": -1}, [4]),
        ("lower(name) <> ${caller.user} AND 'data' IN (${caller.groups})", {"user": "ada"}, [1, 2, 4, 5]),
        ("CAST(code AS integer) > 10", {"n": 1}, [2, 3]),
    ],
)
def test_a_filter_takes_the_callers_attributes(lake, row_filter, attributes, expected):
    lake.govern(PEOPLE | {"rowFilter": row_filter})
    assert ids(lake.ann(IDS, **attributes)) == expected


def test_a_value_cannot_change_a_filter(lake):
    lake.govern(
        PEOPLE
        | {"rowFilter": f"{OWN_REGION} OR id IN (${{caller.region}}) OR 'k' || ${{caller.region}} = name"}
    )
    pieces = [
        "'",
        '"',
        "\\",
        " OR ",
        "true",
        "--",
        "/*",
        "*/",
        ")",
        "(",
        "\n",
        "\r",
        "${caller.user}",
        ";",
        "é",
        "=",
    ]

    @settings(max_examples=60, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.sampled_from(pieces), max_size=8).map("".join))
    @example("eu' OR 'a'='a")
    @example("\\' OR true --")
    def check(value):
        assert lake.ann(IDS, region=value) == []

    check()
    lake.run("UPDATE s.people SET region = 'o''\\' WHERE id = 5")
    assert ids(lake.ann(IDS, region="o'\\")) == [5]


def test_a_mask_works_without_the_column_that_it_reads_and_before_the_users_filter(lake):
    lake.govern(PEOPLE | {"masks": MASKS})
    assert ids(lake.ann("SELECT phone FROM s.people ORDER BY id")) == ["030", None, None, None, "999"]
    assert lake.ann("SELECT id FROM s.people WHERE phone = '030-SECRET'") == []
    assert lake.ann("SELECT id FROM s.people WHERE phone = '030'") == [(1,)]


@pytest.mark.parametrize(
    ("pii", "ssn"), [(True, "SECRET-1"), ("yes", "SECRET-1"), (False, None), ("false", None)]
)
def test_an_attribute_lifts_a_mask(lake, pii, ssn):
    lake.govern(PEOPLE | {"masks": MASKS})
    assert lake.ann("SELECT ssn, phone FROM s.people WHERE id = 1", pii=pii) == [(ssn, "030")]


def test_a_mask_neither_quotes_a_value_nor_shows_what_another_hides(lake):
    failing = {"columns": ["phone"], "expression": "CAST(${column} AS integer)"}
    lake.govern(
        PEOPLE | {"masks": [MASKS[0], failing]},
        PEOPLE | {"masks": [{"columns": ["name"], "expression": "ssn"}]},
    )
    assert lake.ann("SELECT DISTINCT phone, name FROM s.people") == [(None, None)]


def test_roles_decide_whom_a_policy_binds(lake):
    def count(identity):
        return len(rows(open_engine(lake.settings, identity, "tests"), IDS))

    everyone = [Identity("ann", frozenset(["data"])), Identity("bo", frozenset(["data", "sales"]))]
    everyone += [Identity.of_pipelines("data"), Identity("pipeline-data", frozenset(["data"]))]
    everyone += [Identity("root", frozenset(["sales"]), is_admin=True)]
    for whom, counts in [
        ({}, [0, 0, 0, 0, 5]),
        ({"roles": ["sales"]}, [5, 0, 5, 5, 5]),
        ({"exempt": ["pipeline-data", "sales"]}, [0, 5, 5, 0, 5]),
    ]:
        lake.govern(PEOPLE | {"rowFilter": "false"} | whom)
        assert list(map(count, everyone)) == counts


def test_a_bad_grant_narrows_access(lake, monkeypatch):
    lake.govern(PEOPLE | {"rowFilter": OWN_REGION}, PEOPLE | {"masks": MASKS, "roles": ["sales"]})
    root = Identity("root", frozenset(), is_admin=True)
    engine, good = open_engine(lake.settings, root, "tests"), lake.token(root)
    claims = jwt.decode(good, options={"verify_signature": False})
    assert len(rows(engine.granted(good), IDS)) == 5
    forged = [jwt.encode(claims, "k" * 32), jwt.encode(claims, None, "none"), good[:-4], "", None]
    for token in [*forged, lake.token(region="eu")]:
        assert rows(engine.granted(token), IDS) == []
    now = grants.time.time()
    monkeypatch.setattr(grants.time, "time", lambda: now + grants.LIFETIME_SECONDS)
    assert rows(engine.granted(good), IDS) == []


def test_a_grant_does_not_outlive_the_policies_that_it_was_compiled_from(lake):
    lake.govern(PEOPLE | {"masks": MASKS})
    engine = lake.engine_of_ann.granted(lake.token(region="us"))
    lake.govern(PEOPLE | {"rowFilter": OWN_REGION})
    assert ids(rows(engine, IDS)) == [4]


@pytest.mark.parametrize("change", ["DROP COLUMN region", "RENAME COLUMN ssn TO number"])
def test_a_policy_whose_column_is_gone_closes_the_table(lake, change):
    lake.govern(PEOPLE | {"rowFilter": OWN_REGION, "masks": MASKS})
    lake.run(f"ALTER TABLE s.people {change}")
    with pytest.raises(SqlError, match=r"closed, as the policy p0 names a column \w+, which it lacks"):
        lake.ann(IDS)


def test_a_mask_follows_a_renamed_column_and_guards_its_earlier_name(lake):
    [(snapshot,)] = lake.run('SELECT snapshot_id FROM s."people$snapshots"')
    lake.run("ALTER TABLE s.people RENAME COLUMN ssn TO x", "ALTER TABLE s.people RENAME COLUMN name TO ssn")
    lake.govern({"tables": ["warehouse.s.*"], "masks": [{"columns": ["ssn"]}]})
    assert lake.ann("SELECT DISTINCT x, ssn FROM s.people") == [(None, None)]
    lake.govern({"tables": ["warehouse.s.*"], "masks": [{"columns": ["x"]}]})
    with pytest.raises(SqlError, match="was renamed"):
        lake.ann(f"SELECT * FROM s.people FOR VERSION AS OF {snapshot}")


def test_columns_of_every_type_can_be_masked_and_filtered_by(lake):
    values = {
        "day": ("DATE '2025-01-02'", "2025-01-02"),
        "moment": ("TIMESTAMP '2025-01-02 03:04:05'", "2025-01-02 03:04:05"),
        "zoned": ("TIMESTAMP '2025-01-02 03:04:05 UTC'", "2025-01-02 03:04:05 UTC"),
        "price": ("1.50", 1.5),
        "ratio": ("2e0", "2"),
        "flag": ("true", True),
    }
    others = (
        "ARRAY[1] AS list, CAST(ROW(1) AS ROW(a integer)) AS nested, X'01' AS bytes, TIME '01:02:03' AS clock"
    )
    lake.run(
        f"CREATE TABLE s.t AS SELECT {others}, " + ", ".join(f"{v[0]} AS {k}" for k, v in values.items())
    )
    row_filter = " AND ".join([*(f"{name} = ${{caller.{name}}}" for name in values), "nested.a = 1"])
    masks = [{"columns": [*values, "list", "nested", "bytes", "clock"]}]
    lake.govern({"tables": ["warehouse.s.t"], "rowFilter": row_filter, "masks": masks})
    attributes = {name: value for name, (_, value) in values.items()}
    assert lake.ann("TABLE s.t", **attributes) == [(None,) * 10]
    assert lake.ann("TABLE s.t", **attributes | {"day": "never"}) == []
    lake.govern({"tables": ["warehouse.s.t"], "rowFilter": "flag"})
    plain = "day = DATE '2025-01-02' AND moment > TIMESTAMP '2025-01-02 03:04:04.5'"
    plain += " AND price < 2 AND ratio > -1.5"
    assert lake.ann(f"SELECT nested.a FROM s.t WHERE {plain} AND zoned > DATE '2025-01-01'") == [(1,)]


def test_a_catalogs_totals_leave_out_what_a_policy_reaches(lake):
    lake.govern(PEOPLE | {"rowFilter": OWN_REGION})
    totals = measure(Lake(lake.settings), "warehouse")
    assert (totals.records, totals.without(Sight.of_anyone(lake.settings).reaches).records) == (11, 6)


@pytest.mark.parametrize(
    ("rest", "is_behind_a_limit"),
    [
        ("WHERE id = 1 AND (name = 'a' OR score IS NULL)", False),
        ("WHERE CAST(code AS integer) = 1", True),
        ("WHERE score = 0.5", True),
        ("LEFT JOIN s.orders USING (code) WHERE person = 1", False),
        ("JOIN s.wide ON id = n", True),
        ("JOIN s.narrow ON id = n", True),
        ("GROUP BY code HAVING CAST(code AS integer) = 1", True),
        ("JOIN (VALUES 1) v(n) ON n = CAST(code AS integer)", True),
    ],
)
def test_a_condition_that_could_fail_is_kept_from_hidden_rows(lake, monkeypatch, rest, is_behind_a_limit):
    """An engine is free to reorder conditions, whether or not this release of it would."""
    lake.run("CREATE TABLE s.wide AS SELECT 0.5 AS n", "CREATE VIEW s.narrow AS SELECT 1 AS n")
    sent, execute = [], EmbeddedEngine.execute
    monkeypatch.setattr(
        EmbeddedEngine, "execute", lambda self, sql, **_: sent.append(sql) or execute(self, sql)
    )
    lake.govern(PEOPLE | {"rowFilter": OWN_REGION})
    lake.ann(f"SELECT code FROM s.people {rest}")
    inner = sent[0].partition(') "people"')[0]
    assert ("LIMIT" in inner, "CAST" in inner) == (is_behind_a_limit, False)


def test_conditions_still_skip_files(lake, monkeypatch):
    read, add = [], Plan.add
    monkeypatch.setattr(
        Plan, "add", lambda plan, scan, **more: read.append(len(scan.tasks)) or add(plan, scan, **more)
    )
    lake.run("CREATE TABLE s.t WITH (partitioning = ARRAY['region', 'id']) AS SELECT * FROM s.orders")
    lake.govern({"tables": ["warehouse.s.t"], "rowFilter": OWN_REGION})
    assert lake.ann("SELECT id FROM s.t WHERE id > 2 AND CAST(code AS integer) < 4") == [(3,)]
    assert read[-1] == 2


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ({}, "needs a `rowFilter`"),
        ({"rowFilter": "a) OR (b"}, "not an expression"),
        ({"rowFilter": "a UNION SELECT 1"}, "one expression"),
        ({"rowFilter": "a;"}, "no `;`"),
        ({"rowFilter": "a IN (SELECT b FROM s.t)"}, "no subquery"),
        ({"rowFilter": "a LIKE '${caller.a}%'"}, "on its own"),
        ({"rowFilter": "a = ${user.a}"}, "caller.NAME"),
        ({"masks": [{"columns": ["a"]}, {"columns": ["A"]}]}, "masked twice"),
        ({"masks": [{"columns": ["a"]}], "tables": ["people"]}, "not a table name"),
    ],
)
def test_a_faulty_policy_is_refused_offline(definition, message):
    with pytest.raises(ValidationError, match=message):
        Policy.model_validate(definition)
