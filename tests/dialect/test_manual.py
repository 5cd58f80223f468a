"""docs/sql-dialect.md is true."""

import re
from pathlib import Path

import pytest

from airflow_nova.providers.dialect.functions import AGGREGATES, SCALARS, WINDOW_FUNCTIONS
from airflow_nova.providers.dialect.special_forms import SPECIAL_FORMS
from tests.dialect.differential import Answer, ask_trino

MANUAL = (Path(__file__).parents[2] / "docs" / "sql-dialect.md").read_text()
RUNNING = {*SCALARS, *AGGREGATES, *WINDOW_FUNCTIONS, *SPECIAL_FORMS, "grouping"}


def last_column(heading):
    """What is in code quotes in the last column of the section's table."""
    section = MANUAL.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    cells = re.findall(r"(?m)^\|.*(?<!\\)\|(.*)\|$", section)
    quoted = [text.replace(r"\|", "|") for cell in cells for text in re.findall("`(.+?)`", cell)]
    assert quoted
    return quoted


def test_the_functions_listed_are_those_that_run():
    assert set(last_column("Functions that run")) == {name for name in RUNNING if name.islower()}


def test_the_functions_called_refused_are_trinos_and_are_refused(trino, embedded):
    for name in last_column("Functions that are refused"):
        assert "Unexpected parameters" in ask_trino(trino, f"SELECT {name}()").message
        assert f"does not run the function {name};" in embedded.run(f"SELECT {name}(1)").message


@pytest.mark.parametrize("example", last_column("Forms that are refused"))
def test_each_refused_form_is_refused_here_and_runs_on_trino(trino, embedded, example):
    query = example if example.startswith(("SELECT", "WITH")) else f"SELECT {example}"
    assert embedded.run(query).is_refusal
    assert isinstance(ask_trino(trino, query), Answer)
