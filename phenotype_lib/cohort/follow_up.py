"""For how many days each member is followed for the outcome, and what ends that."""

import numpy as np
import polars as pl

from phenotype_lib.cohort.eligibility import DEATH, INDEX, day_number
from phenotype_lib.cohort.records import ShardRecords
from phenotype_lib.cohort.selection import END, with_observation
from phenotype_lib.criteria import Outcome, Phenotype, counts_in
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.day_keys import FAR, keys_of, ranges
from phenotype_lib.engine.matching import Visible

CENSORED, OUTCOME, COMPETING_DEATH = range(3)
"""The values of `event`."""
COLUMNS = ("follow_up_days", "event")


def follow_up(members: pl.DataFrame, records: ShardRecords, outcome: Outcome) -> pl.DataFrame:
    """`COLUMNS` for one shard's members. Days count from the index.

    On one day, the outcome comes before death, and both before censoring.
    """
    assert outcome.days
    opens, closes = outcome.days
    deaths = records.people.select("patient", "death_date")
    table = members.select("patient", "index_date", *{"exit_date"} & {*members.columns})
    table = table.join(deaths, on="patient", how="left", maintain_order="left")
    ends = [INDEX + pl.lit(closes, pl.Int32), day_number(records.dataset.data_end)]
    if outcome.follow_up not in ("data_end", "ignore"):
        table = with_observation(table, records)
        ends.append(END)
    if "exit_date" in table.columns:
        ends.append(pl.col("exit_date").cast(pl.Int32))
    end = pl.min_horizontal(*ends, DEATH)
    day: pl.Expr = pl.when((opens or 0) <= DEATH - INDEX).then(DEATH)
    if outcome.match:
        day = pl.lit(_first_days(members, records, outcome.match, opens or 0, closes))
    event = pl.when(day <= end).then(OUTCOME).when(end == DEATH).then(COMPETING_DEATH)
    return table.select(
        follow_up_days=(pl.min_horizontal(day, end) - INDEX).clip(0).cast(pl.Int32),
        event=event.otherwise(CENSORED).cast(pl.Int8),
    )


def _first_days(
    members: pl.DataFrame, records: ShardRecords, match: Phenotype, opens: int, closes: int | None
) -> pl.Series:
    """The first day by which the window's events so far meet `match`, or `FAR`."""
    evaluator = Evaluator({"outcome": match}, records.needs.known)
    matcher, anchors, _ = evaluator.matching(records.records, members)
    first = anchors.start + opens
    last = np.full_like(first, FAR) if closes is None else anchors.start + closes
    days = np.full(len(anchors), FAR, np.int32)
    for count in counts_in(match):
        events = matcher.candidates(count.events)
        places, owner = ranges(
            np.searchsorted(events.keys, keys_of(anchors.patient, first)),
            np.searchsorted(events.keys, keys_of(anchors.patient, last), "right"),
        )
        day = events.start.take(places)
        met = matcher.holds(match, anchors[owner], Visible(first.take(owner), day))
        np.minimum.at(days, owner[met], day[met])
    return pl.Series(days)
