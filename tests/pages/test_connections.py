from playwright.sync_api import expect

from tests.support.browser import MARKUP
from tests.support.bundles import unique

REASON = f"the nightly load is down {MARKUP}"


def test_a_connection_is_made_tested_edited_rotated_read_and_deleted(server, visit, postgres):
    postgres.execute("CREATE TABLE items (id int)")
    role, title = postgres.create_role(), f"{unique('Shop ')} {MARKUP}"
    postgres.execute(f"GRANT SELECT ON items TO {role.user}")
    row = visit.nova.get_by_role("row").filter(has_text=title)

    visit.open("Connections")
    visit.press("New connection")
    expect(visit.dialog.get_by_role("button", name="Snowflake")).to_be_visible()
    visit.check()
    visit.press("PostgreSQL")
    visit.page.keyboard.type(title)
    visit.press("Test")
    expect(visit.field("Host")).to_have_attribute("aria-invalid", "true")
    fields = {"Host": "127.0.0.1", "Port": role.port, "Database": role.name, "Username": role.user}
    for label, value in (fields | {"Password": "not-the-password"}).items():
        visit.field(label).fill(str(value))
    with visit.refused(400):
        visit.press("Test")
        expect(visit.dialog.get_by_role("alert")).to_contain_text("password authentication failed")
    visit.check()
    visit.field("Password").fill(role.password)
    visit.press("Test")
    visit.sees("Connected. It has 1 table.")
    visit.field("Password").press("Enter")
    expect(visit.dialog).to_have_count(0)
    visit.field("Search connections").fill(title)
    expect(row).to_contain_text(f"127.0.0.1:{role.port}/{role.name}")

    visit.darken()
    visit.press(f"Edit {title}")
    expect(visit.field("Password")).to_have_attribute("placeholder", "Stored. Type to replace it")
    visit.field("Host").fill("localhost")
    with visit.refused(400):
        visit.press("Save")
        expect(visit.dialog.get_by_role("alert")).to_contain_text("needs its secrets again")
    visit.field("Host").fill("127.0.0.1")
    visit.field("SSL mode").select_option("disable")
    visit.press("Save")
    expect(visit.dialog).to_have_count(0)
    visit.press(f"Test {title}")
    visit.sees("Connected. It has 1 table.")

    postgres.execute(f"ALTER ROLE {role.user} PASSWORD 'the-next-password'")
    visit.press(f"Rotate {title}")
    visit.field("Password").fill("the-next-password")
    visit.press("Rotate")
    visit.sees("The secret is replaced")
    visit.press(f"Test {title}")
    visit.sees("Connected. It has 1 table.")
    assert "the-next-password" not in visit.page.content()

    visit.press(f"Break glass {title}")
    visit.field("Reason").fill(REASON)
    visit.press("Show the secret")
    expect(visit.dialog).to_contain_text("the-next-password")
    visit.press("Done")
    expect(row).to_contain_text(REASON)
    assert "the-next-password" not in visit.page.content()
    visit.check()
    visit.follow("Emergency reads")
    visit.sees(REASON)
    visit.follow("All")
    visit.field("Search connections").fill(title)
    visit.press(f"Delete {title}")
    visit.press("Delete")
    expect(row).to_have_count(0)

    name = unique("keys-")
    visit.press("New connection")
    visit.press("Keys and values")
    visit.field("Name").fill(name)
    visit.field("Used by").select_option("personal")
    for section, key, value in (("Config", "region", MARKUP), ("Secret", "privateKey", "one\ntwo")):
        visit.press(f"Add to {section}")
        visit.field(f"{section} 1: name").fill(key)
        visit.field(f"{section} 1: value").fill(value)
    visit.check()
    visit.press("Save")
    expect(visit.dialog).to_have_count(0)
    [made] = [each for each in server.client.call("connections_list")["connections"] if each["name"] == name]
    assert (made["scope"], made["config"], made["secretKeys"]) == (
        "personal",
        {"region": MARKUP},
        ["privateKey"],
    )
    server.client.call("connections_personal_delete", {"name": name})
