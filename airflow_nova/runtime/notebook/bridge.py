"""Answers a kernel's `sql()` and `connection()` calls from the task that started it."""

from __future__ import annotations

import json
import re
import socketserver
import tempfile
import threading
from collections import Counter
from pathlib import Path
from typing import BinaryIO, Self
from urllib.parse import quote, quote_plus

from airflow_nova.client.notebook import SOCKET_VARIABLE
from airflow_nova.errors import ConfigError, NovaError
from airflow_nova.resources.notebook import Notebook
from airflow_nova.runtime.context import TaskContext

_SHORTEST_MASKED = 4


class Bridge:
    """Serves one request per connection, on a socket in a folder that only this user can enter."""

    def __init__(self, folder: Path, notebook: Notebook, context: TaskContext) -> None:
        self._context = context
        # Fetched here because Airflow hands out connections only on the task's main thread.
        self._connections = {name: context.port.connection(name) for name in notebook.connections}
        self._folder = folder
        self._querying = False
        self.written: Counter[str] = Counter()
        self.environment = {SOCKET_VARIABLE: str(folder / "nova")}
        secrets = {value for c in self._connections.values() for value in c.secret.values()}
        spellings = {
            spelling
            for secret in secrets
            if len(secret) >= _SHORTEST_MASKED
            for spelling in (
                secret,
                repr(secret)[1:-1],
                json.dumps(secret)[1:-1],
                quote(secret, ""),
                quote_plus(secret),
            )
        }
        self._secrets = re.compile(
            "|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)"
        )

    def mask(self, text: str) -> str:
        return self._secrets.sub("***", text)

    def __enter__(self) -> Self:
        serve = self._serve

        class Handler(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                serve(json.loads(self.rfile.readline()), self.wfile)  # type: ignore[arg-type]

        self._server = socketserver.UnixStreamServer(self.environment[SOCKET_VARIABLE], Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._querying:
            self._context.engine.cancel()
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, request: dict[str, str], reply: BinaryIO) -> None:
        try:
            answer = (
                self._query(request["sql"]) if "sql" in request else self._connection(request["connection"])
            )
        except NovaError as error:
            answer = {"error": str(error)}
        reply.write(json.dumps(answer).encode())

    def _connection(self, name: str) -> dict[str, object]:
        if name not in self._connections:
            raise ConfigError(
                f"this task may not use the connection {name}; add it to `notebook.connections`"
            )
        return self._connections[name].model_dump()

    def _query(self, sql: str) -> dict[str, object]:
        """The rows go through a file, so that a query which fails halfway gives an error and no rows."""
        import pyarrow as pa

        self._querying = True
        try:
            with (
                self._context.engine.execute(sql) as answer,
                tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file,
                pa.ipc.new_stream(file, answer.batches.schema) as writer,
            ):
                for batch in answer.batches:
                    writer.write_batch(batch)
            if answer.written:
                self.written[str(answer.written.table)] += answer.written.rows
        finally:
            self._querying = False
        return {"path": file.name}
