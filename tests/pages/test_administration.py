from playwright.sync_api import expect

from tests.support.browser import MARKUP
from tests.support.bundles import unique


def test_a_group_gets_a_member_attributes_and_a_provider_and_all_is_audited(server, visit):
    group, person = unique("g"), server.user()
    visit.open("Administration")
    visit.press("New group")
    visit.page.keyboard.type(f"{group}\n")
    visit.sees("The group has no member")
    visit.press("Add member")
    visit.field("User").select_option(person.name)
    visit.press("Add")
    expect(visit.dialog).to_have_count(0)

    visit.press("Attributes")
    expect(visit.dialog).to_be_visible()
    visit.press("Add attribute")
    visit.field("Name").fill("regions")
    visit.field("Kind").select_option("texts")
    visit.field("Value").fill(f"north\n{MARKUP}")
    visit.check()
    visit.press("Save")
    visit.sees("The attributes are saved")
    stored = server.client.call("attributes_get", {"group": group, "user": person.name})
    assert stored["attributes"] == {"regions": ["north", MARKUP]}

    visit.press("Set a provider")
    visit.field("Address").fill("http://127.0.0.2:9/people/{email}")
    visit.field("Headers").fill("Authorization: Bearer a:secret")
    visit.press("Save")
    visit.sees("Edit provider")
    visit.sees("Authorization")
    expect(visit.nova).not_to_contain_text("a:secret")
    visit.check()
    visit.press("Remove provider")
    visit.press("Remove provider")
    visit.sees("Set a provider")

    visit.open("Administration")
    visit.follow("Users")
    visit.field("Search users").fill(person.name)
    expect(visit.nova.get_by_role("row").last).to_contain_text(group)
    visit.follow("Audit log")
    visit.field("Subject").fill(group)
    visit.field("Action").fill("attribute_provider")
    expect(visit.nova.locator("tbody tr td:nth-child(3)")).to_have_text(
        ["attribute_provider.delete", "attribute_provider.set"]
    )
    visit.check()
