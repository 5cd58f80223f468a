"""The governance API in this process, and the official MCP client as a plain function."""

from contextlib import contextmanager
from dataclasses import replace

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from airflow_nova.control.caller import Caller
from airflow_nova.control.principals import add_principal
from airflow_nova.providers.objects.catalogs import read_catalogs, write_catalogs
from airflow_nova.resources.catalog import Grant
from tests.support.people_api import GROUPS, IdleScheduler, PeopleApi

PROJECT = "/governance/projects/shop"
MAIN = f"{PROJECT}/branches/main"
CUSTOMERS = """\
Customer ID,Full Name,E-Mail,Country,Age
1,Ada  Lovelace,ADA@example.com,Germany,36
2,Bob Stone,bob-at-example,FR,41
3,Cy Young,cy@example.com,DE,17
4,Di Prince,di@example.com,Atlantis,29
5,Ed Wood,ed@example.com,FR,55
"""


def caller(name):
    return Caller(name, name, name.title(), frozenset([GROUPS[name]]), is_admin=name == "admin")


def project_api(settings):
    """Ann and Sam of sales have the empty project `shop`."""
    api = PeopleApi(replace(settings, creations_per_hour=1000), IdleScheduler())
    with api.services.store.write() as session:
        catalogs = read_catalogs(settings)
        for group in ("sales", "hr"):
            add_principal(session, group)
            catalogs["warehouse"].grants.append(Grant(group=group, verb="manage"))
        write_catalogs(settings, catalogs.values())
    api("ann", "POST /governance/projects", body={"name": "shop"})
    return api


class Tools:
    def __init__(self, portal, client):
        self._portal = portal
        self._client = client

    def __call__(self, tool, /, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert not result.is_error, result.content[0].text
        self.text = result.content[0].text
        return result.structured_content

    def refused(self, tool, /, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    def confirmed(self, tool, /, **arguments):
        answer = self(tool, **arguments, confirm=self(tool, **arguments)["confirm"])
        assert answer["state"] == "done"
        return answer

    def listed(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}


@contextmanager
def connected(url, token, transport=None, mode="auto"):
    headers = {"Authorization": f"Bearer {token}"}
    http = httpx2.AsyncClient(headers=headers, transport=transport, timeout=120, trust_env=False)
    client = Client(streamable_http_client(url, http_client=http), mode=mode)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(http),
        portal.wrap_async_context_manager(client),
    ):
        yield Tools(portal, client)


def in_process(api, person, path="/mcp", mode="auto"):
    return connected(f"http://testserver{path}", person, httpx2.ASGITransport(api._client.app), mode)
