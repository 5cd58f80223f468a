"""A project's connector types, each bound to an archetype: the source connector that reads such a system."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from airflow_nova.errors import ConfigError
from airflow_nova.providers.connectors import Connector, connectors
from airflow_nova.resources.connection import Connection
from airflow_nova.resources.ingest import SourceOptions
from airflow_nova.resources.problems import Problem, closest
from airflow_nova.resources.recipe import Recipe, Source


def archetypes() -> list[dict[str, Any]]:
    return [
        {"name": name, "connectionType": each.connection_type, "config": each.config.model_json_schema()}
        for name, each in _archetypes().items()
    ]


def connector_type_problems(recipe: Recipe) -> Iterator[Problem]:
    known = _archetypes()
    for name, kind in recipe.connector_types.items():
        if kind.archetype not in known:
            message = f"no archetype is named {kind.archetype}; {closest(kind.archetype, known)}"
            yield Problem(("connectorTypes", name, "archetype"), message)
            continue
        settings = known[kind.archetype].config.model_fields
        for part, keys in (("config", kind.config), ("form", kind.form)):
            for key in sorted(keys.keys() - settings.keys()):
                message = f"{kind.archetype} has no such setting; {closest(key, settings)}"
                yield Problem(("connectorTypes", name, part, key), message)
    for name, source in recipe.sources.items():
        if source.connector_type in recipe.connector_types:
            try:
                options_of(recipe, source, None)
            except ConfigError as error:
                yield Problem(("sources", name, "from", "config"), str(error))


def options_of(recipe: Recipe, source: Source, connection: Connection | None) -> SourceOptions:
    """The source's `from`, with the settings of its connector type."""
    assert source.origin
    if (name := source.connector_type) is None:
        return source.origin
    kind, given = recipe.connector_types[name], source.origin.config
    archetype = _archetypes().get(kind.archetype)
    if source.origin.files or (connection and archetype and connection.type != archetype.connection_type):
        raise ConfigError(
            f"the connector type {name} reads through a connection for {kind.archetype}; name one"
        )
    if unknown := sorted(given.keys() - kind.form.keys()):
        raise ConfigError(f"the form of {name} has no field {unknown[0]}; {closest(unknown[0], kind.form)}")
    filled = {key: given.get(key, field.default) for key, field in kind.form.items()}
    if missing := [key for key, value in filled.items() if value is None]:
        raise ConfigError(f"the form of {name} needs {', '.join(missing)}; fill that in")
    return source.origin.model_copy(update={"config": kind.config | filled})


def _archetypes() -> dict[str, Connector]:
    """Files are named in `from`, and have no `config` for a connector type to fill."""
    return {each.name: each for each in connectors() if each.kind == "source" and not each.reads_files}
