"""Patient-level output. Ids travel in bodies only, because proxies log addresses."""

import datetime
import io
from typing import Annotated, Literal

import polars as pl
from fastapi import APIRouter, Response
from pydantic import AfterValidator, BaseModel, Field

from phenotype_lib import scoring
from phenotype_lib.library.entries import DRAFT, parse_reference
from phenotype_lib.scoring.explaining import Explanation
from phenotype_lib.scoring.requests import Scores
from phenotype_lib.workspace import audit
from phenotype_services.web.access import PatientReader, Space, Workers
from phenotype_services.web.fields import MAX_UPLOAD, PREFIX, Body, Name, Text, Texts

router = APIRouter(prefix=PREFIX, tags=["Scoring"])

MAX_PATIENTS = 10_000
PARQUET = "application/vnd.apache.parquet"
Day = Annotated[str, Field(max_length=40, description="2021-03-04, or a time on that day.")]


def _pinned(ref: str) -> str:
    if parse_reference(ref)[1] in (None, DRAFT):
        raise ValueError("Pin an approved version, as NAME@V")
    return ref


class Event(Body):
    date: Day | None = None
    system: Name
    code: Text
    count: Annotated[int, Field(ge=1, le=1_000_000)] = 1


class Patient(Body):
    patient_id: Text
    events: list[Event]
    index_date: Day | None = None
    """Default: by the model's index rule, from these events."""
    birth_date: Day | None = None
    death_date: Day | None = None
    sex: Literal["F", "M"] | None = None


class Scoring(Body):
    model: Annotated[Text, AfterValidator(_pinned)]
    """NAME@V. The version is required, so that a later approval never changes your answers."""
    as_of: datetime.date | None = None
    """No later event counts."""
    allow_missing: Texts = Field(default_factory=list)
    """Code systems or covariates that the model needs and that you know the data to lack."""


class Batch(Scoring):
    patients: Annotated[list[Patient], Field(min_length=1, max_length=MAX_PATIENTS)]


class StoredPatient(Scoring):
    patient_id: Text


@router.post("/scores", max_body_size=MAX_UPLOAD)
def score_events(workspace: Space, caller: PatientReader, _turn: Workers, batch: Batch) -> Scores:
    """Score one patient's events or a batch's, with the reasons. No event is stored."""
    events = [(each.patient_id, event) for each in batch.patients for event in each.events]
    return scoring.score_events(
        workspace,
        model=batch.model,
        events=_frame([event for _, event in events], Event).with_columns(
            patient_id=pl.Series([patient for patient, _ in events], dtype=pl.String)
        ),
        patients=_frame(batch.patients, Patient),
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


def _frame(rows: list[Event] | list[Patient], shape: type[BaseModel]) -> pl.DataFrame:
    names = [name for name in shape.model_fields if name != "events"]
    return pl.DataFrame({name: [getattr(row, name) for row in rows] for name in names})
