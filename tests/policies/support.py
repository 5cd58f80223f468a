"""A lake with policies on it, and no server."""

from dataclasses import dataclass

from airflow_nova.governance import grants
from airflow_nova.governance.access import MACHINE_OWNER, Identity
from airflow_nova.governance.subject import Subject, rule_of
from airflow_nova.providers.objects.policies import read_book, write_book
from airflow_nova.resources.policy import Policy
from airflow_nova.runtime.lakehouse import open_engine
from airflow_nova.settings import Settings

ANN = Identity("ann", frozenset(["data"]))
# Every value that Ann may not see has SECRET in it, or is over 9000.
PEOPLE = """SELECT * FROM (VALUES
    (1, 'eu', 'Ada', 'SECRET-1', '030-SECRET', 'de', '10', 5),
    (2, 'eu', 'Bob', 'SECRET-2', '331-SECRET', 'fr', '20', 7),
    (3, 'eu', NULL, NULL, NULL, 'de', '30', NULL),
    (4, 'us', 'SECRET-Cy', 'SECRET-4', '212-SECRET', 'us', 'SECRET-a', 9004),
    (5, NULL, 'SECRET-Di', 'SECRET-5', '999-SECRET', 'de', 'SECRET-b', 9005)
) t(id, region, name, ssn, phone, country, code, score)"""
ORDERS = """SELECT * FROM (VALUES
    (1, 1, 'eu', '1', 3), (2, 1, 'eu', '2', 4), (3, 2, 'eu', '3', 5), (4, 4, 'eu', '4', 6),
    (5, 4, 'us', 'SECRET-c', 9006), (6, 1, 'us', 'SECRET-d', 9007)
) t(id, person, region, code, score)"""
PHONE_MASK = "CASE WHEN country = 'de' THEN substr(${column}, 1, 3) END"
MASKS = [{"columns": ["ssn"], "unless": "pii"}, {"columns": ["phone"], "expression": PHONE_MASK}]
OWN_REGION = "region = ${caller.region}"


def rows(engine, sql):
    with engine.execute(sql) as answer:
        return list(zip(*(column.to_pylist() for column in answer.batches.read_all().columns), strict=True))


@dataclass
class Governed:
    settings: Settings

    def __post_init__(self):
        self.owner = open_engine(self.settings, MACHINE_OWNER, "tests")
        self.engine_of_ann = open_engine(self.settings, ANN, "tests")

    def run(self, *statements):
        return [rows(self.owner, sql) for sql in statements][-1]

    def fill(self, schema):
        self.run(
            f"CREATE SCHEMA {schema}",
            f"CREATE TABLE {schema}.people AS {PEOPLE}",
            f"CREATE TABLE {schema}.orders AS {ORDERS}",
        )

    def govern(self, *definitions):
        policies = [Policy.model_validate(each) for each in definitions]
        write_book(self.settings, [rule_of(f"p{n}", each, each.tables) for n, each in enumerate(policies)])

    def token(self, identity=ANN, **attributes):
        return grants.sign(self.settings, Subject.of(identity, attributes), read_book(self.settings))

    def ann(self, sql, **attributes):
        return rows(self.engine_of_ann.granted(self.token(**(attributes or {"region": "eu"}))), sql)
