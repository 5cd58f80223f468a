"""Forms that are written like calls but take any types, or do not evaluate all of their arguments."""

from collections.abc import Callable

from airflow_nova.errors import SqlError
from airflow_nova.providers.dialect import literals
from airflow_nova.providers.dialect.casts import cast, coerce, unify
from airflow_nova.providers.dialect.comparisons import compare
from airflow_nova.providers.dialect.text_casts import if_readable
from airflow_nova.providers.dialect.types import BOOLEAN, UNKNOWN, VARCHAR, Type, array, row
from airflow_nova.providers.dialect.values import Value, fill, fresh_variables, pack, through_variables, typed


def make_array(elements: list[Value]) -> Value:
    elements = unify(elements, "An ARRAY")
    return typed(
        f"[{', '.join(element.sql for element in elements)}]",
        array(elements[0].type if elements else UNKNOWN),
    )


def make_row(fields: list[Value]) -> Value:
    if not fields:
        raise SqlError("A row needs at least one field.")
    kind = row(field.type for field in fields)
    return typed(pack(kind, [field.sql for field in fields]), kind)


def case(conditions: list[str], results: list[Value], subject: str = "") -> Value:
    """The last of the results is for ELSE."""
    *chosen, otherwise = unify(results, "The results of CASE or IF")
    branches = " ".join(f"WHEN {when} THEN {then.sql}" for when, then in zip(conditions, chosen, strict=True))
    return typed(f"CASE {subject} {branches} ELSE {otherwise.sql} END", otherwise.type)


def try_cast(value: Value, target: Type) -> Value:
    """NULL if the cast fails; an error in the value itself stays an error."""
    if value.type.name == "varchar":
        value = Value(fill(if_readable(target), value), value.type)
    (variable,) = fresh_variables([value.type])
    result = cast(variable, target)

    def tried(sql: str) -> str:
        return f"invoke(lambda {variable.sql}: TRY({sql}), {value.sql})"

    return Value(tried(result.sql), result.type, wall_clock=result.wall_clock and tried(result.wall_clock))


def _if(condition: Value, then: Value, otherwise: Value | None = None) -> Value:
    if condition.type not in (BOOLEAN, UNKNOWN):
        raise SqlError(f"IF needs a boolean, and found {condition.type}.")
    return case([coerce(condition, BOOLEAN).sql], [then, otherwise or typed("NULL", UNKNOWN)])


def _coalesce(*values: Value) -> Value:
    options = unify(values, "COALESCE")
    return typed(f"coalesce({', '.join(option.sql for option in options)})", options[0].type)


def _nullif(value: Value, other: Value) -> Value:
    sql = through_variables(
        lambda a, b: f"CASE WHEN {compare('=', a, b).sql} THEN NULL ELSE {a.sql} END", value, other
    )
    return typed(sql, value.type)


def _try(value: Value) -> Value:
    return Value(f"TRY({value.sql})", value.type, wall_clock=value.wall_clock and f"TRY({value.wall_clock})")


_MANY = 1000

SPECIAL_FORMS: dict[str, tuple[range, Callable[..., Value]]] = {
    "coalesce": (range(2, _MANY), _coalesce),
    "if": (range(2, 4), _if),
    "nullif": (range(2, 3), _nullif),
    "row": (range(1, _MANY), lambda *fields: make_row(list(fields))),
    "try": (range(1, 2), _try),
    "typeof": (range(1, 2), lambda value: coerce(literals.string(str(value.type)), VARCHAR)),
}
"""How many arguments each takes, and its rule."""
