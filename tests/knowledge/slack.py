"""A stand-in for the four methods of Slack's Web API that Nova calls, as Slack documents them."""

import json
import threading
from contextlib import contextmanager
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from airflow_nova.resources.connection import Connection

TOKEN = "xoxb-stand-in-token"
START = 1_746_000_000
_PAGE = 3


class Slack(ThreadingHTTPServer):
    """One channel, `support`. `troubles` answer the next requests: (status, headers, body)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.messages, self.calls, self.troubles, self.now = [], [], [], None
        self.on_call = lambda method: None
        config = {"baseUrl": f"http://127.0.0.1:{self.server_port}/api"}
        self.connection = Connection(name="chat", type="slack", config=config, secret={"token": TOKEN})

    def post(self, text, thread=None, at=None, **more):
        message = {"type": "message", "user": "U1", "text": text, **more}
        message["ts"] = f"{at or START + len(self.messages)}.000100"
        if thread:
            message["thread_ts"] = thread["ts"]
            thread.update(thread_ts=thread["ts"], latest_reply=message["ts"])
        self.messages.append(message)
        return message

    def answer(self, method, arguments):
        newer = [m for m in self.messages if Decimal(m["ts"]) > Decimal(arguments.get("oldest", 0))]
        match method:
            case "auth.test":
                return {"ok": True}
            case "users.conversations":
                return {"ok": True, "channels": [{"id": "C1", "name": "support"}]}
            case "conversations.history":
                shown = [
                    m
                    for m in reversed(newer)
                    if m.get("thread_ts", m["ts"]) == m["ts"] or m.get("subtype") == "thread_broadcast"
                ]
                return _page(shown, arguments)
        parent = next(m for m in self.messages if m["ts"] == arguments["ts"])
        page = _page([m for m in newer if m.get("thread_ts") == parent["ts"] and m is not parent], arguments)
        return page | {"messages": [parent, *page["messages"]]}


def _page(messages, arguments):
    times = [m["ts"] for m in messages]
    start = times.index(arguments["cursor"]) if arguments.get("cursor") else 0
    following = "".join(times[start + _PAGE :][:1])
    return {
        "ok": True,
        "messages": messages[start : start + _PAGE],
        "has_more": bool(following),
        "response_metadata": {"next_cursor": following},
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        slack, address = self.server, urlsplit(self.path)
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        method = address.path.rpartition("/")[2]
        slack.calls.append(method)
        slack.on_call(method)
        status, headers, body = 200, {}, {"ok": False, "error": "invalid_auth"}
        if slack.troubles:
            status, headers, body = slack.troubles.pop(0)
        elif self.headers["Authorization"] == f"Bearer {TOKEN}":
            body = slack.answer(method, dict(parse_qsl(f"{address.query}&{form}")))
        self.send_response_only(status)
        for header in {"Date": self.date_time_string(slack.now), **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def running_slack():
    with Slack() as slack:
        threading.Thread(target=slack.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield slack
        finally:
            slack.shutdown()
