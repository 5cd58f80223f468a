"""The pages that need a language model, and so a server of their own."""

import pytest
from playwright.sync_api import expect

from tests.masters.support import NAMED
from tests.masters.test_derived import BRIEF, FACTS, FIRMS, INPUTS, sector
from tests.pages.test_governance import go_to, rows, submit
from tests.support.browser import MARKUP, visiting
from tests.support.model import scripted_model
from tests.support.nova import running_server

MAIN = {"project": "firms", "branch": "main"}


def build(visit, kind, brief):
    go_to(visit, "Sources")
    visit.press("Build with AI")
    visit.dialog.get_by_role("radio", name=kind).check()
    visit.field("Brief").fill(brief)


def create(visit, name):
    expect(rows(visit, "Preview").first).to_be_visible()
    visit.check()
    visit.field("Name").fill(name)
    submit(visit, "Create")
    visit.sees(f"Source {name}AI-built")


@pytest.mark.long
def test_sources_are_built_from_briefs_and_then_reviewed_and_searched(chromium, tmp_path):
    (documents := tmp_path / "share" / "handbook").mkdir(parents=True)
    (documents / "leave.txt").write_text(f"Employees have thirty days of paid vacation. {MARKUP}")
    (documents / "lunch.txt").write_text("The cafeteria opens at noon.")
    folder = {"name": "share", "scope": "managed", "usableBy": ["data"], "type": "folder", "secret": {}}
    with (
        scripted_model() as model,
        running_server(tmp_path / "home", **model.environment) as server,
        visiting(chromium, server.url, (server.path / "admin.token").read_text()) as visit,
    ):
        server.client.call("connections_create", body=folder | {"config": {"path": str(documents.parent)}})
        server.client.call("governance_create_project", body={"name": "firms"})
        server.client.call(
            "governance_upload_file", MAIN, body={"name": "f.csv", "source": "firms", "text": FIRMS}
        )
        visit.open("Governance")
        visit.follow("firms")

        build(visit, "AI Enrichment", BRIEF)
        model.answers = ["no JSON"] * 3
        with visit.refused(400):
            visit.press("Build")
            expect(visit.dialog.get_by_role("alert")).to_contain_text("no usable answer")
        visit.check()
        model.answers = [*FACTS, INPUTS, *map(sector, ("retail", "energy", "retail")), NAMED]
        visit.press("Build")
        create(visit, "sectors")

        build(visit, "Knowledge Base", "Make the handbook searchable")
        visit.field("Connection, for documents or what needs signing in").select_option("share")
        model.answers = [{"choice": "section"}, NAMED]
        visit.press("Build")
        create(visit, "handbook")

        model.answer = lambda *_: sector("retail")
        visit.press("Run")
        visit.sees("Finished.")
        go_to(visit, "Data review")
        visit.press("Derived facts")
        visit.press("Correct the sector of 2")
        visit.field("Right value").select_option("energy")
        submit(visit, "Confirm")
        expect(rows(visit, "Derived facts")).to_have_count(3)
        visit.check()
        visit.field("Status").select_option("confirmed")
        expect(rows(visit, "Derived facts")).to_contain_text(["2sectorenergy"])

        go_to(visit, "Knowledge")
        visit.field("Ask in your own words").fill("How much holiday do I get?")
        visit.page.keyboard.press("Enter")
        expect(visit.nova.locator(".card").first).to_contain_text(f"paid vacation. {MARKUP}")
        visit.check()
        visit.press("Documents")
        visit.press("Read handbook/lunch.txt")
        expect(visit.dialog).to_contain_text("The cafeteria opens at noon.")
