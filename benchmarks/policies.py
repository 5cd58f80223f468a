"""The time that a row filter and two masks add to a query: the subject, the grant and the engine together."""

import uuid
from dataclasses import replace
from functools import partial

from airflow_nova.control.caller import Caller
from airflow_nova.control.store import open_store
from airflow_nova.control.store.tables.policies import MembershipRow
from airflow_nova.control.subjects import Subjects
from airflow_nova.governance.subject import rule_of
from airflow_nova.providers.objects.policies import write_book
from airflow_nova.resources.policy import Policy
from airflow_nova.runtime.lakehouse import open_engine
from airflow_nova.settings import Settings
from benchmarks.measure import scratch, seconds_of
from benchmarks.table import record

ROUNDS = 10
POLICIES = 100
ANN = Caller("1", "ann", "Ann", frozenset(["data"]), is_admin=False)
POLICY = Policy(
    row_filter="tenant >= ${caller.tenant}",
    masks=[{"columns": ["email"]}, {"columns": ["phone"], "expression": "substr(${column}, 1, 3)"}],
)
QUERIES = (
    "SELECT * FROM {0} WHERE id = 77",
    "SELECT tenant, sum(amount) FROM {0} GROUP BY 1",
    "SELECT count(*) FROM {0} WHERE amount % 7 = 1",
    "SELECT count(*) FROM {0} a JOIN {0} b ON a.id = b.amount WHERE a.id < 500",
)


def fill(engine, rows):
    numbers = f"UNNEST(sequence(0, 999)) a(i), UNNEST(sequence(0, {rows // 1000 - 1})) b(j)"
    columns = (
        "i + 1000 * j AS id, i % 10 AS tenant, i * j % 997 AS amount, "
        "CAST(i AS varchar) || '@example.com' AS email, CAST(j * 7919 AS varchar) AS phone"
    )
    tables = (f"CREATE TABLE s.{name} AS SELECT {columns} FROM {numbers}" for name in ("free", "governed"))
    for sql in ("CREATE SCHEMA s", *tables):
        with engine.execute(sql):
            pass


def ask(subjects, engine, sql):
    # Another subject each time, so that the grant is signed and verified anew.
    caller = replace(ANN, email=f"{uuid.uuid4()}@example.com")
    with engine.granted(subjects.grant(caller)[0]).execute(sql) as answer:
        answer.batches.read_all()


def compare(settings, rows):
    store, engine = open_store(settings), open_engine(settings, ANN.identity, "benchmark")
    with store.write() as session:
        # The filter passes every row, so that it saves no work.
        session.add(MembershipRow(sub=ANN.sub, owner_group="data", attributes={"tenant": 0}))
    fill(engine, rows)
    tables = ["governed", *(f"other{number}" for number in range(1, POLICIES))]
    rules = [rule_of(table, POLICY, [f"warehouse.s.{table}"]) for table in tables]
    timed = partial(seconds_of, ask, Subjects(settings, store), engine)
    free, governed = [], []
    for _ in range(ROUNDS):
        for book, table, times in (([], "s.free", free), (rules, "s.governed", governed)):
            write_book(settings, book)
            times.append(sum(timed(query.format(table)) for query in QUERIES))
    work = "Four queries under a row filter and two masks"
    record(work, "the engine", f"{rows:,} rows", governed, {"with no policy": free})


def run(options):
    for scale in options.scales:
        with scratch() as folder:
            compare(Settings(folder), round(1_000_000 * scale))
