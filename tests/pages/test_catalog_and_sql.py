import csv
import io

from playwright.sync_api import expect

from tests.support.browser import MARKUP, visiting
from tests.support.bundles import unique


def run_sql(visit, sql):
    visit.field("Statement").fill(sql)
    visit.press("Run")


def test_a_table_is_found_documented_and_rolled_back(server, visit):
    schema, query = unique("pages_"), server.client.query
    query(f"CREATE SCHEMA {schema}")
    query(f"CREATE TABLE {schema}.notes AS SELECT 9007199254740993 AS id, '{quoted(MARKUP)}' AS note")
    query(f"INSERT INTO {schema}.notes VALUES (2, 'a mistake')")

    visit.open("Catalog")
    visit.check()
    visit.field("Search tables").press_sequentially(f"{schema} note")
    visit.follow("notes")
    visit.press("Edit")
    visit.field("Description").fill(MARKUP)
    visit.field("Tags").fill("Not a tag")
    with visit.refused(400):
        visit.press("Save")
        expect(visit.dialog.get_by_role("alert")).to_contain_text("'Not'")
    visit.check()
    visit.field("Tags").fill("demo, pii")
    visit.page.keyboard.press("Enter")
    expect(visit.dialog).to_have_count(0)
    visit.sees(MARKUP)
    visit.press("Describe id")
    visit.page.keyboard.type("The key")
    visit.press("Save")
    expect(visit.nova.get_by_role("row", name="id long The key")).to_be_visible()
    visit.check()

    visit.follow("Sample")
    visit.sees("9007199254740993")
    visit.sees(MARKUP)
    visit.follow("History")
    visit.press("Roll back")
    visit.darken()
    visit.check()
    visit.press("Roll back")
    visit.sees("notes is rolled back")
    expect(visit.nova.get_by_role("row").last).to_contain_text("current")
    assert query(f"SELECT id FROM {schema}.notes")["rows"] == [[9007199254740993]]


def test_a_query_is_completed_charted_saved_scheduled_and_traced(server, visit):
    schema, name = unique("pages_"), unique("pages-")
    server.client.query(f"CREATE SCHEMA {schema}")
    server.client.query(
        f"CREATE TABLE {schema}.sales AS SELECT * FROM (VALUES ('tea', 3), ('jam', 5)) t(item, amount)"
    )
    keyboard = visit.page.keyboard

    def complete(typed, offered):
        keyboard.type(typed)
        expect(visit.nova.get_by_role("option").first).to_contain_text(offered)
        keyboard.press("Tab")

    visit.open("SQL")
    visit.field("Statement").click()
    complete(f"SELECT * FROM {schema}.sa", "sales")
    complete(" s WHERE s.am", "amount")
    keyboard.type(" > 0")
    keyboard.press("Control+Enter")
    visit.sees("2 rows in")
    expect(visit.field("Statement")).to_have_value(f"SELECT * FROM {schema}.sales s WHERE s.amount > 0")
    visit.press("Chart")
    expect(visit.nova.get_by_role("img", name="amount by item").locator("rect")).to_have_count(2)
    visit.check()

    visit.press("Save")
    visit.field("Title").fill(MARKUP + name)
    visit.press("Save")
    visit.follow("Saved queries")
    expect(visit.nova.locator(".content")).to_be_focused()
    visit.follow(MARKUP + name)
    run_sql(visit, f"SELECT missing FROM {schema}.sales")
    expect(visit.nova.get_by_role("alert")).to_contain_text("missing")
    visit.follow("Query log")
    visit.field("Search statements").fill(f"missing FROM {schema}")
    expect(visit.nova.get_by_role("row")).to_have_count(2)
    visit.press("Details")
    expect(visit.dialog.get_by_role("alert")).to_contain_text("missing")
    visit.check()
    visit.dialog.get_by_role("link", name="Open in the editor").click()

    visit.field("Statement").fill(
        f"CREATE TABLE {schema}.totals AS SELECT sum(amount) AS total FROM {schema}.sales"
    )
    visit.press("Schedule")
    visit.field("Name").fill(name)
    visit.press("Create pipeline")
    expect(visit.dialog).to_have_count(0)
    pipeline = {"namespace": "nova", "name": name}
    run = server.client.call("pipelines_run_trigger", pipeline, body={})["runId"]
    assert server.finished(name, run) == "success"

    visit.open("Catalog")
    visit.field("Search tables").fill(f"{schema} totals")
    visit.follow("totals")
    visit.follow("Lineage")
    visit.field("Show columns").check()
    visit.press("total")
    expect(visit.nova.locator("button.lit")).to_have_text(["total", "amount"])
    visit.check()
    server.client.call("pipelines_delete", pipeline)


def test_a_download_holds_every_row_and_no_formula_and_a_statement_can_be_cancelled(server, visit):
    texts = ["=1+1", " @SUM(A1)", "-2+3", "\t=1", "a;=1", 'say "+1"', "plain"]
    values = ", ".join(f"'{text}'" for text in texts)
    visit.open("SQL")
    run_sql(
        visit,
        f'SELECT t AS "=name", -n AS n FROM UNNEST(ARRAY[{values}]) a(t), UNNEST(sequence(1, 200)) b(n)',
    )
    visit.sees("1,400 rows")
    with visit.page.expect_download() as saved:
        visit.press("Download CSV")
    header, *rows = csv.reader(io.StringIO(saved.value.path().read_text("utf-8-sig")))
    assert header == ["'=name", "n"]
    inert = ["'=1+1", "' @SUM(A1)", "'-2+3", "'\t'=1", "a;'=1", 'say "+1"', "plain"]
    assert sorted(rows) == sorted([text, str(-n)] for text in inert for n in range(1, 201))

    many = ", ".join(f"UNNEST(sequence(1, 9000)) {each}({each})" for each in "abc")
    with visit.page.expect_response("**/api/statements"):
        run_sql(visit, f"SELECT sum(a * b % c) FROM {many}")
    with visit.page.expect_response(lambda response: response.request.method == "DELETE"):
        visit.press("Cancel")
    visit.sees("was cancelled")
    held = server.client.call("statements_list")["statements"]
    assert not [each for each in held if each["state"] in ("PENDING", "RUNNING")]


def test_a_member_finds_the_pages_is_told_what_they_lack_and_is_led_to_sign_in_again(server, chromium):
    person = server.user(server.group(verb=None))
    with visiting(chromium, server.url, person.environment["NOVA_TOKEN"]) as visit:
        visit.open("Catalog")
        visit.sees("No catalog is open to you")
        sections = visit.page.get_by_role("navigation", name="Nova").get_by_role("link").all_inner_texts()
        assert "Administration" not in sections
        for section in sections:
            visit.open(section)
            expect(visit.nova.get_by_role("heading", level=1)).to_contain_text(section)
            expect(visit.nova.locator(".empty").first).to_be_visible()
            visit.check()

        def end_session(route):
            visit.page.context.clear_cookies()
            route.continue_()

        visit.open("SQL")
        # Any earlier, and one of the editor's own requests might be the first to be refused.
        visit.page.route("**/api/saved-queries", end_session)
        with visit.refused(401), visit.page.expect_request("**/api/v2/auth/login?*") as login:
            visit.follow("Saved queries")
            expect(visit.page.get_by_label("Password")).to_be_visible()
        assert login.value.url.endswith("?next=%2Fplugin%2Fnova%2Fsql%2Fsaved")
        # A script of Flask-AppBuilder's own sign-in page throws.
        visit.page.close()
        visit.faults[:] = [each for each in visit.faults if "/auth/static/" not in each]


def quoted(text):
    return text.replace("'", "''")
