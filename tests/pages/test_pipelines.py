"""A pipeline's life in the browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import MARKUP
from tests.support.bundles import unique, write_bundle


@pytest.fixture
def name(server):
    """Nothing stays scheduled, however the test ends."""
    name = unique("p")
    yield name
    if any(each["name"] == name for each in server.client.call("pipelines_list")["pipelines"]):
        server.client.call("pipelines_delete", {"namespace": "nova", "name": name})


def run_ends(visit, state):
    expect(visit.nova.get_by_role("status", name="State of the run")).to_have_text(state)


def test_a_statement_is_scheduled_fails_is_mended_retried_paused_backfilled_and_stopped(server, visit, name):
    table = f"warehouse.{name}.t"
    visit.open("Pipelines")
    visit.press("New pipeline")
    visit.field("Name").fill(name)
    visit.field("Description").fill(MARKUP)
    visit.field("Statement").fill("SELECT * FROM nowhere.nothing")
    visit.press("Check the statement")
    expect(visit.dialog.locator(".wrong")).to_contain_text("nowhere")
    visit.field("Statement").fill("SELECT CAST('${params.n}' AS integer) AS n")
    visit.field("Save the rows in").fill(table)
    visit.press("Add a parameter")
    for key in ("n", "Tab", "1"):
        visit.page.keyboard.press(key)
    visit.field("Repeat").select_option("cron")
    visit.field("Time zone").select_option("Europe/Berlin")
    visit.field("Cron").fill("30 4 1 1 *")
    expect(visit.dialog.get_by_role("list", name="Next runs")).to_contain_text(
        re.compile(r"1 Jan \d+, 04:30")
    )
    visit.dialog.get_by_text("Retries and time limit").click()
    visit.field("Retries").fill("0")
    visit.check()
    visit.field("Retries").press("Enter")

    visit.sees("30 4 1 1 * (Europe/Berlin)")
    visit.press("Run with options")
    visit.field("n").fill(MARKUP)
    visit.press("Run")
    run_ends(visit, "failed")
    expect(visit.nova.get_by_role("alert")).to_contain_text("<img src=x")
    expect(visit.nova.get_by_role("region", name="Log")).to_contain_text("<img src=x")
    visit.sees(f"Parametersn = {MARKUP}")
    visit.check()

    visit.follow(name)
    visit.press("Edit")
    visit.field("Statement").fill("SELECT '${params.n}' AS n")
    visit.press("Save")
    visit.sees(f"{name} is saved")
    visit.follow("Versions")
    diff = visit.nova.get_by_role("region", name="task run")
    expect(diff.locator(".good")).to_have_text("+sql: SELECT '${params.n}' AS n")
    expect(diff.locator(".bad")).to_contain_text("CAST")
    visit.check()

    visit.follow("Overview")
    visit.follow("Open the last run")
    visit.press("Retry with version 2")
    run_ends(visit, "succeeded")
    assert server.rows(f"{name}.t") == [{"n": MARKUP}]

    visit.open("Pipelines")
    visit.field("Search pipelines").fill(name)
    row = visit.nova.get_by_role("row").filter(has_text=name)
    expect(row).to_contain_text(MARKUP)
    expect(row.get_by_role("link", name="succeeded")).to_have_count(1)
    visit.press("Pause")
    expect(row).to_contain_text("paused")
    visit.check()
    assert server.client.call("pipelines_get", {"namespace": "nova", "name": name})["paused"]
    visit.press("Resume")
    expect(row).not_to_contain_text("paused")

    visit.follow(name)
    visit.press("Edit")
    many = ", ".join(f"UNNEST(sequence(1, 9000)) {each}({each})" for each in "abc")
    visit.field("Statement").fill(f"SELECT CAST(sum(a * b % c) AS varchar) AS n FROM {many}")
    visit.press("Save")
    expect(visit.dialog).to_have_count(0)
    visit.press("Backfill")
    visit.field("First day").fill("2024-01-01")
    visit.field("Last day").fill("2024-12-31")
    visit.check()
    visit.press("Queue the runs")
    visit.sees("Queued 1 run")
    visit.follow("1 Jan 2024, 03:30:00 UTC")
    run_ends(visit, "running")
    visit.sees("in a backfill")
    visit.press("Stop")
    visit.press("Stop")
    run_ends(visit, "failed")
    assert server.rows(f"{name}.t") == [{"n": MARKUP}]

    visit.follow(name)
    visit.press("Delete")
    visit.press("Delete")
    visit.sees(f"{name} is deleted")


def test_a_bundles_run_shows_its_tables_and_checks(server, visit, name, tmp_path):
    tasks = [
        {"name": "load", "ingest": {"from": {"files": "t.csv"}, "to": {"schema": name}}},
        {"name": "checks", "quality": [{"table": f"warehouse.{name}.t", "accepted": {"a": ["fine"]}}]},
    ]
    pipeline = {"name": name, "options": {"retries": 0}, "tasks": tasks}
    server.deploy(write_bundle(tmp_path, [pipeline], {"t.csv": "a\nfine\n<img src=x>\n"}))
    visit.open("Pipelines")
    visit.field("Search pipelines").fill(name)
    visit.follow(name)
    visit.sees("Read-only: the bundle")
    # The order of its two tasks is inferred.
    expect(visit.nova.get_by_role("group", name="Tasks").locator(".arrows > path")).to_have_count(1)
    expect(visit.nova.get_by_role("button", name=re.compile("^(Edit|Schedule|Delete)$"))).to_have_count(0)
    visit.press("Run now")
    run_ends(visit, "failed")
    expect(visit.nova.get_by_role("alert")).to_contain_text("The task “checks” failed")
    visit.sees("1 of 1 table done, 2 rows")
    visit.check()
    visit.press("Show failing rows")
    expect(visit.dialog.get_by_role("cell", name="<img src=x>")).to_be_visible()
    visit.page.keyboard.press("Escape")

    visit.follow(name)
    visit.follow("Notifiers")
    visit.press("Add a notifier")
    visit.field("Name").fill(MARKUP)
    visit.field("Kind").select_option("Webhook")
    visit.field("URL").fill("https://hooks.invalid/nova")
    visit.field("Turned on").uncheck()
    visit.press("Save")
    expect(visit.nova.get_by_role("table", name="Notifiers")).to_contain_text(
        f"{MARKUP}https://hooks.invalid/nova"
    )
    visit.check()
