"""Tests what the source said of single events."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phenotype_lib.core.units import converted, converts, is_same
from phenotype_lib.criteria import Between, Criterion, OneOf, counts_in
from phenotype_lib.criteria.events import NUMBERS
from phenotype_lib.engine.code_ids import CodeIds
from phenotype_lib.engine.day_keys import FAR
from phenotype_lib.engine.records import Records, Spans
from phenotype_lib.engine.timeline import Flags

_BOUNDS = {"least": np.greater_equal, "most": np.less_equal, "above": np.greater, "below": np.less}


def passes(test: Between | OneOf, records: Records, events: Spans) -> Flags:
    """What is unknown passes no test."""
    if isinstance(test, OneOf):
        listed = records.texts(test.field, events.row).is_in(list(test.values))
        return (listed != test.outside).fill_null(False).to_numpy()
    number = _number(test.field, records, events)
    if not test.unit:
        return _meets(number, test)
    units, passed = records.texts("unit", events.row), np.zeros(len(events), np.bool_)
    for unit in units.drop_nulls().unique():
        if bounds := _in_unit(test, unit):
            passed |= units.eq_missing(unit).to_numpy() & _meets(number, bounds)
    return passed


def incomparable(
    records: Records, code_ids: CodeIds, criterion: Criterion
) -> Counter[tuple[str, str | None]]:
    """How many values it cannot compare, by the units that it names and the value's own."""
    rows: dict[tuple[str, str | None], set[int]] = {}
    for events in {count.events for count in counts_in(criterion)}:
        for test in (each for each in events.where if isinstance(each, Between) and each.unit):
            found = records.rows_with(code_ids.of(events))
            found = found[~np.isnan(records.numbers("value", found))]
            units = records.texts("unit", found)
            named = " or ".join(str(each.unit) for each in (test, *test.otherwise))
            for unit in units.unique():
                if unit is None or not _in_unit(test, unit):
                    own = found[units.eq_missing(unit).to_numpy()]
                    rows.setdefault((named, unit), set()).update(own.tolist())
    return Counter({key: len(each) for key, each in rows.items()})


def _in_unit(test: Between, unit: str) -> Between | None:
    """The bounds given for this unit, or else the first that convert to it."""
    usable = [each for each in (test, *test.otherwise) if converts(str(each.unit), unit)]
    if not usable:
        return None
    best = max(usable, key=lambda each: is_same(str(each.unit), unit))
    given = {key: bound for key in _BOUNDS if (bound := getattr(best, key)) is not None}
    bounds: dict[str, Any] = {k: converted(v, str(best.unit), unit) for k, v in given.items()}
    return replace(best, **bounds)


def _meets(number: NDArray[Any], test: Between) -> Flags:
    inside = np.ones(len(number), np.bool_)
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
