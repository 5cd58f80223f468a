"""From a click until a page's content is there, in Chromium."""

import time

from benchmarks.table import record
from tests.support.browser import running_chromium, visiting

_HOME_MS = 2000
"""For Airflow's own home page to finish."""
ROWS, TITLE = "tbody tr", "h1"
_TABLE, _PROJECT = "catalog/warehouse/s0/t0", "governance/customers/main"
_PROJECT_PAGES = (
    *("", "sources", "sources/sheet", "elements", "mappings", "rules", "lists", "targets", "graph"),
    *("runs", "quality", "review", "reports", "knowledge", "policies", "branches"),
)
# By section: each page, with what shows once it can be used.
SECTIONS = {
    "pipelines": {
        "pipelines": ROWS,
        "pipelines/_runs": ROWS,
        "pipelines/p0": ".node",
        "pipelines/p0/runs/{run}": ".node",
        **dict.fromkeys(["pipelines/p0/runs", "pipelines/p0/versions", "pipelines/p0/notifiers"], TITLE),
    },
    "the catalog": {
        **dict.fromkeys(["catalog", "catalog/warehouse", "catalog/warehouse/s0", "catalog?search=t49"], ROWS),
        _TABLE: ROWS,
        "catalog/warehouse/p0/t0/sample": ROWS,
        "catalog/warehouse/p0/t0/history": ROWS,
        "catalog/warehouse/p0/t0/lineage": TITLE,
    },
    "SQL": {
        "sql": ".tree details details",
        **dict.fromkeys(["sql/saved", "sql/log", "sql/warehouses"], TITLE),
    },
    "governance": dict.fromkeys(
        ["governance", "governance/policies", *(f"{_PROJECT}/{page}" for page in _PROJECT_PAGES)], TITLE
    ),
    "the other sections": {
        **dict.fromkeys(["loads", "loads/new", "connections", "notebooks", "streams"], TITLE),
        **dict.fromkeys(["admin", "admin/users", "admin/audit"], ROWS),
        "admin/groups/data": TITLE,
    },
}
GO = "to => { history.pushState({}, '', `/plugin/nova/${to}`); dispatchEvent(new PopStateEvent('popstate')) }"
SHOWN = (
    "shown => document.querySelector(`.nova ${shown}`) && !document.querySelector('.nova [aria-busy=true]')"
)


def seconds_until(page, shown, action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    page.wait_for_function(SHOWN, arg=shown)
    return time.perf_counter() - started


def seconds_to_open(page, route, shown):
    page.evaluate(GO, "nowhere")
    page.get_by_text("There is no such page").wait_for()
    seconds = seconds_until(page, shown, page.evaluate, GO, route)
    print(f"  {route}: {seconds:.2f} s")
    return seconds


def measure(server, size, run):
    """The first visit to each page, which also fetches its scripts. `run` is one of pipeline p0."""
    token = (server.path / "admin.token").read_text()
    with running_chromium() as chromium, visiting(chromium, server.url, token) as visit:
        page = visit.page
        nova = page.get_by_role("link", name="Nova", exact=True)
        page.goto(server.url)
        nova.wait_for()
        page.wait_for_timeout(_HOME_MS)
        record("From Airflow's home to the pipelines", "pages", size, [seconds_until(page, ROWS, nova.click)])
        for section, pages in SECTIONS.items():
            times = [seconds_to_open(page, route.format(run=run), shown) for route, shown in pages.items()]
            record(f"The slowest of {len(times)} pages of {section}", "pages", size, [max(times)])
