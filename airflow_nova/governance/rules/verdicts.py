"""Which rows are rejected, and why. A row keeps the first reason that it is given."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airflow_nova.governance.rules.masks import Mask

UNPROCESSABLE = "the rule could not process this value"


class Reason(NamedTuple):
    rule: str
    message: str
    element: str | None = None


class Verdicts:
    def __init__(self, rows: int) -> None:
        self.codes: NDArray[np.int32] = np.zeros(rows, np.int32)
        """0 for a valid row, and else its place in `reasons`, from 1."""
        self.reasons: list[Reason] = []

    @property
    def rejected(self) -> Mask:
        return self.codes > 0

    def reject(self, mask: Mask, reason: Reason) -> None:
        self.adopt(mask, [reason])

    def adopt(self, codes: NDArray[np.int32] | Mask, reasons: Sequence[Reason]) -> None:
        """`codes` are places in these other reasons."""
        if reasons and codes.any():
            rows = np.flatnonzero(codes)
            rows = rows[self.codes[rows] == 0]
            self.codes[rows] = codes[rows].astype(np.int32) + len(self.reasons)
            self.reasons += reasons
