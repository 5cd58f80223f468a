"""What holds for every master: bad answers, drafts, limits and the two faces."""

from dataclasses import replace
from datetime import timedelta

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from airflow_nova.control.masters import drafts, service
from airflow_nova.errors import ConfigError
from airflow_nova.resources.recipe import Recipe
from airflow_nova.runtime.masters.briefs import refuse_secrets, urls_in
from airflow_nova.runtime.masters.catalogue import MASTERS
from tests.masters.support import NAMED, ORDERS, Builder, by_number, columns, rows_of, shop_page
from tests.projects.support import MAIN, in_process, project_api


@pytest.fixture
def brief(site):
    site.routes["/orders"] = ORDERS
    return f"Load the orders at {site.url}/orders"


def test_an_mcp_client_builds_in_a_worker_and_creates(with_workers, site):
    site.routes["/orders"] = by_number
    with_workers.model.answers = [NAMED]
    with in_process(with_workers.api, "ann") as tools:
        assert [each["name"] for each in tools("list_masters")["masters"]] == list(MASTERS)
        preview = tools("build_source", name="external_api", brief=f"Load {site.url}/orders")
        assert tools("query_sources")["entries"] == {}
        tools("create_built_source", draft=preview["draft"], name="orders")
        assert tools("query_sources")["entries"]["orders"]["builtBy"] == "external_api"
        assert rows_of(tools("sample_source", name="orders", limit=100)) == ORDERS
    lines = with_workers.api.execute("SELECT action, outcome FROM audit WHERE action LIKE 'master.%'")
    assert lines == [("master.build", "ok"), ("master.create", "ok")]


def test_the_yaml_is_the_source_that_is_created(builder, brief):
    preview = builder.build("external_api", brief)
    builder.create(preview)
    document = yaml.safe_load(preview["yaml"])
    assert document == {"sources": builder.sources()}
    assert Recipe.model_validate(document).sources["built"].brief == brief
    assert preview["connection"]["name"] in preview["yaml"].splitlines()[0]


def test_a_bad_answer_is_sent_back_with_its_fault(builder, site):
    site.routes["/"] = shop_page
    items = ["Sure! It is the cards.", {"choice": "div.books"}, {"choice": "body > main > article.card"}]
    fields = [columns(title="x", price="x"), columns(title="page_url"), columns(title="title")]
    preview = builder.build("web_scraper", f"Books at {site.url}", *items, *fields)
    assert [column["name"] for column in preview["columns"]] == ["page_url", "title"]
    assert "'div.books' is not one of" in builder.told and "the name x is taken" in builder.told


def test_three_bad_answers_build_nothing(builder, brief):
    error = builder.refused("external_api", brief, "[]", {"table_name": "Drop Table"}, {"table_name": 7})
    assert error.startswith("name: the model m gave no usable answer in 3 tries")
    assert len(builder.model.requests) == 3


def test_without_a_model_nothing_is_fetched(settings, model, site, brief):
    builder = Builder(project_api(settings), model)
    assert "no model is configured" in builder.refused("external_api", brief, status=503)
    assert site.requests == []


def test_the_egress_guard_binds_a_master(builder, site, brief):
    sources = builder.api.services.projects.sources
    sources.settings = replace(sources.settings, egress_allow=())
    for master in ("external_api", "web_scraper", "news_feeds"):
        assert "egress_allow" in builder.refused(master, brief)
    assert (site.requests, builder.model.requests) == ([], [])


def test_a_draft_is_its_builders_in_one_project_for_an_hour(builder, brief, monkeypatch):
    preview = builder.build("external_api", brief)
    builder.api("ann", "POST /governance/projects", body={"name": "other"})
    builder.api(
        "ann", f"POST {MAIN.replace('shop', 'other')}/built-sources", 404, {"draft": preview["draft"]}
    )
    builder.create(preview, 404, "sam")
    builder.create({"draft": "../../store.db"}, 404)
    builder.create(preview, 422, source={"lake": "a.b.c"})
    later = drafts.now() + timedelta(minutes=61)
    monkeypatch.setattr(drafts, "now", lambda: later)
    builder.create(preview, 404)
    assert builder.sources() == {}
    newer = builder.build("external_api", brief)
    assert [path.name for path in builder.state()[2]] == [newer["draft"]]


def test_sources_of_one_origin_share_a_connection_and_no_name(builder, brief):
    first = builder.build("external_api", brief)
    builder.create(first)
    assert "exists already" in builder.create(first, 409)["error"]
    second = builder.build("external_api", brief)
    builder.create(second)
    assert (list(builder.sources()), second["connection"]) == (["built", "built_2"], first["connection"])


def test_a_connection_that_was_not_previewed_is_not_used(builder, brief, other_site):
    preview = builder.build("external_api", brief)
    builder.connect("rest-api", {"baseUrl": other_site.url}, name=preview["connection"]["name"])
    assert "not the one that was previewed" in builder.create(preview, 409)["error"]


def test_failed_builds_count_against_the_limit(builder, site, brief, monkeypatch):
    monkeypatch.setattr(service, "BUILDS", service.BUILDS._replace(most=1))
    builder.refused("external_api", f"{site.url}/missing")
    builder.refused("external_api", brief, status=429)
    assert site.paths == ["/missing"]


def test_a_request_that_does_not_fit_is_refused_before_any_work(builder, site, brief):
    builder.connect("feed", {"baseUrl": site.url})
    assert "did you mean news_feeds" in builder.refused("news_feed", brief, status=404)
    assert "has no address" in builder.refused("external_api", "Load my orders")
    assert "of type rest-api" in builder.refused("external_api", brief, connection="given")
    assert "leave `source` out" in builder.refused("external_api", brief, source="x")
    assert "put the secret in a connection" in builder.refused("external_api", f"{brief}?api_key=abc")
    assert "give `connection`" in builder.refused("knowledge_base", "The handbook")
    assert "which records are meant" in builder.refused("ai_enrichment", "Their sector")
    assert (site.requests, builder.model.requests) == ([], [])


@pytest.mark.parametrize(
    "text",
    ["https://ann:pw@a.test/", "https://a.test/?q=1&key=x", "use Bearer abc123def456", "API key: k9k9k9k9k"],
)
def test_a_brief_with_a_secret_is_refused(text):
    with pytest.raises(ConfigError, match="seems to hold a key"):
        refuse_secrets(text)
    refuse_secrets(
        "Load password resets and token transfers of 2026 from https://a.test/?page_token=a1b2c3d4e5"
    )


@given(st.from_regex(r"https://a\.test/[a-z/?=&%.]{0,12}(\([a-z]\)|[a-z])", fullmatch=True), st.data())
def test_an_address_is_found_whole_within_a_sentence(url, data):
    sentence = data.draw(
        st.sampled_from(["{}", "See {}.", "(at {}), now", "'{}'", "<{}>", "[it]({})?", "“{}”"])
    )
    assert urls_in(sentence.format(url)) == [url]
