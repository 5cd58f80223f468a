"""Requests that show what a server answers while something behind it is down."""

from concurrent.futures import ThreadPoolExecutor, wait

import httpx

from tests.production.workload import PLACE

_PATIENCE_SECONDS, _HEALTH_SECONDS = 100, 10
_PATH_VALUES = PLACE | {"ns": "raw", "tbl": "orders", "group": "data", "task_id": "orders", "number": "1"}


def every_read(client, run_id):
    """The path of each GET in the API's document that needs no other values than the workload's."""
    values = _PATH_VALUES | {"run_id": run_id}
    return [
        operation.path.format_map(values)
        for operation in client.operations.values()
        if operation.method == "GET" and set(operation.path_names) <= values.keys()
    ]


def answers(url, requests):
    """Sends them all at once, and asks for the server's health until each has its answer.

    `requests` are a method, a path, a token and a body, by any key. Returns each key's status and text,
    and the set of the same for health.
    """
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    with (
        httpx.Client(base_url=url, trust_env=False, limits=limits) as http,
        ThreadPoolExecutor(len(requests)) as pool,
    ):

        def send(method, path, token=None, body=None, seconds=_PATIENCE_SECONDS):
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            try:
                response = http.request(method, path, json=body, headers=headers, timeout=seconds)
            except httpx.TransportError as error:
                return None, type(error).__name__
            return response.status_code, response.text[:300]

        sent, health = {key: pool.submit(send, *request) for key, request in requests.items()}, set()
        while not health or wait(sent.values(), timeout=1).not_done:
            health.add(send("GET", "/api/health", seconds=_HEALTH_SECONDS))
    return {key: answer.result() for key, answer in sent.items()}, health
