"""Sources that a load names with `topic`."""

from tests.connectors.case import PEOPLE, SourceCase, case
from tests.support.kafka import Kafka


@case("kafka", "source")
def kafka(request):
    cluster = Kafka()

    def add(people=({"id": 5, "name": "Kim"},)):
        cluster.send("people", *people)
        return list(people)

    yield SourceCase(cluster.connection, "people", add(PEOPLE), {"topic": "people"}, add, incremental={})
