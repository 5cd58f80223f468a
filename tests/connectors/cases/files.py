"""Sources that a load names with `files`."""

import json
from pathlib import Path

import boto3

from tests.connectors.case import PEOPLE, SourceCase, case
from tests.connectors.systems import running_sshd
from tests.support.s3 import bucket_connection, new_bucket, running_s3


def file_source(connection, put, **others):
    def add(name="b.json", people=({"id": 5, "name": "Kim"},)):
        put(name, json.dumps(people).encode())
        return list(people)

    return SourceCase(
        connection, "people", add("a.json", PEOPLE), {"files": "*.json", "table": "people"}, add, **others
    )


@case("sftp", "source")
def sftp(request):
    with running_sshd(request.getfixturevalue("tmp_path")) as connection:
        folder = Path(connection.config["path"])
        broken = connection.model_copy(update={"secret": {"user": "nobody", "password": "hunter2"}})
        yield file_source(connection, lambda name, data: (folder / name).write_bytes(data), broken=broken)


@case("s3", "source")
def s3(request):
    with running_s3() as endpoint:
        bucket, client = new_bucket(endpoint), boto3.client("s3", endpoint_url=endpoint)
        yield file_source(
            bucket_connection(endpoint, bucket),
            lambda name, data: client.put_object(Bucket=bucket, Key=name, Body=data),
        )
