import pytest

from tests.dialect import tpc
from tests.dialect.differential import Answer, Embedded, ask_trino, difference

# These two do not shrink with the scale, so they are cut to the rows that sales and customers can name.
TPCDS_ROWS = {
    "customer_demographics": """cd_demo_sk IN (
        SELECT c_current_cdemo_sk FROM tpcds.tiny.customer
        UNION SELECT ss_cdemo_sk FROM tpcds.tiny.store_sales
        UNION SELECT cs_bill_cdemo_sk FROM tpcds.tiny.catalog_sales
        UNION SELECT wr_refunded_cdemo_sk FROM tpcds.tiny.web_returns)""",
    "date_dim": "d_year BETWEEN 1997 AND 2003",
}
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
    tpc.load(trino, embedded, "tpch_exact.tiny", "h", {})
    return embedded


@pytest.fixture(scope="module")
def tpcds(trino, memory_catalog):
    trino.create_catalog("tpcds", "tpcds")
    embedded = Embedded()
    tpc.load(trino, embedded, "tpcds.tiny", "ds", TPCDS_ROWS)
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


@pytest.mark.parametrize("number", range(1, 100))
def test_tpcds(trino, tpcds, number):
    outcomes = [compared(trino, tpcds, "ds", query) for query in tpc.tpcds_queries(number)]
    assert {isinstance(outcome, Answer) for outcome in outcomes} == {number not in TPCDS_DIVIDING_BY_ZERO}
