"""A cohort's definition: its index, who is included, what its features see, and its outcome."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from phenotype_lib.core.codes.roles import SOURCE, STANDARD
from phenotype_lib.criteria.events import ENDS, Events, require_range
from phenotype_lib.criteria.node import Node, require
from phenotype_lib.criteria.nodes import Criterion, Dates, Phenotype
from phenotype_lib.criteria.trees import attributes_in
from phenotype_lib.criteria.windows import ALWAYS, Days

PICKS = ("first", "last", "all")
COVARIATES = ("age", "sex")
TIME_TO_EVENT = "time_to_event"


@dataclass(frozen=True)
class PatientFile(Node):
    """A user's file with one value for each patient."""

    kind = "table"

    path: Path
    column: str | None = None
    date_format: str | None = None
    cohort_id: str | None = None
    keep: str | None = None
    type: str | None = None
    encoding: str | None = None
    time_column: str | None = None


@dataclass(frozen=True)
class Index(Node):
    """The `first`, the `last` or `all` of the events at which `match` holds, looking back from
    each; or a `date`; or the days in a `table`."""

    kind = "index"

    pick: str
    match: Phenotype | None = None
    date: datetime.date | None = None
    rolling: bool = False
    """In scoring, the as-of day takes the place of `date`."""
    table: PatientFile | None = None
    on: str = "start"
    """Whether the index date is the day on which the event starts, or that on which it ends."""
    washout: int = 0
    """An event does not count if another lies at most so many days before it."""
    keep: str = "all"
    """Which of a patient's entries that meet the cohort's rules become members."""

    def __post_init__(self) -> None:
        require(self.keep in PICKS and self.on in ENDS and self.washout >= 0, "Not an index.")
        require(self.pick in (*PICKS, "date", "table"), f"An index cannot be {self.pick!r}.")
        require((self.pick in PICKS) == bool(self.match), "Only first, last and all take events.")
        require((self.pick == "date") == bool(self.date or self.rolling), "Only date takes a day.")

    def fixed_day(self, as_of: datetime.date | None) -> datetime.date | None:
        """The index date, if it is the same for all patients."""
        return as_of if self.rolling and as_of else self.date


@dataclass(frozen=True)
class Exit(Node):
    """A member leaves on the earliest day that any of these gives, and at the latest when
    observation ends."""

    kind = "exit"

    after: str | None = None
    """`days` after the `start` or the `end` of the index's event, or of continuous `exposure`."""
    days: int = 0
    exposure: tuple[Events, ...] = ()
    gap: int = 0
    """The most days between two exposures that are continuous."""
    censor: tuple[Events, ...] = ()
    merge_gap: int | None = 0
    """Episodes at most so many days apart become one. None leaves even overlapping ones apart."""
    exposure_days: int | None = None
    """Each exposure ends so many days after its start, whatever the source says."""
    within: Dates | None = None
    """In the end, episodes are cut to these days of the calendar."""

    def __post_init__(self) -> None:
        require(self.after in (None, *ENDS, "exposure"), f"No exit comes after {self.after!r}.")
        require((self.after == "exposure") == bool(self.exposure), "An exposure needs its events.")
        require(min(self.gap, self.merge_gap or 0) >= 0, "A gap cannot be negative.")


@dataclass(frozen=True)
class Outcome(Node):
    """`codes` (that `match` holds) or `death` inside `days`, or a label from a `table`."""

    kind = "outcome"

    source: str
    days: Days | None = None
    match: Phenotype | None = None
    table: PatientFile | None = None
    prior: str | None = None
    follow_up: str | None = None
    horizon: int | None = None
    """For a time to event, and only for that: the day by which a model gives the risk."""

    def __post_init__(self) -> None:
        require(self.source in ("codes", "death", "table"), f"No outcome is {self.source!r}.")
        require((self.source == "codes") == bool(self.match), "Only codes take events.")
        require(self.days or self.source == "table", "An outcome needs a window.")
        require_range("A window", self.days or ALWAYS)


class Inclusion(NamedTuple):
    key: str
    """Its place in the file, such as `include[2]`."""
    criterion: Criterion
    excludes: bool


@dataclass(frozen=True)
class CohortDefinition(Node):
    """What a cohort file says, with its defaults filled in and library versions by value."""

    kind = "cohort"

    name: str
    dataset: str
    index: Index | None = None
    prior_observation: int = 0
    required_follow_up: int = 0
    include: tuple[Criterion, ...] = ()
    exclude: tuple[Criterion, ...] = ()
    days: Days = ALWAYS
    """The feature window."""
    min_patients: int = 0
    min_prevalence: float = 0
    covariates: tuple[str, ...] = ()
    outcome: Outcome | None = None
    allow_future: bool = False
    allow_single_icd_era: bool = False
    exit: Exit | None = None
    matrix_codes: str | None = None
    """`source` or `standard`. Without it, the matrix shows those that the dataset's load chose."""

    def __post_init__(self) -> None:
        require_range("A window", self.days)
        require(self.matrix_codes in (None, SOURCE, STANDARD), "Codes are source or standard.")
        require(set(self.covariates) <= set(COVARIATES), "The covariates are age and sex.")

    @property
    def inclusions(self) -> list[Inclusion]:
        return [
            Inclusion(f"{key}[{number}]", criterion, key == "exclude")
            for key in ("include", "exclude")
            for number, criterion in enumerate(getattr(self, key), 1)
        ]

    @property
    def criteria(self) -> dict[str, Criterion]:
        """The index, each rule and the outcome, under their keys in the file."""
        found = {"index": self.index and self.index.match}
        rules = {each.key: each.criterion for each in self.inclusions}
        every = found | rules | {"outcome": self.outcome and self.outcome.match}
        return {key: criterion for key, criterion in every.items() if criterion}

    @property
    def attributes(self) -> dict[str, str]:
        """`age` and `sex`, if it uses them, each with a key that does."""
        used = {name: key for key, each in self.criteria.items() for name in attributes_in(each)}
        return dict.fromkeys(self.covariates, "features.covariates") | used
