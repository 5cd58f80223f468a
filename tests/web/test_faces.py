"""The same settings in an ingestion graph and in a recipe."""

import pytest

from airflow_nova.errors import NovaError
from airflow_nova.governance.access import MACHINE_OWNER
from airflow_nova.runtime.recipe import inspection
from tests.ingestion_rpc.conftest import local, local_with, warm_workers  # noqa: F401
from tests.ingestion_rpc.support import graph, refused
from tests.recipes.running import Port, counts, recipe_of, run
from tests.support.sites import running_site
from tests.web.reading import connection_to, rows_of

PAGING = {"type": "offset", "size": 2}
SOURCES = {
    "httpapi": ("rest-api", {"resources": [{"name": "t", "path": "api"}], "pagination": PAGING}),
    "feeds": ("feed", {"table": "t", "fields": {"kind": "category"}}),
    "scraper": (
        "website",
        {"table": "t", "item": "item", "fields": [{"name": "title", "selector": "title"}]},
    ),
}
FEED = "<rss version='2.0'><channel><item><title>A</title><category>x</category></item></channel></rss>"
ROUTES = {"/": FEED, "/api": lambda request: [{"title": "A"}][int(request.query["offset"]) :]}


@pytest.mark.parametrize("connector", SOURCES)
def test_a_graphs_node_becomes_a_load_that_reads(local, monkeypatch, connector):  # noqa: F811
    monkeypatch.setenv("AIRFLOW__NOVA__EGRESS_ALLOW", "127.0.0.1")
    config = SOURCES[connector][1]
    with running_site("127.0.0.1") as site:
        site.routes |= ROUTES
        with refused("invalid_argument", "auth_url"):
            local.ann.source(connector, base_url=site.url, client_id="a", client_secret="b")
        source = local.ann.source(connector, base_url=site.url, token="s3cret", key_header="X-Key")
        found = local.post("DiscoverResources", {"connectionId": source.id, "config": config}).json()
        assert [resource["name"] for resource in found["resources"]] == ["t"]
        [task] = local.stored(local.ann.new_pipeline(graph(source, local.ann.sink(), reading=config))).tasks
        connection = local.services.connections.resolve("sales", task.ingest.source.connection)
        assert [row["title"] for row in rows_of(connection, task.ingest.source.config)] == ["A"]
        assert site.requests[-1].headers["X-Key"] == "s3cret"


@pytest.mark.parametrize("connector", SOURCES)
def test_a_recipe_tests_discovers_samples_and_reads(site, allowed, connector):
    kind, config = SOURCES[connector]
    recipe = recipe_of(
        "{title: {type: varchar}}", sources={"a": {"from": {"connection": "web", "config": config}}}
    )
    reach = inspection.Reach(allowed, MACHINE_OWNER, {"web": connection_to(site, kind)})
    with pytest.raises(NovaError, match="404"):
        inspection.check_source(recipe, "a", reach)
    site.routes |= ROUTES
    inspection.check_source(recipe, "a", reach)
    assert inspection.discover_source(recipe, "a", reach)["t"]["title"] == "varchar"
    assert "A" in inspection.sample_source(recipe, "a", reach).rows[0]
    assert counts(run(recipe, port=Port(reach.connections)))[:2] == (1, 1)
