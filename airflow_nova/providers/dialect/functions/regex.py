"""Regular expressions. Trino's are Java's and DuckDB's are RE2's; only what means the same in both runs."""

import re
from dataclasses import dataclass, field

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.functions.signatures import Table
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.types import BIGINT, BOOLEAN, Type, array, varchar
from airflow_nova.providers.dialect.values import Value, constant_of, fill, quote, refusing, typed

_ESCAPE = (
    r"\\(?:[dDwWsStnrf]|x[0-7][0-9a-fA-F]|u[0-9a-cA-CeEfF][0-9a-fA-F]{3}"
    r"|[pP]\{(?:L[lu]?|Nd?|P|Z|M)\}|[ -/:-@\[-`{-~])"
)
_TOKEN = re.compile(
    rf"""(?P<atom>\[\^?(?:{_ESCAPE}|(?!&&)[^\[\]\\])+\] | {_ESCAPE} | [^\\\[(){{|*+?^$])
      | (?P<anchor>[$^] | \\[AzbB])
      | (?P<repeat>(?:[*+?] | \{{\d{{1,3}}(?:,\d{{0,3}})?\}}) \?? (?![*+?{{]))
      | (?P<open>\( (?: \?: | \?<[a-zA-Z][a-zA-Z0-9]*> | (?!\?) ))
      | (?P<close>\)) | (?P<bar>\|)""",
    re.VERBOSE,
)
_MAX_PATTERN = 10_000


@dataclass
class _Branch:
    """Whether the part of a group read so far can match no text."""

    empty_alternative: bool = False
    items: list[bool] = field(default_factory=list)

    @property
    def may_be_empty(self) -> bool:
        return self.empty_alternative or all(self.items)


@dataclass
class Pattern:
    source: str
    re2: str = ""
    groups: list[str | None] = field(default_factory=list)
    may_be_empty: bool = False
    hazards: dict[str, str] = field(default_factory=dict)
    """Texts on which the two engines disagree, as a pattern, and what to call them."""

    def call(self, template: str, text: Value, result: Type, *others: str) -> Value:
        for hazard, what in self.hazards.items():
            template = refusing(template, f"regexp_matches($0, '{hazard}')", what)
        return typed(fill(template, text, quote(self.re2), *others), result)

    def require_progress(self, function: str) -> "Pattern":
        """The engines step over empty matches differently."""
        if self.may_be_empty:
            raise RefusedError(f"{function} with the pattern '{self.source}', which can match no text")
        return self

    def group(self, number: Value | None) -> int:
        index = 0 if number is None else constant_of(number, "a group number")
        if not 0 <= index <= len(self.groups):
            raise SqlError(f"The pattern has {len(self.groups)} groups, so there is no group {index}.")
        return index


def _read_pattern(value: Value, *, only_tests: bool = False) -> Pattern:
    pattern = Pattern(source := constant_of(value, "a regular expression"))
    if len(source) > _MAX_PATTERN:
        raise RefusedError(f"a regular expression of over {_MAX_PATTERN:,} characters")
    flags = re.match(r"\(\?[is]{1,2}\)", source)
    pattern.re2 = flags[0] if flags else ""
    if "i" in pattern.re2:
        if "\\p" in source.lower() or re.search("[ßẞİı\ufb00-\ufb06]", source):
            raise RefusedError(f"(?i) in the pattern '{source}'")
        if re.search(r"(?i)s[st]|f[fil]|\[", source):
            pattern.hazards[r"[ßẞ\x{FB00}-\x{FB06}]"] = "(?i) on text with ß or a ligature"
    position, open_groups = len(pattern.re2), [_Branch()]
    while position < len(source):
        token = _TOKEN.match(source, position)
        if not token or not _follow(token, open_groups, pattern):
            raise RefusedError(f"'{source[position : position + 4]}' in the regular expression '{source}'")
        pattern.re2 += _in_re2(token[0], pattern, only_tests and token.end() == len(source))
        position = token.end()
    if len(open_groups) > 1:
        raise SqlError(f"The regular expression '{source}' has a bracket that is not closed.")
    pattern.may_be_empty = open_groups[0].may_be_empty
    return pattern


def _follow(token: re.Match[str], open_groups: list[_Branch], pattern: Pattern) -> bool:
    """Tracks groups and empty matches. False for a token that is out of place, or that repeats emptiness."""
    branch, text = open_groups[-1], token[0]
    match token.lastgroup:
        case "atom" | "anchor":
            branch.items.append(token.lastgroup == "anchor")
        case "repeat":
            if not branch.items or (branch.items[-1] and text[0] != "?"):
                return False
            branch.items[-1] |= bool(re.match(r"[*?]|\{0+\D", text))
        case "bar":
            open_groups[-1] = _Branch(branch.may_be_empty)
        case "open":
            open_groups.append(_Branch())
            if text != "(?:":
                pattern.groups.append(text[3:-1] or None)
        case _:
            if len(open_groups) == 1:
                return False
            open_groups.pop()
            open_groups[-1].items.append(branch.may_be_empty)
    return True


def _in_re2(token: str, pattern: Pattern, ends_a_test: bool) -> str:
    def escape(found: re.Match[str]) -> str:
        if found[0] in (r"\s", r"\S"):  # RE2's leave out the vertical tab.
            name = "[:space:]" if found[0] == r"\s" else "[:^space:]"
            return name if token[0] == "[" else f"[{name}]"
        return rf"\x{{{found[0][2:]}}}" if found[0][1] == "u" else found[0]

    if token == "$":  # In Java it also matches before a last line break.
        if ends_a_test:
            return r"\n?$"
        pattern.hazards[r"\n$"] = "$ in a regular expression, on text that ends in a line break"
    if token in (r"\b", r"\B"):
        pattern.hazards[r"[^\x00-\x7F]"] = r"\b in a regular expression, on text that is not ASCII"
    return "(" if token.startswith("(?<") else re.sub(_ESCAPE, escape, token)


def _read_replacement(text: str, pattern: Pattern) -> str:
    def piece(found: re.Match[str]) -> str:
        if found["literal"]:
            return found["literal"].replace("\\", "\\\\")
        names = {str(i): i for i in range(len(pattern.groups) + 1)} | {
            name: i + 1 for i, name in enumerate(pattern.groups) if name
        }
        group = names.get(found["number"] or found["name"])
        if group is None:
            raise SqlError(
                f"The replacement '{text}' has a stray $ or \\, or names a group that the pattern lacks."
            )
        if len(pattern.groups) > 9:
            raise RefusedError("a replacement for a pattern of over 9 groups")
        return f"\\{group}"

    return re.sub(
        r"\\(?P<literal>.)|\$(?P<number>\d)|\$\{(?P<name>[a-zA-Z]\w*)\}|[$\\]", piece, text, flags=re.DOTALL
    )


def _replace(text: Value, regex: Value, replacement: Value | None = None) -> Value:
    pattern, length = _read_pattern(regex), text.type.size
    written = (
        "" if replacement is None else _read_replacement(constant_of(replacement, "a replacement"), pattern)
    )
    matches_once = pattern.source == "$" or (pattern.source.startswith("^") and "|" not in pattern.source)
    if written and not matches_once:
        pattern.require_progress("regexp_replace")
    if replacement:
        y = replacement.type.size
        length = None if length is None or y is None else length + max(length * y // 2, y) * (length + 1)
    return pattern.call("regexp_replace($0, $1, $2, 'g')", text, varchar(length), quote(written))


def _extract(text: Value, regex: Value, group: Value | None = None) -> Value:
    pattern = _read_pattern(regex)
    return pattern.call(f"regexp_extract_all($0, $1, {pattern.group(group)})[1]", text, text.type)


def _extract_all(text: Value, regex: Value, group: Value | None = None) -> Value:
    pattern = _read_pattern(regex).require_progress("regexp_extract_all")
    return pattern.call(f"regexp_extract_all($0, $1, {pattern.group(group)})", text, array(text.type))


def _split(text: Value, regex: Value) -> Value:
    pattern = _read_pattern(regex).require_progress("regexp_split")
    if re.search(r"(?<!\[)\^|\\[AbB]", pattern.source):  # DuckDB starts afresh after each match.
        raise RefusedError(f"regexp_split with the anchor in '{pattern.source}'")
    return pattern.call("regexp_split_to_array($0, $1)", text, array(text.type))


FUNCTIONS: Table = {
    "regexp_count(varchar, varchar)": lambda text, regex: (
        _read_pattern(regex)
        .require_progress("regexp_count")
        .call("len(regexp_extract_all($0, $1))", text, BIGINT)
    ),
    "regexp_extract(varchar, varchar)": _extract,
    "regexp_extract(varchar, varchar, bigint)": _extract,
    "regexp_extract_all(varchar, varchar)": _extract_all,
    "regexp_extract_all(varchar, varchar, bigint)": _extract_all,
    "regexp_like(varchar, varchar)": lambda text, regex: _read_pattern(regex, only_tests=True).call(
        "regexp_matches($0, $1)", text, BOOLEAN
    ),
    "regexp_replace(varchar, varchar)": _replace,
    "regexp_replace(varchar, varchar, varchar)": _replace,
    "regexp_split(varchar, varchar)": _split,
}
