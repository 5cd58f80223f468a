from airflow_nova.resources.connection import Connection
from tests.connectors.case import PEOPLE, SourceCase, case
from tests.support.sites import Reply, running_site

TOKEN = "open-sesame"


def served(kind, page, config, shown=lambda person: person):
    """A site that wants a token, and gives `page(people, request)`."""
    people = list(PEOPLE)

    def answer(request):
        is_known = request.headers["Authorization"] == f"Bearer {TOKEN}"
        return page(people, request) if is_known else Reply(dict(request.headers), 401)

    def add():
        people.append({"id": people[-1]["id"] + 1, "name": "Grace"})
        return [shown(people[-1])]

    with running_site("127.0.0.1") as site:
        site.routes["/"] = answer
        right, wrong = (
            Connection(name="web", type=kind, config={"baseUrl": site.url}, secret={"token": token})
            for token in (TOKEN, "not-the-token")
        )
        yield SourceCase(right, "people", list(map(shown, PEOPLE)), {"config": config}, add, broken=wrong)


@case("httpapi", "source")
def api(request):
    def page(people, request):
        later = [person for person in people if person["id"] > int(request.query.get("since", 0))]
        return {"people": later[int(request.query["offset"]) :][:2]}

    resource = {"name": "people", "incremental": {"cursor_field": "id", "start_param": "since"}}
    yield from served("rest-api", page, {"resources": [resource], "pagination": {"type": "offset"}})


@case("feeds", "source")
def feed(request):
    def page(people, _):
        entries = "".join("<entry><id>urn:{id}</id><title>{name}</title></entry>".format(**p) for p in people)
        return f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>'

    yield from served(
        "feed", page, {"table": "people"}, lambda p: {"id": f"urn:{p['id']}", "title": p["name"]}
    )


@case("scraper", "source")
def site(request):
    def page(people, _):
        return "".join('<p id="{id}">{name}</p>'.format(**person) for person in people)

    fields = [{"name": "id", "attribute": "id"}, {"name": "name"}]
    config = {"table": "people", "item": "p", "fields": fields, "requests_per_second": 1000}
    yield from served("website", page, config, lambda person: person | {"id": str(person["id"])})
