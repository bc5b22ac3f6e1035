"""Who can be studied or scored at all, whatever a cohort's own rules say.

Cohorts and scoring requests both ask here. The steps read `index_date`, `birth_date` and
`death_date`, and an unknown date fails none of them.
"""

import datetime
from dataclasses import dataclass

import polars as pl

from phenotype_lib.criteria import Outcome

# Dates as day numbers, to which a window's ends can be added.
INDEX, BIRTH, DEATH = (
    pl.col(f"{name}_date").cast(pl.Int32) for name in ("index", "birth", "death")
)
ALIVE_AT_WINDOW = "alive when the outcome window opens"


@dataclass(frozen=True, eq=False)
class Step:
    text: str
    """Says who remains."""
    keeps: pl.Expr
    failure: pl.Expr | None = None
    """Says why one patient does not."""
    always_shown: bool = True
    """False if the attrition table has it only where it removes someone."""


def day_number(date: datetime.date | None) -> pl.Expr:
    return pl.lit(date, pl.Date).cast(pl.Int32)


def _step(text: str, failure: str, keeps: pl.Expr, *, always_shown: bool = True) -> Step:
    return Step(text, keeps.fill_null(True), pl.lit(failure), always_shown)


IN_LIFE = (
    _step(
        "born by the index date", "born after the index date", BIRTH <= INDEX, always_shown=False
    ),
    _step(
        "alive on the index date", "died before the index date", DEATH >= INDEX, always_shown=False
    ),
)
"""The days of birth and of death are both days of life."""


def at_entry(as_of: datetime.date | None, in_data: pl.Expr | bool = True) -> list[Step]:
    steps = list(IN_LIFE)
    if not as_of:
        return steps
    begun = (day_number(as_of) >= pl.coalesce(INDEX, BIRTH)).fill_null(True)
    what = pl.when(INDEX.is_null()).then(pl.lit("born")).otherwise(pl.lit("index date"))
    return [Step(f"in the data by {as_of}", begun & in_data, what + f" after {as_of}"), *steps]


def at_window(outcome: Outcome | None, as_of: datetime.date | None) -> list[Step]:
    """Whoever has died before a death outcome's window is neither a case nor a survivor."""
    if not (outcome and outcome.source == "death" and (days := outcome.days)):
        return []
    alive = (days[0] or 0) <= DEATH - INDEX
    if as_of:
        alive |= day_number(as_of) < DEATH
    return [_step(ALIVE_AT_WINDOW, "died before the outcome window opens", alive)]


def at_scoring(outcome: Outcome | None, as_of: datetime.date | None) -> list[Step]:
    if not as_of:
        return []
    today = day_number(as_of)
    steps = [_step(f"alive on {as_of}", f"not alive on {as_of}", today < DEATH)]
    if outcome and (days := outcome.days) and days[1] is not None:
        texts = f"outcome window open on {as_of}", f"outcome window closed by {as_of}"
        steps.append(_step(*texts, INDEX + days[1] >= today))
    return steps


def ineligible(outcome: Outcome | None, as_of: datetime.date | None) -> pl.Expr:
    """Why a patient cannot be scored for this outcome, or null."""
    steps = [*at_entry(as_of), *at_window(outcome, as_of), *at_scoring(outcome, as_of)]
    return pl.coalesce(pl.when(~step.keeps).then(step.failure) for step in steps)
