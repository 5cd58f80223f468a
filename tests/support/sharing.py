"""Divides the tests between processes so that the shared Airflow and Trino each start once."""

from collections import defaultdict
from contextlib import ExitStack

import pytest

SHARED_AIRFLOW = ExitStack()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays together, for its module's fixtures."""
    needs = defaultdict(set)
    for item in items:
        needs[item.path] |= {*item.fixturenames, *(["trino"] if "trino" in item.name else [])}
    for item in items:
        costly = next((name for name in ("server", "trino") if name in needs[item.path]), None)
        item.add_marker(pytest.mark.xdist_group(costly or f"{item.path.parent.name}.{item.path.stem}"))


def pytest_runtest_setup(item):
    """A process that is past the group stops its Airflow, which takes a fifth of a core when idle."""
    if item.config.getoption("loadgroup", False) and item.get_closest_marker("xdist_group").args != (
        "server",
    ):
        SHARED_AIRFLOW.close()
