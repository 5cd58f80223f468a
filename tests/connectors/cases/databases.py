import json

import boto3

from airflow_nova.resources.connection import Connection
from tests.connectors import systems
from tests.connectors.bigquery_api import running_bigquery
from tests.connectors.case import PEOPLE, SinkCase, SourceCase, UnservedCase, case
from tests.support.s3 import bucket_connection, new_bucket, running_s3

LATER = [{"id": 5, "name": "Kim"}]
BY_CURSOR = {"read": "incremental", "key": ["id"]}


def sql_source(connection, execute, timestamp="timestamp", spell=str, **others):
    def insert(people, day):
        rows = (
            f"({each['id']}, '{each['name'].replace(chr(39), chr(39) * 2)}', '{day} 10:00:00.5')"
            for each in people
        )
        execute(f"INSERT INTO people VALUES {', '.join(rows)}")
        return [{spell(column): value for column, value in each.items()} for each in people]

    execute(f"CREATE TABLE people (id bigint PRIMARY KEY, name varchar(20), updated_at {timestamp})")
    rows = insert(PEOPLE, "2024-01-01")
    return SourceCase(
        connection,
        spell("people"),
        rows,
        add=lambda: insert(LATER, "2024-01-02"),
        incremental=BY_CURSOR,
        **others,
    )


def sql_sink(database, schema):
    def rows(table):
        return [{"id": key, "name": name} for key, name in database.execute(f"SELECT id, name FROM {table}")]

    return SinkCase(database.connection, schema, rows)


def wrong_password(connection):
    return connection.model_copy(update={"secret": connection.secret | {"password": "hunter2"}})


@case("postgres", "source")
def postgres_source(request):
    database = request.getfixturevalue("postgres")
    yield sql_source(database.connection, database.execute, broken=wrong_password(database.connection))


@case("postgres", "sink")
def postgres_sink(request):
    yield sql_sink(request.getfixturevalue("postgres"), "public")


@case("mysql", "source")
def mysql_source(request):
    database = request.getfixturevalue("mysql")
    yield sql_source(
        database.connection, database.execute, "datetime(6)", broken=wrong_password(database.connection)
    )


@case("mysql", "sink")
def mysql_sink(request):
    database = request.getfixturevalue("mysql")
    yield sql_sink(database, database.name)


@case("sqlite", "source")
def sqlite(request):
    folder = request.getfixturevalue("tmp_path")
    file = systems.SqliteFile(folder / "shop.db")
    yield sql_source(file.connection, file.execute, broken=systems.SqliteFile(folder / "none.db").connection)
    assert not (folder / "none.db").exists()


@case("snowflake", "source")
def snowflake(request):
    with systems.running_fakesnow(request.getfixturevalue("tmp_path")) as (connection, execute):
        yield sql_source(connection, execute, "timestamp_ntz", str.upper)


@case("redshift", "source")
def redshift(request):
    database = request.getfixturevalue("postgres")
    with systems.postgres_as_redshift(database) as connection:
        yield sql_source(connection, database.execute, "timestamptz")


@case("bigquery", "source")
def bigquery(request):
    with running_bigquery() as (connection, execute):
        yield sql_source(connection, execute)


def unserved(kind):
    with systems.hanging_up() as port:
        yield UnservedCase(Connection.from_url("shop", f"{kind}://ann:hunter2@127.0.0.1:{port}/shop"))


case("sqlserver", "source")(lambda request: unserved("sqlserver"))
case("oracle", "source")(lambda request: unserved("oracle"))


@case("mongodb", "source")
def mongodb_source(request):
    with systems.running_mongodb(request.getfixturevalue("tmp_path")) as (connection, database):

        def insert(people, version):
            database.people.insert_many(
                [{"_id": each["id"], "name": each["name"], "version": version} for each in people]
            )
            return [{"_id": str(each["id"]), "name": each["name"]} for each in people]

        config = {"fields": {"people": {"name": "varchar", "version": "integer"}}}
        by_version = {"read": "incremental", "cursor": "version"}
        yield SourceCase(
            connection, "people", insert(PEOPLE, 1), {"config": config}, lambda: insert(LATER, 2), by_version
        )


@case("mongodb", "sink")
def mongodb_sink(request):
    with systems.running_mongodb(request.getfixturevalue("tmp_path")) as (connection, database):
        yield SinkCase(
            connection,
            "shop",
            lambda table: [each | {"id": int(each["id"])} for each in database[table].find()],
        )


@case("sample", "source")
def sample(request):
    connection = Connection(name="shop", type="sample", config={}, secret={})
    yield SourceCase(connection, "users", [{"id": each, "name": f"user{each}"} for each in (1, 2, 3)])


@case("stdout", "sink")
def stdout(request):
    printed = request.getfixturevalue("capfd")

    def rows(table):
        return [
            json.loads(line)["row"] for line in printed.readouterr().out.splitlines() if line.startswith("{")
        ]

    yield SinkCase(
        Connection(name="sink", type="stdout", config={}, secret={}), "raw", rows, keeps_rows=False
    )


@case("iceberg", "sink")
def iceberg(request):
    from pyiceberg.catalog.sql import SqlCatalog

    folder = request.getfixturevalue("tmp_path")
    place = {"uri": f"sqlite:///{folder}/outside.db", "warehouse": f"file://{folder}/outside"}
    connection = Connection(
        name="sink", type="iceberg", config={"type": "sql", "name": "other", **place}, secret={}
    )
    yield SinkCase(
        connection,
        "raw",
        lambda table: SqlCatalog("other", **place).load_table(("raw", table)).scan().to_arrow().to_pylist(),
    )


@case("s3", "sink")
def s3(request):
    with running_s3() as endpoint:
        bucket, client = new_bucket(endpoint), boto3.client("s3", endpoint_url=endpoint)

        def rows(table):
            listed = client.list_objects_v2(Bucket=bucket, Prefix=f"raw/{table}/dt=")["Contents"]
            bodies = (client.get_object(Bucket=bucket, Key=each["Key"])["Body"].read() for each in listed)
            return [json.loads(line) for body in bodies for line in body.splitlines()]

        yield SinkCase(bucket_connection(endpoint, bucket), "raw", rows, {"file_format": "ndjson"})


@case("dlt", "source")
def dlt(request):
    folder = request.getfixturevalue("tmp_path")
    data, code = folder / "people.json", folder / "code.py"
    data.write_text(json.dumps([each | {"version": 1} for each in PEOPLE]))
    code.write_text(
        "import json, dlt\n"
        "@dlt.resource(primary_key='id')\n"
        "def people(path, version=dlt.sources.incremental('version')):\n"
        "    yield json.load(open(path))\n"
    )

    def add():
        data.write_text(json.dumps([each | {"version": 2} for each in LATER]))
        return LATER

    config = {"file": "a.py", "source": "people", "arguments": {"path": str(data)}}
    connection = Connection(name="shop", type="dlt", config={}, secret={})
    yield SourceCase(connection, "people", PEOPLE, {"config": config}, add, files={"a.py": code})
