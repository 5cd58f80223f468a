import re
from pathlib import Path

from tests.support.bundles import write_bundle

MANUAL = (Path(__file__).parents[1] / "docs" / "bundles.md").read_text()
FAILING = """
def test_a_failed_task_fails_the_test(nova):
    nova.run(".", task="revenue")


def test_unless_it_is_expected(nova):
    assert nova.run(".", task="revenue", check=False)["shop.revenue"].state == "failed"
    nova.seed("finance.s.t", [{"a": 2}, {"a": None, "b": "x"}, {"a": 1}])
    assert [row["a"] for row in nova.rows("finance.s.t")] == [1, 2, None]
"""


def test_the_manuals_example_in_a_users_own_project(pytester, monkeypatch, settings):
    monkeypatch.setenv("AIRFLOW__NOVA__TRINO_URL", "http://127.0.0.1:1")
    write_bundle(pytester.path, [re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1]])
    pytester.makepyfile(re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)[0] + FAILING)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["shop.revenue: *bronze.orders does not exist*"])
    assert not settings.home.exists()
