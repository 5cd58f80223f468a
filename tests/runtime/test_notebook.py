from pathlib import Path

import nbformat
import pytest

from airflow_nova import sql
from tests.support.bundles import notebook, printed


@pytest.fixture
def execute(run):
    def execute(*cells, parameters="", pipeline_params=None, **keys):
        contents = {"n.ipynb": notebook(*cells, parameters=parameters)}
        result = run(params=pipeline_params, contents=contents, notebook={"file": "n.ipynb", **keys})
        nbformat.validate(nbformat.read(result.notebook, 4))
        return result, Path(result.notebook).read_text()

    return execute


def test_parameters_arrive_as_text_and_the_lake_is_one_line_away(run, execute):
    run(sql="SELECT 12.50 AS total", into={"table": "warehouse.s.t"})
    awkward = "a=b \"'\\ {{ 7*7 }} ${run.id}\n\U0001f600"
    result, executed = execute(
        "print([expr, day, other, run_date, run_id])",
        "from airflow_nova import sql; print(repr(sql('SELECT total FROM s.t').item()))",
        parameters='expr = "k=v"\nday = None',
        pipeline_params={"expr": "overridden", "other": "5"},
        params={"expr": awkward, "day": "2025-01-02"},
    )
    assert result.error is None
    assert printed(executed) == f"{[awkward, '2025-01-02', '5', '2025-05-06', 'run-1']}\nDecimal('12.50')\n"
    assert str(sql("SELECT total FROM s.t").item()) == "12.50"


def test_a_failed_notebook_is_kept(execute):
    result, executed = execute(
        "print('first')", "import airflow_nova; airflow_nova.sql('SELECT * FROM s.nope')", "print('never')"
    )
    assert "NovaError" in result.error and "s.nope" in result.error
    assert printed(executed) == "first\n"


def test_a_dead_kernel_fails_the_task_and_keeps_the_partial_copy(execute):
    result, executed = execute("print('first')", "import os; os.kill(os.getpid(), 9)")
    assert "kernel died" in result.error
    assert printed(executed) == "first\n"


def test_secrets_reach_the_kernel_only_on_request_and_never_the_copy(execute, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_CRM", "postgresql://reader:hunter%2F2000@db/crm")
    monkeypatch.setenv("AIRFLOW_CONN_OTHER", "postgresql://reader:x@db/other")
    result, executed = execute(
        "import os; print([name for name in os.environ if 'AIRFLOW' in name or name == 'NOVA_HOME'])",
        "from airflow_nova import connection; password = connection('crm').secret['password']",
        "print(len(password), password)",
        "try: connection('other')\nexcept Exception as error: print(error)",
        "raise ValueError(password)",
        connections=["crm"],
    )
    assert printed(executed).startswith("[]\n11 ***\nthis task may not use the connection other")
    assert "hunter" not in executed
    assert result.error.endswith("ValueError: ***")
