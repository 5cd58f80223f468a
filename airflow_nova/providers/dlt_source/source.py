"""A dlt source's resources as tables. Each one's state is its position, and commits with its rows."""

from __future__ import annotations

import json
import logging
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from airflow_nova.errors import ConfigError, NotConfiguredError, TaskError
from airflow_nova.providers.connectors.dlt_sources import DltConfig
from airflow_nova.providers.resumable import Held, Increment
from airflow_nova.providers.scrubbed_environment import scrubbed_environment
from airflow_nova.providers.web.records import Page, RecordSource
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions, TableOptions

log = logging.getLogger(__name__)
_PAGE_BYTES = 1 << 16
_LOGGED_BYTES = 1 << 16
_OWN_MODULE = "nova_dlt_source"
_TYPES = {
    "text": "varchar",
    "bool": "boolean",
    "timestamp": "timestamp with time zone",
    **{name: name for name in ("bigint", "double", "date", "time")},
}


@contextmanager
def open_source(
    connection: Connection, options: SourceOptions, config: DltConfig, files: Mapping[str, Path]
) -> Iterator[DltSource]:
    if find_spec("dlt") is None:
        raise NotConfiguredError(
            f"connection {connection.name} needs dlt; install 'airflow-nova[dlt]' where Nova runs"
        )
    if (config.file is None) == ("module" not in connection.config):
        raise ConfigError(
            f"give the connection {connection.name} a `module`, or the load a `file`, and not both"
        )
    if config.file is not None and config.file not in files:
        raise ConfigError(f"{config.file} is not at hand: only a run of its bundle can open this source")
    with tempfile.TemporaryDirectory(prefix="nova-dlt-") as folder:
        if config.file is not None:
            # Under its own name, a file such as github.py would hide the library that it imports.
            shutil.copyfile(files[config.file], Path(folder, f"{_OWN_MODULE}.py"))
        yield DltSource(connection, config, Path(folder))


class DltSource(RecordSource):
    def __init__(self, connection: Connection, config: DltConfig, folder: Path) -> None:
        self._connection, self._config, self._folder = connection, config, folder
        self._hints: dict[str, dict[str, dict[str, Any]]] = {}
        list(self._run(None, "", self._hints))

    def discover(self) -> list[str]:
        return list(self._hints)

    def key_of(self, table: str) -> list[str]:
        return [name for name, hint in self._hints[table].items() if hint.get("primary_key")]

    def columns_of(self, table: str) -> dict[str, str]:
        return {
            name: "timestamp" if hint.get("timezone") is False else _TYPES[hint["data_type"]]
            for name, hint in self._hints[table].items()
            if hint.get("data_type") in _TYPES
        }

    def scope(self, table: str) -> str:
        module = self._connection.config.get("module")
        return json.dumps([module, self._config.source, self._config.arguments], sort_keys=True)

    def pages(self, table: str) -> Iterator[Page]:
        return self._run(table, "", {})

    @contextmanager
    def read_from(self, table: str, options: TableOptions, held: Held) -> Iterator[Increment]:
        position: dict[str, Any] = {}
        pages = self._run(table, held.position.get("state", ""), position)
        with self.typed(table, pages, options, held) as read:
            # A resource that keeps no state yields the same rows again.
            yield Increment(read, position, overlaps=not position["state"])

    def _run(self, table: str | None, state: str, outcome: dict[str, Any]) -> Iterator[Page]:
        """Fills `outcome` after the last page. Without a table, that is each resource's hints."""
        config, subject = self._config, f"the dlt source {self._config.source}"
        if table is not None and table not in self._hints:
            raise ConfigError(f"{subject} has no resource {table}")
        request = {
            "module": self._connection.config.get("module", _OWN_MODULE),
            "folder": config.file and str(self._folder),
            "source": config.source,
            "arguments": config.arguments,
            "table": table,
            "state": state,
        }
        ending = None
        with self._child(json.dumps(request)) as lines:
            while page := lines.readlines(_PAGE_BYTES):
                if b"\n" in page:
                    last = page.index(b"\n")
                    page, ending = page[:last], json.loads(b"".join(page[last:]) + lines.readline())
                yield page
                if ending:
                    break
        if ending is None:
            raise TaskError(f"{subject} ended before its last record; see the task's log")
        if "error" in ending:
            failure = ConfigError if table is None else TaskError
            raise failure(f"{subject} failed with {' '.join(self._masked(ending['error']).split())[:1000]}")
        outcome |= ending["outcome"]

    @contextmanager
    def _child(self, request: str) -> Iterator[IO[bytes]]:
        fields = self._connection.config | self._connection.secret
        # Where dlt looks for `dlt.secrets.value` and `dlt.config.value`.
        given = {f"SOURCES__{key.upper()}": value for key, value in fields.items() if key != "module"}
        own = {
            "RUNTIME__DLTHUB_TELEMETRY": "false",
            "PROVIDERS__ENABLE_AIRFLOW_SECRETS": "false",
            "DLT_DATA_DIR": str(self._folder),
        }
        with (
            tempfile.TemporaryFile() as asked,
            tempfile.TemporaryFile() as printed,
        ):
            asked.write(request.encode())
            asked.seek(0)
            with subprocess.Popen(
                [sys.executable, "-P", "-u", str(Path(__file__).with_name("child.py"))],
                stdin=asked,
                stdout=subprocess.PIPE,
                stderr=printed,
                cwd=self._folder,
                env=scrubbed_environment(self._folder) | given | own,
            ) as child:
                assert child.stdout
                try:
                    yield child.stdout
                finally:
                    child.kill()
                    printed.seek(0)
                    for line in self._masked(
                        printed.read(_LOGGED_BYTES).decode(errors="replace")
                    ).splitlines():
                        log.info("%s: %s", self._config.source, line)

    def _masked(self, text: str) -> str:
        for value in filter(None, self._connection.secret.values()):
            text = text.replace(value, "***")
        return text
