"""Says which definitions hold for which members. Every step of the product asks here."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from phenotype_lib.codes import expand
from phenotype_lib.errors import PhenoloopError
from phenotype_lib.features.conditions import Age, Condition, Count, Group, Sex, counts_in, within
from phenotype_lib.features.definitions import Definition, condition_of
from phenotype_lib.features.tally import PRESENCE, Tally
from phenotype_lib.features.timeline import Flags, Integers, Timeline
from phenotype_lib.features.windows import ALWAYS, Days

Events = pl.LazyFrame | pl.DataFrame | Timeline
"""A timeline must be that of the same members, inside the evaluator's `days`."""


class CodeIds:
    """Finds a count's codes among a dataset's."""

    def __init__(self, codes: pl.DataFrame) -> None:
        self.ids: dict[str, int] = dict(codes.select("code", "code_id").iter_rows())

    def of(self, count: Count) -> list[int]:
        matched = expand(count.patterns, self.ids).codes if count.patterns else ()
        return sorted({self.ids[code] for code in (*count.codes, *matched) if code in self.ids})


class Evaluator:
    """Evaluates named definitions over one shard at a time. It pickles.

    `codes` has `code_id` and `code`. No definition sees an event outside `days`, whatever its
    own window. Events have `patient`, `code_id`, `date` and `count`, in any order, and only those
    with `code_ids` are needed. Members have `patient`, `index_date`, `age` and `sex`.
    """

    def __init__(
        self, definitions: Mapping[str, Definition], codes: pl.DataFrame, days: Days = ALWAYS
    ) -> None:
        self.names, self.days = list(definitions), days
        self._conditions = [within(condition_of(each), days) for each in definitions.values()]
        known = CodeIds(codes)
        self._ids = {
            count: known.of(count) for each in self._conditions for count in counts_in(each)
        }
        self.code_ids = sorted({code for ids in self._ids.values() for code in ids})

    def holds(self, events: Events, members: pl.DataFrame) -> Flags:
        """Members × definitions."""
        tallied = self._tally(events, members)
        flags = np.empty((len(self.names), members.height), np.bool_)
        for number, condition in enumerate(self._conditions):
            flags[number] = _holds(condition, tallied, members)
        return flags.T

    def _tally(self, events: Events, members: pl.DataFrame) -> dict[Count, Integers]:
        self._require_index(members)
        timeline = (
            events if isinstance(events, Timeline) else Timeline.of(events, members, self.days)
        )
        passes: dict[tuple[Days, str], list[Count]] = {}
        for count in self._ids:
            unit = count.unit if timeline.dated else "events"
            if count.least <= 1 and count.most in (None, 0):
                unit = PRESENCE
            passes.setdefault((count.days, unit), []).append(count)
        tallied: dict[Count, Integers] = {}
        for (days, unit), counts in passes.items():
            narrower = ALWAYS if days == self.days else days
            tally = Tally([self._ids[count] for count in counts], unit, narrower)
            tallied.update(zip(counts, tally(timeline, members.height), strict=True))
        return tallied

    def _require_index(self, members: pl.DataFrame) -> None:
        if not members["index_date"].has_nulls():
            return
        for name, condition in zip(self.names, self._conditions, strict=True):
            if any(count.days != ALWAYS for count in counts_in(condition)):
                raise PhenoloopError(
                    f"{name!r} has a time window, and these patients have no index date to count "
                    "it from. Use a cohort with an `index`, such as {date: 2020-01-01}."
                )


def _holds(condition: Condition, tallied: dict[Count, Integers], members: pl.DataFrame) -> Flags:
    match condition:
        case Count(least=least, most=most):
            count = tallied[condition]
            return count >= least if most is None else (count >= least) & (count <= most)
        case Age(least, most):
            fits = members["age"].is_between(
                -np.inf if least is None else least, np.inf if most is None else most
            )
            return fits.fill_null(False).to_numpy()
        case Sex(sex):
            return members["sex"].cast(pl.String).eq_missing(sex).to_numpy()
        case Group(needs, parts):
            met = np.array([_holds(part, tallied, members) for part in parts])
            if needs == "all":
                return np.logical_and.reduce(met)
            return np.logical_or.reduce(met) ^ (needs == "none")
