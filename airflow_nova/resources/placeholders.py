"""Fills `${...}` in one pass, so that a value is never read as SQL or as another placeholder."""

import re
from collections.abc import Iterable, Mapping

from airflow_nova.errors import ConfigError

PLACEHOLDER = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_.]*)\}")
_SQL_TOKEN = re.compile(
    rf"""
      (?P<comment>--[^\r\n]*|/\*.*?(?:\*/|\Z))
    | (?P<quoted>(?:[uU]&)?'[^']*(?:''[^']*)*'?|"[^"]*(?:""[^"]*)*"?)
    | {PLACEHOLDER.pattern}
    """,
    re.VERBOSE | re.DOTALL,
)
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_DOTTED_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*(?:\.[A-Za-z_][A-Za-z0-9_]*)*")


class UnknownPlaceholderError(ConfigError):
    def __init__(self, names: Iterable[str], known: Mapping[str, str]) -> None:
        faults = (f"${{{name}}}; {_advice(name, known)}" for name in dict.fromkeys(names))
        super().__init__("unknown placeholder " + ", and also ".join(faults))


def _advice(name: str, known: Mapping[str, str]) -> str:
    if name == "run.start":
        return "it is the previous fire time, so the pipeline needs a schedule"
    if name.startswith("params."):
        return f"define {name.removeprefix('params.')} under params"
    if name.startswith("var."):
        return f"declare {name.removeprefix('var.')} under variables in bundle.yaml and give it a value"
    return "use " + ", ".join(sorted(known))


def fill_text(text: str, values: Mapping[str, str], prefix: str = "") -> str:
    """Fill the placeholders whose names start with `prefix`, and leave the others."""
    _require_known(text, values, prefix)
    return PLACEHOLDER.sub(lambda m: values[m[1]] if m[1].startswith(prefix) else m[0], text)


def fill_sql(sql: str, values: Mapping[str, str], prefix: str = "") -> str:
    """Like `fill_text`, but no value can change the statement's structure, and comments stay as they are."""

    def fill(token: re.Match[str]) -> str:
        if token["comment"]:
            return token[0]
        if token["quoted"]:
            return (
                fill_text(token[0], _escaped_for(token[0], values), prefix) if "${" in token[0] else token[0]
            )
        name = token[3]
        return _bare(name, values[name]) if name.startswith(prefix) else token[0]

    _require_known(_SQL_TOKEN.sub(lambda token: " " if token["comment"] else token[0], sql), values, prefix)
    return _SQL_TOKEN.sub(fill, sql)


def _require_known(text: str, values: Mapping[str, str], prefix: str) -> None:
    if unknown := [
        name for name in PLACEHOLDER.findall(text) if name.startswith(prefix) and name not in values
    ]:
        raise UnknownPlaceholderError(unknown, values)


def _escaped_for(quoted: str, values: Mapping[str, str]) -> dict[str, str]:
    special = "'\\" if quoted[0] in "uU" else quoted[0]
    doubling = str.maketrans({character: character * 2 for character in special})
    return {name: value.translate(doubling) for name, value in values.items()}


def _bare(name: str, value: str) -> str:
    if _NUMBER.fullmatch(value):
        # After a minus sign, a negative number would start a comment.
        return f"({value})" if value.startswith("-") else value
    if _DOTTED_NAME.fullmatch(value):
        return value
    raise ConfigError(
        f"${{{name}}} stands outside quotes, where its value must be a number or a dotted name; "
        f"write '${{{name}}}' to pass it as text"
    )
