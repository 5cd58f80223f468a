"""Typed pieces of DuckDB SQL, and the templates that join them.

In a template, `$0`, `$1`... are the arguments and `@name` is a lambda variable of the template's own.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect.refusals import MESSAGE_MARK, RefusedError, refusal
from airflow_nova.providers.dialect.types import Type
from airflow_nova.resources.names import quote_text

MAX_SQL_CHARACTERS = 20_000_000

_SLOT = re.compile(r"\$(\d+)|@([a-z]+)")
_REPEATABLE_CHARACTERS = 200


class Value(NamedTuple):
    sql: str
    """Safe as an operand: a name, a literal, a call, or in brackets."""
    type: Type
    constant: Any = None
    """A literal's value, in Python."""
    wall_clock: str | None = None
    """The local time of a timestamp that was just read with its zone, when its type cannot tell."""


def typed(sql: str, kind: Type, constant: Any = None) -> Value:
    """DuckDB's own result types never decide: each result is cast to Trino's, at no cost where they agree."""
    converted = f"CAST({sql} AS {kind.duckdb})"
    if len(converted) > MAX_SQL_CHARACTERS:
        raise SqlError("The statement is too complex; split it up.")
    return Value(converted, kind, constant)


def quote(text: str) -> str:
    quoted = quote_text(text)
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def constant_of(value: Value, what: str) -> Any:
    if value.constant is None:
        raise RefusedError(f"{what} that is not a literal")
    return value.constant


def fill(template: str, *arguments: Value | str) -> str:
    """Large arguments are evaluated once, into variables, so nested templates grow linearly.

    Arguments given as text are always written in place.
    """
    uses, has_lambda = _analyse(template)
    texts = [argument if isinstance(argument, str) else argument.sql for argument in arguments]
    variable = [
        i
        for i, argument in enumerate(arguments)
        if uses[i]
        and isinstance(argument, Value)
        and argument.constant is None
        and argument.type.name != "function"
    ]
    costly = [i for i in variable if not _repeatable(texts[i])]
    bound = costly if has_lambda or any(uses[i] > 1 for i in costly) else []
    if not bound and "@" not in template:
        return _SLOT.sub(lambda slot: texts[int(slot[1])], template)
    suffix = _unused_suffix(texts)
    names = {i: f"v{i}{suffix}" for i in bound}
    body = _SLOT.sub(
        lambda slot: slot[2] + suffix if slot[2] else names.get(int(slot[1]), texts[int(slot[1])]), template
    )
    if not bound:
        return body
    return f"invoke(lambda {', '.join(names.values())}: {body}, {', '.join(texts[i] for i in bound)})"


@lru_cache(maxsize=2048)
def _analyse(template: str) -> tuple[Counter[int], bool]:
    return Counter(int(number) for number, _ in _SLOT.findall(template) if number), "lambda " in template


def _repeatable(sql: str) -> bool:
    return len(sql) <= _REPEATABLE_CHARACTERS and not any(
        word in sql for word in ("SELECT ", "random()", "uuid()")
    )


def let(body: str, **variables: str) -> str:
    """A template with named intermediate results. Each may use those before it.

    DuckDB's planning time doubles with each lambda inside another's body, so they are handed on in a struct.
    """
    (first, state), *later = variables.items()
    if not later:
        return f"invoke(lambda @{first}: {body}, {state})"
    known, state = [first], f"struct_pack({first} := {state})"
    holder = f"@{''.join(variables)}"

    def reading(template: str) -> str:
        return re.sub(rf"@({'|'.join(known)})\b", rf"({holder}).\1", template)

    for name, value in later:
        state = f"invoke(lambda {holder}: struct_insert({holder}, {name} := {reading(value)}), {state})"
        known.append(name)
    return f"invoke(lambda {holder}: {reading(body)}, {state})"


def failing(template: str, when: str, message: str, *shown: str) -> str:
    """Raises an error that TRY catches; `message` has a `{}` for each expression `shown`.

    As in Trino, a NULL argument gives NULL, not the error. DuckDB's `error()` would be barred from TRY and
    would stop filters from being pushed down, so the error is a failing cast of the message.
    """
    text = quote(MESSAGE_MARK + message)
    if shown:
        text = f"format({text}, {', '.join(f'CAST({value} AS VARCHAR)' for value in shown)})"
    arguments = sorted(_analyse(template + when)[0])
    condition = " AND ".join([f"({when})", *(f"${i} IS NOT NULL" for i in arguments if len(arguments) > 1)])
    return f"CASE WHEN CAST(CASE WHEN {condition} THEN {text} END AS BOOLEAN) THEN NULL ELSE {template} END"


def refusing(template: str, when: str, what: str) -> str:
    """Refuses some values while the query runs. An unknown time zone is an error that TRY does not hide."""
    zone = f"CASE WHEN {when} THEN {quote(MESSAGE_MARK + refusal(what))} END"
    return f"CASE WHEN timezone({zone}, TIMESTAMP '2000-01-01') IS NULL THEN {template} END"


def unless_null(template: str, *arguments: int) -> str:
    """For the DuckDB functions that give a value for NULL."""
    return f"CASE WHEN {' AND '.join(f'${i} IS NOT NULL' for i in arguments)} THEN {template} END"


def separated(texts: str, separator: str) -> str:
    """A template that joins the texts that are not NULL. DuckDB's own separator must be a constant."""
    joined = f"array_to_string(list_transform({texts}, lambda @text: {separator} || @text), '')"
    return f"substring(coalesce({joined}, ''), length({separator}) + 1)"


def pack(kind: Type, fields: list[str]) -> str:
    pairs = zip(kind.field_names, fields, strict=True)
    return f"struct_pack({', '.join(f'{name} := {field}' for name, field in pairs)})"


def field_of(value: Value, index: int) -> Value:
    return Value(f"struct_extract_at({value.sql}, {index + 1})", value.type.parts[index])


def through_variables(build: Callable[..., str], *values: Value) -> str:
    """What `build` writes for the values, each of which it may use any number of times."""
    if all(_repeatable(value.sql) for value in values):
        return build(*values)
    variables = fresh_variables([value.type for value in values], *values)
    names, arguments = (", ".join(value.sql for value in group) for group in (variables, values))
    return f"invoke(lambda {names}: {build(*variables)}, {arguments})"


def fresh_variables(types: list[Type], *visible: Value) -> list[Value]:
    """Lambda variables that hide none used by the `visible` values."""
    suffix = _unused_suffix([value.sql for value in visible])
    return [Value(f"x{i}{suffix}", kind) for i, kind in enumerate(types)]


def _unused_suffix(texts: list[str]) -> str:
    """The same for the same texts, so that equal expressions give equal SQL, as GROUP BY needs."""
    return next(f"_{n}_" for n in count() if not any(f"_{n}_" in text for text in texts))
