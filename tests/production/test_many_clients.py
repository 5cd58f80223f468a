"""Fifty clients at once, through the load balancer, while the pipeline runs again and again."""

import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from statistics import median

import httpx
import psutil
import pytest

from tests.production.probes import every_read
from tests.support.production import API_SERVERS

CLIENTS, SECONDS = 50, 300


def use_api(http, reads, number, stop):
    """Returns each answer's request, status, and the text of a failure."""
    chance, seen = random.Random(number), []

    def send(method, path, body=None):
        response = http.request(method, path, json=body)
        seen.append(
            (f"{method} {path}", response.status_code, response.text if response.is_server_error else "")
        )
        return response

    while not stop.is_set():
        if (draw := chance.random()) < 0.03:
            answer = send("POST", "/api/query", {"sql": "SELECT count(*) FROM raw.orders"})
            assert not answer.is_success or answer.json()["rows"] == [[2000]]
        elif draw < 0.05:
            send("PUT", "/api/connections/group/data/spare/secret", {"secret": {"password": str(draw)}})
        elif draw < 0.15:
            saved = send("POST", "/api/saved-queries", {"title": str(draw), "sql": "SELECT 1"})
            if saved.is_success:
                send("DELETE", f"/api/saved-queries/{saved.json()['id']}")
        else:
            send("GET", chance.choice(reads))
    return seen


def megabytes(production):
    """Of the API servers' own processes, and of their largest worker: how many they have follows demand."""
    servers, workers = 0, [0]
    for name in API_SERVERS:
        server, *others = production.daemons[name].family()
        servers += server.memory_info().rss
        for worker in others:
            with suppress(psutil.NoSuchProcess):
                workers.append(worker.memory_info().rss)
    return servers >> 20, max(workers) >> 20, sum(workers) >> 20


@pytest.mark.long
@pytest.mark.timeout(900)
def test_fifty_clients_for_five_minutes_get_no_failure_and_memory_stays_flat(production, workload):
    reads, stop, memory = every_read(production.client(), workload.run_id), threading.Event(), []
    # Each request has a connection of its own, and so goes to either server.
    limits = httpx.Limits(max_keepalive_connections=0)
    headers = {"Authorization": f"Bearer {production.token}"}
    http = httpx.Client(base_url=production.url, headers=headers, limits=limits, timeout=300, trust_env=False)

    def run_pipeline():
        while not stop.is_set():
            workload.start()
            assert workload.ended() == "success", workload.errors()

    with http, ThreadPoolExecutor(CLIENTS + 1) as pool:
        runs = pool.submit(run_pipeline)
        clients = [pool.submit(use_api, http, reads, number, stop) for number in range(CLIENTS)]
        try:
            for _ in range(SECONDS):
                memory.append(megabytes(production))
                time.sleep(1)
        finally:
            stop.set()
    seen = [answer for client in clients for answer in client.result()]
    statuses = Counter(status for _, status, _ in seen)
    middle, end = (
        [median(each) for each in zip(*memory[at - 30 : at], strict=True)] for at in (165, SECONDS)
    )
    print(f"{len(seen):,} requests: {dict(statuses)}; {len(workload.totals) - 1} runs")
    print(f"MiB of the servers, the largest worker and all workers: {memory[0]}, then {middle}, then {end}")

    assert Counter(answer for answer in seen if answer[1] >= 500) == {}
    assert statuses[200] > len(seen) / 2
    assert end[0] < middle[0] * 1.1 and end[1] < middle[1] * 1.1
    runs.result()
    workload.assert_landed(production.verify(workload.bundle))
