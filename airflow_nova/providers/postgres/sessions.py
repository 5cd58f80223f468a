"""Read-only transactions whose output does not depend on the server's or the role's settings."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

import psycopg2
from psycopg2 import errors
from psycopg2.extensions import connection as Session
from psycopg2.extensions import cursor as Cursor

from airflow_nova.errors import ConfigError, DataError, NovaError, UnavailableError
from airflow_nova.providers.egress import checked_address
from airflow_nova.resources.connection import Connection

Isolation = Literal["READ COMMITTED", "REPEATABLE READ"]

LOCK_WAIT_SECONDS = 5
_OLDEST_VERSION = 12
# Set for each transaction, not at login, which connection poolers refuse or forget.
_SETTINGS = {
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "client_encoding": "UTF8",
    "DateStyle": "ISO",
    "IntervalStyle": "iso_8601",
    "TimeZone": "UTC",
    "bytea_output": "hex",
    "extra_float_digits": "3",
    "standard_conforming_strings": "on",
    # An error, where a policy would have hidden rows.
    "row_security": "off",
    # Reading twice gives the same order, so a row can be found again by its number.
    "synchronize_seqscans": "off",
    "jit": "off",
}
_SETTINGS_SINCE_17 = {"transaction_timeout": "0"}
_NO_FILE = f"{os.devnull}/none"
_REFUSED_LOGIN = re.compile(r"authentication|password|does not exist|pg_hba|permi[st]|invalid \w+ value")


class Sessions:
    """Keeps sessions open between transactions. A pickled copy opens its own."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._idle: list[Session] = []
        self.subject = f"connection {connection.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Sessions, (self._connection,)

    @contextmanager
    def transaction(self, isolation: Isolation, subject: str) -> Iterator[Cursor]:
        """The driver's errors leave as Nova's, opening with `subject`."""
        try:
            cursor = self._begin(isolation)
            try:
                yield cursor
            except BaseException:
                cursor.connection.close()
                raise
        except psycopg2.Error as error:
            raise translate(error, subject) from error
        # Nothing was written, so a session lost this late fails nothing.
        with suppress(psycopg2.Error):
            cursor.execute("ROLLBACK")
            self._idle.append(cursor.connection)

    @contextmanager
    def writing(self, subject: str) -> Iterator[Cursor]:
        """A transaction that commits."""
        with self.transaction("READ COMMITTED", subject) as cursor:
            cursor.execute("SET TRANSACTION READ WRITE")
            yield cursor
            cursor.execute("COMMIT AND CHAIN")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _begin(self, isolation: Isolation) -> Cursor:
        while self._idle:
            with suppress(psycopg2.Error):  # The server or a firewall may have ended it meanwhile.
                return _begin(self._idle.pop(), isolation)
        return _begin(connect(self._connection), isolation)


def _begin(session: Session, isolation: Isolation) -> Cursor:
    settings = _SETTINGS | {"lock_timeout": f"{LOCK_WAIT_SECONDS}s"}
    if session.server_version >= 17_0000:
        settings |= _SETTINGS_SINCE_17
    cursor = session.cursor()
    assignments = "".join(f"; SET LOCAL {name} = '{value}'" for name, value in settings.items())
    cursor.execute(f"BEGIN ISOLATION LEVEL {isolation} READ ONLY{assignments}")
    return cursor


def connect(connection: Connection) -> Session:
    config, user = connection.config, connection.secret.get("user")
    if not config.get("host"):
        raise ConfigError(f"connection {connection.name} has no host; add one")
    try:
        session = psycopg2.connect(
            host=config["host"],
            hostaddr=checked_address(connection, config["host"]),
            port=config.get("port") or None,
            dbname=config.get("database") or None,
            sslmode=config.get("sslmode") or None,
            user=user,
            **_proof(connection),
            application_name="nova",
            client_encoding="UTF8",
            connect_timeout=10,
            keepalives_idle=60,
            keepalives_interval=10,
            keepalives_count=6,
        )
    except psycopg2.Error as error:
        reason = (
            _first_line(error).replace(f'user "{user}"', "its user").replace(f'role "{user}"', "its user")
        )
        if _REFUSED_LOGIN.search(reason):
            advice = "check its database, user and password"
            raise ConfigError(f"connection {connection.name}: {reason}; {advice}") from None
        advice = "check its host and port, and that Postgres is up"
        raise UnavailableError(f"connection {connection.name}: {reason}; {advice}") from None
    if session.server_version < _OLDEST_VERSION * 1_0000:
        session.close()
        raise ConfigError(f"connection {connection.name}: Nova needs Postgres {_OLDEST_VERSION} or newer")
    session.autocommit = True
    return session


def _proof(connection: Connection) -> dict[str, Any]:
    password = connection.secret.get("password")
    if connection.egress_allow is None:
        return {"password": password}
    # Else libpq would offer this machine's own: PGPASSWORD, ~/.pgpass or ~/.postgresql/postgresql.crt.
    return {"password": password or "", "passfile": _NO_FILE, "sslcert": _NO_FILE}


def translate(error: psycopg2.Error, subject: str) -> NovaError:
    message = f"{subject}: {error.diag.message_primary or _first_line(error)}"
    if isinstance(error, errors.LockNotAvailable):
        return UnavailableError(
            f"{subject}: another session holds or awaits an exclusive lock on it; run again when that is done"
        )
    if isinstance(error, errors.InsufficientPrivilege):
        if error.diag.source_function == "check_enable_rls":
            return ConfigError(
                f"{subject}: row-level security could hide rows from this user; connect as one with BYPASSRLS"
            )
        return ConfigError(f"{message}; grant the connection's user access to it, or leave it out")
    if isinstance(error, psycopg2.DataError):
        return DataError(message)
    if isinstance(error, psycopg2.OperationalError) or error.pgcode is None:
        return UnavailableError(message)
    return ConfigError(message)


def _first_line(error: psycopg2.Error) -> str:
    return str(error).strip().partition("\n")[0]
