"""A cohort's outcome per 1,000 person-years, by calendar year, age and sex."""

from collections.abc import Iterator, Sequence
from typing import NotRequired

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import ROUNDING, Gate
from phenotype_lib.criteria.wording import days_text
from phenotype_lib.models.coverage_checks import OUTDATED
from phenotype_lib.models.groups import UNKNOWN
from phenotype_lib.study_tables import printing
from phenotype_lib.study_tables.person_time import cut, time_at_risk
from phenotype_lib.study_tables.printing import (
    DASH,
    StudyTable,
    TextTable,
    count_text,
    decimal_text,
)
from phenotype_lib.workspace import Workspace

STRATA = ("year", "age", "sex")
DAYS_IN_YEAR, PER = 365.25, 1000


class Rate(TypedDict):
    """Of one stratum, whose `year`, `age` and `sex` it has. A hidden figure is None."""

    year: NotRequired[str]
    age: NotRequired[str]
    sex: NotRequired[str]
    patients: Counted | None
    events: Counted | None
    person_years: float | None
    rate: float | None
    lower: float | None
    upper: float | None


class Incidence(TypedDict):
    cohort: str
    repeats: bool
    rows: list[Rate]
    """The first is of everyone."""
    notes: list[str]


def incidence(
    workspace: Workspace, cohort: str, *, gate: Gate, by: Sequence[str] | None = None
) -> Incidence:
    """Already gated. `by` crosses some of year, age and sex; by default each stands alone."""
    if unknown := [name for name in by or () if name not in STRATA]:
        raise PhenoloopError(f"Incidence goes by year, age or sex, and not by {unknown[0]!r}.")
    built = open_cohort(workspace, cohort)
    if built.outdated:
        raise PhenoloopError(OUTDATED)
    pieces = cut(time_at_risk(built))
    if pieces.is_empty():
        raise PhenoloopError(f"Nobody in {built.name!r} is followed into the outcome's window.")
    known = [name for name in STRATA if name == "year" or (pieces[name] != UNKNOWN).any()]
    groupings = [[name for name in STRATA if name in by]] if by else [[name] for name in known]
    rows = list(_rates(pieces, [], gate))
    events = (pieces.group_by(keys).agg(pl.sum("events"))["events"].to_list() for keys in groupings)
    # The number of strata would count a few patients.
    if rows[0]["patients"] is not None and not gate.gives_away(*events):
        rows += [rate for keys in groupings for rate in _rates(pieces, keys, gate)]
    days = built.spec.outcome and built.spec.outcome.days
    notes = [
        f"Time at risk is {days_text(days) if days else 'that of the label file'}, and ends with "
        "the outcome, at death, or when follow-up does. Age and year are those of each day.",
        "Intervals are exact Poisson ones"
        + " that allow for the rounding" * (not gate.is_exact)
        + ", widened where a patient's events go together. Days in several episodes count once"
        * built.repeats
        + ".",
        *printing.gate_notes(gate),
    ]
    return Incidence(cohort=built.name, repeats=built.repeats, rows=rows, notes=notes)


def _rates(pieces: pl.DataFrame, keys: list[str], gate: Gate) -> Iterator[Rate]:
    days, events = pl.col("days"), pl.col("events")
    figures = {
        "patients": pl.len(),
        "cases": (events > 0).sum(),
        "events": events.sum(),
        "days": days.sum(),
        "variance": ((events - days * events.sum() / days.sum()) ** 2).sum(),
    }
    each = pieces.group_by("owner", *keys).agg(days.sum(), events.sum())
    strata = each.group_by(keys).agg(**figures).sort(keys) if keys else each.select(**figures)
    for row in strata.iter_rows(named=True):
        counts = row["patients"], row["cases"], row["events"], row["days"]
        rate = _rate(*counts, row["variance"], gate)
        yield {**{key: str(row[key]) for key in keys}, **rate}  # type: ignore[typeddict-item]


def _rate(patients: int, cases: int, events: int, days: int, variance: float, gate: Gate) -> Rate:
    """`variance` is that of the number of events, with each patient's taken together."""
    rate = Rate(
        patients=gate.count(patients),
        events=None,
        person_years=None,
        rate=None,
        lower=None,
        upper=None,
    )
    if gate.hides(patients):
        return rate
    years, slack = _rounded_time(days / DAYS_IN_YEAR, patients, gate)
    rate["person_years"] = years
    rate["events"] = shown = None if gate.hides(cases) else gate.count(events)
    if shown is None:
        return rate
    effect = gate.figure(max(variance / events, 1.0)) or 1.0 if events > cases else 1.0
    # The interval holds that of every count and time that would be shown alike.
    least, most = gate.span(events)
    lower = poisson_interval(least / effect)[0] * effect * PER / (years + slack)
    upper = poisson_interval(most / effect)[1] * effect * PER / (years - slack)
    return rate | {"rate": shown * PER / years, "lower": lower, "upper": upper}


def _rounded_time(years: float, patients: int, gate: Gate) -> tuple[float, float]:
    """To about ten patients' time, and by how much that may be off. Where all are followed alike,
    the exact time would count them."""
    if gate.is_exact:
        return years, 0.0
    step = float(f"{ROUNDING * years / patients:.1g}")
    return round(max(round(years / step), 1) * step, 6), step / 2


def poisson_interval(events: float) -> tuple[float, float]:
    """Garwood's exact 95% interval for the expected number.

    >>> [round(end, 3) for end in poisson_interval(0)]
    [0.0, 3.689]
    """
    from scipy.special import gammaincinv

    lower = float(gammaincinv(events, 0.025)) if events else 0.0
    return lower, float(gammaincinv(events + 1, 0.975))


def print_incidence(table: Incidence, gate: Gate) -> StudyTable:
    def line(row: Rate) -> list[str]:
        stratum = {key: str(value) for key, value in row.items() if key in STRATA}
        years, rate = row["person_years"], row["rate"]
        digits = 3 if rate and rate < 1 else 1
        ends = " to ".join(decimal_text(end, digits) for end in (row["lower"], row["upper"]))
        return [
            ", ".join(stratum).capitalize() or "All",
            ", ".join(stratum.values()),
            count_text(row["patients"], gate),
            decimal_text(years, 2 if years and years < 10 else 1),
            count_text(row["events"], gate, repeats=table["repeats"]),
            decimal_text(rate, digits),
            DASH if rate is None else ends,
        ]

    sheet = TextTable(
        title=f"Incidence: {table['cohort']}",
        header=[
            "By",
            "Group",
            "Patients",
            "Person-years",
            "Events",
            "Per 1,000 person-years",
            "95% interval",
        ],
        rows=list(map(line, table["rows"])),
        notes=table["notes"],
    )
    schema = pl.Schema(
        {
            **dict.fromkeys(STRATA, pl.String()),
            **dict.fromkeys(("patients", "events"), pl.Int64()),
            **dict.fromkeys(("person_years", "rate", "lower", "upper"), pl.Float64()),
        }
    )
    return StudyTable(sheet, pl.DataFrame(table["rows"], schema))
