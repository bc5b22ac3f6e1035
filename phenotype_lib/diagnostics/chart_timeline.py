"""One patient's record as a reviewer sees it. Nothing here asks whether a definition holds."""

import datetime
from typing import cast

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.cohort.events import ShardEvents
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.dataset import Dataset
from phenotype_lib.dataset.layout import PATIENTS
from phenotype_lib.engine.as_of import deaths_known_by
from phenotype_lib.vocabulary import Vocabulary

CLOSEST_CODES, MOST_EVENTS = 8, 5000
_DETAILS = ("end", "supply", "value", "unit", "low", "high", "result", "position", "visit_type")


class ChartView(TypedDict):
    """What is the same for all of a review's charts."""

    codes: list[str]
    """From the closest to the definition down."""
    until: str | None
    days: list[int | None] | None
    """The feature window, where the charts have an index date."""


class ChartEvent(TypedDict):
    date: str | None
    code: str
    name: str | None
    count: Counted
    closest: bool
    end: str | None
    supply: Number | None
    value: float | None
    unit: str | None
    low: float | None
    high: float | None
    result: str | None
    position: Number | None
    visit_type: str | None


class PatientTimeline(TypedDict):
    patient_id: str
    birth_date: str | None
    sex: str | None
    death_date: str | None
    index_date: str | None
    first_day: str | None
    last_day: str | None
    """The verdict is about these days. None is no limit."""
    events: list[ChartEvent]
    omitted_events: Counted


def timeline(
    dataset: Dataset,
    vocabulary: Vocabulary,
    view: ChartView,
    patient_id: str,
    index_date: datetime.date | None,
) -> PatientTimeline:
    """Every patient has the same number of codes marked `closest`, however far they are: to mark
    the events that the definition matches would tell whom it found."""
    shard = int(dataset.shard_of([patient_id])[0])
    until = datetime.date.fromisoformat(view["until"]) if view["until"] else None
    person = deaths_known_by(dataset.patients(shard).filter(patient_id=patient_id), until)
    scan = ShardEvents(dataset, shard, until).scan(columns=_DETAILS)
    own = scan.filter(pl.col("patient").is_in(person["patient"].implode())).collect()
    if until:
        own = own.with_columns(pl.when(pl.col("end") <= until).then("end"))
    events = own.join(dataset.codings.shown, on="code_id")
    rank = {code: place for place, code in enumerate(view["codes"])}
    codes = sorted(set(events["code"]), key=lambda code: (rank.get(code, len(rank)), code))
    names = vocabulary.names([*codes, *events["result"].drop_nulls().unique()])
    kept = (
        events.with_columns(closest=pl.col("code").is_in(codes[:CLOSEST_CODES]))
        .sort("closest", "date", "code")
        .tail(MOST_EVENTS)
        .sort("date", "code", "value")
        .select("date", "code", "count", "closest", *_DETAILS)
        .with_columns(
            pl.col(pl.Date).cast(pl.String),
            pl.col("result").replace(names),
            name=pl.col("code").replace_strict(names, default=None, return_dtype=pl.String),
        )
    )
    # A later snapshot may lack the patient.
    known = next(person.iter_rows(named=True), dict.fromkeys(PATIENTS))
    first, last = view["days"] or (None, None)
    return {
        "patient_id": patient_id,
        "birth_date": _day(known["birth_date"]),
        "sex": known["sex"],
        "death_date": _day(known["death_date"]),
        "index_date": _day(index_date),
        "first_day": _day(index_date, first),
        "last_day": _day(index_date, last),
        "events": cast(list[ChartEvent], kept.to_dicts()),
        "omitted_events": events.height - kept.height,
    }


def _day(date: datetime.date | None, later: int | None = 0) -> str | None:
    return str(date + datetime.timedelta(later)) if date and later is not None else None
