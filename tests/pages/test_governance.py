import openpyxl
from playwright.sync_api import expect

from tests.projects.support import CUSTOMERS
from tests.support.browser import MARKUP, visiting
from tests.support.bundles import unique


def go_to(visit, page):
    visit.page.get_by_role("navigation", name="Project").get_by_role("link", name=page).click()
    expect(visit.nova.locator(".side [aria-current]")).to_contain_text(page)


def submit(visit, button):
    visit.press(button)
    expect(visit.dialog).to_have_count(0)


def rows(visit, table):
    return visit.nova.get_by_role("table", name=table).locator("tbody tr")


def write_workbook(path):
    book = openpyxl.Workbook()
    book.active.title = "People"
    header, *lines = (line.split(",") for line in CUSTOMERS.splitlines())
    book.active.append([*header, MARKUP])
    for number, name, email, country, age in lines:
        book.active.append([int(number), name, email, country, int(age), MARKUP])
    notes = book.create_sheet("Notes")
    notes["A1"], notes["A2"] = "Remark", "From the fair"
    book.save(path)


def test_a_newcomer_takes_a_spreadsheet_to_a_clean_table(server, chromium, tmp_path):
    group, project, schema = server.group(), unique("p"), unique("s")
    person = server.user(group)
    write_workbook(workbook := tmp_path / "Fair Visitors.xlsx")
    with visiting(chromium, server.url, person.environment["NOVA_TOKEN"]) as visit:
        visit.open("Governance")
        visit.sees("No projects yet")
        visit.press("New project")
        visit.field("Description").fill(MARKUP)
        visit.field("Name").focus()
        visit.page.keyboard.type(f"{project}\n")
        visit.sees("Next step: add a source")
        visit.sees(MARKUP)
        visit.check()

        visit.press("Upload a file")
        visit.field("File").set_input_files(workbook)
        submit(visit, "Upload")
        visit.field("The sheet").select_option("People")
        visit.press("Read this sheet")
        expect(rows(visit, "First rows of fair_visitors").first).to_contain_text(MARKUP)
        visit.press("Create elements from its columns")
        expect(visit.dialog).to_contain_text("Create 6 elements")
        visit.field("Element for E-Mail").fill("email")
        visit.field(f"Element for {MARKUP}").fill("remark")
        visit.field("Use Country").uncheck()
        visit.check()
        submit(visit, "Create 5 elements")
        visit.sees("Next step: choose a target")

        go_to(visit, "Elements")
        visit.press("New element")
        visit.field("Name").fill("country")
        visit.field("Definition").fill(MARKUP)
        visit.field("Rule to add").select_option("required")
        visit.check()
        submit(visit, "Create")
        expect(rows(visit, "Elements").last).to_contain_text(f"{MARKUP}required")

        go_to(visit, "Reference lists")
        visit.press("New list")
        visit.field("Name").fill("countries")
        visit.field("Allowed values").fill("DE\nFR")
        visit.field("Other spellings").fill("Germany => DE")
        visit.field("country").check()
        submit(visit, "Create")

        go_to(visit, "Mappings")
        visit.press("Propose mappings")
        visit.sees("No language model is configured")
        expect(visit.field("Element for Country")).to_have_value("country")
        visit.field("Element for Customer ID").select_option("")
        visit.follow("Elements")
        submit(visit, "Keep editing")
        visit.check()
        visit.press("Save the mappings")
        visit.sees("5 of 6 mapped")

        go_to(visit, "Rules")
        visit.press("New rule")
        visit.field("Name").fill("adult")
        visit.field("Reason for rejecting").fill(MARKUP)
        visit.field("age").check()
        visit.field("Valid when").fill("value >=")
        with visit.refused(400):
            visit.press("Create")
            expect(visit.dialog.get_by_role("alert")).to_contain_text("nothing was saved")
        visit.check()
        visit.field("Valid when").fill("value >= 18")
        submit(visit, "Create")

        go_to(visit, "Overview")
        visit.press("Add a target")
        visit.field("Schema").fill(schema)
        visit.field("Table").fill("people")
        submit(visit, "Create")
        visit.press("Run now")
        visit.sees("set 3 rows aside")
        clean = server.rows(f"{schema}.people")
        assert [(row["full_name"], row["email"], row["country"], row["remark"]) for row in clean] == [
            ("Ada Lovelace", "ada@example.com", "DE", MARKUP),
            ("Ed Wood", "ed@example.com", "FR", MARKUP),
        ]

        visit.follow("See the quality")
        causes = rows(visit, "Rejections in fair_visitors")
        expect(causes).to_contain_text([f"ageadult{MARKUP}1", "countrycountries", "emailemail"])
        visit.check()
        causes.last.get_by_role("link", name="See the rows").click()
        expect(rows(visit, "Rejected rows")).to_contain_text(["bob-at-example"])
        expect(rows(visit, "Rejected rows")).to_have_count(1)
        visit.check()

        go_to(visit, "Reports")
        visit.press("New report")
        visit.field("Name").fill("people")
        template = visit.field("Template")
        template.fill(template.input_value() + "<p id=mark>inert</p>")
        submit(visit, "Create")
        report = visit.sandboxed
        expect(report.get_by_role("row").last).to_contain_text(MARKUP)
        expect(report.locator("#mark")).to_be_visible()
        assert visit.page.locator("#mark").count() == 0

        policy = {"entries": {"pii": {"roles": [group], "masks": [{"columns": ["email"]}]}}}
        server.client.call("governance_add_policies", {"project": project, "branch": "main"}, body=policy)
        go_to(visit, "Mappings")
        visit.sees("you can look but not change it")
        expect(visit.field("Element for E-Mail")).to_be_disabled()
        go_to(visit, "Overview")
        expect(rows(visit, f"First rows of warehouse.{schema}.people").first).to_contain_text("LovelaceNULL")
        visit.check()


def test_a_branch_with_a_conflict_and_a_policy_is_merged_and_previewed(server, visit):
    project, group = unique("p"), server.group()
    reader, main = server.user(group), {"project": project, "branch": "main"}
    server.client.call(
        "attributes_put", {"group": group, "user": reader.name}, body={"attributes": {"land": "FR"}}
    )
    server.client.call("governance_create_project", body={"name": project, "ownerGroup": "data"})
    server.client.call("governance_add_elements", main, body={"entries": {"age": {}, "constructor": {}}})
    visit.open("Governance")
    visit.field("Search projects").fill(project)
    visit.follow(project)
    go_to(visit, "Sources")
    visit.press("Build with AI")
    visit.sees("No language model is configured")
    submit(visit, "Close")

    go_to(visit, "Branches")
    visit.press("New branch")
    visit.page.keyboard.type("trial\n")
    visit.sees("It has nothing that main lacks")
    go_to(visit, "Elements")
    visit.press("age")
    visit.field("Type").select_option("bigint")
    visit.field("Definition").fill(MARKUP)
    submit(visit, "Save")
    go_to(visit, "Policies")
    visit.press("New policy")
    visit.field("Name").fill("own_land")
    visit.field("Binds the groups").fill(group)
    visit.field("Row filter").fill("country = ${caller.land}")
    visit.press("Add a mask")
    visit.field("Columns").fill("age")
    visit.check()
    submit(visit, "Create")

    theirs = {"changes": {"type": "double", "owner": "Ann"}}
    server.client.call("governance_update_element", main | {"name": "age"}, body=theirs)
    go_to(visit, "Branches")
    expect(rows(visit, "Changes")).to_contain_text(["bigint", MARKUP, "own_land"])
    visit.check()
    visit.press("Merge into main")
    visit.dialog.get_by_role("radio", name="Keep what trial has").check()
    visit.check()
    visit.press("Continue")
    expect(visit.dialog.get_by_role("row", name="age / type")).to_contain_text("doublebigint")
    submit(visit, "Merge")
    expect(visit.field("Branch")).to_have_value("main")
    age = server.client.call("governance_query_elements", main)["entries"]["age"]
    assert (age["type"], age["definition"], age["owner"]) == ("bigint", MARKUP, "Ann")

    go_to(visit, "Policies")
    visit.field("User").fill(reader.name)
    visit.press("Preview")
    expect(rows(visit, "Policies that bind them")).to_contain_text(["'FR' age → NULL"])
    visit.check()
    visit.press("own_land")
    visit.press("Delete")
    submit(visit, "Delete")
    visit.sees("No policies yet")
