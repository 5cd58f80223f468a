"""Spells many numbers at once, each as a row of characters."""

from __future__ import annotations

import numpy as np

from airflow_nova.providers.mysql.binlog.table_maps import digit_groups
from airflow_nova.providers.mysql.buffers import Numbers


def spelt(*parts: str | tuple[Numbers, int]) -> Numbers:
    """Each part is one character, or numbers and how many digits they take."""
    rows = next(len(part[0]) for part in parts if isinstance(part, tuple))
    text = np.empty((sum(1 if isinstance(part, str) else part[1] for part in parts), rows), np.uint8)
    at = len(text)
    for part in reversed(parts):
        if isinstance(part, str):
            at -= 1
            text[at] = ord(part)
            continue
        values = part[0].astype(np.uint32)
        for _ in range(part[1]):
            at -= 1
            tens = values // 10
            text[at], values = values - tens * 10 + ord("0"), tens
    return text.T


def decimal_text(stored: Numbers, precision: int, scale: int) -> Numbers:
    """With a sign and leading zeros. The first bit is the sign; a negative number has all bits inverted."""
    is_negative = stored[:, 0] < 0x80
    stored = np.where(is_negative[:, None], ~stored, stored)
    stored[:, 0] ^= 0x80
    before, after = digit_groups(precision, scale)
    numbers: list[tuple[Numbers, int]] = []
    at = 0
    for digits, size in before + after:
        numbers.append((stored[:, at : at + size] @ 256 ** np.arange(size)[::-1], digits))
        at += size
    text = spelt("+", "0", *numbers[: len(before)], *"." * bool(after), *numbers[len(before) :])
    text[is_negative, 0] = ord("-")
    return text
