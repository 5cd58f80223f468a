"""Ann's way through a master, and the sites that she points it at."""

import json
from datetime import UTC, datetime

from airflow_nova.control.projects.views import Address
from airflow_nova.governance.access import Identity
from airflow_nova.resources.recipe.task import RecipeTask
from airflow_nova.resources.run import Run
from airflow_nova.resources.task import Task
from airflow_nova.runtime.context import TaskContext
from airflow_nova.runtime.tasks import run_task
from tests.projects.support import MAIN, caller
from tests.recipes.running import TARGET, Port, rows

ORDERS = [{"id": number, "item": f"tea {number}", "cents": number * 150} for number in range(1, 24)]
BOOKS = [(f"Volume {number} of the almanac", f"€{number}.50") for number in range(1, 14)]
NAMED = {"table_name": "built"}


class Builder:
    def __init__(self, api, model):
        self.api, self.model = api, model

    def build(self, master, brief, *answers, status=200, **more):
        """The model gives these answers, and then the source's name."""
        self.model.answers = [*answers, NAMED]
        return self.api("ann", f"POST {MAIN}/masters/{master}/build", status, {"brief": brief, **more})

    def refused(self, master, brief, *answers, status=400, **more):
        before = self.state()
        error = self.build(master, brief, *answers, status=status, **more)["error"]
        assert self.state() == before
        return error

    def create(self, preview, status=200, person="ann", **more):
        return self.api(person, f"POST {MAIN}/built-sources", status, {"draft": preview["draft"], **more})

    def loaded(self, preview):
        """Creates the source, and reads all its rows as the recipe now has it."""
        self.create(preview)
        assert self.sources()[preview["name"]] == preview["source"]
        return rows_of(self.api("ann", f"GET {MAIN}/sources/{preview['name']}/sample?limit=1000"))

    def run(self, *columns):
        """Maps these columns of the created source, runs the recipe as a task would, and reads the lake."""
        self.api("ann", f"POST {MAIN}/elements", body={"entries": {name: {} for name in columns}})
        self.api("ann", f"POST {MAIN}/sources/built/mappings", body={"mappings": {c: c for c in columns}})
        self.api("ann", f"POST {MAIN}/targets", body={"entries": TARGET})
        services = self.api.services
        recipe = services.projects.commits.open(caller("ann"), Address("shop")).recipe
        task = RecipeTask(project="shop", recipe=recipe)
        port = Port({name: services.connections.resolve("sales", name) for name in task.connections})
        about, identity = Run("one", datetime.now(UTC)), Identity.of_pipelines("sales")
        result = run_task(
            Task(name="t", recipe=task), TaskContext(services.settings, about, port, {}, "1", identity)
        )
        assert result.error is None
        return sorted(rows("t", *columns))

    def sources(self):
        return self.api("ann", f"GET {MAIN}/sources")["entries"]

    def connect(self, kind, config, secret=None, name="given"):
        body = {"name": name, "scope": "managed", "usableBy": ["sales"], "type": kind, "config": config}
        self.api("admin", "POST /connections", 201, body | {"secret": secret or {}})

    def state(self):
        drafts = list((self.api.services.settings.objects_dir / "drafts").glob("*"))
        return self.sources(), self.api("admin", "GET /connections"), drafts

    @property
    def told(self):
        return json.dumps([body for _, _, body in self.model.requests])


def rows_of(answer):
    return [dict(zip((c["name"] for c in answer["columns"]), row, strict=True)) for row in answer["rows"]]


def columns(**names):
    return {"columns": [{"field": field, "name": name} for field, name in names.items()]}


def by_number(request, start=1, param="page"):
    first = (int(request.query.get(param, start)) - start) * 5
    return ORDERS[first : first + 5] if first >= 0 else []


def shop_page(request, extra=""):
    page = int(request.query.get("p", 1))
    cards = "".join(
        f'<article class="card {"odd" if n % 2 else "even"}"><h3><a href="/b/{n}">{title}</a></h3>'
        f'<p class="price">{price}</p><img src="/i/{n}.png"></article>'
        for n, (title, price) in list(enumerate(BOOKS))[(page - 1) * 5 : page * 5]
    )
    onward = f'<li class="next"><a href="?p={page + 1}">next</a></li>' * (page * 5 < len(BOOKS))
    return (
        '<html><body><nav><ul><li><a href="/">Home</a></li><li><a href="/x">Help</a></li></ul></nav>'
        '<ul class="genres"><li><a href="/g/1">Travel</a></li><li><a href="/g/2">Poetry</a></li></ul>'
        f'<main>{cards}</main><ul class="pager">{onward}</ul>{extra}</body></html>'
    )


def feed(title, *items):
    entries = "".join(
        f"<item><guid>{item}</guid><title>{item}</title><comments>https://example.com/c</comments>"
        "<pubDate>Mon, 05 Jan 2026 10:00:00 GMT</pubDate></item>"
        for item in items
    )
    return f'<rss version="2.0"><channel><title>{title}</title>{entries}</channel></rss>'.encode()


def feed_links(*addresses):
    links = "".join(f'<link rel="alternate" type="application/rss+xml" href="{each}">' for each in addresses)
    return f"<html><head>{links}</head><body>News</body></html>"
