"""A connection's fields are all text. These read the ones that are not meant as text."""

from airflow_nova.errors import ConfigError
from airflow_nova.resources.connection import Connection


def port_of(connection: Connection, usual: int) -> int:
    port = (connection.config | connection.secret).get("port") or str(usual)
    if not (port.isdecimal() and 0 < int(port) < 2**16):
        raise ConfigError(
            f"config.port of the connection {connection.name} is not a port; use a number from 1 to 65535"
        )
    return int(port)


def flag_of(connection: Connection, key: str, *, usual: bool = False) -> bool:
    value = ((connection.config | connection.secret).get(key) or str(usual)).lower()
    if value not in ("true", "false"):
        raise ConfigError(f"config.{key} of the connection {connection.name} must be true or false")
    return value == "true"
