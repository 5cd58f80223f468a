"""JSON is held as the very text that Trino would print, so it compares and prints alike."""

from airflow_nova.providers.dialect.text_casts import from_text, to_text
from airflow_nova.providers.dialect.types import DOUBLE, INTEGER_DIGITS, Type
from airflow_nova.providers.dialect.values import failing, let, refusing

STRING = r'"(?:[^"\\]|\\.)*"'

# Java prints a double as DuckDB does between 0.001 and 10,000,000.
_JAVA_DOUBLE = (
    "CASE WHEN $0 = 0 OR abs($0) >= 0.001 AND abs($0) < 10000000 THEN CAST($0 AS VARCHAR)"
    f""" ELSE regexp_replace({to_text(DOUBLE)}, '.*[Ny]', '"\\0"') END"""
)
_SURROGATES = "printf('\\u%04X\\u%04X', 55232 + unicode(@c) // 1024, 56320 + unicode(@c) % 1024)"
_ASTRAL = r"[\x{10000}-\x{10FFFF}]"


def _escaped(text: str) -> str:
    """Trino writes the characters above U+FFFF as two escapes."""
    characters = (
        "list_transform(string_split(@j, ''), lambda @c: CASE WHEN unicode(@c) > 65535"
        f" THEN {_SURROGATES} ELSE @c END)"
    )
    return let(
        f"CASE WHEN regexp_matches(@j, '{_ASTRAL}') THEN array_to_string({characters}, '') ELSE @j END",
        j=text,
    )


def reprinted(text: str) -> str:
    """A template from JSON as DuckDB printed it to JSON as Trino does."""
    tokens = rf"""regexp_extract_all(@t, '{STRING}|-?\d[\d.eE+-]*|[^"\d-]+')"""
    token = (
        r"CASE WHEN regexp_matches(@k, '^-?\d+[.eE]')"
        rf" THEN {_JAVA_DOUBLE.replace('$0', 'CAST(@k AS DOUBLE)')}"
        " WHEN @k = '-0' THEN '0' ELSE @k END"
    )
    rewritten = f"array_to_string(list_transform({tokens}, lambda @k: {token}), '')"
    differs = r"\d[eE]|\d{8}\.|0\.000|-0"
    return _escaped(
        let(
            f"CASE WHEN regexp_matches(@t, '{differs}') THEN {rewritten} ELSE @t END",
            t=f"CAST({text} AS VARCHAR)",
        )
    )


def scalar_to_json(source: Type) -> str | None:
    match source.name:
        case "varchar":
            return _escaped("CAST(to_json($0) AS VARCHAR)")
        case "double":
            return _JAVA_DOUBLE
        case "decimal":
            return (
                refusing(str(to_text(source)), "$0 <> 0 AND abs($0) < 0.000001", "tiny decimals as JSON")
                if source.scale <= 6
                else None
            )
        case name if name in (*INTEGER_DIGITS, "boolean"):
            return to_text(source)
        case "date" | "timestamp":
            return f"'\"' || {to_text(source)} || '\"'"
    return None


def scalar_from_json(target: Type) -> str | None:
    """By the kind of JSON value: a string, true or false, a whole number, a fraction."""
    text = from_text(target) or ""
    match target.name:
        case "varchar":
            string, boolean, whole = "$0", "$0", "$0"
            fraction = str(to_text(DOUBLE))
        case "boolean":
            string, boolean, whole, fraction = text, "($0 = 'true')", "$0 <> '0'", "$0 <> 0"
        case "double" | "real":
            string, boolean, whole, fraction = text, "($0 = 'true')", "$0", "$0"
        case "decimal":
            string, boolean, whole, fraction = text, "($0 = 'true')", "$0", "CAST($0 AS VARCHAR)"
        case name if name in INTEGER_DIGITS:
            string, boolean, whole, fraction = text, "($0 = 'true')", "$0", "round($0)"
        case _:
            return None

    def of(template: str, source: str) -> str:
        return f"CAST({template.replace('$0', source)} AS {target.duckdb})"

    nested = failing("NULL", "$0[1] IN ('[', '{')", f"Cannot cast the JSON {{}} to {target}.", "$0")
    return (
        f"""CASE WHEN $0[1] = '"' THEN {of(string, "json_extract_string($0, '$')")}"""
        f" WHEN $0[1] IN ('t', 'f') THEN {of(boolean, '$0')} WHEN $0[1] IN ('n', '[', '{{') THEN {nested}"
        f" WHEN regexp_matches($0, '[.eE]') THEN {of(fraction, 'CAST($0 AS DOUBLE)')}"
        f" ELSE {of(whole, '$0')} END"
    )
