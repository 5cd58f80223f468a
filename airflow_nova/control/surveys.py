"""Looks at sources in the workers, so that a slow or hostile one cannot hold up the server."""

from collections.abc import Collection

from airflow_nova.control.workers import Limits, Workers
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions
from airflow_nova.runtime.survey import Survey, load_driver, survey
from airflow_nova.settings import Settings

_START = Limits(seconds=25)


def run_survey(
    workers: Workers,
    settings: Settings,
    connection: Connection,
    options: SourceOptions,
    wanted: Collection[str],
    seconds: float,
) -> Survey:
    # The pool lends the worker that was used last, so the survey gets the one that has the driver.
    workers.gather(_START, load_driver, connection)
    [found] = workers.gather(Limits(seconds), survey, connection, options, set(wanted), settings)
    return found
