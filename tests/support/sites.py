"""A web site or API on loopback, whose answers a test sets."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.receiver import ALLOWED_HOST


@dataclass
class Reply:
    body: object = b""
    """Text is sent as HTML, bytes as they are, and anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        request = SimpleNamespace(
            method=self.command,
            path=url.path,
            query=dict(parse_qsl(url.query)),
            headers=self.headers,
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
            wire=self.wfile,
        )
        self.server.requests.append(request)
        route = self.server.routes.get(url.path, Reply(status=404))
        with suppress(ConnectionError):
            reply = route(request) if callable(route) else route
            if reply is None:
                self.close_connection = True
            else:
                self._send(reply if isinstance(reply, Reply) else Reply(reply))

    do_POST = do_GET

    def _send(self, reply):
        body, headers = reply.body, {}
        if isinstance(body, str):
            body, headers = body.encode(), {"Content-Type": "text/html; charset=utf-8"}
        elif not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"}
        self.send_response(reply.status)
        for name, value in {**headers, "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    """`routes` has for each path a body, a Reply, or a function of the request. None hangs up."""

    def __init__(self, host):
        super().__init__((host, 0), _Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.routes, self.requests = {}, []

    @property
    def paths(self):
        return [request.path for request in self.requests]


def in_turn(*replies):
    """A route that gives these one after another, and then the last again."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


@contextmanager
def running_site(host=ALLOWED_HOST, tls=None):
    with Site(host) as site:
        if tls:
            site.socket = tls.wrap_socket(site.socket, server_side=True)
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


@pytest.fixture
def site():
    with running_site() as site:
        yield site


@pytest.fixture
def other_site():
    with running_site() as site:
        yield site
