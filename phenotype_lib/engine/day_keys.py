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


def stable_order(first: Integers, then: Integers) -> Integers:
    """The places that sort by two numbers. Where both fit into one integer with the place, NumPy
    sorts those in a third of the time.

    >>> stable_order(np.array([5, -1, 5, 5]), np.array([9, 9, 2, 9])).tolist()
    [1, 2, 0, 3]
    >>> stable_order(np.array([1 << 62, 0, 0]), np.array([0, 7, 3])).tolist()
    [2, 1, 0]
    """
    if not len(first):
        return np.arange(0)
    least = int(first.min()), int(then.min())
    width, bits = int(then.max()) - least[1] + 1, len(first).bit_length()
    if ((int(first.max()) - least[0] + 1) * width) << bits >= 1 << 63:
        return np.lexsort((then, first))
    packed = np.subtract(first, least[0], dtype=np.int64)
    packed *= width
    packed += then
    packed -= least[1]
    packed <<= bits
    packed |= np.arange(len(first))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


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
