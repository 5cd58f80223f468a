import pytest

from airflow_nova.providers.connectors.types import connection_types
from airflow_nova.resources.airflow_connection import from_airflow
from airflow_nova.resources.connection_rules import check_new
from airflow_nova.resources.connection_views import NewConnection

BLANK = dict.fromkeys(("host", "port", "schema", "login", "password")) | {"extra": {}}
LOGIN, USER = {"login": "u", "password": "p"}, {"user": "u", "password": "p"}
CASES = [
    (
        {
            "conn_type": "mysql",
            "host": "db",
            "port": 3307,
            "schema": "shop",
            "extra": {"ssl_mode": "VERIFY_CA"},
        }
        | LOGIN,
        ("mysql", {"host": "db", "port": "3307", "database": "shop", "sslmode": "verify-ca"}, USER),
    ),
    (
        {"conn_type": "oracle", "host": "db", "schema": "hr", "extra": {"service_name": "orcl"}} | LOGIN,
        ("oracle", {"host": "db", "database": "orcl"}, USER),
    ),
    (
        {
            "conn_type": "http",
            "host": "crm.test/v1",
            "port": 8443,
            "schema": "https",
            "extra": {"X-Api-Key": "k"},
        }
        | LOGIN,
        ("rest-api", {"baseUrl": "https://crm.test:8443/v1"}, USER | {"extra_X_Api_Key": "k"}),
    ),
    (
        {
            "conn_type": "snowflake",
            "extra": {"extra__snowflake__account": "a", "database": "d", "private_key_content": "k"},
        }
        | LOGIN,
        ("snowflake", {"account": "a", "database": "d"}, {"user": "u", "privateKey": "k", "passphrase": "p"}),
    ),
    (
        {"conn_type": "google_cloud_platform", "extra": {"project": "x", "keyfile_dict": {"a": 1}}},
        ("bigquery", {"project": "x"}, {"serviceAccountKey": '{"a": 1}'}),
    ),
    (
        {"conn_type": "aws", "extra": {"region_name": "eu-west-1", "role_arn": ""}} | LOGIN,
        ("s3", {"region": "eu-west-1"}, {"accessKeyId": "u", "secretAccessKey": "p"}),
    ),
    (
        {"conn_type": "redis", "host": "cache", "password": "p", "extra": {"db": 0}},
        ("generic", {"host": "cache"}, {"password": "p", "extra_db": "0"}),
    ),
]


@pytest.mark.parametrize(("found", "expected"), CASES, ids=[found["conn_type"] for found, _ in CASES])
def test_an_airflow_connection_becomes_a_valid_one(found, expected):
    new, unknown = from_airflow("c", BLANK | found)
    assert (new.type, new.config, new.secret) == expected
    assert unknown == [key for key in new.secret if key.startswith("extra_")]
    fields = new.model_dump() | {"config": new.config | {"bucket": "b"}}
    check_new(NewConnection(**fields, scope="personal"), connection_types())
