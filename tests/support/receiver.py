"""A webhook receiver on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

# The shared server's `egress_allow` lists this address, and not 127.0.0.1.
ALLOWED_HOST = "127.0.0.2"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answers.pop(0) if self.server.answers else 204
        self.server.posts.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        self.server.may_answer.wait()
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        if status:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Gives its `answers`, each a status or (status, headers), and then 204. Status 0 hangs up."""

    def __init__(self, host):
        super().__init__((host, 0), _Handler)
        self.url = f"http://{host}:{self.server_port}/hook"
        self.answers, self.posts = [], []
        self.may_answer = threading.Event()
        self.may_answer.set()

    @property
    def events(self):
        return [post.body["event"] for post in self.posts]

    @property
    def types(self):
        return [event["type"].removeprefix("run.") for event in self.events]


@contextmanager
def running_receiver(host=ALLOWED_HOST):
    with Receiver(host) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.may_answer.set()
            receiver.shutdown()
