"""Whatever Ann asks, she learns no more than from a copy without what is hidden from her."""

import re
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, Phase, given, settings

from airflow_nova.errors import SqlError
from airflow_nova.resources.into import Into
from airflow_nova.settings import Settings
from tests.policies import queries
from tests.policies.support import MASKS, OWN_REGION, Governed, rows
from tests.support.shared_lake import jdbc_properties, on_postgres, shared_with

HIDDEN = re.compile(r"SECRET|\b900[4-7]\b")
COLUMNS = "id, region, name, {}, {}, country, code, score"
COPIES = {
    # What Ann may see.
    "shown": (
        "CAST(NULL AS varchar) AS ssn",
        "CASE WHEN country = 'de' THEN substr(phone, 1, 3) END AS phone",
    ),
    # The same to her, though every hidden value differs.
    "other": ("'x' || ssn AS ssn", "phone || 'x' AS phone"),
}


@pytest.fixture(scope="module", params=["embedded", "trino"])
def lake(request, tmp_path_factory):
    home = Settings(tmp_path_factory.mktemp("home"))
    if request.param == "embedded":
        yield filled(home)
        return
    home = on_postgres(home, request.getfixturevalue("postgres_server").create_database())
    trino = request.getfixturevalue("trino")
    with shared_with(trino, home, "warehouse", jdbc_properties(home, "warehouse")) as home:
        yield filled(home)


def filled(home):
    """The embedded engine fills it and gives the expected answers, which costs Trino far more."""
    lake = Governed(replace(home, trino_url=""))
    lake.fill("whole")
    for schema, masked in COPIES.items():
        lake.run(
            f"CREATE SCHEMA {schema}",
            f"CREATE TABLE {schema}.people AS SELECT {COLUMNS.format(*masked)} "
            "FROM whole.people WHERE id < 4",
            f"CREATE TABLE {schema}.orders AS SELECT * FROM whole.orders WHERE id < 5",
        )
    snapshots = {}
    for schema in ("whole", *COPIES):
        lake.run(f"CREATE VIEW {schema}.everyone AS SELECT * FROM {schema}.people")
        [(snapshots[schema],)] = lake.run(f'SELECT snapshot_id FROM {schema}."people$snapshots"')
    # The copies stand for other worlds, which have no origin in this one.
    for record in (home.lake_dir / "_origins").glob("*.json"):
        record.unlink()
    filled_at = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"[:-3]
    lake.run("CREATE SCHEMA made")
    # No scan can apply this filter, and the user's conditions are cheaper.
    costly = "regexp_replace(lower(region), ' +', '') = ${caller.region}"
    lake.govern(
        {
            "tables": ["warehouse.whole.people", "warehouse.other.people"],
            "rowFilter": OWN_REGION,
            "masks": MASKS,
        },
        {"tables": ["warehouse.whole.orders", "warehouse.other.orders"], "rowFilter": costly},
    )
    tested = Governed(home)
    tested.snapshots, tested.filled_at, tested.expected = snapshots, filled_at, lake.run
    return tested


def on(lake, schema, query):
    query = query.replace("SCHEMA", schema).replace("MOMENT", lake.filled_at)
    return query.replace("SNAPSHOT", str(lake.snapshots[schema]))


def answer(ask, sql):
    """None for a refusal."""
    try:
        return Counter(ask(sql))
    except SqlError as error:
        assert not HIDDEN.search(str(error)), sql
        return None


def is_answered(lake, query):
    """Fails on a wrong answer, and on an error that quotes a hidden value."""
    found = answer(lake.ann, on(lake, "whole", query))
    assert found is None or found == Counter(lake.expected(on(lake, "shown", query))), query
    return found is not None


def examples(lake, embedded, trino):
    return settings(
        max_examples=trino if lake.settings.trino_url else embedded,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


@pytest.mark.parametrize("generated", [queries.ordinary, queries.of_earlier_versions])
def test_an_answer_equals_that_on_a_copy_without_the_hidden(lake, generated):
    answered = {}
    is_ordinary = generated is queries.ordinary

    @examples(lake, *((120, 30) if is_ordinary else (15, 5)))
    @given(generated())
    def check(query):
        answered[query] = is_answered(lake, query)

    check()
    refused = [query for query in answered if not answered[query]]
    assert len(refused) <= 0.05 * len(answered), refused


@pytest.mark.parametrize("query", queries.unusual())
def test_metadata_and_errors_tell_nothing(lake, query):
    is_answered(lake, query)


def test_a_plan_and_the_engines_figures_are_withheld(lake):
    [(plan,)] = lake.ann("EXPLAIN SELECT * FROM whole.people")
    assert plan.startswith("The statement is valid")
    with lake.engine_of_ann.granted(lake.token(region="eu")).execute("TABLE whole.people") as found:
        assert (found.batches.read_all().num_rows, found.stats) == (3, {})


def test_what_is_derived_shows_nothing_of_the_hidden(lake):
    opened = []

    @examples(lake, 50, 4)
    @given(queries.ordinary())
    def check(query):
        seen = []
        for schema in ("whole", "other"):
            try:
                lake.owner.write_into(on(lake, schema, query), Into(table=f"warehouse.made.{schema}"))
            except SqlError:
                return  # The query fails on the hidden rows.
            seen.append(answer(lake.ann, f"SELECT * FROM made.{schema}"))
        assert seen[0] == seen[1], query
        opened.append(bool(seen[0]))

    check()
    assert any(opened)


def test_a_mask_holds_through_statements_of_the_engine(lake):
    lake.run(
        "CREATE TABLE made.first AS SELECT id, region, ssn AS number FROM whole.people",
        "CREATE TABLE made.second AS SELECT * FROM made.first WHERE false",
        "INSERT INTO made.second SELECT id, region, lower(number) FROM made.first",
    )
    assert lake.ann("SELECT * FROM made.second ORDER BY id") == [(n, "eu", None) for n in (1, 2, 3)]
    with pytest.raises(SqlError, match="filters or masks"):
        rows(lake.engine_of_ann, "CREATE TABLE made.third AS SELECT * FROM made.second")
