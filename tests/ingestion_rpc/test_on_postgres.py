"""With the store on Postgres, whose JSON columns are plain text."""

from airflow_nova.control.principals import add_principal
from tests.ingestion_rpc.conftest import Local
from tests.ingestion_rpc.support import graph
from tests.support.store import with_store_on


def test_the_canvas_lists_loads_with_their_ends(settings, postgres):
    local = Local(with_store_on(postgres, settings))
    with local.services.store.write() as session:
        add_principal(session, "sales")
    local.ann.new_pipeline(name="empty")
    local.ann.new_pipeline(graph(local.ann.source(name="In"), local.ann.sink(name="Out")), name="full")
    loads = local.rest("ann", "GET /canvas/loads")["loads"]
    assert [(each["title"], each["sources"], each["sinks"]) for each in loads] == [
        ("empty", [], []),
        ("full", ["In"], ["Out"]),
    ]
    assert local.rest("bob", "GET /canvas/loads")["loads"] == []
