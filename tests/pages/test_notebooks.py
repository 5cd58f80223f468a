"""A notebook from its upload to its executed copy."""

from playwright.sync_api import expect

from tests.support.browser import MARKUP
from tests.support.bundles import notebook, unique


def test_a_notebook_is_published_scheduled_and_its_output_is_confined(server, visit, tmp_path):
    name = unique("n")
    html = (
        f"<p>hello</p><script>document.body.textContent = 'ran'</script><img src='{server.url}/api/health'>"
    )
    file = tmp_path / f"{name}.ipynb"
    file.write_text(
        notebook("print(text)", f"display({{'text/html': {html!r}}}, raw=True)", parameters="text = 'a'")
    )
    answered = []
    visit.page.on("response", lambda response: answered.append(response.url))

    visit.open("Notebooks")
    visit.press("Publish a notebook")
    visit.field("Notebook file").set_input_files(file)
    visit.field("Group").select_option("data")
    visit.press("Publish")
    visit.sees("print(text)")
    visit.check()
    visit.press("Schedule")
    visit.field("text").fill(MARKUP)
    visit.field("Repeat").select_option("never")
    visit.check()
    visit.press("Create pipeline")
    visit.sees("It has not run yet")
    visit.press("Run now")

    frame = visit.nova.locator("iframe")
    expect(frame.content_frame.locator("body")).to_have_text("hello")
    expect(frame).to_have_attribute("sandbox", "")
    expect(visit.nova.locator(".output").first).to_have_text(MARKUP)
    visit.check()
    assert f"{server.url}/api/health" not in answered
    # Chromium reports what it has kept the frame from doing.
    blocked = [each for each in visit.faults if "Blocked script" in each or "Content Security Policy" in each]
    assert blocked == visit.faults != []
    visit.faults.clear()
