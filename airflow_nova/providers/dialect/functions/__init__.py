"""Every function and operator that runs, as tables by family. `signatures` explains their notation."""

from collections.abc import Iterable

from airflow_nova.providers.dialect.functions import (
    aggregates,
    arithmetic,
    arrays,
    binary,
    date_formats,
    dates,
    json,
    maps,
    mathematics,
    regex,
    strings,
)
from airflow_nova.providers.dialect.functions.signatures import Lambda, by_name, resolve
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.values import Value, fill, typed

_FAMILIES = (arithmetic, mathematics, strings, binary, regex, dates, date_formats, arrays, maps, json)

SCALARS = by_name(*(family.FUNCTIONS for family in _FAMILIES))
AGGREGATES = by_name(aggregates.FUNCTIONS)
WINDOW_FUNCTIONS = by_name(aggregates.WINDOW_FUNCTIONS)


def apply(name: str, arguments: Iterable[Value | Lambda]) -> Value:
    """Call a scalar function or an operator."""
    if name not in SCALARS:
        raise RefusedError(f"the function {name}")
    overload, values, result = resolve(name, SCALARS[name], list(arguments))
    outcome = overload.expand(values)
    if isinstance(outcome, Value):
        return outcome
    assert result, f"{name} has neither a result type nor a rule that gives one"
    return typed(fill(outcome, *values), result)
