import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from airflow_nova.control.workers import Limits, StoppedError, Workers, job, pool
from airflow_nova.errors import ConfigError, SqlError, UnavailableError
from airflow_nova.runtime.worker_process import on_stop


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


def wait_for_stop(obeys):
    stopped = threading.Event()
    on_stop(stopped.set)
    yield os.getpid()
    stopped.wait()
    time.sleep(0 if obeys else 600)
    raise SqlError("interrupted")


def niceness():
    yield os.nice(0)


@pytest.fixture
def workers(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    return Workers()


@pytest.fixture
def call(workers):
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


@pytest.mark.parametrize("obeys", [True, False])
def test_a_job_is_asked_to_stop_before_it_is_killed(workers, call, monkeypatch, obeys):
    if not obeys:
        monkeypatch.setattr(job, "_GRACE_SECONDS", 0.3)
    with workers.run(Limits(60), wait_for_stop, obeys) as running:
        items = iter(running)
        worker = next(items)
        running.stop(StoppedError("USER_CANCELED", "enough"))
        with pytest.raises(StoppedError, match="enough"):
            next(items)
    assert (call(own_id) == [worker]) is obeys


def test_the_largest_job_ends_when_all_together_crowd_the_machine(workers, monkeypatch):
    monkeypatch.setattr(pool, "machine_memory", lambda: 2**29)
    with workers.run(Limits(60), hoard) as running, pytest.raises(StoppedError, match="short of memory"):
        list(running)


def test_a_burst_of_short_jobs_shares_workers(call):
    call(own_id)
    with ThreadPoolExecutor(20) as threads:
        used = {worker for [worker] in threads.map(call, [own_id] * 20)}
    assert len(used) < 10


def test_an_idle_worker_is_retired_in_time(workers, call, monkeypatch):
    [worker] = call(own_id)
    workers.retire_idle()
    assert call(own_id) == [worker]
    monkeypatch.setattr(pool, "_LAST_IDLE_SECONDS", 0)
    workers.retire_idle()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_the_server_comes_first_for_the_processor(call):
    assert call(niceness) > [os.nice(0)]
