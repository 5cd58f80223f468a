"""Choosing a function's overload for the types of its arguments.

A table maps `name|alias(parameters) -> result` to a template, or to a rule: a Python function of the
converted arguments that returns a template or, when it decides the result's type itself, a `Value`.

- The first overload that fits is taken, so narrower ones come first.
- A type without its size (`varchar`, `decimal`, `timestamp`) takes any size. `whole` is any integer type,
  `number` any numeric type, `datetime` a date or a timestamp of either kind, `any` anything.
- A capital letter is one type throughout, the common type of its arguments. `E` must be a plain value, as
  it is compared for equality; `O` must also have an order; `G` is grouped, so it must hold no map.
- `function(T, U)` is a lambda from `T` to `U`. `...` repeats the last parameter.
- As a result, `$0` is the first argument's type.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from airflow_nova.providers.dialect.casts import coerce
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.types import (
    DATETIMES,
    INTEGER_DIGITS,
    NUMBERS,
    UNKNOWN,
    Type,
    decimal,
    read_pattern,
    supertype,
)
from airflow_nova.providers.dialect.values import Value

Body = str | Callable[..., str | Value]
Table = Mapping[str, Body]
Variables = dict[str, Type]

_SIGNATURE = re.compile(r"(.+?)\((.*?)(\.\.\.)?\)(?: -> (.+))?")
_FAMILIES = {"whole": tuple(INTEGER_DIGITS), "number": NUMBERS, "datetime": DATETIMES}
_SMALLEST = {"decimal": decimal(1, 0)} | {
    name: Type(name, 0) for name in ("varchar", "time", "timestamp", "timestamptz")
}
_BARRED: dict[str, Callable[[Type], bool]] = {
    "E": lambda kind: bool(kind.parts),
    "O": lambda kind: bool(kind.parts) or kind.name == "json",
    "G": lambda kind: kind.holds("map"),
}
_ALSO_ON_OTHER_TYPES = ("-", "lpad", "rpad", "substr", "substring")
_LAMBDA_ROUNDS = 4


class Lambda(NamedTuple):
    parameters: list[str]
    body: Callable[[list[Type]], Value]
    """Compiles it for these types of its parameters."""


class Overload(NamedTuple):
    parameters: str
    repeats: bool
    result: str | None
    body: Body

    def patterns(self, count: int) -> tuple[Type, ...]:
        written = read_pattern(f"parameters({self.parameters})").parts if self.parameters else ()
        return written + written[-1:] * (count - len(written)) if self.repeats else written

    def expand(self, arguments: list[Value]) -> str | Value:
        return self.body if isinstance(self.body, str) else self.body(*arguments)


def by_name(*tables: Table) -> dict[str, list[Overload]]:
    overloads = defaultdict(list)
    for table in tables:
        for signature, body in table.items():
            parts = _SIGNATURE.fullmatch(signature)
            assert parts, signature
            for name in parts[1].split("|"):
                overloads[name].append(Overload(parts[2], bool(parts[3]), parts[4], body))
    return dict(overloads)


def resolve(
    name: str, overloads: list[Overload], arguments: Sequence[Value | Lambda]
) -> tuple[Overload, list[Value], Type | None]:
    """The overload, the arguments converted for it, and its result type if the signature has one."""
    _refuse_deciding_null(name, overloads, arguments)
    for overload in overloads:
        patterns = overload.patterns(len(arguments))
        variables: Variables = {}
        values = _convert(patterns, arguments, variables) if len(patterns) == len(arguments) else None
        if values is None or any(_BARRED[v](kind) for v, kind in variables.items() if v in _BARRED):
            continue
        if overload.result is None:
            return overload, values, None
        result = (
            values[int(overload.result[1])].type
            if overload.result[0] == "$"
            else _solve(read_pattern(overload.result), variables)
        )
        return overload, values, result
    found = [str(argument.type) if isinstance(argument, Value) else "a lambda" for argument in arguments]
    if len(found) == 2 and not name[0].isalpha():
        raise RefusedError(f"{found[0]} {name} {found[1]}")
    raise RefusedError(f"{name}({', '.join(found)})")


def _refuse_deciding_null(name: str, overloads: list[Overload], arguments: Sequence[Value | Lambda]) -> None:
    """Where a bare NULL would choose the overload, Trino fails or surprises: `'a' || NULL` is an array."""
    types = [argument.type if isinstance(argument, Value) else None for argument in arguments]
    if UNKNOWN not in types:
        return
    fitting = [
        patterns
        for patterns in (overload.patterns(len(types)) for overload in overloads)
        if len(patterns) == len(types)
        and all(not kind or _bind(p, kind, {}) for p, kind in zip(patterns, types, strict=True))
    ]
    for i, kind in enumerate(types):
        choices = {"number" if p[i].name in (*NUMBERS, "whole") else p[i].name for p in fitting}
        if kind == UNKNOWN and (
            len(choices) > 1
            or choices & {*DATETIMES, "datetime"}
            or (i == 0 and name in _ALSO_ON_OTHER_TYPES)
        ):
            raise RefusedError(f"{name} on a NULL without a type (write CAST(NULL AS type))")


def _convert(
    patterns: tuple[Type, ...], arguments: Sequence[Value | Lambda], variables: Variables
) -> list[Value] | None:
    pairs = list(zip(patterns, arguments, strict=True))
    for pattern, argument in pairs:
        if isinstance(argument, Lambda):
            if pattern.name != "function" or len(pattern.parts) - 1 != len(argument.parameters):
                return None
        elif pattern.name == "function" or not _bind(pattern, argument.type, variables):
            return None
    # A lambda's result may widen a variable that is also its parameter, as in `reduce`.
    for _ in range(_LAMBDA_ROUNDS):
        values: list[Value] = []
        parameters: list[tuple[Type, Type]] = []
        for pattern, argument in pairs:
            if isinstance(argument, Lambda):
                types = [_solve(part, variables) for part in pattern.parts[:-1]]
                parameters += zip(pattern.parts, types, strict=False)
                argument = argument.body(types)
                if (argument.type == UNKNOWN and pattern.parts[-1].name == "boolean") or not _bind(
                    pattern.parts[-1], argument.type, variables
                ):
                    return None
            values.append(argument)
        if all(_solve(pattern, variables) == kind for pattern, kind in parameters):
            return [_converted(*pair, value, variables) for pair, value in zip(pairs, values, strict=True)]
    return None


def _converted(pattern: Type, argument: Value | Lambda, value: Value, variables: Variables) -> Value:
    if isinstance(argument, Value):
        return coerce(value, _solve(pattern, variables, value.type))
    body = coerce(value, _solve(pattern.parts[-1], variables, value.type))
    return Value(f"lambda {', '.join(argument.parameters)}: {body.sql}", Type("function", parts=(body.type,)))


def _bind(pattern: Type, actual: Type, variables: Variables) -> bool:
    if len(pattern.name) == 1:
        merged = supertype(variables.get(pattern.name, UNKNOWN), actual)
        variables[pattern.name] = merged or UNKNOWN
        return merged is not None
    if actual == UNKNOWN or pattern.name == "any":
        return True
    if pattern.parts:
        same_shape = actual.name == pattern.name and len(actual.parts) == len(pattern.parts)
        return same_shape and all(
            _bind(*pair, variables) for pair in zip(pattern.parts, actual.parts, strict=True)
        )
    if pattern.name in _FAMILIES:
        return actual.name in _FAMILIES[pattern.name]
    merged = supertype(actual, _SMALLEST.get(pattern.name, pattern))
    return merged is not None and merged.name == pattern.name


def _solve(pattern: Type, variables: Variables, actual: Type | None = None) -> Type:
    """The type that a pattern stands for: in a result, or for an argument of the type `actual`."""
    if len(pattern.name) == 1:
        return variables.get(pattern.name, UNKNOWN)
    if pattern.parts:
        inner = (actual.parts or (UNKNOWN,) * len(pattern.parts)) if actual else (None,) * len(pattern.parts)
        return replace(
            pattern,
            parts=tuple(
                _solve(part, variables, kind) for part, kind in zip(pattern.parts, inner, strict=True)
            ),
        )
    if actual is None:
        return pattern
    if pattern.name in _FAMILIES:
        return Type(_FAMILIES[pattern.name][0]) if actual == UNKNOWN else actual
    if pattern.name in (actual.name, "any"):
        return actual
    return supertype(actual, _SMALLEST.get(pattern.name, pattern)) or pattern
