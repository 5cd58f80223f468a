"""Functions on JSON, given as the json type or as text."""

import re

from airflow_nova.providers.dialect.functions.signatures import Body, Table
from airflow_nova.providers.dialect.json_casts import STRING, reprinted
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.types import BIGINT, VARCHAR, Type
from airflow_nova.providers.dialect.values import (
    Value,
    constant_of,
    failing,
    fill,
    let,
    quote,
    refusing,
    typed,
)

_STEP = re.compile(
    r'\.(?P<key>[^\W\d]\w*)|\["(?P<quoted>[^"\\]+)"\]|\[(?P<index>0|[1-9]\d{0,8})\]|\.(?P<digits>\d\w*)'
)

# DuckDB also reads trailing commas, NaN and Infinity.
_LENIENT = r"(?i),\s*[\]}]|nan|inf"
_VALID = (
    f"(json_valid($0) AND (NOT regexp_matches($0, '{_LENIENT}')"
    f""" OR NOT regexp_matches(regexp_replace($0, '{STRING}', '""', 'g'), '{_LENIENT}')))"""
)
# With its numbers in quotes a document keeps their digits, as Trino does.
# The last 0 makes the final match reach the end.
_NUMBERS_QUOTED = (
    rf"""regexp_replace('[' || $0 || ',0]', '((?:{STRING}|[^"\d-])*)(-?\d[\d.eE+-]*)', '\1"\2"', 'g')"""
)


def _at_path(template: str, result: Type | None) -> Body:
    """In the template, `$1` is the path as a JSON pointer and `$2` is that path below one more array."""

    def rule(document: Value, path: Value) -> Value:
        text = constant_of(path, "a JSON path")
        if not re.fullmatch(rf"\$(?:{_STEP.pattern})*", text):
            raise RefusedError(f"the JSON path '{text}'")
        steps = [step[str(step.lastgroup)] for step in _STEP.finditer(text)]
        pointer = "".join("/" + step.replace("~", "~0").replace("/", "~1") for step in steps)
        body = template
        if document.type.name == "varchar":
            # Trino reads only as far as it must, so it may find a value before the document breaks.
            hopeful = "contains($0, $3) AND regexp_matches($0, '^\\s*[\\[{]')" if steps else "$0 IS NOT NULL"
            body = (
                f"CASE WHEN {_VALID} THEN {template}"
                f" ELSE {refusing('NULL', hopeful, 'JSON paths on malformed JSON')} END"
            )
        last_key = f'"{steps[-1]}"' if steps and not steps[-1].isdigit() else ""
        kind = result or (document.type if document.type.name == "varchar" else VARCHAR)
        return typed(
            fill(body, document, quote(pointer or "$"), quote(f"/0{pointer}"), quote(last_key)), kind
        )

    return rule


_AT_PATH: dict[str, Body] = {
    "json_extract": _at_path(reprinted("json_extract($0, $1)"), Type("json")),
    "json_extract_scalar": _at_path(
        let(
            "CASE WHEN @found[1] IN ('[', '{') THEN NULL"
            " WHEN regexp_matches(@found, '^(-?\\d+[.eE]|0$)')"
            f" THEN json_extract_string({_NUMBERS_QUOTED}, $2)"
            " ELSE json_extract_string(@found, '$') END",
            found="CAST(json_extract($0, $1) AS VARCHAR)",
        ),
        None,
    ),
    "json_size": _at_path(
        let(
            "CASE WHEN json_type(@found) = 'OBJECT' THEN len(json_keys(@found))"
            " ELSE json_array_length(@found) END",
            found="json_extract($0, $1)",
        ),
        BIGINT,
    ),
}

_ARRAY_LENGTH = "CASE WHEN json_type($0) = 'ARRAY' THEN json_array_length($0) END"
# A VARIANT keeps one of each repeated key, so a change in the count of keys reveals one.
_SORTED = refusing(
    reprinted("json_normalize($0)"),
    """len(split(json($0), '":')) <> len(split(CAST(CAST(CAST($0 AS JSON) AS VARIANT) AS JSON), '":'))""",
    "json_parse on an object that repeats a key",
)

FUNCTIONS: Table = {
    **{f"{name}({kind}, varchar)": rule for name, rule in _AT_PATH.items() for kind in ("varchar", "json")},
    "json_parse(varchar) -> json": failing(
        _SORTED, f"NOT {_VALID}", "'{}' is not valid JSON.", "left($0, 100)"
    ),
    "json_format(json) -> varchar": "$0",
    "json_array_length(json) -> bigint": _ARRAY_LENGTH,
    "json_array_length(varchar) -> bigint": (
        f"CASE WHEN {_VALID} THEN {_ARRAY_LENGTH} ELSE "
        + refusing("NULL", r"regexp_matches($0, '^\s*\[.*\]')", "json_array_length on malformed JSON")
        + " END"
    ),
    "is_json_scalar(json) -> boolean": "$0[1] NOT IN ('[', '{')",
}
