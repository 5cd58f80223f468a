import os
import time
from pathlib import Path

import pytest

from airflow_nova.control.workers import Limits, Workers
from airflow_nova.errors import ConfigError, SqlError, UnavailableError


def own_id():
    yield os.getpid()


def refuse():
    yield from ()
    raise SqlError("no")


def sleep():
    yield time.sleep(600)


def hoard():
    kept = b"x" * 2**29
    time.sleep(600)
    yield kept


def die():
    yield os.kill(os.getpid(), 9)


@pytest.fixture
def call(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    workers = Workers()

    def call(generator, seconds=60):
        with workers.run(Limits(seconds, 2**28), generator) as job:
            return list(job)

    return call


def test_a_worker_is_used_again_also_after_an_error(call):
    [worker] = call(own_id)
    with pytest.raises(SqlError, match="no"):
        call(refuse)
    assert call(own_id) == [worker] != [os.getpid()]


@pytest.mark.parametrize(
    ("generator", "seconds", "error", "message"),
    [
        (sleep, 0.3, ConfigError, "longer than"),
        (hoard, 60, ConfigError, "256 MiB"),
        (die, 60, UnavailableError, "died"),
    ],
)
def test_a_worker_that_misbehaves_is_replaced(call, generator, seconds, error, message):
    [worker] = call(own_id)
    with pytest.raises(error, match=message):
        call(generator, seconds)
    assert call(own_id) != [worker]
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
