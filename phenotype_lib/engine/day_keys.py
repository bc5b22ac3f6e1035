"""Array arithmetic for finding a patient's days in sorted order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer]

FAR = 1 << 22
"""More days than lie between 1970 and any date."""


def keys_of(patient: Integers, day: Any) -> Integers:
    """Numbers that sort as patient and day do."""
    keys = np.left_shift(patient, 23, dtype=np.int64)
    keys += np.clip(day, -FAR, FAR - 1)
    keys += FAR
    return keys


def numbers_in(starts: Integers, stops: Integers) -> Integers:
    sizes = np.maximum(stops - starts, 0)
    numbers = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
    numbers += np.arange(len(numbers))
    return numbers


def ranges(starts: Integers, stops: Integers) -> tuple[Integers, Integers]:
    """Every number of some ranges, and the range that it is from.

    >>> [part.tolist() for part in ranges(np.array([4, 0, 7]), np.array([6, 0, 8]))]
    [[4, 5, 7], [0, 0, 2]]
    """
    sizes = np.maximum(stops - starts, 0)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return np.arange(len(owner)) + (starts - (sizes.cumsum() - sizes)).take(owner), owner
