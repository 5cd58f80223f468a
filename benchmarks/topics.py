"""A Kafka topic into Iceberg. The mock cluster keeps about 20 MB of a topic, which bounds the size."""

from functools import partial

from benchmarks import apis, contents, tools
from benchmarks.race import race
from benchmarks.table import record
from tests.support.kafka import Kafka

PARTITIONS = 4


def run(options):
    for scale in options.scales:
        _load(round(100_000 * scale), options)


def _load(count, options):
    kafka, orders = Kafka(), [apis.order(number) for number in range(count)]
    for partition in range(PARTITIONS):
        kafka.send("orders", *orders[partition::PARTITIONS], partition=partition)
    expected = count, sum(map(apis.row_hash, orders))
    url, keys = f"kafka://{kafka.servers}", {"from": {"topic": "orders"}}
    results = race(
        {"nova": partial(tools.nova_load, url, keys)},
        lambda folder: contents.in_iceberg(folder, "orders", apis.ROW_HASH) == expected,
        options,
    )
    record("A Kafka topic of JSON to Iceberg", "`nova run`", f"{count:,} messages", *results)
