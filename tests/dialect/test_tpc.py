import pytest

from tests.dialect import tpc
from tests.dialect.differential import Answer, Embedded, ask_trino, difference

# At this scale their divisors are zero, so Trino fails on them too.
TPCDS_DIVIDING_BY_ZERO = (12, 90)
# With so little data, Trino spends its time on planning and on starting tasks.
QUICK = {
    "task_concurrency": "1",
    "join_reordering_strategy": "ELIMINATE_CROSS_JOINS",
    "enable_dynamic_filtering": "false",
    "optimize_hash_generation": "false",
}


@pytest.fixture(scope="module")
def memory_catalog(trino):
    trino.create_catalog("tpc", "memory", {"memory.max-data-per-node": "400MB"})
    yield
    trino.query("DROP CATALOG tpc")


@pytest.fixture(scope="module")
def tpch(trino, memory_catalog):
    trino.create_catalog(
        "tpch_exact", "tpch", {"tpch.column-naming": "STANDARD", "tpch.double-type-mapping": "DECIMAL"}
    )
    embedded = Embedded()
    tpc.load(trino, embedded, "tpch_exact.tiny", "h")
    return embedded


@pytest.fixture(scope="module")
def tpcds(trino, memory_catalog):
    trino.create_catalog("tpcds", "tpcds")
    embedded = Embedded()
    tpc.load(trino, embedded, "tpcds.tiny", "ds")
    return embedded


def compared(trino, embedded, schema, query):
    query = tpc.with_ties_broken(query, len(embedded.translate(query).columns))
    ours = embedded.run(query)
    theirs = ask_trino(trino, query, catalog="tpc", schema=schema, session_properties=QUICK)
    assert difference(ours, theirs) is None
    return ours


@pytest.mark.parametrize("number", range(1, 23))
def test_tpch(trino, tpch, number):
    assert compared(trino, tpch, "h", tpc.tpch_query(number)).rows


@pytest.mark.long
@pytest.mark.parametrize("number", range(1, 100))
def test_tpcds(trino, tpcds, number):
    outcomes = [compared(trino, tpcds, "ds", query) for query in tpc.tpcds_queries(number)]
    assert {isinstance(outcome, Answer) for outcome in outcomes} == {number not in TPCDS_DIVIDING_BY_ZERO}
