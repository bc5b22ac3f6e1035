"""Reads a cohort's document, and refuses what would leak the outcome."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from phenotype_lib.core.documents import (
    Day,
    Document,
    Items,
    MistakeError,
    RelativePath,
    choice,
    parse,
)
from phenotype_lib.core.names import checked_name
from phenotype_lib.criteria.cohorts import (
    COVARIATES,
    PICKS,
    CohortDefinition,
    Index,
    Outcome,
    Table,
)
from phenotype_lib.criteria.parser import EventKeys, Lookup, RuleKeys, Whole, Window
from phenotype_lib.criteria.trees import windows_in
from phenotype_lib.criteria.windows import ALWAYS, UP_TO_INDEX, intersection, is_empty, looks_ahead
from phenotype_lib.criteria.wording import days_text

BEFORE_INDEX = (None, -1)
PRIOR_OBSERVATION = 365
MIN_PATIENTS = 11
FOLLOW_UP = ("period", "data_end", "observed", "ignore")
# The keys that say how to read a `table`.
_OF_INDEX = ("column", "encoding", "date_format", "cohort_id", "keep")
_OF_OUTCOME = ("column", "encoding", "type")


def parse_cohort(document: Any, lookup: Lookup, file: Path | None = None) -> CohortDefinition:
    return parse(CohortKeys, document, file, lookup=lookup).definition()


class _IndexEvents(EventKeys):
    @classmethod
    def long_form(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"codes": given}

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.match()
        return self


class _IndexKeys(Document):
    first: _IndexEvents | None = None
    last: _IndexEvents | None = None
    date: Day | None = None
    table: RelativePath | None = None
    rolling: bool = False
    column: str | None = None
    encoding: str | None = None
    date_format: str | None = None
    cohort_id: str | None = None
    keep: Annotated[str, choice(*PICKS)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.index()
        return self

    def index(self) -> Index:
        pick = self.one_of(*PICKS, "date", "table")
        if pick != "date":
            self.refuse("rolling", because="applies only to `date`.")
        if self.table:
            return Index(pick, table=Table(self.table, **self.model_dump(include={*_OF_INDEX})))
        self.refuse(*_OF_INDEX, because="applies only to `table`.")
        events = self.first or self.last
        return Index(pick, events.match() if events else None, self.date, self.rolling)


class _OutcomeKeys(EventKeys):
    death: bool | None = None
    table: RelativePath | None = None
    days: Window | None = None
    prior: Annotated[str, choice("exclude", "keep")] = "exclude"
    follow_up: Annotated[str, choice(*FOLLOW_UP)] = "period"
    column: str | None = None
    encoding: str | None = None
    type: Annotated[str, choice("binary", "numeric")] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.outcome()
        return self

    def outcome(self) -> Outcome:
        source = self.one_of("codes", "concept", "death", "table")
        if self.table:
            self.refuse("prior", "follow_up", because="does not apply to labels from a file.")
            return Outcome(
                source,
                self.days,
                table=Table(self.table, **self.model_dump(include={*_OF_OUTCOME})),
            )
        self.refuse(*_OF_OUTCOME, because="applies only to `table`.")
        if self.days is None or self.days[0] is None:
            raise MistakeError("needs `days` with a first day, such as [1, 365].")
        if self.days[1] is None and self.follow_up != "ignore":
            problem = "never ends, so nobody would get a label. End it, or set follow_up: ignore."
            raise MistakeError(problem, "days")
        if self.death is False:
            problem = "can only be true. Leave out `outcome` for a cohort without one."
            raise MistakeError(problem, "death")
        source, match = ("death", None) if self.death else ("codes", self.match())
        return Outcome(source, self.days, match, None, self.prior, self.follow_up)


class _FeatureKeys(Document):
    days: Window | None = None
    min_patients: Whole = MIN_PATIENTS
    min_prevalence: float = 0
    covariates: Items[Annotated[str, choice(*COVARIATES)]] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 0 <= self.min_prevalence < 1:
            raise MistakeError("must be a share below 1, such as 0.01 for 1%.", "min_prevalence")
        return self


class CohortKeys(Document):
    name: str
    dataset: str
    index: _IndexKeys | None = None
    prior_observation: Whole | None = None
    required_follow_up: Whole = 0
    include: Items[RuleKeys] = ()
    exclude: Items[RuleKeys] = ()
    features: _FeatureKeys = Field(default_factory=_FeatureKeys.model_construct)
    outcome: _OutcomeKeys | None = None
    allow_future: bool = False
    allow_single_icd_era: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.index:
            _refuse_leaks(self.definition())
            return self
        lengths = [key for key in ("prior_observation", "required_follow_up") if getattr(self, key)]
        self.refuse(*lengths, because="counts from the index, and the cohort has no `index`.")
        if self.outcome and self.outcome.days:
            raise MistakeError(
                "has a window that counts from the index, and the cohort has no `index`. Add one, "
                "or take the labels from a file: {table: labels.csv, column: label}.",
                "outcome",
            )
        return self

    def definition(self) -> CohortDefinition:
        features, history = self.features, self.prior_observation
        looks = UP_TO_INDEX if self.index else ALWAYS
        return CohortDefinition(
            name=checked_name(self.name, "cohort"),
            dataset=checked_name(self.dataset, "dataset"),
            index=self.index.index() if self.index else None,
            prior_observation=PRIOR_OBSERVATION if self.index and history is None else history or 0,
            required_follow_up=self.required_follow_up,
            include=tuple(rule.criterion(looks) for rule in self.include),
            exclude=tuple(rule.criterion(looks) for rule in self.exclude),
            days=features.days or (BEFORE_INDEX if self.index else ALWAYS),
            min_patients=features.min_patients,
            min_prevalence=features.min_prevalence,
            covariates=tuple(sorted(set(features.covariates))),
            outcome=self.outcome.outcome() if self.outcome else None,
            allow_future=self.allow_future,
            allow_single_icd_era=self.allow_single_icd_era,
        )


def _refuse_leaks(cohort: CohortDefinition) -> None:
    window, features = cohort.outcome and cohort.outcome.days, ("features", "days")
    if window and not is_empty(intersection(window, cohort.days)):
        raise MistakeError(
            f"({days_text(cohort.days)}) overlaps outcome.days ({days_text(window)}), so the "
            "features would hold the answer. End them before the outcome's window starts.",
            *features,
        )
    if window and is_empty((cohort.days[0], window[1])):
        problem = "comes after outcome.days. End it before the outcome's window starts."
        raise MistakeError(problem, *features)
    if cohort.allow_future:
        return
    advice = "looks past the index. End its window at day 0, or set `allow_future: true`."
    for key in ("include", "exclude"):
        for number, criterion in enumerate(getattr(cohort, key)):
            if any(looks_ahead(days) for _, days in windows_in(criterion)):
                raise MistakeError(advice, key, number)
    if cohort.outcome and not window and looks_ahead(cohort.days):
        raise MistakeError(advice, *features)
