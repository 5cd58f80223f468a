"""librdkafka's mock cluster, on loopback. A topic has four partitions, and each keeps about 5 MB."""

import json

from confluent_kafka import Producer

from airflow_nova.resources.connection import Connection


class Kafka:
    """The cluster lasts as long as this object."""

    def __init__(self):
        self._producer = Producer({"test.mock.num.brokers": 1, "log_level": 0, "linger.ms": 1})
        [broker] = self._producer.list_topics(timeout=20).brokers.values()
        self.port = broker.port
        self.servers = f"{broker.host}:{broker.port}"
        self.connection = Connection(
            name="events", type="kafka", config={"bootstrapServers": self.servers}, secret={}
        )

    def send(self, topic, *values, key=None, partition=0, **options):
        """Bytes go as they are, None as a tombstone, and anything else as JSON."""
        for value in values:
            content = value if value is None or isinstance(value, bytes) else json.dumps(value)
            self._producer.produce(topic, content, key, partition=partition, **options)
        assert self._producer.flush(20) == 0
