"""A transaction on Airflow's own database."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.utils.session import create_session
from sqlalchemy import exc
from sqlalchemy.orm import Session

from airflow_nova.control.store.outages import is_outage
from airflow_nova.errors import UnavailableError


@contextmanager
def airflow_session() -> Iterator[Session]:
    with reporting_outages(), create_session(scoped=False) as session:
        yield session


@contextmanager
def reporting_outages() -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise UnavailableError("Airflow's database has no free connection; try again") from error
    except exc.DBAPIError as error:
        if is_outage(error):
            raise UnavailableError("Airflow's database did not answer") from error
        raise
