"""Why one patient of a cohort has the score that `apply` gives."""

from collections.abc import Sequence

import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.building import Day
from phenotype_lib.core.errors import NotFoundError, PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.engine.fields import unit_warnings
from phenotype_lib.models.baseline import profile
from phenotype_lib.models.coverage_checks import coverage_warnings
from phenotype_lib.models.feature_extraction import FeatureExtractor
from phenotype_lib.models.model import COVARIATES
from phenotype_lib.scoring import data_shift_checks
from phenotype_lib.scoring.choice import ModelUsed, built, choose_for, population, require_readable
from phenotype_lib.scoring.reasons import Result, results
from phenotype_lib.tables import parse_day
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace, audit
from phenotype_lib.workspace.workspace import local_user


class ScoreContext(TypedDict):
    model: ModelUsed
    as_of: str | None
    draft: bool
    warnings: list[str]


class Explanation(Result, ScoreContext):
    pass


def explain(
    workspace: Workspace,
    *,
    cohort: str | Cohort,
    patient_id: str,
    index_date: Day = None,
    model: str | None = None,
    as_of: Day = None,
    dataset: str | None = None,
    draft: bool = False,
    allow_missing: Sequence[str] = (),
    user: str | None = None,
    executor: Executor = SERIAL,
) -> Explanation:
    """The patient's prediction and its reasons. The options are those of `apply`.

    `index_date` picks one of a patient's several episodes.
    """
    named = built(workspace, cohort)
    choice = choose_for(workspace, named, model, draft=draft)
    scored = population(workspace, named, as_of=as_of, dataset=dataset, executor=executor)
    require_readable(choice, scored.dataset)
    shard = int(scored.dataset.shard_of([patient_id])[0])
    member = scored.members(shard).filter(pl.col("patient_id") == patient_id)
    if member.is_empty():
        raise NotFoundError(_why_absent(scored, shard, patient_id))
    member = _episode(member, index_date)
    extractor = FeatureExtractor.of(choice.inputs, scored)
    read = extractor.recorded(scored, shard)
    theirs = pl.col("patient") == pl.lit(member["patient"][0], pl.UInt32)
    own = read.filter(theirs).collect() if isinstance(read, pl.LazyFrame) else read
    features = extractor.read(own, member)
    systems = scored.dataset.systems()
    seen = profile(systems, choice.inputs, member, features.volume)
    gaps = data_shift_checks.against_baseline(choice.baseline, seen, choice.inputs, systems)
    # One patient's unknown age is no fault of the load, and the reasons show it.
    allowed = data_shift_checks.enforce(
        (b for b in gaps if b.subject not in COVARIATES), allow_missing
    )
    names = load_vocabulary(workspace, scored.dataset).names(extractor.ids)
    [result] = results(choice.model, extractor, own, features, names)
    with workspace.db.begin() as db:
        audit.record(db, user or local_user(), "explain", scored.name, used=[choice.entry.ref])
    return Explanation(
        **result,
        model=choice.used,
        as_of=scored.manifest["as_of"],
        draft=choice.is_draft,
        warnings=[
            *choice.warnings,
            *allowed,
            *unit_warnings(features.incomparable),
            *coverage_warnings(scored, choice.inputs),
        ],
    )


def _episode(members: pl.DataFrame, index_date: Day) -> pl.DataFrame:
    """A message may reach a log, so it names no date."""
    if index_date:
        members = members.filter(index_date=parse_day(index_date, "index_date"))
    if members.is_empty():
        raise NotFoundError("This patient has no episode with that index date.")
    if members.height > 1:
        raise PhenoloopError(
            "This patient has several episodes. Name one by its `index_date` (--index-date), as "
            "it stands in the cohort's table."
        )
    return members


def _why_absent(cohort: Cohort, shard: int, patient_id: str) -> str:
    if patient_id in cohort.dataset.patients(shard)["patient_id"]:
        when = f" as of {cohort.as_of}" if cohort.as_of else ""
        return f"This patient does not meet the rules of the cohort {cohort.name!r}{when}."
    return (
        f"The dataset {cohort.dataset.name!r} has no such patient. An id must be written exactly "
        "as it was ingested."
    )
