"""Real Chromium on Airflow's UI."""

import re
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.servers import missing_server

MARKUP = "<img src=x onerror=\"console.error('markup ran')\"><b>bold</b>"
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


class Visit:
    """One person's tab. It notes every console error, and every request that leaves the server."""

    def __init__(self, page, url):
        self.page = page
        self.url = url
        self.faults = []
        page.set_default_timeout(PATIENCE_MS)
        page.on(
            "console",
            lambda line: line.type == "error" and self.faults.append(f"{line.text} {line.location}"),
        )
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.route(re.compile(f"^(?!{re.escape(url)}/)http"), self._refuse)
        self.nova = page.locator(".nova")
        self.dialog = page.get_by_role("dialog")
        self.sandboxed = self.nova.frame_locator("iframe[sandbox='']").frame_locator("iframe")

    def _refuse(self, route):
        self.faults.append(f"asked for {route.request.url}")
        route.abort()

    def open(self, section):
        """By clicks, from Airflow's home page."""
        if not self.page.url.startswith(self.url):
            self.page.goto(self.url)
            self.page.get_by_role("link", name="Nova", exact=True).click()
        self.page.get_by_role("navigation", name="Nova").get_by_role("link", name=section).click()

    def follow(self, name):
        self.nova.locator(".content").get_by_role("link", name=name, exact=True).first.click()

    def press(self, name):
        self._front().get_by_role("button", name=name, exact=True).first.click()

    def field(self, label):
        return self._front().get_by_label(label, exact=True)

    def sees(self, text):
        expect(self.nova).to_contain_text(text)

    def settle(self):
        expect(self.nova.locator("[aria-busy=true]")).to_have_count(0)

    def check(self):
        """What shows now has no serious fault of accessibility, and made no element of `MARKUP`."""
        self.settle()
        found = Axe().run(self.page, context=".nova").response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not serious, [
            (node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]
        ]
        assert self.nova.locator("img[src=x]").count() == 0

    def darken(self):
        self.page.emulate_media(color_scheme="dark")

    @contextmanager
    def refused(self, status):
        """Chromium reports each refusal by the server as a console error."""
        yield
        self.faults[:] = [each for each in self.faults if f"responded with a status of {status}" not in each]

    def _front(self):
        return self.page.locator(".nova, .nova dialog[open]").last


@contextmanager
def running_chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium") or missing_server("Chromium")
        )


@contextmanager
def visiting(chromium, url, token):
    with chromium.new_context(viewport={"width": 1440, "height": 900}, timezone_id="UTC") as context:
        context.add_cookies([{"name": "_token", "value": token, "url": url, "httpOnly": True}])
        visit = Visit(context.new_page(), url)
        yield visit
        assert not visit.faults, visit.faults


@pytest.fixture(scope="module")
def chromium():
    """For one module, as Playwright keeps an event loop running, which would trouble other tests."""
    with running_chromium() as browser:
        yield browser


@pytest.fixture
def visit(server, chromium):
    """As the administrator."""
    with visiting(chromium, server.url, (server.path / "admin.token").read_text()) as opened:
        yield opened
