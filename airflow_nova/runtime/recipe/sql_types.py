"""Arrow's types as SQL names them."""

import pyarrow as pa

from airflow_nova.providers.files.column_types import type_name
from airflow_nova.resources.names import quote_identifier

_OTHERS = {
    pa.int8(): "tinyint",
    pa.int16(): "smallint",
    pa.large_string(): "varchar",
    pa.binary(): "varbinary",
    pa.large_binary(): "varbinary",
}


def sql_type(kind: pa.DataType) -> str:
    if isinstance(kind, pa.UuidType):
        return "uuid"
    if pa.types.is_map(kind):
        return f"map({sql_type(kind.key_type)}, {sql_type(kind.item_type)})"
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return f"array({sql_type(kind.value_type)})"
    if pa.types.is_struct(kind):
        return f"row({', '.join(f'{quote_identifier(f.name)} {sql_type(f.type)}' for f in kind)})"
    if isinstance(kind, pa.BaseExtensionType):
        return sql_type(kind.storage_type)
    return _OTHERS.get(kind) or type_name(kind)
