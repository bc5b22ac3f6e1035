"""Patient-level output. Ids travel in bodies only, because proxies log addresses."""

import datetime
import io
from typing import Annotated, Literal, NotRequired

import polars as pl
from fastapi import Response
from pydantic import AfterValidator, Field, FiniteFloat, with_config
from typing_extensions import TypedDict

from phenotype_lib import scoring
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.library.entries import DRAFT, parse_reference
from phenotype_lib.scoring.explaining import Explanation
from phenotype_lib.scoring.requests import RequestScores
from phenotype_lib.workspace import audit
from phenotype_services.web.access import PatientReader, Space, Workers
from phenotype_services.web.fields import MAX_UPLOAD, PREFIX, Body, Name, Text, Texts
from phenotype_services.web.small_cell_suppression import gated_router

router = gated_router(PREFIX, "Scoring")

MAX_PATIENTS, MAX_EPISODES = 10_000, 1_000
PARQUET = "application/vnd.apache.parquet"
Day = Annotated[str, Field(max_length=40, description="2021-03-04, or a time on that day.")]
Whole = Annotated[int, Field(ge=0, lt=2**63)]


def _pinned(ref: str) -> str:
    if parse_reference(ref)[1] in (None, DRAFT):
        raise ValueError("Pin an approved version, as NAME@V")
    return ref


@with_config(extra="forbid")
class Event(TypedDict):  # a dict is checked several times faster than a model is made
    date: NotRequired[Day | None]
    system: Name
    code: Text
    count: NotRequired[Annotated[int, Field(ge=1, le=1_000_000)]]
    end_date: NotRequired[Day | None]
    days_supply: NotRequired[Whole | None]
    value: NotRequired[FiniteFloat | Text | None]
    unit: NotRequired[Text | None]
    range_low: NotRequired[FiniteFloat | None]
    range_high: NotRequired[FiniteFloat | None]
    result: NotRequired[Text | None]
    quantity: NotRequired[FiniteFloat | None]
    position: NotRequired[Whole | None]
    visit_id: NotRequired[Text | Whole | None]
    visit_type: NotRequired[Text | None]
    row_id: NotRequired[Whole | None]
    specialty: NotRequired[Text | None]
    record_type: NotRequired[Text | None]
    standard_code: NotRequired[Text | None]
    domain: NotRequired[Text | None]


class Patient(Body):
    patient_id: Text
    events: list[Event]
    index_date: Day | None = None
    """Default: by the model's index rule, from these events."""
    index_dates: Annotated[list[Day], Field(max_length=MAX_EPISODES)] = Field(default_factory=list)
    """Further ones, for a patient with several episodes. Each gets a result."""
    birth_date: Day | None = None
    death_date: Day | None = None
    sex: Literal["F", "M"] | None = None


class Scoring(Body):
    model: Annotated[Text, AfterValidator(_pinned)]
    """NAME@V. The version is required, so that a later approval never changes your answers."""
    as_of: datetime.date | None = None
    """No later event counts. It is the day of a rolling index, and of ages without an index."""
    allow_missing: Texts = Field(default_factory=list)
    """Code systems or covariates that the model needs and that you know the data to lack,
    and systems of sent events that it may leave unread."""


class ScoringBatch(Scoring):
    patients: Annotated[list[Patient], Field(min_length=1, max_length=MAX_PATIENTS)]


class StoredPatient(Scoring):
    patient_id: Text
    index_date: datetime.date | None = None
    """Which episode, if the patient has several."""


@router.post("/scores", max_body_size=MAX_UPLOAD)
def score_events(
    workspace: Space, caller: PatientReader, _workers: Workers, batch: ScoringBatch
) -> RequestScores:
    """Score one patient's events or a batch's, with the reasons. No event is stored."""
    return scoring.score_events(
        workspace,
        model=batch.model,
        events=_event_table(batch.patients),
        patients=_patient_table(batch.patients),
        as_of=batch.as_of,
        allow_missing=batch.allow_missing,
        user=caller.name,
    )


@router.post("/cohorts/{cohort:name}/explanations")
def explain_patient(
    workspace: Space, caller: PatientReader, workers: Workers, cohort: str, asked: StoredPatient
) -> Explanation:
    """The score of one of a cohort's patients, with the reasons."""
    return scoring.explain(
        workspace, cohort=cohort, user=caller.name, executor=workers, **asked.model_dump()
    )


@router.post(
    "/cohorts/{cohort:name}/predictions",
    response_class=Response,
    responses={200: {"content": {PARQUET: {}}}},
)
def predict_cohort(
    workspace: Space, caller: PatientReader, workers: Workers, cohort: str, asked: Scoring
) -> Response:
    """The `predictions.parquet` that `apply` writes."""
    scored = scoring.score_cohort(workspace, cohort=cohort, executor=workers, **asked.model_dump())
    assert scored.predictions is not None  # a model was named
    file = io.BytesIO()
    scored.predictions.write_parquet(file)
    with workspace.db.begin() as db:
        audit.record(db, caller.name, "apply", scored.cohort.name, used=[asked.model], out="API")
    return Response(file.getvalue(), media_type=PARQUET)


def _event_table(patients: list[Patient]) -> pl.DataFrame:
    rows = [
        (patient.patient_id, each.get("date"), each["system"], each["code"], each.get("count", 1))
        for patient in patients
        for each in patient.events
    ]
    texts = dict.fromkeys(("patient_id", "date", "system", "code"), pl.String)
    table = pl.DataFrame(rows, {**texts, "count": pl.Int64}, orient="row")
    events = [each for patient in patients for each in patient.events]
    return table.with_columns(
        pl.Series(name, [None if (v := e.get(name)) is None else str(v) for e in events], pl.String)
        for name in set().union(*events) - set(table.columns)
    )


def _patient_table(patients: list[Patient]) -> pl.DataFrame:
    """A row for each index date."""
    if len({patient.patient_id for patient in patients}) < len(patients):
        raise PhenoloopError("patients has a repeated patient_id. List each patient once.")
    rows = [
        patient.model_dump(exclude={"events", "index_dates"}) | {"index_date": day}
        for patient in patients
        for day in [each for each in (patient.index_date, *patient.index_dates) if each] or (None,)
    ]
    if len(rows) > MAX_PATIENTS:
        raise PhenoloopError(f"A request has at most {MAX_PATIENTS:,} episodes. Send fewer.")
    return pl.from_dicts(rows, infer_schema_length=None)
