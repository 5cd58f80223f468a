from datetime import UTC, datetime

import pytest

from airflow_nova.errors import DataError
from tests.ingest.loading import lake_rows
from tests.support.sites import Reply, redirect
from tests.web.reading import connection_to, load, rows_of

ATOM = b"""<feed xmlns="http://www.w3.org/2005/Atom"><title>Lab</title><entry><id>urn:a</id><title>A</title>
<link href="/a"/><updated>2024-05-01T12:00:00+02:00</updated><author><name>Ada</name></author>
<content type="html">&lt;iframe src="x"&gt;&lt;/iframe&gt;</content></entry></feed>"""


def rss(*items, start=""):
    inner = "".join(f"<item>{item}</item>" for item in items)
    return f'{start}<rss version="2.0"><channel><title>News</title>{inner}</channel></rss>'


def item(name, title="T"):
    return f'<guid isPermaLink="false">{name}</guid><title>{title}</title>'


def rows(site, body, **config):
    site.routes["/"] = body
    return rows_of(connection_to(site, "feed"), config)


def test_rss_and_atom_give_the_same_columns(site, other_site):
    more = "<pubDate>Wed, 01 May 2024 10:00:00 GMT</pubDate><category>x</category><comments>/c</comments>"
    latin = '<?xml version="1.0" encoding="iso-8859-1"?>'
    site.routes |= {"/rss": rss(item("007", "Café") + more, start=latin).encode("latin-1")}
    site.routes["/atom"], other_site.routes["/"] = redirect(other_site.url), ATOM
    config = {"urls": [f"{site.url}/rss", f"{site.url}/atom"], "fields": {"talk": "comments"}}
    one, two = rows_of(connection_to(site, "feed"), config)
    moment = datetime(2024, 5, 1, 10, tzinfo=UTC)
    assert (
        one.items() >= {"id": "007", "title": "Café", "categories": '["x"]', "published_at": moment}.items()
    )
    assert (one["talk"], one["feed_title"], one["updated_at"]) == (f"{site.url}/c", "News", None)
    assert two.items() >= {"id": "urn:a", "author": "Ada", "link": f"{other_site.url}/a"}.items()
    assert (two["updated_at"], two["content"]) == (moment, '<iframe src="x"></iframe>')


def test_a_stray_ampersand_and_missing_or_repeated_ids_lose_no_item(site):
    article = "<title>XML</title><description><![CDATA[<!ENTITY a 'b'>]]></description>"
    found = rows(
        site,
        rss(
            item(1, "R & D"),
            item(1, "Other"),
            "<title>Bare</title><pubDate>0000-00-00T00:00:00Z</pubDate>",
            article,
        ),
    )
    assert [row["title"] for row in found] == ["R & D", "Other", "Bare", "XML"]
    assert len({row["id"] for row in found}) == 4


@pytest.mark.parametrize(
    ("before", "encoding"),
    [("<!-- <a> -->", "utf-8"), ("x", "utf-8"), ('<?xml version="1.0" encoding="utf-16"?>', "utf-16")],
)
def test_a_feed_that_declares_entities_is_refused(site, encoding, before):
    start = f'{before}<!DOCTYPE rss [\n<!ENTITY a "aaaa">\n<!ENTITY b "&a;&a;&a;">]>'
    with pytest.raises(DataError, match="entities"):
        rows(site, rss(item(1, "&b;"), start=start).encode(encoding))


@pytest.mark.parametrize(
    ("body", "config", "message"),
    [
        ("<html><p>Hello</p></html>", {}, "not an RSS or Atom feed"),
        (Reply(b""), {}, "not an RSS or Atom feed"),
        (rss(item(1), item(2))[:-30], {}, "cut short"),
        (rss(item(1, "&#xD800;")), {}, "character"),
        (rss(item(1)), {"fields": {"x": "media:rating"}}, "no item has media:rating"),
    ],
)
def test_what_is_not_the_feed_that_was_meant_is_an_error(site, body, config, message):
    with pytest.raises(DataError, match=message):
        rows(site, body, **config)


def test_an_incremental_load_keeps_items_that_have_left_the_feed(site):
    def run(*items):
        site.routes["/"] = rss(*items)
        return load(connection_to(site, "feed"), {"table": "t"}, read="incremental").rows

    assert [run(), run(item(1), item(2)), run(item(2), item(3)), run(item(3, "New"))] == [0, 2, 1, 1]
    assert lake_rows("id", "title") == [("1", "T"), ("2", "T"), ("3", "New")]
