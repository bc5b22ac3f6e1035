"""Counts a period's codes, and the patients whom the definitions find in it."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from phenotype_lib.cohort.counts import count_codes
from phenotype_lib.cohort.records import require_answerable
from phenotype_lib.core.executor import Executor
from phenotype_lib.diagnostics.periods import LAST_DAYS, Periods
from phenotype_lib.diagnostics.population import DatasetPatients
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.timeline import Integers, Timeline
from phenotype_lib.library import Entry

SPELL_DAYS = 30
"""A patient's events of one code within this many days are one chance to see it."""


@dataclass(frozen=True)
class CodeCounts:
    codes: pl.DataFrame
    """Each `code` with its `patients`, its `events`, the `last_events` of the last days and, if a
    definition lists it, its `spells`."""
    patients: int
    found: Mapping[str, int]
    """Of `patients`, by the definition's reference. Both sides count these over equal periods."""

    @cached_property
    def code_patients(self) -> dict[str, int]:
        return dict(self.codes["code", "patients"].iter_rows())


def count_both_periods(
    periods: Periods | None, newer: DatasetPatients, entries: Sequence[Entry], executor: Executor
) -> list[CodeCounts]:
    """Before and after. With nothing to compare, both are of `newer`."""
    if periods is None:
        return [_count_period(newer, newer, entries, executor)] * 2
    alike = periods.alike()
    pairs = ((periods.before, alike.before), (periods.after, alike.after))
    return [_count_period(whole, lately, entries, executor) for whole, lately in pairs]


def _count_period(
    whole: DatasetPatients, lately: DatasetPatients, entries: Sequence[Entry], executor: Executor
) -> CodeCounts:
    require_answerable(((e.ref, e.phenotype) for e in entries), whole.dataset, None)
    codings = whole.dataset.codings
    evaluator = Evaluator({entry.ref: entry.phenotype for entry in entries}, codings.names)
    listed = pl.col("code").is_in([code for entry in entries for code in entry.codes])
    named = (codings.shown, codings.listable.filter(listed))
    numbered = pl.concat(rows.select("code_id", "code") for rows in named).unique()
    codes = numbered.select(pl.col("code").unique().sort()).with_row_index("number")
    numbers = numbered.join(codes, on="code").drop("code")
    step = partial(_count, whole, lately, evaluator, numbers, codes.height)
    parts = executor.map(step, range(whole.dataset.shards), "Comparing")
    table, patients, found = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
    counts = pl.DataFrame(table, ["patients", "events", "last_events", "spells"], orient="col")
    used = counts.with_columns(codes["code"]).filter(pl.col("events") > 0)
    return CodeCounts(used, int(patients), dict(zip(evaluator.names, found.tolist(), strict=True)))


def _count(
    whole: DatasetPatients,
    lately: DatasetPatients,
    evaluator: Evaluator,
    numbers: pl.DataFrame,
    width: int,
    shard: int,
) -> tuple[Integers, int, Integers]:
    """`numbers` has each `code_id` with the `number` of each code under which it is counted."""
    stored = whole.events(shard).collect()
    listed = stored.filter(pl.col("code_id").is_in(evaluator.code_ids))
    events, own = (
        rows.join(numbers, on="code_id", maintain_order="left").with_columns(code_id="number")
        for rows in (stored, listed)
    )
    end = whole.period[1] if whole.period else datetime.date(1970, 1, 1)
    seen = Timeline.of(events, whole.dataset.patients(shard).with_columns(index_date=end))
    spells = own.select("code_id", "patient", pl.col("date").to_physical() // SPELL_DAYS)
    tallied = (
        count_codes(seen)["code_id"].to_numpy(),
        seen.code,
        seen.code[seen.day > -LAST_DAYS],
        spells.unique()["code_id"].to_numpy(),
    )
    members = lately.members(shard)
    read = (
        lately.during(listed.lazy())
        if evaluator.is_plain
        else lately.records(shard, evaluator.needs)
    )
    found = evaluator.holds(read, members).sum(axis=0)
    return np.array([np.bincount(ids, minlength=width) for ids in tallied]), members.height, found
