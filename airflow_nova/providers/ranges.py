"""Which values of a column lie in a cursor's range."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from airflow_nova.providers.source import Bound, Range


def in_range(values: pa.Array, within: Range) -> pa.Array:
    inside = values.is_valid()
    for compare, end in ((pc.greater_equal, within.low), (pc.less, within.high)):
        if end is not None:
            inside = pc.and_(inside, compare(values, _scalar(end, values.type)))
    return pc.if_else(values.is_null(), within.or_null, inside)


def _scalar(end: Bound, kind: pa.DataType) -> pa.Scalar:
    if not isinstance(end, int):
        return pa.scalar(end, kind)
    # Not in the column's own type, past whose greatest value an end may lie.
    return pa.scalar(end if -(2**63) <= end < 2**63 and not pa.types.is_decimal(kind) else Decimal(end))
