"""A notebook from its upload to its executed copy."""

import json

from playwright.sync_api import expect

from tests.support.browser import MARKUP
from tests.support.bundles import notebook, unique


def test_a_notebook_is_published_scheduled_and_its_output_is_confined(server, visit, tmp_path):
    name = unique("n")
    elsewhere = f"{server.url}/api/health"
    html = (
        f"<script>document.body.textContent = 'ran'</script><img src='{elsewhere}'>"
        f"<a href='{elsewhere}'>plain</a> <a href=\"{elsewhere}\" target=_self>insistent</a> &amp;lt;"
    )
    content = json.loads(
        notebook("print(text)", f"display({{'text/html': {html!r}}}, raw=True)", parameters="text = 'a'")
    )
    content["cells"].append({"cell_type": "markdown", "metadata": {}, "source": f"# Sales\n- {MARKUP}"})
    file = tmp_path / f"{name}.ipynb"
    file.write_text(json.dumps(content))
    answered = []
    visit.page.on("response", lambda response: answered.append(response.url))

    visit.open("Notebooks")
    visit.press("Publish a notebook")
    visit.field("Notebook file").set_input_files(file)
    visit.field("Group").select_option("data")
    visit.press("Publish")
    visit.sees("print(text)")
    expect(visit.nova.get_by_role("heading", name="Sales", exact=True)).to_be_visible()
    expect(visit.nova.get_by_role("listitem")).to_have_text(MARKUP)
    visit.check()
    visit.press("Schedule")
    visit.field("text").fill(MARKUP)
    visit.field("Repeat").select_option("never")
    visit.check()
    visit.press("Create pipeline")
    visit.sees("It has not run yet")
    visit.press("Run now")

    expect(visit.sandboxed.locator("body")).to_have_text("plain insistent &lt;")
    expect(visit.nova.locator(".output").first).to_have_text(MARKUP)
    visit.check()
    with visit.page.expect_console_message(lambda line: "Blocked opening" in line.text):
        visit.sandboxed.get_by_text("plain").click()
    with visit.page.expect_console_message(lambda line: "frame-src" in line.text):
        visit.sandboxed.get_by_text("insistent").click()
    assert elsewhere not in answered
    # Chromium reports what it has kept the frame from doing.
    blocked = [each for each in visit.faults if "Blocked " in each or "Content Security Policy" in each]
    assert blocked == visit.faults != []
    visit.faults.clear()
