"""Runs loads in processes of their own, and kills them at random moments."""

import faulthandler
import multiprocessing
import os
import signal
import time

# Forked from a process that has the imports behind it, so that kills fall in the load and not before it.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    [
        "tests.ingest.loading",
        "airflow_nova.providers.lake_sink.sink",
        "airflow_nova.providers.lake_sink.joins",
        "airflow_nova.providers.postgres",
        "airflow_nova.runtime.ingest.cdc",
        "airflow_nova.runtime.ingest.incremental",
        "airflow_nova.runtime.ingest.new_files",
        "airflow_nova.runtime.ingest.topic",
        "airflow_nova.providers.connectors.built_in",
        "airflow_nova.providers.files.delimited",
        "airflow_nova.providers.files.table",
        "airflow_nova.providers.mysql.source",
        "airflow_nova.providers.s3_sink",
        "airflow_nova.providers.sql_sink.mysql",
        "airflow_nova.providers.sql_sink.postgres",
        "pyiceberg.catalog.sql",
        "sqlalchemy.dialects.sqlite",
    ]
)
KILLS = int(os.environ.get("NOVA_TEST_KILLS", "3"))
"""For each pair of source and sink in each mode. Setting it also runs every pair."""


def _load(environment, port, arguments):
    from tests.ingest.loading import ingest

    faulthandler.dump_traceback_later(60, exit=True)
    os.environ.update(environment)
    errors = [result.error for result in ingest(port, **arguments) if result.error]
    assert not errors, errors


class Killer:
    def __init__(self, chance, port, **arguments):
        self.kills = 0
        self._chance, self._port, self._arguments = chance, port, arguments
        self._seconds = 0.5

    def start(self, home=None, **arguments):
        environment = {**os.environ, **({"NOVA_HOME": str(home)} if home else {})}
        process = PROCESSES.Process(target=_load, args=[environment, self._port, self._arguments | arguments])
        process.start()
        return process

    def finish(self, **arguments):
        process, started = self.start(**arguments), time.monotonic()
        process.join()
        self._seconds = time.monotonic() - started
        assert process.exitcode == 0

    def interrupt(self, meanwhile=lambda: None, **arguments):
        """Kills it within about the time that a whole load takes, unless it has ended by then."""
        process = self.start(**arguments)
        meanwhile()
        # Commits come near the end.
        process.join(self._seconds * self._chance.triangular(0, 1.1, 0.9))
        process.kill()
        process.join()
        assert process.exitcode in (0, -signal.SIGKILL)
        self.kills += process.exitcode != 0
        self._seconds *= 0.8 if process.exitcode == 0 else 1.05
