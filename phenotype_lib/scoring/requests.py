"""Scores events that are in no dataset, such as those of a request to the API."""

import datetime
from collections.abc import Sequence
from typing import NotRequired

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.cohort.building import Day
from phenotype_lib.cohort.eligibility import ineligible
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria.wording import index_text
from phenotype_lib.engine.fields import unit_warnings
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.models.baseline import profile
from phenotype_lib.models.feature_extraction import FeatureExtractor, rules_of
from phenotype_lib.models.prediction_task import PredictionTask
from phenotype_lib.models.training_data import require_no_day_counts
from phenotype_lib.scoring import data_shift_checks
from phenotype_lib.scoring.choice import choose_model
from phenotype_lib.scoring.conventions import Conventions
from phenotype_lib.scoring.explaining import ScoreContext
from phenotype_lib.scoring.reasons import Result, results
from phenotype_lib.scoring.request_events import RequestEvents
from phenotype_lib.scoring.request_members import members_of, require_readable
from phenotype_lib.tables import parse_day
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.workspace import local_user


class Unscored(TypedDict):
    patient_id: str
    index_date: NotRequired[str]
    """Where some patient has several episodes."""
    reason: str


class RequestScores(ScoreContext):
    results: list[Result]
    unscored: list[Unscored]


def score_events(
    workspace: Workspace,
    *,
    model: str,
    events: pl.DataFrame,
    patients: pl.DataFrame | None = None,
    as_of: Day = None,
    allow_missing: Sequence[str] = (),
    user: str | None = None,
) -> RequestScores:
    """What `apply` would give these patients with the approved `model` (`NAME[@V]`), and why.

    `events` is the plain event table. `patients` has `patient_id` and any of `index_date`,
    `birth_date`, `sex` and `death_date`. Without an index date, the model's index rule finds one.
    A patient has a result for each index date.
    A model holds no include or exclude rules, so whom it suits is the caller's to decide.
    """
    choice = choose_model(workspace, model, draft=False)
    setting, vocabulary = choice.model.setting, load_vocabulary(workspace)
    day = parse_day(as_of, "as_of") if as_of else None
    stored = Conventions(workspace, choice)
    request = RequestEvents.of(events, patients, workspace)
    stored.require_known_systems(request, allow_missing)
    if request.events["date"].has_nulls():
        if setting.index or day:
            raise PhenoloopError(
                "These events need dates, since the model counts days. Add `date`."
            )
        require_no_day_counts(choice.entry, choice.model)
    request = request.until(day) if day else request
    people = members_of(request, setting, day or stored.age_day(request))
    people = people.with_columns(reason=_why_unscored(setting, day))
    members = people.filter(pl.col("reason").is_null())
    extractor = FeatureExtractor(choice.inputs, request.codings.names, setting.days)
    require_readable(request, rules_of(choice.inputs))
    recorded = request.events if extractor.by_day.is_plain else request.records
    features = extractor.read(recorded, members)
    systems = request.codings.systems()
    seen = profile(systems, choice.inputs, members, features.volume)
    gaps = data_shift_checks.against_baseline(
        choice.baseline, seen, choice.inputs, systems, sample=True
    )
    allowed = data_shift_checks.enforce(gaps, allow_missing)
    scored = results(choice.model, extractor, recorded, features, vocabulary.names(extractor.ids))
    with workspace.db.begin() as db:
        audit.record(
            db,
            user or local_user(),
            "score",
            choice.entry.ref,
            patients=members["patient"].n_unique(),
        )
    unscored = people.drop_nulls("reason").select(
        "patient_id", pl.col("index_date").cast(pl.String), "reason"
    )
    repeats = RowOwners.of(people).repeat
    return RequestScores(
        model=choice.used,
        as_of=day.isoformat() if day else None,
        draft=False,
        warnings=[
            *choice.warnings,
            *allowed,
            *unit_warnings(features.incomparable),
            *_without_events(members, request),
        ],
        results=scored,
        unscored=[_unscored(*row, repeats=repeats) for row in unscored.iter_rows()],
    )


def _unscored(patient_id: str, index_date: str | None, reason: str, *, repeats: bool) -> Unscored:
    row = Unscored(patient_id=patient_id, reason=reason)
    return row | {"index_date": index_date} if repeats and index_date else row


def _without_events(members: pl.DataFrame, request: RequestEvents) -> list[str]:
    if members["patient"].is_in(request.events["patient"].implode()).all():
        return []
    return ["Some patients came with no event at all, and score as if nothing were recorded."]


def _why_unscored(setting: PredictionTask, as_of: datetime.date | None) -> pl.Expr:
    why = ineligible(setting.outcome, as_of)
    if not setting.index:
        return why
    unindexed = pl.lit(f"no index date, which is {index_text(setting.index)}")
    return pl.when(pl.col("index_date").is_null()).then(unindexed).otherwise(why)
