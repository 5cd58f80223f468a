"""The AI Enrichment and the Knowledge Base masters."""

import pytest

from airflow_nova.resources.recipe import Recipe, Source
from airflow_nova.runtime.masters.briefs import base_of
from tests.masters.support import rows_of
from tests.projects.support import MAIN, PROJECT

FIRMS = "id,name,about,ceo\n1,Ash,Shops,Kim\n2,Birch,Wind farms,Lee\n3,Elm,Shops,Max\n4,Fir,Wind,Ida\n"
BRIEF = "For each of the firms, say whether its sector is retail or energy"
INPUTS = {"columns": ["about"]}
FACTS = (
    {"new_columns": ["sector", "sector"]},
    {"question": "Which sector?", "type": "varchar", "choices": ["retail", "energy"]},
)


def sector(value):
    return {"sector": {"value": value, "confidence": 0.75}}


@pytest.fixture
def firms(builder):
    builder.api("ann", f"POST {MAIN}/uploads", body={"name": "firms.csv", "source": "firms", "text": FIRMS})


def test_the_built_enrichment_derives_unconfirmed_facts(builder, firms):
    previewed = map(sector, ("retail", "energy", "retail"))
    preview = builder.build("ai_enrichment", BRIEF, {"new_columns": ["ceo"]}, *FACTS, INPUTS, *previewed)
    assert preview["source"]["enrichment"] == {
        "key": ["id"],
        "inputs": ["about"],
        "facts": {"sector": {"prompt": "Which sector?", "choices": ["retail", "energy"]}},
    }
    assert [row["sector"] for row in rows_of(preview)] == ["retail", "energy", "retail"]
    builder.model.answer = lambda asked, _: sector(
        "energy" if "ind" in asked["record"]["about"] else "retail"
    )
    builder.create(preview)
    loaded = builder.run("name", "sector", "sector_status")
    assert loaded[2:] == [("Elm", "retail", "unconfirmed"), ("Fir", "energy", "unconfirmed")]
    assert "Kim" not in builder.told


def test_choices_that_the_brief_does_not_list_are_dropped(builder, firms):
    preview = builder.build("ai_enrichment", "Each one's sector", *FACTS, INPUTS, *[sector("trade")] * 3)
    assert preview["source"]["enrichment"]["facts"] == {"sector": {"prompt": "Which sector?"}}


@pytest.mark.parametrize(("value", "error"), [(None, "found no sector"), ("mining", "no usable answer")])
def test_a_fact_that_the_trial_does_not_give_builds_nothing(builder, firms, value, error):
    assert error in builder.refused("ai_enrichment", BRIEF, *FACTS, INPUTS, *[sector(value)] * 3)


def test_an_enrichment_does_not_step_around_its_sources_policy(builder, firms):
    policy = {"source": "firms", "masks": [{"columns": ["ceo"]}], "exempt": ["sales"]}
    builder.api("admin", f"POST {MAIN}/policies", body={"entries": {"hide": policy}})
    assert "would not govern" in builder.refused("ai_enrichment", BRIEF)


def test_the_brief_or_the_caller_says_which_records():
    recipe = Recipe(sources={name: Source(lake=f"a.b.{name}") for name in ("firms", "lost_deals")})
    assert base_of("Why were the Lost Deals lost?", recipe, None).lake == "a.b.lost_deals"
    assert base_of("The size of warehouse.crm.firms.", recipe, None).lake == "warehouse.crm.firms"
    assert base_of("As for lost deals", recipe, "firms").lake == "a.b.firms"


@pytest.fixture
def share(builder, tmp_path):
    builder.connect("folder", {"path": str(tmp_path / "share")})
    for name in ("hr [new]", "finance"):
        (tmp_path / "share" / name).mkdir(parents=True)
    return tmp_path / "share"


def test_the_built_knowledge_base_can_be_searched(builder, share):
    (share / "hr [new]/leave.md").write_text("Employees have thirty days of paid vacation.")
    (share / "hr [new]/lunch.txt").write_text("The cafeteria opens at noon.")
    (share / "finance/holiday-pay.txt").write_text("Holiday pay is booked in June.")
    answers = {"choice": "hr [[]new]/**"}, {"choice": "sentence"}
    preview = builder.build("knowledge_base", "Make our leave rules searchable", *answers, connection="given")
    assert list(builder.model.questions[0]["options"]) == ["hr [[]new]/**", "finance/**", "**"]
    assert preview["source"]["knowledge"] == {"chunkTokens": 64, "overlapTokens": 8}
    assert [row["path"] for row in rows_of(preview)] == ["hr [new]/leave.md", "hr [new]/lunch.txt"]
    builder.create(preview)
    builder.run("path")
    search = f"POST {PROJECT}/sources/built/search"
    found = builder.api("ann", search, body={"question": "How much holiday do I get?"})["passages"]
    assert [each["path"] for each in found] == ["hr [new]/leave.md", "hr [new]/lunch.txt"]


def test_a_folder_that_the_brief_names_needs_no_choice(builder, share):
    assert "no file that matches" in builder.refused("knowledge_base", "All of it", connection="given")
    for name in ("finance/a.txt", "b.txt"):
        (share / name).write_text("Costs rose.")
    preview = builder.build("knowledge_base", "The Finance papers", {"choice": "section"}, connection="given")
    assert preview["source"]["from"]["files"] == "finance/**"
