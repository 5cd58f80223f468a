"""Reads the fields of one event, front to back."""

from __future__ import annotations

_PACKED_SIZES = {252: 2, 253: 3, 254: 8}


class Fields:
    def __init__(self, data: bytes, at: int = 0) -> None:
        self._data, self.at = data, at

    def __bool__(self) -> bool:
        return self.at < len(self._data)

    def take(self, size: int) -> bytes:
        self.at += size
        return self._data[self.at - size : self.at]

    def number(self, size: int = 1) -> int:
        return int.from_bytes(self.take(size), "little")

    def packed(self) -> int:
        """A number whose first byte says how long it is."""
        first = self.number()
        return self.number(_PACKED_SIZES[first]) if first in _PACKED_SIZES else first

    def string(self) -> bytes:
        return self.take(self.packed())

    def rest(self) -> bytes:
        return self.take(len(self._data) - self.at)
