"""Grants and main's policies hold on every way to the data."""

import pytest

from airflow_nova.providers.objects.catalogs import read_catalogs, write_catalogs
from tests.projects.support import MAIN, PROJECT
from tests.reports.support import add

SQL = "SELECT name || ' ' || coalesce(phone, 'hidden') AS who, spent FROM s.people ORDER BY spent DESC"
TEMPLATE = "{% for row in rows %}{{ row.who }};{% endfor %}"
BRANCH = f"{PROJECT}/branches/lenient"


@pytest.fixture(scope="module")
def reads(api):
    """The request of each kind of read, with a policy on main that the branch `lenient` has deleted."""
    endpoint = add(api, "endpoints", sql=SQL, callers=["hr"])
    report = add(api, "reports", sql=SQL, template=TEMPLATE, callers=["hr"])
    policy = {"rowFilter": "country = 'DE'", "masks": [{"columns": ["phone"]}]}
    api("admin", f"POST {MAIN}/policies", body={"entries": {"german": policy}})
    api("admin", f"POST {PROJECT}/branches", body={"name": "lenient"})
    api("admin", f"DELETE {BRANCH}/policies/german")
    yield [f"endpoints/{endpoint}/call", f"reports/{report}/render"]
    api("admin", f"DELETE {MAIN}/policies/german")
    api("admin", f"DELETE {MAIN}/endpoints/{endpoint}")
    api("admin", f"DELETE {MAIN}/reports/{report}")


def require_governed(api, person, request, body=None):
    whole, seen = (str(api(each, request, body=body)) for each in ("admin", person))
    assert "Ada 030-SECRET" in whole and "Cy-SECRET" in whole
    assert "Ada hidden" in seen and "SECRET" not in seen


@pytest.mark.parametrize(("person", "at"), [("ann", MAIN), ("ann", BRANCH), ("bob", MAIN)])
def test_data_calls_and_reports(api, reads, person, at):
    for read in reads:
        require_governed(api, person, f"POST {at}/{read}")


def test_charts(api, reads):
    require_governed(api, "ann", f"POST {PROJECT}/final-tables/chart", {"sql": SQL})


def test_sharing_gives_no_grant(api, reads):
    settings = api.services.settings
    granted = read_catalogs(settings)
    grants = [grant for grant in granted["warehouse"].grants if grant.group != "hr"]
    write_catalogs(settings, [granted["warehouse"].model_copy(update={"grants": grants})])
    try:
        for read in reads:
            assert "needs `select`" in api("bob", f"POST {MAIN}/{read}", 400)["error"]
    finally:
        write_catalogs(settings, granted.values())
