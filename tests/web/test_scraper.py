import pytest

from airflow_nova.errors import NovaError
from tests.ingest.loading import lake_rows
from tests.support.sites import Reply, redirect
from tests.web.reading import connection_to, load, rows_of

NAME = {"name": "name", "selector": "h2"}
SHOP = {"item": "li", "fields": [NAME], "follow": ["nav"]}


def listing(name, *links):
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    return f"<ul><li><h2>{name}</h2></li></ul><nav>{anchors}</nav>"


def names(site, **config):
    return [row["name"] for row in rows_of(connection_to(site, "website"), SHOP | config)]


@pytest.mark.parametrize("kind", ["text/html", "text/html; charset=ISO-8859-1"])
def test_fields_are_the_text_that_a_reader_sees_or_an_attribute(site, kind):
    site.routes["/"] = Reply(
        '<meta charset="windows-1252"><base href="/shop/"><div class="p" data-id="007"><h2>Caf<b>é</b>\n au'
        '<br>lait<script>x()</script></h2><a href="1?a=b">€5</a><i>€</i><i>y</i><div>in</div></div>'
        '<div class="p"></div>'.encode("cp1252"),
        headers={"Content-Type": kind},
    )
    fields = [
        NAME,
        {"name": "id", "attribute": "data-id"},
        {"name": "link", "selector": "a", "attribute": "href"},
        {"name": "tags", "selector": "i", "many": True},
        {"name": "inner", "selector": "div"},
        {"name": "sale", "selector": ".sale", "optional": True},
    ]
    one, two = rows_of(connection_to(site, "website"), {"item": ".p, div.p", "fields": fields})
    assert list(one.values())[1:] == [
        "Café au lait",
        "007",
        f"{site.url}/shop/1?a=b",
        '["€","y"]',
        "in",
        None,
    ]
    assert list(two.values())[1:] == 6 * [None]


def test_links_are_followed_once_and_within_the_site(site, other_site):
    site.routes |= {
        "/": listing("a", "/2#top", "/2", "/same", other_site.url, "/out", "/file", "mailto:a@example.com"),
        "/2": listing("b", "/", "3"),
        "/3": listing("c"),
        "/same": redirect("/2"),
        "/out": redirect(other_site.url),
        "/file": Reply(b"%PDF", headers={"Content-Type": "application/pdf"}),
    }
    assert names(site) == ["a", "b", "c"]
    assert names(site, max_depth=1) == ["a", "b"]
    assert other_site.requests == []


def test_robots_txt_is_obeyed_with_its_delay_and_through_redirects(site, waits):
    site.routes |= {
        "/robots.txt": b"User-agent: *\nDisallow: /\n"
        b"User-agent: airflow-nova\nDisallow: /*/no$\nCrawl-delay: 3",
        "/": listing("a", "/x/no", "/moved", "/2"),
        "/moved": redirect("/y/no"),
        "/2": listing("b"),
    }
    assert names(site) == ["a", "b"]
    assert (site.paths, waits) == (["/robots.txt", "/", "/moved", "/2"], [3, 3, 3])
    with pytest.raises(NovaError, match=r"robots\.txt does not allow"):
        names(site, urls=[f"{site.url}/x/no"])
    site.routes["/robots.txt"] = Reply(status=503)
    with pytest.raises(NovaError, match=r"robots\.txt answered 503"):
        names(site)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"item": ".gone"}, r"`item` '\.gone' matches nothing in 2 pages"),
        ({"fields": [NAME, {"name": "price", "selector": ".gone"}]}, "the field price"),
        ({"follow": ["nav", ".gone"]}, r"`follow` '\.gone'"),
        ({"item": "li["}, "not a CSS selector"),
        ({"max_pages": 1}, "past the limit of 1 pages"),
    ],
)
def test_a_crawl_that_misses_something_is_an_error(site, config, message):
    site.routes |= {"/": listing("a", "/2"), "/2": listing("b")}
    with pytest.raises(NovaError, match=message):
        names(site, **config)
    assert names(site, max_pages=1, at_max_pages="stop") == ["a"]


def test_each_organisation_is_one_row_from_all_its_pages(site, other_site):
    site.routes |= {
        "/": listing("Acme", "/contact"),
        "/contact": "<h2>Contact</h2><address>1 Main St</address>",
    }
    config = {
        "mode": "organisations",
        "table": "t",
        "organisations": [{"name": "acme", "url": site.url}, {"name": "gone", "url": other_site.url}],
        "fields": [NAME, {"name": "address", "selector": "address"}],
        "follow": ["nav a"],
    }
    connection = connection_to(site, "website")
    assert "404" in load(connection, config).error
    assert load(connection, config | {"on_error": "record"}).rows == 2
    acme, gone = lake_rows("organisation", "name", "address", "error")
    assert acme == ("acme", "Acme", "1 Main St", None)
    assert gone[:3] == ("gone", None, None) and "404" in gone[3]
