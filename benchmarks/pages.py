"""From a click until a page's content is there, in Chromium."""

import time

from benchmarks.table import record
from tests.support.browser import running_chromium, visiting

# Each with what shows once it can be used.
PAGES = {
    "Pipelines": ("pipelines", "tbody tr"),
    "A pipeline": ("pipelines/p0", ".node"),
    "Catalog": ("catalog", "tbody tr"),
    "A schema's tables": ("catalog/warehouse/s0", "tbody tr"),
    "Table search": ("catalog?search=t99", "tbody tr"),
    "A table": ("catalog/warehouse/s0/t0", "tbody tr"),
    "SQL editor": ("sql", ".tree details details"),
    "Audit log": ("admin/audit", "tbody tr"),
}
OTHERS = ("loads", "loads/new", "connections", "notebooks", "streams", "governance", "admin", "sql/log")
GO = "to => { history.pushState({}, '', `/plugin/nova/${to}`); dispatchEvent(new PopStateEvent('popstate')) }"
SHOWN = (
    "shown => document.querySelector(`.nova ${shown}`) && !document.querySelector('.nova [aria-busy=true]')"
)


def seconds_to_open(page, route, shown):
    page.evaluate(GO, "nowhere")
    page.get_by_text("There is no such page").wait_for()
    started = time.perf_counter()
    page.evaluate(GO, route)
    page.wait_for_function(SHOWN, arg=shown)
    return time.perf_counter() - started


def measure(server, size):
    """The first visit to each page, which also fetches its scripts."""
    token = (server.path / "admin.token").read_text()
    with running_chromium() as chromium, visiting(chromium, server.url, token) as visit:
        visit.open("Streams")
        visit.settle()
        for title, (route, shown) in PAGES.items():
            record(f"Open: {title}", "pages", size, [seconds_to_open(visit.page, route, shown)])
        others = [seconds_to_open(visit.page, route, "h1") for route in OTHERS]
        record("Open: the slowest other page", "pages", size, [max(others)])
