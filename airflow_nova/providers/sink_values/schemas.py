"""An Arrow schema as text, to be stored."""

from base64 import b64decode, b64encode

import pyarrow as pa


def packed(schema: pa.Schema) -> str:
    return b64encode(schema.serialize()).decode()


def unpacked(text: str) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(b64decode(text)))
