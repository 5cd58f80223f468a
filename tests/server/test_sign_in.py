import re

import httpx
import pytest

OPEN = {"health", "openapi_document", "auth_config"}


def test_health_needs_no_sign_in(server):
    assert httpx.get(f"{server.url}/api/health").json() == {"status": "ok", "db": "up"}


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer forged"}])
def test_every_other_operation_does(server, headers):
    closed = {name: operation for name, operation in server.client.operations.items() if name not in OPEN}
    assert closed
    for name, (method, path) in closed.items():
        response = httpx.request(method, server.url + re.sub(r"\{.*?\}", "x", path), headers=headers)
        assert (name, response.status_code, list(response.json())) == (name, 401, ["error"])


def test_a_persons_token_is_no_task_token(server):
    token = (server.path / "admin.token").read_text()
    response = httpx.post(f"{server.url}/api/tasks/p/r/t/begin", headers={"Authorization": f"Bearer {token}"})
    assert response.status_code == 401


@pytest.mark.parametrize(
    ("site", "status"), [("same-origin", 200), ("same-site", 403), ("cross-site", 403), (None, 403)]
)
def test_a_cookie_writes_only_from_airflows_pages(server, site, status):
    with httpx.Client(
        base_url=server.url, cookies={"_token": (server.path / "admin.token").read_text()}
    ) as browser:
        assert browser.get("/api/me").status_code == 200
        headers = {"Sec-Fetch-Site": site} if site else {}
        body = {"ownerGroup": "data", "digests": []}
        assert browser.post("/api/bundles/missing-files", json=body, headers=headers).status_code == status
