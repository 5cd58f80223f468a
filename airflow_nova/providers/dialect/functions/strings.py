"""Functions on text. Positions and lengths count code points."""

import re

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.casts import cast
from airflow_nova.providers.dialect.functions.signatures import Body, Table
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.types import INTEGER_DIGITS, MAX_LENGTH, VARCHAR, array, decimal, varchar
from airflow_nova.providers.dialect.values import (
    Value,
    constant_of,
    failing,
    fill,
    let,
    quote,
    refusing,
    separated,
    typed,
    unless_null,
)

_JAVA_WHITESPACE = quote(
    "\t\n\v\f\r\x1c\x1d\x1e\x1f "
    "\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u2009\u200a\u2028\u2029\u205f\u3000"
)
_FORMAT_PIECE = re.compile(
    r"%(?P<flags>[-,0]*)(?P<width>[1-9]\d{0,2})?(?:\.(?P<places>\d\d?))?(?P<kind>.?)|[^%]+", re.DOTALL
)


def _characters(text: str) -> str:
    return f"string_split({text}, '')"


def _substring(text: Value, start: Value, length: Value | None = None) -> str:
    if 0 < (start.constant or 0) <= MAX_LENGTH and (
        length is None or 0 < (length.constant or 0) <= MAX_LENGTH
    ):
        return "substring($0, $1, $2)" if length else "substring($0, $1)"
    rest = (
        "CASE WHEN $1 = 0 OR $1 NOT BETWEEN -length($0) AND length($0) THEN left($0, 0)"
        " ELSE substring($0, $1) END"
    )
    return unless_null(f"left({rest}, least(greatest($2, 0), {MAX_LENGTH}))", 2) if length else rest


def _replace(text: Value, search: Value, replacement: Value | None = None) -> Value:
    if replacement is None:
        return typed(f"replace({text.sql}, {search.sql}, '')", text.type)
    template = "replace($0, $1, $2)"
    if not search.constant:  # Trino puts the replacement around every character.
        around = (
            "CASE WHEN $0 = '' THEN $2 WHEN $0 <> ''"
            f" THEN $2 || {separated(_characters('$0'), '$2')} || $2 END"
        )
        template = f"CASE WHEN $1 = '' THEN {around} ELSE {template} END"
    x, y = text.type.size, replacement.type.size
    length = None if x is None or y is None else x + y * (x + 1)
    return typed(fill(template, text, search, replacement), varchar(length))


def _split(text: Value, delimiter: Value, limit: Value | None = None) -> Value:
    template = "string_split($0, $1)"
    if limit:
        template = let(
            "CASE WHEN len(@parts) <= $2 THEN @parts WHEN len(@parts) > $2"
            f" THEN list_append(@parts[:$2 - 1], {separated('@parts[$2:]', '$1')}) END",
            parts=template,
        )
        template = failing(
            template, f"$2 NOT BETWEEN 1 AND {MAX_LENGTH}", "The limit of split must be positive."
        )
    if not delimiter.constant:
        template = failing(unless_null(template, 1), "$1 = ''", "The delimiter of split cannot be empty.")
    return typed(fill(template, text, delimiter, *filter(None, [limit])), array(text.type))


def _pad(function: str) -> Body:
    padded = failing(
        f"{function}($0, CAST($1 AS INTEGER), $2)", "$2 = ''", f"The padding of {function} cannot be empty."
    )
    return failing(padded, "$1 < 0", f"The length of {function} cannot be negative.")


def _like_with_escape(text: Value, pattern: Value, escape: Value) -> str:
    mark = constant_of(escape, "an ESCAPE")
    if len(mark) != 1:
        raise SqlError("ESCAPE takes exactly one character.")
    if not mark.isascii() or mark in "%_\0":
        raise RefusedError(f"ESCAPE '{mark}'")
    plain = f"\\x{ord(mark):02x}"
    misused = f"NOT regexp_full_match($1, '([^{plain}]|{plain}[%_{plain}])*')"
    return failing(
        "$0 LIKE $1 ESCAPE $2",
        misused,
        "In a LIKE pattern, the escape character comes before %, _ or itself.",
    )


def _codepoint(character: Value) -> str:
    if character.type.size not in (0, 1):
        raise SqlError(f"codepoint takes a varchar(1), not {character.type}.")
    return failing("unicode($0)", "$0 = ''", "codepoint needs one character.")


def _ascii_only(name: str, template: str) -> str:
    """DuckDB's distances count bytes."""
    return refusing(template, "strlen($0 || $1) <> length($0 || $1)", f"{name} on text that is not ASCII")


def _format(pattern: Value, *values: Value) -> Value:
    remaining, pieces = list(values), []
    for piece in _FORMAT_PIECE.finditer(constant_of(pattern, "a format")):
        if piece["kind"] is None or piece[0] == "%%":
            pieces.append(quote(piece[0][:1] if piece["kind"] else piece[0]))
        elif remaining:
            pieces.append(_format_value(piece, remaining.pop(0)))
        else:
            raise SqlError(f"format has no argument for {piece[0]}.")
    return typed(" || ".join(pieces) or "''", VARCHAR)


def _format_value(piece: re.Match[str], value: Value) -> str:
    flags, width, places, kind = piece["flags"], piece["width"], piece["places"], piece["kind"]
    allowed = {
        "s": (*INTEGER_DIGITS, "varchar", "boolean", "date"),
        "d": INTEGER_DIGITS,
        "f": ("decimal", "double"),
    }
    if (
        value.type.name not in allowed.get(kind, ())
        or flags not in (("", "-") if kind == "s" else ("", "-", "0", ","))
        or (flags in ("-", "0") and not width)
        or (places and (kind != "f" or int(places) > 15))
    ):
        raise RefusedError(f"format's {piece[0]} on {value.type}")
    template = "$0"
    if kind == "f":
        digits = int(places or 6)
        rounded = cast(Value("abs($0)", value.type), decimal(38, digits)).sql
        sign = "signbit($0)" if value.type.name == "double" else "$0 < 0"
        template = f"CASE WHEN {sign} THEN '-' ELSE '' END || CAST({rounded} AS VARCHAR)"
        template = refusing(
            template, f"NOT abs($0) < 1e{min(17, 38 - digits)}", "format's %f on NaN or a huge number"
        )
    else:
        value = cast(value, VARCHAR)
    if flags == ",":
        grouped = r"reverse(regexp_replace(reverse(@n.whole), '(\d{3})\B', '\1,', 'g'))"
        template = let(
            f"{grouped} || @n.rest", n=rf"regexp_extract({template}, '(-?\d+)(.*)', ['whole', 'rest'])"
        )
    if flags == "0":
        zeros = f"repeat('0', {width} - length(@text))"
        template = let(
            f"CASE WHEN @text[1] = '-' THEN '-' || {zeros} || @text[2:] ELSE {zeros} || @text END",
            text=template,
        )
    template = f"coalesce({template}, {quote('null'[: int(places or 4)])})"
    if width:
        # Java counts UTF-16 units.
        spaces = rf"repeat(' ', {width} - length(regexp_replace(@cell, '[^\x00-\x{{FFFF}}]', '..', 'g')))"
        template = let(f"@cell || {spaces}" if flags == "-" else f"{spaces} || @cell", cell=template)
    return fill(template, value)


FUNCTIONS: Table = {
    "chr(bigint) -> varchar(1)": "chr(CAST($0 AS INTEGER))",
    "codepoint(varchar) -> integer": _codepoint,
    "concat(varchar, varchar...) -> varchar": lambda *parts: " || ".join(f"${i}" for i in range(len(parts))),
    "concat_ws(varchar, varchar...) -> varchar": lambda *parts: (
        f"concat_ws({', '.join(f'${i}' for i in range(len(parts)))})"
    ),
    "concat_ws(varchar, array(varchar)) -> varchar": unless_null(separated("$1", "$0"), 1),
    "format(varchar, any...)": _format,
    "hamming_distance(varchar, varchar) -> bigint": _ascii_only(
        "hamming_distance", "CASE WHEN $0 || $1 = '' THEN 0 ELSE hamming($0, $1) END"
    ),
    "length(varchar) -> bigint": "length($0)",
    "levenshtein_distance(varchar, varchar) -> bigint": _ascii_only(
        "levenshtein_distance", "levenshtein($0, $1)"
    ),
    "LIKE(varchar, varchar) -> boolean": "$0 LIKE $1",
    "LIKE(varchar, varchar, varchar) -> boolean": _like_with_escape,
    "lower(varchar) -> $0": "lower($0)",
    "upper(varchar) -> $0": (
        "CASE WHEN contains($0, 'ß')"
        " THEN array_to_string(list_transform(string_split($0, 'ß'), lambda @part: upper(@part)), 'ß')"
        " ELSE upper($0) END"
    ),
    "lpad(varchar, bigint, varchar) -> varchar": _pad("lpad"),
    "rpad(varchar, bigint, varchar) -> varchar": _pad("rpad"),
    **{f"{name}(varchar) -> $0": f"{name}($0, {_JAVA_WHITESPACE})" for name in ("ltrim", "rtrim", "trim")},
    **{f"{name}(varchar, varchar) -> $0": f"{name}($0, $1)" for name in ("ltrim", "rtrim", "trim")},
    "normalize(varchar) -> varchar": "nfc_normalize($0)",
    "replace(varchar, varchar)": _replace,
    "replace(varchar, varchar, varchar)": _replace,
    "reverse(varchar) -> $0": f"array_to_string(list_reverse({_characters('$0')}), '')",
    "split(varchar, varchar)": _split,
    "split(varchar, varchar, bigint)": _split,
    "split_part(varchar, varchar, bigint) -> $0": failing(
        "CASE WHEN $1 = '' THEN nullif($0[$2], '') WHEN $1 <> '' THEN string_split($0, $1)[$2] END",
        "$2 <= 0",
        "The index of split_part must be positive.",
    ),
    "starts_with(varchar, varchar) -> boolean": "starts_with($0, $1)",
    "strpos(varchar, varchar) -> bigint": "strpos($0, $1)",
    "substr|substring(varchar, bigint) -> $0": _substring,
    "substr|substring(varchar, bigint, bigint) -> $0": _substring,
    "translate(varchar, varchar, varchar) -> varchar": "translate($0, $1, $2)",
    "url_decode(varchar) -> $0": refusing(
        "url_decode(replace($0, '+', ' '))",
        "NOT regexp_full_match($0, '([^%]|%[[:xdigit:]]{2})*') OR $0 IS NOT NULL"
        " AND TRY(url_decode($0)) IS NULL",
        "url_decode on a malformed escape",
    ),
    "url_encode(varchar)": lambda text: typed(
        f"replace(replace(replace(url_encode({text.sql}), '%20', '+'), '%2A', '*'), '~', '%7E')",
        varchar(text.type.size and text.type.size * 12),
    ),
    "uuid() -> uuid": "uuid()",
}
