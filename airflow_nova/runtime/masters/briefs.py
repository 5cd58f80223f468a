"""What code reads in a brief, before any model does."""

from __future__ import annotations

import re
from collections.abc import Iterable

from airflow_nova.errors import ConfigError
from airflow_nova.resources.names import snake_case
from airflow_nova.resources.problems import closest
from airflow_nova.resources.recipe import Recipe, Source
from airflow_nova.runtime.masters.bench import source_of

MOST_ADDRESSES = 50
_URL = re.compile(r"https?://[^\s<>\"`“”]+", re.IGNORECASE)
_PATH = re.compile(r"(?<![^\s(\"'`])/[\w~-][^\s<>\"`“”]*")
_LAKE_TABLE = re.compile(r"(?<![\w./@])(?!www\.)[a-z][a-z0-9]*\.[a-z_]\w*\.[a-z_]\w*(?![\w/]|\.\w)", re.ASCII)
_SECRET_WORD = r"(?:api[ _-]?key|(?:access|auth|api|private)[ _-]?token|token|secret|password)"
_SECRET = re.compile(
    rf"://[^\s/?#]*@|[?&](?:{_SECRET_WORD}|client_secret|key|appid|sig|signature)=[^\s&]"
    rf"|(?:\bbearer|\b{_SECRET_WORD}(?:\s+is|\"?\s*[:=])?)\s*[\"'`]?(?=[\w.~+-]{{0,99}}\d)[\w.~+-]{{8}}",
    re.IGNORECASE,
)


def refuse_secrets(brief: str) -> None:
    if _SECRET.search(brief):
        raise ConfigError(
            "the brief seems to hold a key or a password, and a brief goes to the model and into the "
            "recipe; put the secret in a connection, and give that as `connection`"
        )


def urls_in(brief: str) -> list[str]:
    return _listed(_URL.findall(brief))


def paths_in(brief: str) -> list[str]:
    """Such as /v1/orders, which a connection's address completes."""
    return _listed(_PATH.findall(_URL.sub("", brief)))


def mentioned(brief: str, names: Iterable[str]) -> list[str]:
    """The names whose words the brief has, in a row."""
    words = f"_{snake_case(brief)}_"
    return [name for name in names if f"_{snake_case(name)}_" in words]


def base_of(brief: str, recipe: Recipe, given: str | None) -> Source:
    """The source that was given, or else the one source or lake table that the brief could mean."""
    plain = [
        name
        for name, source in recipe.sources.items()
        if not (source.enrichment or source.extraction or source.knowledge)
    ]
    if given and given not in plain:
        raise ConfigError(f"source: {given!r} is not a plain source of the recipe; {closest(given, plain)}")
    tables = [] if given else list(dict.fromkeys(_LAKE_TABLE.findall(brief)))
    match tables, [given] if given else mentioned(brief, plain) or plain:
        case [table], _:
            return source_of({"lake": table})
        case [], [name]:
            if any(policy.source == name for policy in recipe.policies.values()):
                raise ConfigError(
                    f"a policy governs the source {name}, and would not govern a new source of the same "
                    f"records; give {name} itself an `enrichment`, with update_source"
                )
            return recipe.sources[name]
    raise ConfigError(
        "the brief does not say which records are meant; name one lake table as catalog.schema.table, or "
        f"give `source` ({', '.join(plain[:20]) or 'the recipe has none yet'})"
    )


def _listed(found: Iterable[str]) -> list[str]:
    addresses = list(dict.fromkeys(map(_without_punctuation, found)))
    if len(addresses) > MOST_ADDRESSES:
        raise ConfigError(
            f"the brief has {len(addresses)} addresses; give up to {MOST_ADDRESSES}, and add the rest to "
            "the source once it is created"
        )
    return addresses


def _without_punctuation(address: str) -> str:
    """A sentence's own, and a bracket that closes around the address."""
    while address[-1] in ".,;:!?'" or any(
        address[-1] == closing and address.count(closing) > address.count(opening)
        for opening, closing in ("()", "[]")
    ):
        address = address[:-1]
    return address
