"""What a cohort's YAML file says, with its defaults filled in."""

import datetime
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phenotype_lib.features.conditions import Condition, Count
from phenotype_lib.features.windows import Days


@dataclass(frozen=True)
class Table:
    """A user's file with one value for each patient."""

    path: Path
    column: str | None = None
    date_format: str | None = None
    cohort_id: str | None = None
    keep: str | None = None
    type: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Index:
    kind: str
    """`first` or `last` (with `match`), `date` or `table`."""
    text: str
    match: Count | None = None
    date: datetime.date | None = None
    rolling: bool = False
    table: Table | None = None


@dataclass(frozen=True)
class Criterion:
    key: str
    """Its place in the file, such as `include[2]`."""
    text: str
    condition: Condition
    excludes: bool


@dataclass(frozen=True)
class Outcome:
    kind: str
    """`codes` (with `match`), `death` or `table`."""
    text: str
    days: Days | None
    match: Count | None = None
    table: Table | None = None
    prior: str = "exclude"
    follow_up: str = "period"


@dataclass(frozen=True)
class Spec:
    name: str
    dataset: str
    index: Index | None
    prior_observation: int
    required_follow_up: int
    criteria: tuple[Criterion, ...]
    days: Days
    """The feature window."""
    min_patients: int
    min_prevalence: float
    covariates: tuple[str, ...]
    outcome: Outcome | None
    allow_future: bool
    allow_single_icd_era: bool
    source: dict[str, Any]
    """The file as written, its folder and the library versions that it named: enough to read it
    again, in any later version."""

    @property
    def index_rule(self) -> dict[str, Any] | None:
        """The index as JSON that is equal for equal meaning, for a model to hold."""
        if self.index is None:
            return None
        rule: dict[str, Any] = {"kind": self.index.kind}
        if match := self.index.match:
            rule["codes"] = sorted(match.entries)
            if match.least > 1:
                rule |= {"threshold": match.least, "unit": match.unit}
        if self.index.date:
            rule["date"] = "as of" if self.index.rolling else self.index.date.isoformat()
        return rule
