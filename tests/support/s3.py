"""moto's S3 server, on loopback."""

from contextlib import contextmanager

import boto3
import pytest
from moto.server import ThreadedMotoServer

from airflow_nova.resources.connection import Connection
from tests.support.bundles import unique
from tests.support.servers import free_port


@contextmanager
def running_s3():
    """Its endpoint. Meanwhile boto3 finds dummy keys, and looks nowhere else for any."""
    port = free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_ACCESS_KEY_ID", "testing")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
        server.start()
        try:
            yield f"http://127.0.0.1:{port}"
        finally:
            server.stop()


def new_bucket(endpoint, versioning="Enabled"):
    name, s3 = unique("bucket-"), boto3.client("s3", endpoint_url=endpoint)
    s3.create_bucket(Bucket=name)
    if versioning:
        s3.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": versioning})
    return name


def bucket_connection(endpoint, bucket, name="sink"):
    return Connection(
        name=name,
        type="s3",
        config={"bucket": bucket, "endpoint": endpoint, "region": "us-east-1", "pathStyle": "true"},
        secret={"accessKeyId": "testing", "secretAccessKey": "testing"},
    )
