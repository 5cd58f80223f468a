"""Who may make which connection, and where it may lead. DNS is a table here, and nothing is dialled."""

import json

import pytest

from airflow_nova.control.caller import Caller
from airflow_nova.errors import ConfigError, ForbiddenError
from airflow_nova.providers import egress
from airflow_nova.providers.connectors.registry import find_connector
from airflow_nova.providers.connectors.warehouses import BigQuerySettings
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.connection_views import NewConnection
from tests.support.people_api import PeopleApi

LOGIN = {"user": "u", "password": "hunter2"}
PUBLIC, PRIVATE = ["8.8.8.8"], ["10.0.0.1"]


def key(token_uri, **others):
    account = {"client_email": "a@b.test", "private_key": "hunter2", "token_uri": token_uri, **others}
    return {"serviceAccountKey": json.dumps(account)}


@pytest.fixture
def api(settings, monkeypatch):
    monkeypatch.setattr(egress, "look_up", lambda name: PRIVATE if "inner" in name else PUBLIC)
    monkeypatch.setattr(
        "airflow_nova.providers.mongodb.sessions.parse_uri",
        lambda uri: {
            "nodelist": [("a.test", 1), ("inner.test" if "mixed" in uri else "b.test", 1)],
            "options": {},
        },
    )
    return PeopleApi(settings)


def body(kind, config, secret):
    return {
        "name": "c",
        "scope": "group",
        "ownerGroup": "sales",
        "type": kind,
        "config": config,
        "secret": secret,
    }


@pytest.mark.parametrize(
    ("kind", "config", "secret", "status"),
    [
        ("snowflake", {"account": "org-a", "database": "d"}, LOGIN, 201),
        ("snowflake", {"account": "inner.privatelink", "database": "d"}, LOGIN, 400),
        ("snowflake", {"account": "a.test/#", "database": "d"}, LOGIN, 400),
        ("snowflake", {"account": "a", "database": "d", "endpoint": "http://a.test"}, LOGIN, 403),
        ("snowflake", {"account": "a", "database": "d", "privateKey": "hunter2"}, LOGIN, 400),
        ("bigquery", {"project": "p"}, key("https://oauth2.googleapis.com/token"), 201),
        ("bigquery", {"project": "p"}, key("https://inner.googleapis.com/token"), 400),
        ("bigquery", {"project": "p"}, key("https://inner.test\\@a.test/token"), 400),
        ("bigquery", {"project": "p"}, {"serviceAccountKey": '{"type": "external_account"}'}, 400),
        ("bigquery", {"project": "p"}, key("https://a.test/token"), 403),
        ("mongodb", {"host": "outer.test", "srv": "true"}, LOGIN, 201),
        ("mongodb", {"host": "mixed.test", "srv": "true"}, LOGIN, 400),
        ("mongodb", {"host": "a.test/?proxyHost=b", "srv": "true"}, LOGIN, 400),
        ("redshift", {"host": "inner.test"}, LOGIN, 400),
        ("sqlserver", {"host": "a.test;Server=b"}, LOGIN, 400),
        ("sqlite", {"path": "/data/shop.db"}, {}, 403),
        ("dlt", {"module": "shop"}, {}, 403),
    ],
)
def test_what_a_member_may_create(api, kind, config, secret, status):
    assert "hunter2" not in str(api("ann", "POST /connections", status, body(kind, config, secret)))


def test_a_member_cannot_try_out_what_they_could_not_save(api):
    ann = Caller("ann", "ann", "Ann", frozenset({"sales"}), is_admin=False)
    for name, config in {"sqlite": {"path": "/data/shop.db"}, "dlt": {"module": "shop"}}.items():
        with pytest.raises(ForbiddenError):
            api.services.connection_edits.trial(ann, find_connector(name, "source"), None, config)


def test_a_key_that_a_member_rotates_in_is_guarded(api):
    new = NewConnection(**body("bigquery", {"project": "p"}, key("https://oauth2.googleapis.com/token")))
    api.services.connections.create(Caller("root", "root", "Root", frozenset({"sales"}), is_admin=True), new)
    api(
        "ann",
        "PUT /connections/group/sales/c/secret",
        200,
        {"secret": key("https://inner.googleapis.com/token")},
    )
    with pytest.raises(ConfigError, match="token_uri"):
        api.services.connections.resolve("sales", "c")


def test_a_key_s_other_fields_never_reach_google_s_library():
    secret = key("https://oauth2.googleapis.com/token", universe_domain="b.test")
    account = BigQuerySettings.account(Connection(name="c", type="bigquery", config={}, secret=secret))
    assert sorted(account) == ["client_email", "private_key", "token_uri"]
