"""Reads a value from each of many places in one buffer at once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Numbers = NDArray[Any]

# Room to read the widest fixed value at the last place, as happens where that value is NULL.
_PADDING = bytes(64)


class Buffer:
    def __init__(self, pieces: Iterable[bytes | memoryview]) -> None:
        self._data = b"".join([*pieces, _PADDING])
        self.bytes = np.frombuffer(self._data, np.uint8)
        self._words = np.ndarray(len(self._data) - 7, "<u8", self._data, strides=(1,))

    def little(self, at: Numbers, size: int) -> Numbers:
        """Little-endian integers. Those of 8 bytes come out signed."""
        return (self._words[at] & np.uint64(256**size - 1)).view(np.int64)

    def big(self, at: Numbers, size: int) -> Numbers:
        return (self._words[at].byteswap() >> np.uint64(64 - 8 * size)).view(np.int64)

    def matrix(self, at: Numbers, size: int) -> Numbers:
        """A row of `size` bytes for each place."""
        return self.bytes[np.minimum(at[:, None] + np.arange(size), len(self.bytes) - 1)]

    def cut(self, begins: Numbers, ends: Numbers, is_null: Numbers | None = None) -> pa.Array:
        """The spans must be in rising order."""
        offsets = np.zeros(2 * len(begins) + 1, np.int64)
        offsets[1::2], offsets[2::2] = begins, ends
        gaps_and_spans = pa.Array.from_buffers(
            pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(self._data)]
        )
        return gaps_and_spans.take(to_arrow(np.arange(1, len(offsets), 2), is_null))


def to_arrow(values: Numbers, is_null: Numbers | None = None) -> pa.Array:
    kind, data = pa.from_numpy_dtype(values.dtype), pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(kind, len(values), [_validity(is_null), data])


def from_matrix(matrix: Numbers, is_null: Numbers) -> pa.Array:
    """Each row of bytes as a value."""
    rows, width = matrix.shape
    offsets, data = np.arange(rows + 1) * width, np.ascontiguousarray(matrix)
    buffers = [_validity(is_null), pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), rows, buffers)


def _validity(is_null: Numbers | None) -> pa.Buffer | None:
    if is_null is None or not is_null.any():
        return None
    return pa.py_buffer(np.packbits(~is_null, bitorder="little"))
