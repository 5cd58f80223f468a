"""A stored connection in its connector's terms, and the other way round."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from airflow_nova.control.secrets import Secrets
from airflow_nova.control.store.tables import ConnectionRow
from airflow_nova.errors import ConfigError, NotConfiguredError
from airflow_nova.providers.connectors.checks import SettingsError, checked_settings
from airflow_nova.providers.connectors.registry import Connector, Kind, connector_of_type
from airflow_nova.providers.connectors.settings import Values, flattened
from airflow_nova.providers.secrets import stored_reference
from airflow_nova.resources.connection import URL_WITH_PASSWORD, Connection
from airflow_nova.resources.graph_checks import Fault
from airflow_nova.resources.pipeline_identity import ADMINISTRATORS


def connector_of(row: ConnectionRow, kind: Kind | None = None) -> Connector | None:
    """A connection that was made without a kind serves as either, and first as a source, unless a bucket."""
    # What such a bucket's row keeps, as its `prefix`, is in the sink's terms.
    either: tuple[Kind, ...] = ("sink", "source") if row.type == "s3" else ("source", "sink")
    kinds = (kind,) if kind else either
    fitting = (connector_of_type(row.type, each) for each in kinds if row.kind in (None, each))
    return next(filter(None, fitting), None)


def settings_of(row: ConnectionRow, connector: Connector) -> Values:
    return connector.settings.values_of(row.config) if row.settings is None else row.settings


def references_of(row: ConnectionRow, connector: Connector) -> dict[str, str]:
    """By the path of each setting that is not shown."""
    path_of, shown = connector.settings.path_of, settings_of(row, connector)
    stored = (path for key in row.secret_keys if (path := path_of(key)) and path not in shown)
    outside = {path: reference for key, reference in row.secret_refs.items() if (path := path_of(key))}
    return {path: stored_reference(row.id, path) for path in stored} | outside


def opened(row: ConnectionRow, secrets: Secrets) -> Connection:
    # A managed connection has no group, and refers to the administrators' secrets.
    outside = {
        key: secrets.referred(row.owner or ADMINISTRATORS, reference)
        for key, reference in row.secret_refs.items()
    }
    connection = Connection(
        name=row.name, type=row.type, config=row.config, secret=secrets.unseal(row.secret) | outside
    )
    connector = connector_of(row)
    if row.settings is None or connector is None:
        return connection
    return connector.completed(connection, row.settings)


@dataclass
class Draft:
    """Checked settings, in the parts that a row keeps."""

    connector: Connector
    settings: Values = field(default_factory=dict)
    config: dict[str, str] = field(default_factory=dict)
    secret: dict[str, str] = field(default_factory=dict, repr=False)
    secret_refs: dict[str, str] = field(default_factory=dict)
    referred: dict[str, str] = field(default_factory=dict, repr=False)
    reused: list[str] = field(default_factory=list)
    """The secrets that it takes from the row, which the caller need not know."""

    def connection(self, name: str) -> Connection:
        secret = self.secret | self.referred
        connection = Connection(
            name=name, type=self.connector.connection_type, config=self.config, secret=secret
        )
        return self.connector.completed(connection, self.settings)

    def check_address(self, before: Connection) -> None:
        address = self.connector.settings.address
        if self.reused and address(self.connection(before.name)) != address(before):
            raise ConfigError(
                f"changing a connection's address needs its secrets again; give {', '.join(self.reused)}"
            )


def draft_of(
    connector: Connector,
    values: Values,
    references: Mapping[str, str],
    group: str | None,
    row: ConnectionRow | None,
    secrets: Secrets,
) -> Draft:
    """A secret among `values` wins over its reference. Outside references resolve only for a `group`."""
    model = connector.settings
    stored, own = (secrets.unseal(row.secret), references_of(row, connector)) if row else ({}, {})
    references = {
        path: reference for path, reference in references.items() if reference and path not in values
    }
    found = {}
    for path, reference in references.items():
        key = model.key_of(path)
        if key in stored and reference == own.get(path):
            found[path] = stored[key]
        elif not model.is_secret(path):
            raise ConfigError(
                f"secretRefs: {path[:80]} is not a secret setting of {connector.name}; remove it"
            )
        elif group is None:
            raise NotConfiguredError(f"secretRefs.{path}: only a group's connection can refer to a secret")
        else:
            found[path] = secrets.referred(group, reference)
    checked = checked_settings(connector, values | found)
    typed = values | flattened(checked.model_dump(by_alias=True, exclude_unset=True))
    draft = Draft(
        connector, {path: typed[path] for path in values if not model.is_secret(path, values[path])}
    )
    for path, value in draft.settings.items():
        if URL_WITH_PASSWORD.search(str(value)):
            raise SettingsError(
                [Fault(path, "this is shown in lists, and has a password in it; remove that")]
            )
    for path, value in checked.kept().items():
        if (key := model.key_of(path)) is None:
            continue
        is_reused = path in found and key in stored and references[path] == own.get(path)
        if path in found and not is_reused:
            draft.secret_refs[key], draft.referred[key] = references[path], found[path]
        elif is_reused or key == "user" or model.is_secret(path, value):
            draft.secret[key] = _text(value)
            draft.reused += [path] if is_reused else []
        else:
            draft.config[key] = _text(value)
    if row:
        # What the REST API stored beyond the connector's settings stays.
        draft.config |= {key: value for key, value in row.config.items() if model.path_of(key) is None}
        unnamed = {key: value for key, value in stored.items() if model.path_of(key) is None}
        draft.secret |= unnamed
        draft.reused += unnamed
    return draft


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
