import re
from urllib.parse import unquote

from playwright.sync_api import expect

from tests.support.browser import MARKUP
from tests.support.bundles import unique

SHOP = """
CREATE TABLE orders (id int PRIMARY KEY, item text, updated_at timestamp NOT NULL);
INSERT INTO orders VALUES (1, 'tea', '2024-01-01'), (2, 'jam', '2024-01-02');
CREATE TABLE "<b>people</b>" (id int PRIMARY KEY, name text);
INSERT INTO "<b>people</b>" VALUES (7, 'Ada');
DO $$ BEGIN FOR n IN 1..998 LOOP EXECUTE format('CREATE TABLE unwanted_%s (id int)', n); END LOOP; END $$;
"""


def node(visit, name):
    return visit.nova.locator(f"[data-node={name}] > button").first


def verdict(visit, text):
    expect(visit.nova.locator(".canvas [role=status]").first).to_have_text(text)


def test_a_load_is_drawn_run_and_queried(server, visit, postgres):
    postgres.execute(SHOP)
    schema, title, keyboard = unique("canvas_"), unique("Shop "), visit.page.keyboard

    visit.open("Loads")
    visit.follow("New load")
    verdict(visit, "Not finished")
    visit.check()
    visit.press("New connection")
    visit.press("PostgreSQL")
    visit.field("Name").fill(f"{title} {MARKUP}")
    visit.field("Connect with").select_option("url")
    visit.field("URL").fill(postgres.url)
    visit.press("Save")
    expect(visit.dialog).to_have_count(0)
    visit.press("Choose tables")
    visit.sees("1,000 of 1,000 chosen")
    visit.press("Clear all")
    visit.sees("Choose at least one table")
    visit.field("<b>people</b>").check()
    visit.field("Search tables").fill("orders")
    visit.press("Select these")
    visit.press("Read 1 table incrementally, as recommended")
    expect(visit.field("Cursor of orders")).to_have_value("updated_at")
    visit.field("Search tables").fill("")
    visit.field("Read mode of <b>people</b>").select_option("incremental")
    verdict(visit, "1 problem")
    visit.sees("no timestamp column has a name such as updated_at")
    visit.check()
    visit.press("Undo")
    visit.field("New name of <b>people</b>").fill("people")
    visit.field("unwanted_1").check()
    visit.sees("an upsert would add all its rows again")
    visit.press("Save")
    visit.sees("Nothing was saved")
    visit.press("Replace them by a second link")
    visit.sees("1 table · replace")
    verdict(visit, "Valid")
    node(visit, "lake_2").press("Delete")
    verdict(visit, "Valid")

    # The lake is taken out and put back, and linked again by keyboard.
    node(visit, "lake").press("Delete")
    visit.sees("Add a destination.")
    visit.press("Undo")
    visit.press("Add a destination")
    visit.press("Lake")
    visit.nova.get_by_role("button", name=re.compile("Every table|1,000 tables")).press("Delete")
    visit.sees("Lake is not linked")
    visit.nova.get_by_role("button", name="Link from").press("Enter")
    expect(node(visit, "lake_2")).to_be_focused()
    keyboard.press("Enter")
    expect(visit.nova.locator(".board .link")).to_have_count(2)
    node(visit, "lake_2").press("Delete")
    node(visit, "lake").click()
    visit.field("Schema").fill(schema)

    visit.open("Catalog")
    expect(visit.dialog).to_contain_text("Leave without saving?")
    visit.press("Keep editing")
    expect(visit.dialog).to_have_count(0)
    visit.press("Save")
    expect(visit.dialog).to_contain_text("Name this load")
    visit.field("Name").fill(title)
    visit.field("Description").fill(MARKUP)
    visit.press("Save")
    visit.sees("version 1")
    visit.sees("2 of 1,000 chosen")
    verdict(visit, "Valid")
    visit.darken()
    visit.check()

    visit.field("New name of orders").fill("sales")
    visit.press("Save and run")
    visit.page.wait_for_url(re.compile("/runs/"))
    name, _, run = visit.page.url.split("/")[-3:]
    assert server.finished(name, unquote(run)) == "success"
    assert sorted((row["id"], row["item"]) for row in server.rows(f"{schema}.sales")) == [
        (1, "tea"),
        (2, "jam"),
    ]
    assert server.rows(f"{schema}.people") == [{"id": 7, "name": "Ada"}]

    visit.open("SQL")
    visit.field("Statement").fill(f"SELECT item FROM {schema}.sales WHERE id = 2")
    visit.press("Run")
    expect(visit.nova.get_by_role("cell", name="jam", exact=True)).to_be_visible()

    visit.open("Loads")
    visit.field("Search loads").fill(title)
    visit.sees(MARKUP)
    visit.check()
    visit.follow(title)
    visit.sees("version 2")
    visit.press("Delete")
    visit.press("Delete")
    visit.sees("The load is deleted")
    [source] = [
        each for each in server.client.call("canvas_connections")["connections"] if title in each["title"]
    ]
    server.client.call("connections_group_delete", {"group": source["ownerGroup"], "name": source["name"]})


def test_a_recipe_is_edited_and_committed(server, visit):
    at = {"project": unique("canvas-"), "branch": "main"}
    schema = unique("canvas_")

    def change(operation, **body):
        return server.client.call(f"governance_{operation}", at, body=body)

    server.client.call("governance_create_project", body={"name": at["project"], "ownerGroup": "data"})
    change("upload_file", name="people.csv", source="people", text="Mail,Age\na@x.org,30\na@x.org,31\n")
    change("add_elements", entries={"email": {}, "age": {"type": "integer"}})
    mappings = {"mappings": {"Mail": "email", "Age": "age"}}
    server.client.call("governance_add_mappings", at | {"source": "people"}, body=mappings)
    change(
        "add_targets", entries={"clean": {"to": {"schema": schema}, "table": "people", "description": MARKUP}}
    )

    visit.open("Governance")
    visit.follow(at["project"])
    visit.follow("Pipeline")
    verdict(visit, "Valid")
    visit.press("Add a node")
    visit.check()
    visit.press("Deduplication")
    visit.press("Add to Key")
    visit.field("Key 1").fill("email")
    visit.field("Keep").select_option("last")
    visit.press("Add a node")
    visit.press("Enrichment")
    visit.sees("give `lookups`, `columns` or both")
    visit.press("Add to Columns")
    visit.field("Columns 1: name").fill("next_age")
    visit.field("Columns 1: value").fill("aeg + 1")
    visit.sees("'aeg' cannot be resolved")
    visit.check()
    visit.field("Columns 1: value").fill("age + 1")
    visit.sees("3 columns in enrichment")

    # By pointer: a link that the types refuse, one that is drawn again, and a move.
    visit.nova.get_by_label("Link from people").drag_to(node(visit, "enrichment"))
    visit.sees("A source can only lead to “Processing rules”")
    visit.nova.get_by_label("processed to deduplication").press("Delete")
    visit.sees("nothing links to this node")
    visit.nova.get_by_label("Link from processed").drag_to(node(visit, "deduplication"))
    verdict(visit, "Valid")
    before, mouse = node(visit, "processed").bounding_box(), visit.page.mouse
    node(visit, "processed").hover(position={"x": 20, "y": 20})
    mouse.down()
    mouse.move(before["x"] + 20, before["y"] + 80)
    mouse.up()
    assert round(node(visit, "processed").bounding_box()["y"] - before["y"]) == 60
    node(visit, "save_clean").click()
    visit.darken()
    visit.check()

    visit.press("Save")
    visit.field("Message").fill("Keep one row for each address")
    visit.press("Commit")
    visit.sees("Committed to main")
    assert server.client.call("governance_query_nodes", at)["entries"] == {
        "processed": {"kind": "processing_rules", "inputs": ["people"]},
        "deduplication": {
            "kind": "deduplication",
            "inputs": ["processed"],
            "params": {"key": ["email"], "keep": "last"},
        },
        "enrichment": {
            "kind": "enrichment",
            "inputs": ["deduplication"],
            "params": {"columns": {"next_age": "age + 1"}},
        },
        "save_clean": {"kind": "structured_load", "inputs": ["enrichment"], "params": {"target": "clean"}},
    }
    expect(visit.nova.get_by_text("Unsaved changes")).to_have_count(0)
