"""Fills `${...}` in one pass, so that a value is never read as SQL or as another placeholder."""

import re
from collections.abc import Mapping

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
    def __init__(self, name: str, known: Mapping[str, str]) -> None:
        if name == "run.start":
            advice = "it is the previous fire time, so the pipeline needs a schedule"
        elif name.startswith("params."):
            advice = f"define {name.removeprefix('params.')} under params"
        elif name.startswith("var."):
            advice = f"declare {name.removeprefix('var.')} under variables in bundle.yaml and give it a value"
        else:
            advice = "use " + ", ".join(sorted(known))
        super().__init__(f"unknown placeholder ${{{name}}}; {advice}")


def fill_text(text: str, values: Mapping[str, str], prefix: str = "") -> str:
    """Fill the placeholders whose names start with `prefix`, and leave the others."""
    return PLACEHOLDER.sub(lambda m: _value(m[1], values) if m[1].startswith(prefix) else m[0], text)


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
        return _bare(name, _value(name, values)) if name.startswith(prefix) else token[0]

    return _SQL_TOKEN.sub(fill, sql)


def _value(name: str, values: Mapping[str, str]) -> str:
    if name not in values:
        raise UnknownPlaceholderError(name, values)
    return values[name]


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
