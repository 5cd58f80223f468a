"""A transaction on Airflow's own database."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.utils.session import create_session
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from airflow_nova.errors import UnavailableError


@contextmanager
def airflow_session() -> Iterator[Session]:
    try:
        with create_session(scoped=False) as session:
            yield session
    except OperationalError as error:
        raise UnavailableError("Airflow's database did not answer") from error
