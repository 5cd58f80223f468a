import secrets

import pytest

from tests.sinks.places import Place, s3_client
from tests.support.s3 import bucket_connection, new_bucket, running_s3


@pytest.fixture(scope="package")
def postgres_place(postgres_server):
    database = postgres_server.create_database()
    yield database.connection, database
    postgres_server.drop_database(database.name)


@pytest.fixture(scope="package")
def mysql_place(mysql_server):
    return mysql_server.connection, mysql_server


@pytest.fixture(scope="package")
def s3_place():
    with running_s3() as endpoint:
        yield bucket_connection(endpoint, new_bucket(endpoint, versioning=None)), s3_client(endpoint)


@pytest.fixture(params=["iceberg", "postgres", "mysql", "s3"])
def place(request, settings):
    if request.param == "iceberg":
        place = Place("iceberg", settings)
    else:
        connection, server = request.getfixturevalue(f"{request.param}_place")
        connection = connection.model_copy(update={"name": "sink"})
        place = Place(request.param, settings, f"s_{secrets.token_hex(6)}", connection, server)
    with place.opened() as place.sink:
        yield place
    if place.kind == "mysql":
        place.server.execute(f"DROP DATABASE IF EXISTS {place.schema}")
