import json
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from airflow_nova.errors import ConfigError, DataError, NovaError
from airflow_nova.resources.ingest import TableOptions
from tests.support.sites import Reply, in_turn
from tests.web.reading import api, connection_to, opened, rows_of

PAGINGS = {
    "link": {},
    "next_url": {"next_path": "@odata.nextLink"},
    "cursor": {"next_path": "meta.next_cursor", "param": "offset"},
    "offset": {},
    "page": {"start": 1},
}
CURSOR = {"type": "cursor", "next_path": "next"}


def paged(kind, count, size, *, states="", ends_at=None):
    """An API of `count` records that gives `size` at once, whatever it is asked for."""

    def answer(request):
        asked = request.query | json.loads(request.body or "{}")
        start = (int(asked.get("page", 1)) - 1) * size if kind == "page" else int(asked.get("offset", 0))
        served = count if ends_at is None else ends_at
        end = min(start + size, served)
        link = f"items?offset={end}" if end < served else None
        body = {"data": [{"id": n, "total": 10**6, "next": "x"} for n in range(start, end)]}
        body |= {"total": {"total": count}, "more": {"has_more": end < count}}.get(states, {})
        body |= {
            "next_url": {"@odata.nextLink": link},
            "cursor": {"meta": {"next_cursor": link and end}},
        }.get(kind, {})
        return Reply(body, headers={"Link": f'<{link}>; rel="next"'} if kind == "link" and link else {})

    return answer


def ids(site, **resource):
    return [row["id"] for row in rows_of(connection_to(site), api(**resource), types={"id": "bigint"})]


def page(*numbers, **beside):
    return {"data": [{"id": number} for number in numbers], **beside}


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    kind=st.sampled_from(list(PAGINGS)),
    configured=st.sampled_from([*PAGINGS, *3 * ["rightly"], None]),
    count=st.integers(0, 9),
    size=st.integers(1, 4),
    states=st.sampled_from(["", "total", "more"]),
    withheld=st.sampled_from([0, 0, 0, 1, 3]),
    in_body=st.booleans(),
)
def test_a_read_has_every_record_once_or_fails(
    site, kind, configured, count, size, states, withheld, in_body
):
    configured = kind if configured == "rightly" else configured
    # Only an API that gives some sign of the rest can be found out.
    if kind in ("offset", "page") and configured != kind:
        states = states or "total"
    withheld = min(withheld, count) if states else 0
    site.routes["/items"] = paged(kind, count, size, states=states, ends_at=count - withheld)
    where = {"inject_into": "body"} if in_body else {}
    paging = configured and {"type": configured, "size": 3, "max_pages": 30, **where, **PAGINGS[configured]}
    try:
        found = ids(site, pagination=paging, method="POST" if in_body else "GET")
    except NovaError:
        assert withheld or configured != kind
    else:
        assert found == list(range(count))


def test_the_sources_pagination_serves_a_resource_without_its_own(site):
    site.routes["/items"] = paged("next_url", 5, 2)
    config = api() | {"pagination": {"type": "next_url", **PAGINGS["next_url"]}}
    assert len(rows_of(connection_to(site), config)) == 5


@pytest.mark.parametrize(
    ("answers", "paging"),
    [
        ([page(1, next="a"), page(2, next="b", has_more=False)], CURSOR),
        ([page(1, next="a"), page(2, next="b"), {"data": None, "next": "b"}], CURSOR),
        ([page(1, next="a"), page(2, next="b"), page(next="b")], CURSOR),
        ([page(1, next="a"), page(next="b"), page(2, next="")], CURSOR),
        ([page(1, next=0), page(2, cursor=0)], CURSOR),
        ([page(1, has_more=True), page(2, has_more=False)], {"type": "cursor", "next_path": "data.-1.id"}),
        ([page(1, count=2), page(2, count=2), Reply(status=404)], {"type": "page", "start": 1}),
        ([page(1, total_pages=2), page(2, total_pages=2)], {"type": "page", "start": 1}),
        ([page(1, count=1), page(2, count=1), {}], {"type": "offset"}),
        ([page(1), page(2), Reply(status=204)], {"type": "offset"}),
        ([page(1, n=2), page(2, n=2), Reply(status=500)], {"type": "offset", "total_path": "n"}),
        ([page(1, total=9), page(2), page()], {"type": "offset", "check_total": False}),
        ([page(1, 2, next="a")], {"type": "first_page"}),
        ([page(1, next="a", facets={"has_more": False}), {"next": "b"}, page(2)], CURSOR),
    ],
)
def test_paging_ends_cleanly(site, answers, paging):
    site.routes["/items"] = in_turn(*answers)
    assert ids(site, pagination=paging) == [1, 2]


@pytest.mark.parametrize(
    ("answers", "paging", "message"),
    [
        ([page(1, **{"@odata.nextLink": "x"})], None, "names a next page in `@odata.nextLink`; set"),
        ([Reply([{"id": 1}], headers={"Link": "<x>; rel=next"})], None, "the Link header"),
        ([Reply([{"id": 1}], headers={"X-Total-Count": 2})], None, "states 2 records"),
        ([page(1, meta={"hasMore": True})], None, "more follow"),
        ([page(1, nextPageToken="a")], CURSOR, "names a next page"),
        ([page(1, next="a"), page(2, next="a")], CURSOR, "read already"),
        ([page(1, next="a"), page(1, next="b")], CURSOR, "page 2 of .* repeats"),
        ([page(1, next={"id": 1})], CURSOR, "several values"),
        ([page(1, count=1)], {"type": "offset"}, "repeats"),
        ([page(1, count=1, pages=3), page()], {"type": "offset"}, "states 3 pages"),
        (
            [page(1, next="a", count=1), {"message": "slow down"}],
            CURSOR,
            "nothing at `data`, but has message",
        ),
        ([page(1, next="a"), {"data": None, "errors": ["no"]}], CURSOR, "reports a failure"),
        ([page(1, next="a"), "<h1>Sign in</h1>"], CURSOR, "text/html"),
        ([page(1, next="a"), page(2, next="b")], CURSOR | {"max_pages": 2}, "max_pages"),
        ([page(1), Reply(status=404)], {"type": "offset"}, "404"),
        ([page(1)], {"type": "offset", "total_path": "n"}, "no number at `n`"),
        ([page(1, others=[{"id": 2}])], None, "data, others"),
        ([{"id": 1}], None, "set `records`"),
        ([{"data": [{"id": 1}, 2]}], None, "t, record 2: expected a JSON object"),
    ],
)
def test_paging_that_ends_early_or_never_is_an_error(site, answers, paging, message):
    site.routes["/items"] = in_turn(*answers)
    with pytest.raises((ConfigError, DataError), match=message):
        ids(site, pagination=paging)


def test_a_next_link_to_another_origin_is_refused(site, other_site):
    site.routes["/items"] = page(1, next=f"{other_site.url}/items")
    with pytest.raises(ConfigError, match="another origin"):
        ids(site, pagination={"type": "next_url", "next_path": "next"})
    with pytest.raises(ConfigError, match="not at the connection's baseUrl"):
        ids(site, path=other_site.url)
    assert other_site.requests == []


def test_values_arrive_exactly_and_a_late_column_is_kept(site):
    first = b'\xef\xbb\xbf{"next":9007199254740993,"data":[{\r\n"big":9007199254740993,'
    first += b'"s":"a\\u0000b","zip":"007",'
    first += b'"exact":12345678901.123456789012345,"tags":[1.10, {"a": 2}]}]}'
    site.routes["/items"] = in_turn(first, {"data": [{"late": True}]})
    one, two = rows_of(connection_to(site), api(pagination=CURSOR))
    assert one == {
        "big": 9007199254740993,
        "s": "a\0b",
        "zip": "007",
        "exact": Decimal("12345678901.123456789012345"),
        "tags": '[1.10,{"a":2}]',
        "late": None,
    }
    assert two["late"] is True
    assert site.requests[1].query == {"cursor": "9007199254740993"}


def test_a_request_has_its_method_headers_parameters_and_body(site):
    def answer(request):
        after = json.loads(request.body)["variables"].get("after")
        info = {"endCursor": "c", "hasNextPage": after is None}
        return {"data": {"edges": [{"node": {"id": 2 if after else 1}}], "pageInfo": info}}

    site.routes["/v1/items"] = answer
    paging = {"type": "cursor", "next_path": "data.pageInfo.endCursor", "param": "variables.after"}
    config = api(
        path="/items?a=1",
        method="POST",
        params={"b": 2.0},
        body={"query": "{items}", "variables": {}},
        records="data.edges.*.node",
        pagination=paging | {"inject_into": "body"},
    ) | {"headers": {"X-Version": "3"}}
    assert rows_of(connection_to(site, baseUrl=f"{site.url}/v1"), config) == [{"id": 1}, {"id": 2}]
    last = site.requests[-1]
    assert (last.method, last.query, last.headers["X-Version"]) == ("POST", {"a": "1", "b": "2"}, "3")
    assert json.loads(last.body) == {"query": "{items}", "variables": {"after": "c"}}


def test_a_child_is_read_for_each_parent_whose_values_stay_one_segment(site):
    site.routes |= {"/items": page(1, "a/../b?"), "/items/1/x": page(7), "/items/a%2F..%2Fb%3F/x": page(8)}
    child = {"name": "x", "path": "items/{item}/x", "for_each": "t", "capture": {"item": "id"}}
    config = {"resources": [*api()["resources"], child]}
    assert rows_of(connection_to(site), config, "x") == [{"item": "1", "id": 7}, {"item": "a/../b?", "id": 8}]
    site.routes["/items"] = page("..")
    with pytest.raises(DataError, match="no path"):
        rows_of(connection_to(site), config, "x")


def test_a_peek_fetches_only_the_first_pages(site):
    site.routes["/items"] = paged("offset", 100, 2)
    config = api(pagination={"type": "offset"})
    with opened(connection_to(site), config) as source, source.peek("t", TableOptions(), 3) as read:
        assert read.estimated_rows == 3
    assert len(site.requests) == 2


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({}, "no `resources`"),
        (api(headers={"Authorization": "Bearer s3cret"}), "looks like a secret"),
        (api(params={"api_key": "s3cret"}), "looks like a secret"),
        (api(headers={"X": "a\r\nb"}), "one line"),
        (api(pagination={"type": "page"}), "0 or 1"),
        (api(pagination={"type": "cursor"}), "next_path"),
        (api(path="a/{id}"), "capture"),
        (api(body={}), "POST"),
    ],
)
def test_a_faulty_config_is_refused_before_any_request(site, config, message):
    with pytest.raises(ConfigError, match=message) as refusal:
        rows_of(connection_to(site), config)
    assert "s3cret" not in str(refusal.value)
    assert site.requests == []
