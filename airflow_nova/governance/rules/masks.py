"""Row masks as numpy arrays, which have no third state and combine cheaply."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def is_true(values: pa.Array) -> Mask:
    mask: Mask = (values.fill_null(False) if values.null_count else values).to_numpy(zero_copy_only=False)
    return mask


def is_null(values: pa.Array) -> Mask:
    return is_true(values.is_null()) if values.null_count else np.zeros(len(values), bool)


def blanked(values: pa.Array, mask: Mask) -> pa.Array:
    """NULL where the mask is set."""
    return values.take(pa.array(np.arange(len(values)), mask=mask)) if mask.any() else values
