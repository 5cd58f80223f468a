"""CAST, and the conversions that Trino makes by itself."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal

from airflow_nova.providers.dialect.clocks import instant, rounded_micros, wall_clock, zone_named, zone_of
from airflow_nova.providers.dialect.json_casts import reprinted, scalar_from_json, scalar_to_json
from airflow_nova.providers.dialect.refusals import RefusedError
from airflow_nova.providers.dialect.text_casts import LOCAL_TIMESTAMP, from_text, to_text
from airflow_nova.providers.dialect.types import (
    DATETIMES,
    FLOATS,
    INTEGER_DIGITS,
    NUMBERS,
    UNKNOWN,
    VARCHAR,
    Type,
    array,
    common_type,
)
from airflow_nova.providers.dialect.values import (
    Value,
    failing,
    field_of,
    fill,
    fresh_variables,
    pack,
    quote,
    refusing,
    typed,
)

JSON = Type("json")


def coerce(value: Value, target: Type) -> Value:
    """To a supertype of the value's type."""
    return value if value.type == target else cast(value, target)._replace(type=target)


def unify(values: Sequence[Value], where: str) -> list[Value]:
    target = common_type((value.type for value in values), where)
    return [coerce(value, target) for value in values]


def cast(value: Value, target: Type) -> Value:
    """The result has the type `target`, but for the time zone, which a cast keeps."""
    source = value.type
    if source == target:
        return value
    if source == UNKNOWN:
        return typed(value.sql, target)
    if source.parts and source.name == target.name and len(source.parts) == len(target.parts):
        return _cast_parts(value, target)
    if target == JSON:
        return _to_json(value)
    if target.name == "varchar":
        return _to_varchar(value, target)
    if source == JSON:
        return _from_json(value, target)
    if source.name == "varchar":
        return _from_varchar(value, target)
    if {source.name, target.name} <= {*NUMBERS, "boolean"}:
        return _number(value, target)
    return _datetime(value, target)


def _apply(template: str | None, value: Value, target: Type) -> Value:
    if template is None:
        raise RefusedError(f"a CAST from {value.type} to {target}")
    return typed(fill(template, value), target)


def _number(value: Value, target: Type) -> Value:
    source = value.type.name
    if isinstance(value.constant, Decimal) and target.name == "double":
        return typed(f"'{float(value.constant)!r}'", target, float(value.constant))
    if source == "decimal" and target.name == "double" and value.type.digits > 18 and value.type.scale:
        # Beyond 53 bits DuckDB adds two rounded parts, and would turn 19.99 into 19.990000000000002.
        exact = f"abs(CAST($0 AS DOUBLE)) < 9e{15 - value.type.scale}"
        return _apply(
            f"CASE WHEN {exact} THEN CAST($0 AS DOUBLE) ELSE CAST(CAST($0 AS VARCHAR) AS DOUBLE) END",
            value,
            target,
        )
    if target.name == "boolean":
        return _apply("$0 <> 0", value, target)
    if source in FLOATS and target.name in INTEGER_DIGITS:
        template = "round($0)"  # DuckDB's cast rounds half to even.
        if source == "real" or target.name != "bigint":
            template = refusing(
                template, "isnan($0) OR abs($0) >= 9e18", f"a CAST of NaN or a huge {source} to {target}"
            )
        return _apply(template, value, target)
    if source in FLOATS and target.name == "decimal":
        return _apply("CAST($0 AS VARCHAR)", value, target)  # Trino rounds the digits that it would print.
    if source == "double" and target.name == "real":
        return _apply("coalesce(TRY_CAST($0 AS REAL), sign($0) * CAST('inf' AS REAL))", value, target)
    keeps_value = source in INTEGER_DIGITS or target.scale >= value.type.scale
    return typed(value.sql, target, value.constant if keeps_value and source != "boolean" else None)


def _to_varchar(value: Value, target: Type) -> Value:
    source = value.type
    if source.name == "varchar":
        fits = target.size is None or (source.size is not None and source.size <= target.size)
        return value._replace(type=target) if fits else _apply(f"left($0, {target.size})", value, target)
    if source.name == "timestamptz":
        local = _to_varchar(wall_clock(value), VARCHAR)
        text = typed(f"{local.sql} || {quote(' ' + zone_of(source))}", target)
    else:
        text = _apply(scalar_from_json(target) if source == JSON else to_text(source), value, target)
    if target.size is None:
        return text
    if source == JSON or source.name in FLOATS:
        return _apply(
            refusing("$0", f"length($0) > {target.size}", f"a CAST of a longer {source} to {target}"),
            text,
            target,
        )
    return _apply(
        failing("$0", f"length($0) > {target.size}", f"{{}} does not fit in {target}.", "$0"), text, target
    )


def _from_varchar(value: Value, target: Type) -> Value:
    text = value.constant
    if text is not None and target.name in ("timestamp", "timestamptz"):
        zone = re.fullmatch(rf"(?P<local>{LOCAL_TIMESTAMP})(?P<zone>[A-Z+-]\S*)?\s*", text, re.ASCII)
        if zone and (zone["zone"] or target.name == "timestamptz"):
            name, local = zone_named(zone["zone"] or "UTC"), zone["local"].strip()
            moment = _from_varchar(Value(quote(local), VARCHAR, local), Type("timestamp", target.size))
            return _existing_instant(moment, name) if target.name == "timestamptz" else moment
    if text is not None and _reads_alike(text, target):
        return typed(value.sql, target)
    if target.name != "timestamptz":
        return _apply(from_text(target), value, target)
    local = _from_varchar(value, Type("timestamp", target.size))
    return _apply(from_text(target), value, replace(target, zone=None))._replace(wall_clock=local.sql)


def _existing_instant(local: Value, zone: str) -> Value:
    moment = instant(local, zone)
    if "/" not in zone:
        return moment
    template = failing("$0", "$1 <> $2", f"The clocks of {zone} skip {{}}.", "$1")
    return typed(fill(template, moment, local, wall_clock(moment)), moment.type)


def _reads_alike(text: str, target: Type) -> bool:
    """Literals in the plainest form skip the checks, which keeps long lists of them short."""
    day = r"[1-9]\d{3}-\d\d-\d\d"
    plain = {
        "date": day,
        "timestamp": (
            rf"{day}( "
            rf"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{{1,{target.digits or 1}}}){{0,{min(target.digits, 1)}}})?"
        ),
        "decimal": r"-?\d+(\.\d+)?",
        "double": r"-?\d+(\.\d+)?",
    } | dict.fromkeys(INTEGER_DIGITS, r"-?\d+")
    return target.name in plain and re.fullmatch(plain[target.name], text, re.ASCII) is not None


def _datetime(value: Value, target: Type) -> Value:
    source = value.type
    if source.name == target.name == "timestamptz":
        target = replace(target, zone=source.zone)
    elif source.name == "timestamptz":
        return cast(wall_clock(value), target)
    elif source.name in DATETIMES and target.name == "timestamptz":
        return instant(cast(value, Type("timestamp", target.size)), "UTC")
    pair = source.name, target.name
    if pair in (("date", "timestamp"), ("timestamp", "date")):
        return typed(value.sql, target)
    micros = rounded_micros("epoch_us($0)", target.digits)
    if pair == ("timestamp", "time"):  # Trino 434 is a second out on these.
        what = "a CAST to time of a fraction of a second before 1970"
        return _apply(
            refusing(f"make_timestamp({micros})", "epoch_us($0) % 1000000 < 0", what), value, target
        )
    rounding = {
        ("timestamp", "timestamp"): f"make_timestamp({micros})",
        ("timestamptz", "timestamptz"): f"make_timestamptz({micros})",
        ("time", "time"): f"make_timestamp({micros})",
    }
    return _apply(
        "$0" if pair in rounding and target.digits >= source.digits else rounding.get(pair), value, target
    )


def _each(values: Value, convert: Callable[[Value], Value]) -> Value:
    (element,) = fresh_variables([values.type.parts[0]])
    converted = convert(element)
    if converted.sql == element.sql:
        return Value(values.sql, array(converted.type))
    return Value(
        f"list_transform({values.sql}, lambda {element.sql}: {converted.sql})", array(converted.type)
    )


def _row(fields: list[Value], labels: tuple[str | None, ...]) -> Value:
    kind = Type("row", parts=tuple(field.type for field in fields), labels=labels)
    return Value(pack(kind, [field.sql for field in fields]), kind)


def _entries(value: Value) -> Value:
    entry = Type("row", parts=value.type.parts, labels=("key", "value"))
    return Value(f"map_entries({value.sql})", array(entry))


def _map_of(entries: Value) -> Value:
    return typed(f"map_from_entries({entries.sql})", Type("map", parts=entries.type.parts[0].parts))


def _cast_parts(value: Value, target: Type) -> Value:
    if target.name == "array":
        converted = _each(value, lambda element: cast(element, target.parts[0]))
        return typed(converted.sql, converted.type)
    if target.name == "map":
        return _map_of(cast(_entries(value), _entries(Value("", target)).type))
    (whole,) = fresh_variables([value.type])
    result = _row([cast(field_of(whole, i), part) for i, part in enumerate(target.parts)], target.labels)
    return _unless_null(value, whole, result)


def _unless_null(value: Value, variable: Value, result: Value) -> Value:
    body = f"CASE WHEN {variable.sql} IS NOT NULL THEN {result.sql} END"
    return typed(f"invoke(lambda {variable.sql}: {body}, {value.sql})", result.type)


def _to_json(value: Value) -> Value:
    def member(inner: Value) -> str:
        return f"coalesce({cast(inner, JSON).sql}, 'null')"

    def joined(members: Value, brackets: str) -> Value:
        return typed(f"'{brackets[0]}' || array_to_string({members.sql}, ',') || '{brackets[1]}'", JSON)

    def pair(entry: Value) -> Value:
        return Value(f"{member(field_of(entry, 0))} || ':' || {member(field_of(entry, 1))}", JSON)

    source = value.type
    if source.name == "array":
        return joined(_each(value, lambda element: Value(member(element), JSON)), "[]")
    if source.name == "map" and source.parts[0].name in ("varchar", "unknown", *INTEGER_DIGITS):
        entries = _entries(cast(value, Type("map", parts=(VARCHAR, source.parts[1]))))
        return joined(_each(entries._replace(sql=f"list_sort({entries.sql})"), pair), "{}")
    if source.name == "row" and all(source.labels):
        (whole,) = fresh_variables([source])
        names = [member(Value(quote(str(label)), VARCHAR, label)) for label in source.labels]
        members = [f"{name} || ':' || {member(field_of(whole, i))}" for i, name in enumerate(names)]
        return _unless_null(value, whole, joined(Value(f"[{', '.join(members)}]", array(JSON)), "{}"))
    return _apply(scalar_to_json(source), value, JSON)


def _from_json(value: Value, target: Type) -> Value:
    def expecting(start: str, template: str) -> str:
        return failing(
            template, f"$0[1] NOT IN ('{start}', 'n')", f"Cannot cast the JSON {{}} to {target.name}.", "$0"
        )

    def members(path: str) -> str:
        found = f"CAST(json_extract($0, '{path}') AS VARCHAR[])"
        return f"list_transform({found}, lambda @m: {reprinted('@m')})" if target.holds("json") else found

    as_map = expecting("{", f"CASE WHEN $0 <> 'null' THEN map(json_keys($0), {members('$.*')}) END")
    if target.name == "array":
        elements = _apply(
            expecting("[", f"CASE WHEN $0 <> 'null' THEN {members('$[*]')} END"), value, array(JSON)
        )
        return cast(elements, target)
    if target.name == "map" and target.parts[0].name in ("varchar", *INTEGER_DIGITS):
        return cast(_apply(as_map, value, Type("map", parts=(VARCHAR, JSON))), target)
    if target.name == "row" and all(target.labels):
        entries = "list_transform(map_entries($0), lambda @e: {'key': lower(@e.key), 'value': @e.value})"
        objects = _apply(refusing("$0", "$0[1] = '['", "a CAST of a JSON array to a row"), value, JSON)
        by_name = _apply(as_map, objects, Type("map", parts=(VARCHAR, JSON)))
        (whole,) = fresh_variables([by_name.type])
        fields = [Value(f"{whole.sql}[{quote(str(label))}]", JSON) for label in target.labels]
        result = _row(list(map(cast, fields, target.parts)), target.labels)
        return _unless_null(_apply(f"map_from_entries({entries})", by_name, by_name.type), whole, result)
    return _apply(scalar_from_json(target), value, target)
