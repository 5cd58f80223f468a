import pytest

ORDERS = """SELECT * FROM (VALUES
    (1, 'it''s', 1.50, 10), (1, 'new', 2.00, 11), (2, NULL, 1.50, NULL),
    (NULL, 'new', 1.50, 10), (NULL, 'old', 9.99, 10)
) AS t (id, status, price, customer)"""


@pytest.fixture(autouse=True)
def tables(run):
    assert run(sql=ORDERS, into={"table": "warehouse.s.orders"}).error is None
    assert (
        run(sql="SELECT * FROM (VALUES 10, NULL) AS t (id)", into={"table": "warehouse.s.customers"}).error
        is None
    )


def test_each_rule_counts_and_samples_its_failing_rows(run):
    rules = {
        "unique": ["id"],
        "notNull": ["status", "price"],
        "accepted": {"status": ["it's", "new"], "price": ["1.5", "2"]},
        "references": {"customer": "warehouse.s.customers.id"},
    }
    result = run(quality=[{"table": "warehouse.s.orders", "name": "o", **rules}])
    assert {check.name: sorted(check.sample, key=str) for check in result.checks} == {
        "o unique(id)": [[1, "it's", "1.50", 10], [1, "new", "2.00", 11]],
        "o notNull(status)": [[2, None, "1.50", None]],
        "o notNull(price)": [],
        "o accepted(status)": [[None, "old", "9.99", 10]],
        "o accepted(price)": [[None, "old", "9.99", 10]],
        "o references(customer)": [[1, "new", "2.00", 11]],
    }
    assert result.error.startswith("5 of 6 checks failed: o unique(id): 2 failing rows")


def test_a_warning_keeps_a_sample_and_lets_the_task_succeed(run):
    sql = "SELECT a.id FROM s.orders a, s.orders b, s.orders c WHERE a.price > ${params.least}"
    result = run(params={"least": "0"}, quality=[{"name": "many", "sql": sql, "severity": "warn"}])
    [check] = result.checks
    assert (result.state, check.failing_rows, len(check.sample), check.columns) == (
        "success",
        125,
        20,
        ["id"],
    )


@pytest.mark.parametrize(
    "check",
    [
        {"table": "warehouse.s.orders", "notNull": ["nope"]},
        {"name": "x", "sql": "CREATE TABLE s.t AS SELECT 1 AS a"},
    ],
)
def test_a_check_that_cannot_run_fails_even_as_a_warning(run, check):
    result = run(quality=[check | {"severity": "warn"}])
    assert result.state == "failed"
    assert result.checks[0].error
