"""The `logical_type` of a source's column, for one that follows from its Arrow type."""

import pyarrow as pa

_LOGICAL_TYPES = {
    pa.bool_(): "bool",
    pa.int32(): "int32",
    pa.int64(): "int64",
    pa.float32(): "float32",
    pa.float64(): "float64",
    pa.date32(): "date",
    pa.time64("us"): "time",
    pa.timestamp("us"): "timestamp",
    pa.timestamp("us", "UTC"): "timestamptz",
    pa.large_binary(): "bytes",
}


def logical_type(kind: pa.DataType) -> str:
    if pa.types.is_decimal(kind):
        return "decimal" if kind.scale else "int64"
    return _LOGICAL_TYPES.get(kind, "string")
