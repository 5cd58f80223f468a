import pytest

from airflow_nova.errors import NovaError
from tests.support.bundles import unique


class Project:
    def __init__(self, client, group):
        self.client, self.at = client, {"project": unique("canvas-"), "branch": "main"}
        client.call("governance_create_project", body={"name": self.at["project"], "ownerGroup": group})
        self.call("governance_upload_file", name="people.csv", source="people", text="Mail\na@x.org\n")
        self.call("governance_add_elements", entries={"email": {}})
        mapped = {"mappings": {"Mail": "email"}}
        client.call("governance_add_mappings", self.at | {"source": "people"}, body=mapped)
        self.call("governance_add_targets", entries={"clean": {"to": {"schema": unique("s")}, "table": "t"}})

    def call(self, operation, **body):
        return self.client.call(operation, self.at, body=body or None)

    def drawing(self):
        opened = self.call("canvas_recipe")
        return {key: opened[key] for key in ("commit", "sources", "nodes", "targets")}


@pytest.fixture(scope="module")
def group(server):
    return server.group()


@pytest.fixture(scope="module")
def member(server, group):
    return server.user(group)


def test_a_drawing_keeps_what_others_committed_and_refuses_to_overwrite_it(member, group):
    project = Project(member, group)
    mine, stale = project.drawing(), project.drawing()
    assert project.call("canvas_recipe_commit", **mine)["changed"] == 0

    project.call("governance_add_elements", entries={"age": {}})
    mine["targets"]["clean"]["table"] = "mine"
    assert project.call("canvas_recipe_commit", **mine)["changed"] == 1
    assert project.call("canvas_recipe")["elements"] == ["age", "email"]
    assert project.call("governance_query_nodes")["entries"] == {}

    stale["targets"]["clean"]["table"] = "theirs"
    with pytest.raises(NovaError, match="someone changed clean"):
        project.call("canvas_recipe_commit", **stale)
    assert project.drawing()["targets"]["clean"]["table"] == "mine"


def test_an_analysis_lasts_while_the_data_does_and_mappings_go_with_their_source(member, group):
    project = Project(member, group)

    def analysed_after(**changes):
        drawing = project.drawing()
        drawing["sources"]["people"] |= changes
        project.call("canvas_recipe_commit", **drawing)
        return "people" in project.call("canvas_recipe_check", **project.drawing())["columns"]

    member.call("governance_analyse_source", project.at | {"name": "people"})
    assert analysed_after(description="Our people")
    assert not analysed_after(exclude=["Notes"])

    drawing = project.drawing() | {"sources": {}}
    drawing["nodes"]["processed"]["inputs"] = ["nobody"]
    [finding] = project.call("canvas_recipe_check", **drawing)["findings"]
    assert (finding["path"], finding["blocksSaving"]) == (["nodes", "processed", "inputs", 0], True)
    with pytest.raises(NovaError, match="nothing was saved"):
        project.call("canvas_recipe_commit", **drawing)
    del drawing["nodes"]["processed"]["inputs"]
    project.call("canvas_recipe_commit", **drawing)
    assert project.drawing()["sources"] == {}


def test_a_member_sees_and_tries_only_what_their_group_may(server, member, group, postgres):
    postgres.execute(
        "CREATE TABLE items (id int PRIMARY KEY); CREATE VIEW recent AS SELECT now() AS updated_at"
    )
    connection, names = postgres.connection, {scope: unique("c") for scope in ("listed", "other")}
    for name, usable_by in ((names["listed"], group), (names["other"], "data")):
        body = {"name": name, "scope": "managed", "usableBy": [usable_by], "type": connection.type}
        server.client.call(
            "connections_create", body=body | {"config": connection.config, "secret": connection.secret}
        )
    ids = {each["name"]: each["id"] for each in server.client.call("canvas_connections")["connections"]}

    def tried(kind="source", **body):
        return member.call("canvas_connection_test", body={"connector": "postgres", "kind": kind, **body})

    usable = member.call("canvas_group_connections", {"group": group})["connections"]
    assert [each["name"] for each in usable] == [names["listed"]]
    assert tried(connectionId=ids[names["listed"]]) == {"tables": 1}
    assert tried("sink", connectionId=ids[names["listed"]]) == {"tables": None}
    assert postgres.execute(
        "SELECT count(*) FROM information_schema.schemata WHERE schema_name = 'main'"
    ) == [(0,)]
    tables = member.call("canvas_tables", body={"connectionId": ids[names["listed"]]})["tables"]
    assert [(t["name"], t["isSelectable"], t["key"], t["cursors"][0]["isRecommended"]) for t in tables] == [
        ("items", True, ["id"], False),
        ("recent", False, [], True),
    ]

    with pytest.raises(NovaError, match="NUL"):
        tried(connectionId=ids[names["listed"]], config={"schema": "a\0"})
    with pytest.raises(NovaError, match="no such connection"):
        tried(connectionId=ids[names["other"]])
    for kind in ("source", "sink"):
        with pytest.raises(NovaError, match="egress_allow"):
            tried(kind, config={"dsn": postgres.url})
    with pytest.raises(NovaError, match="member"):
        member.call("canvas_group_connections", {"group": "data"})
    for name in names.values():
        server.client.call("connections_managed_delete", {"name": name})
