import json

import pytest

from tests.masters.support import ORDERS, by_number, rows_of
from tests.support.sites import Reply


def after(request, param):
    first = int(request.query.get(param, 0))
    return ORDERS[first : first + 5], first + 5 if first + 5 < len(ORDERS) else None


def by_link(request):
    records, following = after(request, "from")
    return Reply(records, headers={"Link": f'</orders?from={following}>; rel="next"'} if following else {})


def by_url(request):
    records, following = after(request, "from")
    return {"results": records, "links": {"next": following and f"/orders?from={following}"}}


def by_cursor(request):
    records, following = after(request, "pageToken")
    return {"data": {"orders": records}, "nextPageToken": following and str(following)}


def by_last_id(request):
    records, following = after(request, "starting_after")
    return {"data": records, "has_more": bool(following)}


APIS = {
    "link": (by_link, {"type": "link"}),
    "url": (by_url, {"type": "next_url", "next_path": "links.next"}),
    "cursor": (by_cursor, {"type": "cursor", "next_path": "nextPageToken", "param": "pageToken"}),
    "last id": (by_last_id, {"type": "cursor", "next_path": "data.-1.id", "param": "starting_after"}),
    "pages with no sign": (by_number, {"type": "page", "param": "page", "start": 1}),
    "pages from 0": (lambda request: by_number(request, 0), {"type": "page", "param": "page", "start": 0}),
    "offset": (lambda r: {"items": after(r, "skip")[0], "total": 23}, {"type": "offset", "param": "skip"}),
    "one answer": (ORDERS, None),
}


@pytest.mark.parametrize(("route", "paging"), APIS.values(), ids=APIS)
def test_the_built_source_reads_every_record(builder, site, route, paging):
    site.routes["/orders"] = route
    preview = builder.build("external_api", f"Load all orders from {site.url}/orders.")
    assert preview["source"]["from"]["config"]["resources"][0].get("pagination") == paging
    assert rows_of(preview) == ORDERS[:10]
    assert builder.loaded(preview) == ORDERS
    assert "tea" not in builder.told


def test_the_model_chooses_the_address_and_the_list(builder, site):
    site.routes["/v1/all"] = lambda r: {"orders": ORDERS, "shops": [{"city": r.query["city"]}]}
    brief = f"Load the shops of {site.url}/v1/all?city=Oslo (see {site.url}/docs)"
    preview = builder.build(
        "external_api", brief, {"choice": f"{site.url}/v1/all?city=Oslo"}, {"choice": "shops"}
    )
    assert builder.loaded(preview) == [{"city": "Oslo"}]
    assert builder.run("city") == [("Oslo",)]
    assert "/docs" not in site.paths


def test_the_brief_gives_the_method_the_headers_and_the_body(builder, site):
    def search(request):
        body = json.loads(request.body)
        if (request.method, request.headers["X-Version"], body["state"]) != ("POST", "2", "open"):
            return Reply(status=400)
        return {"hits": ORDERS[body.get("offset", 0) :][:5]}

    site.routes["/search"] = search
    brief = f'POST {{"state": "open"}} to {site.url}/search with X-Version: 2, for the orders'
    assert builder.loaded(builder.build("external_api", brief)) == ORDERS


def test_a_connection_signs_in_and_its_secret_goes_nowhere_else(builder, site):
    def orders(request):
        sent = request.headers["Authorization"]
        records = [{"id": 1, "seen": sent}]
        return {"orders": records, "log": [{sent: 1}]} if sent == "Bearer t0p-s3cret" else Reply(status=401)

    site.routes["/v1/orders"] = orders
    builder.connect("rest-api", {"baseUrl": f"{site.url}/v1"}, {"token": "t0p-s3cret"})
    preview = builder.build("external_api", "Load /orders", {"choice": "orders"}, connection="given")
    assert (preview["connection"], preview["rows"]) == (None, [[1, "Bearer [secret]"]])
    assert preview["source"]["from"]["config"]["resources"][0]["path"] == "orders"
    assert "s3cret" not in builder.told + json.dumps(preview)
    assert "holds a secret" in builder.refused("external_api", "/orders, by t0p-s3cret", connection="given")


@pytest.mark.parametrize(
    ("route", "error"),
    [
        ({"items": ORDERS[:5], "total": 23}, "no way to page was found"),
        ({"items": ORDERS[:5], "next_cursor": "ignored"}, "no way to page was found"),
        (lambda request: {"items": by_number(request, 0, "offset"), "total": 23}, "no way to page was found"),
        ({"items": []}, "no list of records"),
        ([{"name": "\ud800"}], "not whole JSON"),
        ("<p>Welcome", "not whole JSON"),
        (Reply(status=401), "401"),
    ],
)
def test_an_api_that_cannot_be_read_whole_is_refused(builder, site, route, error):
    site.routes["/orders"] = route
    assert error in builder.refused("external_api", f"Load {site.url}/orders")


def test_a_next_page_at_another_origin_is_not_fetched(builder, site, other_site):
    site.routes["/orders"] = {"items": ORDERS, "next": f"{other_site.url}/more"}
    assert "another origin" in builder.refused("external_api", f"Load {site.url}/orders")
    assert other_site.requests == []
