"""Reads a cohort's document."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, ValidationInfo, model_validator

from phenotype_lib.core.codes.roles import SOURCE, STANDARD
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
    TIME_TO_EVENT,
    CohortDefinition,
    Exit,
    Index,
    Outcome,
    PatientFile,
)
from phenotype_lib.criteria.events import ENDS, Events
from phenotype_lib.criteria.leaks import sees_future, without_leaks
from phenotype_lib.criteria.nodes import Count, Criterion, Dates, Group, Phenotype
from phenotype_lib.criteria.parser import (
    MAX_DAYS,
    NARROWING,
    Calendar,
    EventKeys,
    Lookup,
    RuleKeys,
    Whole,
    Window,
    looked_up,
)
from phenotype_lib.criteria.trees import asked_for, is_any_event
from phenotype_lib.criteria.windows import ALWAYS, UP_TO_INDEX

BEFORE_INDEX = (None, -1)
PRIOR_OBSERVATION = 365
MIN_PATIENTS = 11
FOLLOW_UP = ("period", "data_end", "observed", "ignore")
END_OF_OBSERVATION = "end of observation"
ENTRIES = {
    "first": ("first", "all"),
    "last": ("last", "all"),
    "every": ("all", "all"),
    "first_qualifying": ("all", "first"),
}
"""Each key's `pick` and `keep`."""
# The keys that say how to read a `table`.
_OF_INDEX = ("column", "encoding", "date_format", "cohort_id", "keep")
_OF_OUTCOME = ("column", "encoding", "type", "time_column")


def parse_cohort(
    document: Any, lookup: Lookup, file: Path | None = None, *, needs_dataset: bool = True
) -> CohortDefinition:
    keys = CohortKeys if needs_dataset else DefinitionKeys
    return parse(keys, document, file, lookup=lookup).definition()


def _library_cohort(name: Any, info: ValidationInfo) -> CohortDefinition:
    if not isinstance(found := looked_up(name, info), CohortDefinition):
        raise MistakeError("is not a cohort. A concept or a rule goes under `index` or `include`.")
    return found


class _IndexEvents(RuleKeys):
    @classmethod
    def long_form(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"codes": given}


def _dated(rule: Criterion, key: str) -> Phenotype:
    if not isinstance(rule, Count | Group) or not any(asked_for(rule)):
        raise MistakeError("asks for no event, so it has no date. Name codes that must occur.", key)
    return rule


class _ExitEvents(EventKeys):
    @classmethod
    def long_form(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"codes": given}

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.events()
        return self

    def events(self) -> Events:
        if isinstance(subject := self.subject(), Group) or not is_any_event(subject):
            problem = "is a rule or has a threshold, and single events are needed. List its codes."
            raise MistakeError(problem, "concept")
        return subject.events


def _one_list(given: Any) -> Any:
    """Bare codes are one list of events."""
    is_codes = isinstance(given, list) and given and all(isinstance(each, str) for each in given)
    return {"codes": given} if is_codes else given


class _ExitKeys(Document):
    days: Annotated[int, Field(ge=-MAX_DAYS, le=MAX_DAYS)] = 0
    after: Annotated[str, choice(*ENDS)] | None = None
    exposure: Annotated[Items[_ExitEvents], BeforeValidator(_one_list)] = ()
    gap: Whole = 0
    censor: Annotated[Items[_ExitEvents], BeforeValidator(_one_list)] = ()
    merge_gap: Whole = 0
    merge: bool = True
    exposure_days: Whole | None = None
    dates: Calendar | None = None

    @classmethod
    def long_form(cls, given: Any) -> Any:
        if isinstance(given, str) and given != END_OF_OBSERVATION:
            raise MistakeError(f"must be `{END_OF_OBSERVATION}`, or keys such as {{days: 30}}.")
        return {} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.exposure:
            self.refuse("after", because="does not apply to an `exposure`.")
        else:
            self.refuse("gap", because="applies only to an `exposure`. Episodes take `merge_gap`.")
            self.refuse("exposure_days", because="applies only to an `exposure`.")
        if not self.merge:
            self.refuse("merge_gap", because="does not apply with `merge: false`.")
        return self

    def exit(self) -> Exit:
        after = self.after or ("start" if self.given("days") else None)
        return Exit(
            "exposure" if self.exposure else after,
            self.days,
            tuple(each.events() for each in self.exposure),
            self.gap,
            tuple(each.events() for each in self.censor),
            self.merge_gap if self.merge else None,
            self.exposure_days,
            Dates(*self.dates) if self.dates else None,
        )


class _IndexKeys(Document):
    first: _IndexEvents | None = None
    last: _IndexEvents | None = None
    every: _IndexEvents | None = None
    first_qualifying: _IndexEvents | None = None
    washout: Whole = 0
    at: Annotated[str, choice(*ENDS)] = "start"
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
        pick = self.one_of(*ENTRIES, "date", "table")
        if pick != "date":
            self.refuse("rolling", because="applies only to `date`.")
        if pick not in ENTRIES:
            self.refuse("washout", "at", because="applies only to an index by events.")
        if self.table:
            return Index(
                pick, table=PatientFile(self.table, **self.model_dump(include={*_OF_INDEX}))
            )
        of_table = (
            key for key in _OF_INDEX if key != "keep" or pick in ("date", "first_qualifying")
        )
        self.refuse(*of_table, because="applies only to `table`.")
        if pick == "date":
            return Index(pick, None, self.date, self.rolling)
        match, (pick, keep) = _dated(getattr(self, pick).criterion(), pick), ENTRIES[pick]
        return Index(pick, match, on=self.at, washout=self.washout, keep=self.keep or keep)


class _OutcomeKeys(EventKeys):
    rule: RuleKeys | None = None
    death: bool | None = None
    table: RelativePath | None = None
    days: Window | None = None
    prior: Annotated[str, choice("exclude", "keep")] = "exclude"
    follow_up: Annotated[str, choice(*FOLLOW_UP)] = "period"
    column: str | None = None
    encoding: str | None = None
    type: Annotated[str, choice("binary", "numeric", TIME_TO_EVENT)] | None = None
    horizon: Annotated[int, Field(ge=1, le=MAX_DAYS)] | None = None
    time_column: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.outcome()
        return self

    def outcome(self) -> Outcome:
        lists = [] if self.given("codes", "concept") else self.given("standard_codes", "domain")
        sources = ("codes", "concept", "rule", "death", "table")
        source = self.one_of(*sources, *lists[:1])
        if source in sources[2:]:
            self.refuse(*NARROWING, because="applies only to `codes` or a `concept`.")
        if self.table:
            self.refuse("prior", "follow_up", because="does not apply to labels from a file.")
            return Outcome(
                source,
                self.days,
                table=PatientFile(self.table, **self.model_dump(include={*_OF_OUTCOME})),
                horizon=self._horizon(),
            )
        timed = self.type == TIME_TO_EVENT
        of_table = (key for key in _OF_OUTCOME if key != "type" or not timed)
        self.refuse(*of_table, because="applies only to `table`.")
        if self.days is None or self.days[0] is None:
            raise MistakeError("needs `days` with a first day, such as [1, 365].")
        if self.days[1] is None and self.follow_up != "ignore" and not timed:
            problem = "never ends, so nobody would get a label. End it, or set follow_up: ignore."
            raise MistakeError(problem, "days")
        if self.death is False:
            problem = "can only be true. Leave out `outcome` for a cohort without one."
            raise MistakeError(problem, "death")
        source, match = ("death", None) if self.death else ("codes", self._match())
        return Outcome(source, self.days, match, None, self.prior, self.follow_up, self._horizon())

    def _horizon(self) -> int | None:
        if self.type != TIME_TO_EVENT:
            self.refuse("horizon", "time_column", because=f"needs `type: {TIME_TO_EVENT}`.")
            return None
        first, last = self.days or (0, None)
        if first is None or first < 0:
            raise MistakeError("must start on day 0 or later for a time to event.", "days")
        if self.follow_up in ("observed", "ignore"):
            problem = "must be period or data_end for a time to event, with which death competes."
            raise MistakeError(problem, "follow_up")
        if not (horizon := self.horizon or last):
            raise MistakeError("needs a `horizon`: the day by which to give the risk, such as 365.")
        if horizon < first or (last is not None and horizon > last):
            raise MistakeError("must lie inside `days`.", "horizon")
        return horizon

    def _match(self) -> Phenotype:
        if self.rule:
            return _dated(self.rule.criterion(), "rule")
        return _dated(self.subject(), "concept")


class _FeatureKeys(Document):
    days: Window | None = None
    min_patients: Whole = MIN_PATIENTS
    min_prevalence: float = 0
    codes: Annotated[str, choice(SOURCE, STANDARD)] | None = None
    covariates: Items[Annotated[str, choice(*COVARIATES)]] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 0 <= self.min_prevalence < 1:
            raise MistakeError("must be a share below 1, such as 0.01 for 1%.", "min_prevalence")
        return self


class DefinitionKeys(Document):
    name: str
    dataset: str = ""
    base: Annotated[Any, PlainValidator(_library_cohort)] = Field(None, alias="definition")
    index: _IndexKeys | None = None
    prior_observation: Whole | None = None
    required_follow_up: Whole = 0
    include: Items[RuleKeys] = ()
    exclude: Items[RuleKeys] = ()
    exit: _ExitKeys | None = None
    features: _FeatureKeys = Field(default_factory=_FeatureKeys.model_construct)
    outcome: _OutcomeKeys | None = None
    allow_future: bool = False
    allow_single_icd_era: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.base:
            self.refuse("index", "exit", because="comes from the `definition`.")
            if not self.allow_future and sees_future(self.base):
                problem = "looks past its index. To take it as it is, set `allow_future: true`."
                raise MistakeError(problem, "definition")
        if self.definition().index:
            return self
        keys = ("prior_observation", "required_follow_up", "exit")
        lengths = [key for key in keys if getattr(self, key)]
        self.refuse(*lengths, because="counts from the index, and the cohort has no `index`.")
        if self.outcome and self.outcome.days:
            raise MistakeError(
                "has a window that counts from the index, and the cohort has no `index`. Add one, "
                "or take the labels from a file: {table: labels.csv, column: label}.",
                "outcome",
            )
        return self

    def definition(self) -> CohortDefinition:
        index = self.index.index() if self.index else None
        exit = self.exit.exit() if self.exit else None
        base = self.base or CohortDefinition(
            "", "", index, PRIOR_OBSERVATION if index else 0, exit=exit
        )
        features, history = self.features, self.prior_observation
        looks = UP_TO_INDEX if base.index else ALWAYS
        own = CohortDefinition(
            name=checked_name(self.name, "cohort") if self.dataset else self.name,
            dataset=checked_name(self.dataset, "dataset") if self.given("dataset") else "",
            index=base.index,
            prior_observation=base.prior_observation if history is None else history,
            required_follow_up=self.required_follow_up or base.required_follow_up,
            include=tuple(rule.criterion(looks) for rule in self.include),
            exclude=tuple(rule.criterion(looks) for rule in self.exclude),
            days=features.days or (BEFORE_INDEX if base.index else ALWAYS),
            min_patients=features.min_patients,
            min_prevalence=features.min_prevalence,
            matrix_codes=features.codes,
            covariates=tuple(sorted(set(features.covariates))),
            outcome=self.outcome.outcome() if self.outcome else None,
            allow_future=self.allow_future,
            allow_single_icd_era=self.allow_single_icd_era or base.allow_single_icd_era,
            exit=base.exit,
        )
        own = without_leaks(own) if own.index else own
        return replace(own, include=base.include + own.include, exclude=base.exclude + own.exclude)


class CohortKeys(DefinitionKeys):
    dataset: str
