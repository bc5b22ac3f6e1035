"""Tests what the source said of single events."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenotype_lib.criteria import Between, OneOf
from phenotype_lib.criteria.events import NUMBERS
from phenotype_lib.engine.records import FAR, Records, Spans
from phenotype_lib.engine.timeline import Flags

_BOUNDS = {"least": np.greater_equal, "most": np.less_equal, "above": np.greater, "below": np.less}


def passes(test: Between | OneOf, records: Records, events: Spans) -> Flags:
    """What is unknown passes no test."""
    if isinstance(test, OneOf):
        listed = records.texts(test.field, events.row).is_in(list(test.values))
        return (listed != test.outside).fill_null(False).to_numpy()
    number, inside = _number(test.field, records, events), np.ones(len(events), np.bool_)
    for key, meets in _BOUNDS.items():
        if (bound := getattr(test, key)) is not None:
            inside &= meets(number, bound)
    return ~inside & ~np.isnan(number) if test.outside else inside


def _number(field: str, records: Records, events: Spans) -> NDArray[Any]:
    if field == "length":
        return np.where(events.end < FAR, events.end - events.start, np.nan)
    number, *limit = (records.numbers(column, events.row) for column in NUMBERS[field])
    if "_over_" in field:
        return number / np.where(limit[0] == 0, np.nan, limit[0])
    return number - limit[0] if limit else number
