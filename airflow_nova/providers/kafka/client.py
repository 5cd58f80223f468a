"""librdkafka's settings for a `kafka` connection. No other key is handed on, as some run code."""

from __future__ import annotations

from airflow_nova.errors import ConfigError
from airflow_nova.resources.connection import Connection

_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_PEMS = {"caPem": "ssl.ca.pem", "clientCertPem": "ssl.certificate.pem", "clientKeyPem": "ssl.key.pem"}


def client_settings(connection: Connection) -> dict[str, str]:
    given, subject = connection.config | connection.secret, f"connection {connection.name}"

    def choice(key: str, choices: tuple[str, ...], usual: str) -> str:
        if (chosen := given.get(key, usual).upper()) not in choices:
            raise ConfigError(f"{subject} has an unknown {key}; use one of {', '.join(choices)}")
        return chosen

    settings = {name: given[key] for key, name in _PEMS.items() if key in given}
    # A password is sent unencrypted only if the connection says so.
    signs_in = "user" in given or "password" in given
    protocol = choice(
        "securityProtocol", _PROTOCOLS, "SASL_SSL" if signs_in else "SSL" if settings else "PLAINTEXT"
    )
    if protocol.startswith("SASL"):
        if not (given.get("user") and given.get("password")):
            raise ConfigError(f"{subject} signs in by SASL, and lacks user or password; add both")
        settings |= {
            "sasl.mechanism": choice("saslMechanism", _MECHANISMS, "PLAIN"),
            "sasl.username": given["user"],
            "sasl.password": given["password"],
        }
    return settings | {
        "bootstrap.servers": _servers(connection),
        "security.protocol": protocol,
        "client.id": "nova",
    }


def _servers(connection: Connection) -> str:
    config = connection.config
    if "bootstrapServers" in config:
        return config["bootstrapServers"]
    if "host" not in config:
        raise ConfigError(f"connection {connection.name} has no bootstrapServers; add them")
    return f"{config['host']}:{config.get('port', 9092)}"
