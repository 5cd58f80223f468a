"""An endpoint that speaks chat completions, and says what a test tells it to."""

import json
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedModel(ThreadingHTTPServer):
    """Gives its `answers` in turn, and then what `answer(question, schema)` returns.

    An answer is a status, the text of a completion, or what to send as JSON.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answers, self.answer = [], lambda question, schema: 500
        self.requests = []
        """The path, authorization and body of each."""
        self._keys = {
            "model_url": f"http://127.0.0.1:{self.server_port}/v1",
            "model_name": "m",
            "model_key": "k3y",
        }
        self.environment = {f"AIRFLOW__NOVA__{key.upper()}": value for key, value in self._keys.items()}

    def settings(self, settings):
        return replace(settings, **self._keys)

    @property
    def questions(self):
        return [_question(body) for _, _, body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_known = self.headers["Authorization"] == "Bearer k3y"
        self.send_response(404 if self.path != "/v1/models" else 200 if is_known else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"id": "m", "object": "model"}]}).encode())

    def do_POST(self):
        model, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model.requests.append((self.path, self.headers["Authorization"], body))
        schema = body["response_format"]["json_schema"]["schema"]
        answer = model.answers.pop(0) if model.answers else model.answer(_question(body), schema)
        self.send_response(answer if isinstance(answer, int) else 200)
        self.end_headers()
        content = answer if isinstance(answer, str) else json.dumps(answer)
        self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

    def log_message(self, *_):
        pass


def _question(body):
    return json.loads(body["messages"][1]["content"])


@contextmanager
def scripted_model():
    with ScriptedModel() as model:
        threading.Thread(target=model.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()
