import json
import subprocess
import sys

import pytest

from airflow_nova.cli.demo import EXAMPLE
from tests.support.bundles import write_bundle

EXAMPLE_TABLES = ("demo_bronze.orders", "demo_bronze.products", "demo_gold.revenue")


def test_the_example_gives_the_same_tables_twice(home):
    def tables():
        home.nova("run", EXAMPLE)
        return [sorted(home.rows(table), key=str) for table in EXAMPLE_TABLES]

    orders, products, revenue = first = tables()
    assert tables() == first
    prices = {product["sku"]: product["price"] for product in products}
    assert "0042" in prices
    paid = sum(order["quantity"] * prices[order["sku"]] for order in orders if order["status"] == "paid")
    assert sum(row["revenue"] for row in revenue) == paid


def test_a_new_bundle_validates_and_runs_day_by_day(home, tmp_path):
    folder = tmp_path / "Sales Reports"
    assert home.nova("bundle", "init", folder).stdout == ""
    assert "exists already" in home.nova("bundle", "init", folder, code=2).stderr
    assert (
        home.nova("bundle", "validate", folder).stdout
        == "dev (development): daily\nprod (production): daily\n"
    )
    injection = "x'; DROP TABLE t; -- {{ 7*7 }}"
    for day, greeting in [("2025-01-01", "a"), ("2025-01-02", "b"), ("2025-01-01", injection)]:
        home.nova("run", folder, "-t", "prod", "--date", day, "--param", f"greeting={greeting}")
    answer = json.loads(
        home.nova("sql", "SELECT * FROM sales_reports.daily ORDER BY day", "--format", "json").stdout
    )
    assert answer["rows"] == [["2025-01-01", injection], ["2025-01-02", "b"]]
    assert answer["columns"] == [{"name": "day", "type": "date"}, {"name": "greeting", "type": "varchar"}]


def test_a_failure_skips_what_needs_it_and_nothing_else(home, tmp_path):
    def copy(name, source):
        return {"name": name, "sql": f"SELECT 1 AS n FROM {source}", "into": {"table": f"warehouse.s.{name}"}}

    tasks = [copy("bad", "s.missing"), copy("after", "s.bad"), copy("apart", "(VALUES 1)")]
    write_bundle(tmp_path, [copy("report", "s.after"), {"name": "main", "tasks": tasks}])
    done = home.nova("run", tmp_path, code=1)
    assert "main.after: skipped, as it needs bad\nreport: skipped, as it needs main\n" in done.stdout
    assert "s.missing" in done.stderr
    assert home.rows("s.apart") == [{"n": 1}]
    assert home.nova("run", tmp_path, "--task", "apart").stdout.count("success") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "shpo"], "did you mean shop?"),
        (["--task", "lod"], "did you mean load?"),
        (["--param", "staus=x"], "did you mean status?"),
        (["-t", "prd"], "did you mean prod?"),
    ],
)
def test_bad_usage_runs_nothing(home, arguments, message):
    assert message in home.nova("run", EXAMPLE, *arguments, code=2).stderr
    assert not home.path.exists()


def test_a_connection_comes_from_the_environment(home, tmp_path, postgres):
    postgres.execute(
        "CREATE TABLE \"Orders\" AS SELECT n, DATE '2025-01-01' + n AS day FROM generate_series(0, 3) n"
    )
    ingest = {
        "from": {"connection": "my-shop"},
        "to": {"schema": "s"},
        "tables": {"Orders": {"where": "day = '${run.date}'"}},
    }
    write_bundle(tmp_path, [{"name": "p", "tasks": [{"name": "load", "ingest": ingest}]}])
    assert "set AIRFLOW_CONN_MY_SHOP" in home.nova("run", tmp_path, code=1).stderr
    home.nova("run", tmp_path, "--date", "2025-01-03", AIRFLOW_CONN_MY_SHOP=postgres.url)
    assert [row["n"] for row in home.rows("s.orders")] == [2]


def test_sql_formats(home):
    query = "SELECT 'a,' || chr(27) AS t, NULL AS n, 1.50 AS d"
    assert home.nova("sql", query).stdout == "t       n     d\n------  ----  ----\na,\\x1b  NULL  1.50\n"
    assert home.nova("sql", query, "--format", "csv").stdout == 't,n,d\n"a,\x1b",,1.50\n'
    assert "s.nope" in home.nova("sql", "SELECT * FROM s.nope", code=1).stderr


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli.main", {"pydantic", "httpx", "airflow"}),
        ("resources.bundle.loader", {"airflow", "sqlglot"}),
        ("dag_factory.factory", set()),
    ],
)
def test_light_imports(home, module, unwanted):
    script = f"import sys, airflow_nova.{module}; print(*sys.modules)"
    environment = home.environment(AIRFLOW_HOME=str(home.path))
    loaded = set(subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split())
    assert not loaded & {"pyarrow", "duckdb", "polars", "pyiceberg", *unwanted}
