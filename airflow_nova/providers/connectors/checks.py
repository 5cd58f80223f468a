"""Checks settings against a connector's models. A fault names a setting, and never quotes its value."""

from __future__ import annotations

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors.registry import Connector
from airflow_nova.providers.connectors.settings import (
    ConnectionSettings,
    NodeConfig,
    SettingError,
    Values,
    fields_of,
    nested,
)
from airflow_nova.resources.graph_checks import Fault
from airflow_nova.resources.problems import closest

M = TypeVar("M", bound=BaseModel)
_MOST_SETTINGS = 100
_LONGEST_NAME = 200


class SettingsError(ConfigError):
    def __init__(self, faults: list[Fault]) -> None:
        super().__init__("; ".join(f"config.{fault}" for fault in faults))
        self.faults = faults


def checked_settings(connector: Connector, values: Values) -> ConnectionSettings:
    """A connection may also hold a node's settings, as defaults for its nodes."""
    _check_names(values, [*fields_of(connector.settings), *fields_of(connector.node)])
    faults = []
    try:
        _checked(connector.node, values)
    except SettingsError as error:
        faults = error.faults
    try:
        settings = _checked(connector.settings, values)
    except SettingsError as error:
        raise SettingsError(list(dict.fromkeys(error.faults + faults))) from None
    if faults:
        raise SettingsError(faults)
    return settings


def checked_node(connector: Connector, values: Values, of_connection: Values) -> NodeConfig:
    """The node wins over its connection."""
    own = fields_of(connector.node)
    for path in values:
        if (name := path.partition(".")[0]) not in own and name in fields_of(connector.settings):
            raise SettingsError([Fault(name, "this setting belongs to the connection; set it there")])
    _check_names(values, list(own))
    return _checked(connector.node, of_connection | values)


def _check_names(values: Values, known: list[str]) -> None:
    if len(values) > _MOST_SETTINGS or any(len(path) > _LONGEST_NAME for path in values):
        limits = f"give at most {_MOST_SETTINGS} settings, with names of up to {_LONGEST_NAME} characters"
        raise SettingsError([Fault("*", limits)])
    unknown = dict.fromkeys(name for path in values if (name := path.partition(".")[0]) not in known)
    if unknown:
        raise SettingsError([Fault(name, f"unknown setting; {closest(name, known)}") for name in unknown])


def _checked(model: type[M], values: Values) -> M:
    names = fields_of(model)
    try:
        return model.model_validate(
            nested(model, {p: v for p, v in values.items() if p.split(".")[0] in names})
        )
    except SettingError as error:
        raise SettingsError([Fault(error.path, str(error))]) from None
    except ValidationError as error:
        faults = []
        for detail in error.errors():
            cause = detail.get("ctx", {}).get("error")
            path = [*map(str, detail["loc"]), *([cause.path] if isinstance(cause, SettingError) else [])]
            message = {
                "missing": "this setting is required; add it",
                "extra_forbidden": "unknown setting; remove it",
                "value_error": str(cause),
            }.get(detail["type"], detail["msg"].replace("Input should", "it should"))
            faults.append(Fault(".".join(path), message))
        raise SettingsError(faults) from None
