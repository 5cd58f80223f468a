"""The routes that an editor of recipes needs."""

import hashlib

from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.control.projects.suggestions import suggested_elements
from airflow_nova.resources.recipe import Analysis, Recipe
from tests.projects.support import CUSTOMERS, MAIN

RECIPE = f"{MAIN}/recipe"


def test_a_file_becomes_a_dictionary_in_one_commit(api):
    headers = {"Authorization": "Bearer ann"}
    stored = api._client.post("/api/bundles/files/sales", content=CUSTOMERS, headers=headers).json()
    assert stored == {"digest": hashlib.sha256(CUSTOMERS.encode()).hexdigest()}
    api("bob", "POST /bundles/files/sales", 403)
    api("ann", f"POST {MAIN}/uploads", body={"name": "c.csv", "source": "crm", **stored})
    api("ann", f"GET {MAIN}/sources/crm/columns", 409)
    api("ann", f"POST {MAIN}/sources/crm/analysis")
    suggestions = api("ann", f"GET {MAIN}/sources/crm/columns")["suggestions"]
    assert suggestions["E-Mail"]["rules"] == ["single_spaces", "printable", "email"]
    changes = {
        "mappings": {f"crm/{column}": {"element": each["name"]} for column, each in suggestions.items()},
        "elements": {each.pop("name"): each for each in suggestions.values()},
        "lists": {"codes": {"values": list("abcdefg")}},
    }
    create = {section: list(entries) for section, entries in changes.items()}
    assert api("ann", f"PATCH {RECIPE}", body={"changes": changes, "create": create})["changed"] == 11
    outline = api("ann", f"GET {RECIPE}")
    assert outline["recipe"]["mappings"]["crm"]["Full Name"] == {"element": "full_name"}
    assert (outline["recipe"]["lists"], outline["lists"]["codes"]["values"]) == ({"codes": {}}, 7)
    assert outline["analyses"] == {"crm": {"rows": 5, "isComplete": True, "columns": 5}}

    for status, body in [
        (409, {"changes": changes, "create": create}),
        (409, {"changes": {"elements": {"gone": {"type": "date"}}}}),
        (400, {"changes": {"elements": {"age": None}}}),
        (400, {"changes": {"rules": {"r": {"valid": "nothing(value)"}}}, "create": {"rules": ["r"]}}),
        (422, {"changes": {"description": {"": {}}}}),
    ]:
        api("ann", f"PATCH {RECIPE}", status, body)
    assert api("ann", f"GET {RECIPE}") == outline
    api(
        "ann", f"PATCH {RECIPE}", body={"changes": {"elements": {"age": None}, "mappings": {"crm/Age": None}}}
    )

    api("admin", f"POST {MAIN}/policies", body={"entries": {"pii": {"masks": [{"columns": ["e_mail"]}]}}})
    bound = api("ann", f"GET {RECIPE}")
    assert bound["isBound"] and not bound["analyses"] and stored["digest"] not in str(bound)
    for person, status in (("ann", 403), ("bob", 404)):
        api(person, f"GET {MAIN}/sources/crm/columns", status)
        api(person, f"PATCH {RECIPE}", status, {"changes": {"policies": {"pii": None}}})
    api("bob", f"GET {RECIPE}", 404)


@given(
    st.dictionaries(
        st.text(max_size=80) | st.sampled_from(["id", "ID", "id_2", "Id "]),
        st.sampled_from(["varchar", "smallint", "decimal(3,2)", "uuid", "array(bigint)"]),
    )
)
def test_any_columns_get_elements_of_their_own(types):
    analysis = Analysis(rows=1, columns={column: {"type": kind} for column, kind in types.items()})
    recipe = Recipe(elements={"id": {}}, mappings={"a": {"x" * 81: "id"}})
    suggested = suggested_elements(recipe, "a", analysis).values()
    elements = {"id": {}} | {each.name: {"type": each.type, "rules": each.rules} for each in suggested}
    assert len(Recipe(elements=elements).elements) == len(types) + 1
