"""A literal in the units of a column's statistics. Only forms whose value is beyond doubt are read."""

from __future__ import annotations

import re
import uuid
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from pyiceberg import types as ice
from sqlglot import exp

_Type = exp.DataType.Type
_DAY = r"\d{4}-\d\d-\d\d"
_MOMENT = rf"(?P<moment>{_DAY}(?: \d\d:\d\d(?::\d\d(?:\.(?P<fraction>\d{{1,6}}))?)?)?)"
_FORMS = {
    _Type.DATE: rf"(?P<moment>{_DAY})",
    _Type.TIMESTAMP: _MOMENT,
    _Type.TIMESTAMPTZ: rf"{_MOMENT}(?: UTC|(?<=:\d\d) (?P<offset>[+-]\d\d:\d\d))?",
}
_DEFAULT_PRECISION = 3
_MICROSECOND = timedelta(microseconds=1)


def literal_value(node: exp.Expr, kind: ice.IcebergType) -> Fraction | bytes | None:
    """Floating point is left out, as statistics say nothing of NaN."""
    node = node.unnest()
    match kind:
        case ice.IntegerType() | ice.LongType():
            return _number(node, 0)
        case ice.DecimalType():
            return _number(node, kind.scale)
        case ice.DateType():
            return _since_epoch(node, timedelta(days=1))
        case ice.TimestampType() | ice.TimestamptzType():
            return _since_epoch(node, _MICROSECOND)
        case ice.StringType() if node.is_string and not re.search("[\ud800-\udfff]", node.name):
            return node.name.encode()
        case ice.UUIDType() if (cast := _cast_text(node)) and cast[0].this == _Type.UUID:
            is_plain = re.fullmatch(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}", cast[1])
            return uuid.UUID(cast[1]).bytes if is_plain else None
    return None


def _number(node: exp.Expr, scale: int) -> Fraction | None:
    sign, node = (-1, node.this) if isinstance(node, exp.Neg) else (1, node)
    if (
        isinstance(node, exp.Literal)
        and not node.is_string
        and re.fullmatch(r"[0-9]{1,18}(\.[0-9]{1,18})?", node.name)
    ):
        return sign * Fraction(node.name) * 10**scale
    return None


def _since_epoch(node: exp.Expr, unit: timedelta) -> Fraction | None:
    cast = _cast_text(node)
    match = cast and cast[0].this in _FORMS and re.fullmatch(_FORMS[cast[0].this], cast[1], re.ASCII)
    if not cast or not match:
        return None
    parts = match.groupdict("")
    precision = next((each.name for each in cast[0].expressions), str(_DEFAULT_PRECISION))
    if not precision.isdecimal() or len(parts.get("fraction", "")) > int(precision):
        # The cast would round it.
        return None
    try:
        moment = datetime.fromisoformat(parts["moment"] + parts.get("offset", ""))
    except ValueError:
        return None
    elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.fromtimestamp(0, UTC)
    return Fraction(elapsed // _MICROSECOND, unit // _MICROSECOND)


def _cast_text(node: exp.Expr) -> tuple[exp.DataType, str] | None:
    """`DATE '2025-05-06'` is parsed as a cast."""
    return (node.to, node.this.name) if type(node) is exp.Cast and node.this.is_string else None
