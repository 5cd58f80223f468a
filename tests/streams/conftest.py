from functools import partial

import boto3
import pytest

from tests.ingest.loading import Port, ingest
from tests.support.kafka import Kafka
from tests.support.s3 import bucket_connection, new_bucket, running_s3

SOURCE = {"connection": "events", "topic": "t"}


class Bucket:
    def __init__(self, endpoint):
        self._name, self._client = new_bucket(endpoint), boto3.client("s3", endpoint_url=endpoint)
        self.connection = bucket_connection(endpoint, self._name, "in")

    def put(self, key, content):
        self._client.put_object(Bucket=self._name, Key=key, Body=content)


@pytest.fixture(scope="module")
def s3_endpoint():
    with running_s3() as endpoint:
        yield endpoint


@pytest.fixture
def bucket(s3_endpoint):
    return Bucket(s3_endpoint)


@pytest.fixture
def kafka():
    return Kafka()


@pytest.fixture
def send(kafka):
    return partial(kafka.send, "t")


@pytest.fixture
def load(settings, kafka):
    """Loads the topic `t`. Keywords are its table's options, but for those of the run."""

    def run(reload=(), write_id=None, via=kafka, fails=False, **options):
        [result] = ingest(
            Port(via.connection), {"t": options}, source=SOURCE, reload=reload, write_id=write_id
        )
        assert bool(result.error) == fails, result.error
        return result

    return run
