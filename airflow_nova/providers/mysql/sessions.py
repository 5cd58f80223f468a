"""Sessions whose behaviour does not depend on the server's or the user's settings."""

from __future__ import annotations

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pymysql
from pymysql.connections import Connection as Session
from pymysql.constants import ER

from airflow_nova.errors import ConfigError, DataError, NovaError, UnavailableError
from airflow_nova.providers.connection_fields import port_of
from airflow_nova.providers.egress import checked_address
from airflow_nova.resources.connection import Connection

LOCK_WAIT_SECONDS = 300
_CONNECT_SECONDS = 10
_DAY_SECONDS = 86_400
_SSL_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")
_KEEPALIVES = {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 6}
_SETTINGS = (
    "time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', "
    "sql_select_limit = 18446744073709551615, sql_big_selects = 1, sql_safe_updates = 0, "
    f"sql_auto_is_null = 0, lock_wait_timeout = {LOCK_WAIT_SECONDS}, wait_timeout = {_DAY_SECONDS}, "
    f"net_read_timeout = {_DAY_SECONDS}, net_write_timeout = {_DAY_SECONDS}"
)
_MARIADB_SETTINGS = (
    "max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0"
)
_MYSQL_SETTINGS = "max_execution_time = 0, information_schema_stats_expiry = 0"
_CLIENT_ERRORS = range(2000, 3000)
_TLS_ERROR = 2026
_CONNECTION_KILLED = 1927
_PASSING = {
    ER.CON_COUNT_ERROR,
    ER.TOO_MANY_USER_CONNECTIONS,
    ER.USER_LIMIT_REACHED,
    ER.SERVER_SHUTDOWN,
    ER.QUERY_INTERRUPTED,
    ER.LOCK_DEADLOCK,
    ER.LOCK_WAIT_TIMEOUT,
    ER.TABLE_DEF_CHANGED,
    _CONNECTION_KILLED,
}
_DENIED = {
    ER.DBACCESS_DENIED_ERROR,
    ER.TABLEACCESS_DENIED_ERROR,
    ER.COLUMNACCESS_DENIED_ERROR,
    ER.SPECIFIC_ACCESS_DENIED_ERROR,
}


def connect(connection: Connection) -> Session:
    """In autocommit, UTC, utf8mb4 and strict mode."""
    config, subject = connection.config, f"connection {connection.name}"
    if not config.get("host"):
        raise ConfigError(f"{subject} has no host; add one")
    address, port = checked_address(connection, config["host"]) or config["host"], port_of(connection, 3306)
    session = pymysql.connect(
        host=config["host"],
        database=config.get("database") or None,
        user=connection.secret.get("user"),
        password=connection.secret.get("password", "").encode(),
        charset="utf8mb4",
        autocommit=True,
        program_name="nova",
        read_timeout=_CONNECT_SECONDS,
        defer_connect=True,
        **_tls_options(config.get("sslmode") or "prefer", subject),
    )
    try:
        session.connect(_open_socket(address, port))
        flavour = _MARIADB_SETTINGS if is_mariadb(session) else _MYSQL_SETTINGS
        session.query(f"SET {_SETTINGS}, {flavour}")
    except (OSError, pymysql.Error) as error:
        raise _login_error(error, connection) from None
    # The driver has no limit for the login alone, and a statement may rightly take hours.
    session._read_timeout = None  # type: ignore[attr-defined]
    return session


def is_mariadb(session: Session) -> bool:
    return "MariaDB" in session.get_server_info()


def quote(*names: str) -> str:
    """A dotted identifier."""
    return ".".join("`" + name.replace("`", "``") + "`" for name in names)


def fetch(session: Session, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
    """With no parameters, a `%` in `sql` is only a character."""
    with session.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        return list(cursor.fetchall())


@contextmanager
def translated(subject: str) -> Iterator[None]:
    """The driver's errors leave as Nova's, opening with `subject`."""
    try:
        yield
    except pymysql.Error as error:
        raise translate(error, subject) from error


def translate(error: pymysql.Error, subject: str) -> NovaError:
    code, reason = code_of(error), reason_of(error)
    if code in _DENIED:
        # The server's sentence names the user, which is part of the secret.
        what = reason.partition(" to user ")[0].partition(" for user ")[0]
        return ConfigError(f"{subject}: {what}; grant the connection's user that access")
    if code in _PASSING or code in _CLIENT_ERRORS or not code:
        return UnavailableError(f"{subject}: {reason or 'the session was lost'}; run again")
    if isinstance(error, pymysql.DataError | pymysql.IntegrityError) or (error.sqlstate or "")[:2] == "22":
        return DataError(f"{subject}: {reason}")
    return ConfigError(f"{subject}: {reason}")


def code_of(error: pymysql.Error) -> int:
    """The server's or the driver's number for the error; 0 if it has none."""
    return error.args[0] if len(error.args) == 2 else 0


def reason_of(error: Exception) -> str:
    return str(error.args[-1]) if error.args else ""


def _open_socket(address: str, port: int) -> socket.socket:
    opened = socket.create_connection((address, port), _CONNECT_SECONDS)
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVES.items():
        if hasattr(socket, name):
            opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return opened


def _tls_options(mode: str, subject: str) -> dict[str, Any]:
    if mode not in _SSL_MODES:
        raise ConfigError(f"{subject} has the sslmode {mode!r}; use one of {', '.join(_SSL_MODES)}")
    if mode in ("disable", "allow", "prefer"):
        return {"ssl_disabled": mode == "disable"}
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The certificates that MySQL makes itself fail it.
    context.check_hostname = mode == "verify-full"
    if mode == "require":
        context.verify_mode = ssl.CERT_NONE
    return {"ssl": context}


def _login_error(error: Exception, connection: Connection) -> NovaError:
    reason = reason_of(error).replace(f"user '{connection.secret.get('user')}'", "its user ")
    opening = f"connection {connection.name}: {reason}"
    code = code_of(error) if isinstance(error, pymysql.Error) else 0
    if code == _TLS_ERROR or isinstance(getattr(error, "original_exception", None), ssl.SSLError):
        return ConfigError(f"{opening}; check its sslmode and the server's certificate")
    if code == ER.UNKNOWN_SYSTEM_VARIABLE:
        return ConfigError(f"{opening}; Nova needs MySQL 8.0 or MariaDB 10.5, or newer")
    if code in _PASSING or code in _CLIENT_ERRORS or not code:
        return UnavailableError(f"{opening}; check its host and port, and that MySQL is up")
    return ConfigError(f"{opening}; check its database, user and password")
