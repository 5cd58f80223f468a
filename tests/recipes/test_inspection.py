import json
from dataclasses import replace

import pytest

from airflow_nova.errors import ConfigError, DataError, NotConfiguredError
from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.resources.connection import Connection
from airflow_nova.runtime.recipe import inspection
from airflow_nova.runtime.recipe.inspection import Reach
from tests.recipes.running import Port, counts, recipe_of, run, write_files
from tests.support.model import scripted_model

PEOPLE = """Cust No,Surname,Contact,Land,DOB,Order No,Shoe size
1,Ash,a@example.com,DE,1990-01-31,70,38
2,Birch,b@example.com,fr,1985-05-05,71,
3, ,a@example.com,DE,1970-12-01,72,44
"""
ELEMENTS = """
customer_id: {type: bigint}
last_name: {}
email: {rules: [email]}
country: {list: countries}
birth_date: {type: date}
surname: {status: deprecated}
invoice_id: {type: bigint}
"""


@pytest.fixture
def reach(settings):
    return Reach(settings, MACHINE_OWNER, files=write_files({"a.csv": PEOPLE}))


def analysed(reach, *steps, **keys):
    recipe = recipe_of(ELEMENTS, *steps, **{"lists": {"countries": ["DE", "FR"]}, "mappings": {}} | keys)
    source = recipe.sources["a"].model_copy(
        update={"analysis": inspection.analyse_source(recipe, "a", reach)}
    )
    return recipe.model_copy(update={"sources": {"a": source}})


def test_a_source_is_tested_discovered_sampled_and_analysed(reach):
    recipe = analysed(reach)
    inspection.check_source(recipe, "a", reach)
    assert inspection.discover_source(recipe, "a", reach)["a"]["DOB"] == "date"
    assert inspection.sample_source(recipe, "a", reach, 1).rows == [
        [1, "Ash", "a@example.com", "DE", "1990-01-31", 70, 38]
    ]
    analysis = recipe.sources["a"].analysis
    assert (analysis.rows, analysis.is_complete) == (3, True)
    assert [tuple(dict(analysis.columns[name]).values()) for name in ("Surname", "Contact", "Shoe size")] == [
        ("varchar", 1, 2, None),
        ("varchar", 0, 2, "email"),
        ("bigint", 1, 2, None),
    ]
    assert not inspection.analyse_source(recipe, "a", reach, rows=2).is_complete
    with pytest.raises(ConfigError, match="source a: no file matches"):
        inspection.check_source(recipe, "a", replace(reach, files={}))


def test_without_a_model_names_types_and_values_propose_the_mappings(reach):
    proposals = inspection.propose_mappings(analysed(reach), "a", reach)
    assert {column: mapping.element for column, mapping in proposals.items()} == {
        "Cust No": "customer_id",
        "Surname": "last_name",
        "Contact": "email",
        "Land": "country",
        "DOB": "birth_date",
    }
    assert all(0.4 <= mapping.confidence < 1 and mapping.notes for mapping in proposals.values())


def test_data_points_have_schemas_or_say_why_not(reach):
    steps = [("enrichment", {"columns": {"born": "year(birth_date)"}}), ("deduplication", {"key": ["borne"]})]
    recipe = analysed(reach, *steps, mappings={"a": {"DOB": "birth_date"}})
    source, rules, enriched, single, _ = inspection.data_points(recipe, replace(reach, files={}))
    assert (source.type, source.columns["Cust No"], rules.columns) == (
        "raw",
        "bigint",
        {"birth_date": "date"},
    )
    assert enriched.columns == {"birth_date": "date", "born": "bigint"}
    assert single.problem == "node n2: its input has no column borne; did you mean born?"
    *_, table = inspection.data_points(recipe.model_copy(update={"nodes": {}}), reach)
    assert (table.name, table.type, table.columns) == ("clean.t", "lake", {"birth_date": "date"})


def test_a_connector_type_fills_in_its_archetype_s_settings(settings):
    kinds = {"demo": {"archetype": "sample", "form": {"rows": {"type": "integer"}}}}
    connection = Connection(name="c", type="sample", config={}, secret={})
    reach = Reach(settings, MACHINE_OWNER, {"c": connection})

    def with_config(config):
        source = {"from": {"connection": "c", "config": config}, "connectorType": "demo"}
        table = next(
            iter(
                inspection.discover_source(
                    recipe_of("id: {}", sources={"a": {"from": {"connection": "c"}}}), "a", reach
                )
            )
        )
        return recipe_of("id: {}", sources={"a": source | {"table": table}}, connectorTypes=kinds)

    assert counts(run(with_config({"rows": "7"}), port=Port({"c": connection}))) == (7, 7, 0, 0)
    assert "the form of demo needs rows" in str(inspection.compile_problems(with_config({})))
    assert "sample" in [archetype["name"] for archetype in inspection.archetypes()]


@pytest.fixture
def model(reach):
    with scripted_model() as server:
        server.reach = replace(reach, settings=server.settings(reach.settings))
        yield server


def answer(confidence=0.8, columns=None, **elements):
    names = columns or PEOPLE.splitlines()[0].split(",")
    entries = [
        {"column": n, "element": elements.get(n), "confidence": confidence, "notes": "why"} for n in names
    ]
    return json.dumps({"mappings": entries})


def test_a_model_maps_every_column_in_one_call_and_sees_no_value(model):
    model.answers = [answer(Land="country")]
    proposals = inspection.propose_mappings(analysed(model.reach), "a", model.reach)
    assert {name: tuple(dict(each).values()) for name, each in proposals.items()} == {
        "Land": ("country", "why", 0.8)
    }
    [(path, authorization, body)] = model.requests
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", "Bearer k3y", "m")
    assert body["response_format"]["json_schema"]["strict"]
    assert ("Shoe size" in str(body["messages"]), "example.com" in str(body)) == (True, False)


@pytest.mark.parametrize(
    "bad",
    [
        "Sure!",
        answer(Land="planet"),
        answer(Land="email", DOB="email"),
        answer(1.5),
        answer(columns=["Land"]),
        None,
    ],
    ids=["prose", "unknown", "twice", "overconfident", "incomplete", "refusal"],
)
def test_a_bad_answer_is_retried_and_then_refused(model, bad):
    recipe = analysed(model.reach)
    model.answers = [bad, answer(DOB="birth_date"), bad, bad, bad]
    assert list(inspection.propose_mappings(recipe, "a", model.reach)) == ["DOB"]
    with pytest.raises(DataError, match="no usable answer in 3 tries"):
        inspection.propose_mappings(recipe, "a", model.reach)


def test_a_busy_provider_is_asked_again_and_a_refusing_one_is_not(model):
    recipe = analysed(model.reach)
    model.answers = [429, answer(), 401]
    assert inspection.propose_mappings(recipe, "a", model.reach) == {}
    with pytest.raises(NotConfiguredError, match="answered 401"):
        inspection.propose_mappings(recipe, "a", model.reach)
