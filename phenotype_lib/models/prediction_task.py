"""The question that a model answers, which a cohort must ask too."""

from dataclasses import dataclass, replace
from typing import Any, Self

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.criteria import (
    ALWAYS,
    CohortDefinition,
    Count,
    Days,
    Index,
    Outcome,
    Phenotype,
    from_json,
)
from phenotype_lib.criteria.node import Node
from phenotype_lib.criteria.nodes import UNITS
from phenotype_lib.criteria.trees import rewrite
from phenotype_lib.criteria.wording import days_text, index_text, outcome_text


@dataclass(frozen=True)
class PredictionTask(Node):
    """A model is published, so this holds no file's name and no library's."""

    kind = "prediction task"

    index: Index | None = None
    days: Days = ALWAYS
    """The feature window."""
    outcome: Outcome | None = None
    labels: str | None = None
    """A hash of the names of the file and column that the labels came from."""
    allow_future: bool = False

    @classmethod
    def of(cls, cohort: CohortDefinition) -> Self:
        """Equal for equal meaning."""
        index, outcome, labels = cohort.index, cohort.outcome, None
        if index:
            day = None if index.rolling else index.date
            index = replace(index, match=_bare(index.match), date=day, table=None)
        if outcome:
            if table := outcome.table:
                columns = filter(None, (table.column or "label", table.time_column))
                labels = content_hash([table.path.name, *columns])[:16]
            outcome = replace(outcome, match=_bare(outcome.match), table=None)
        return cls(index, cohort.days, outcome, labels, cohort.allow_future)

    @classmethod
    def read(cls, data: dict[str, Any]) -> Self:
        if "kind" in data:
            return from_json(data)
        index, outcome = data["index"], data["outcome"]  # as in a model of format 1
        if index:
            day, rolling = index.get("date"), index.get("date") == "as of"
            fields = {"pick": index["kind"], "match": _match_1(**index), "rolling": rolling}
            index = fields | {"kind": Index.kind, "date": None if rolling else day}
        if outcome:
            fields = {"source": outcome["kind"], "days": outcome["days"]}
            outcome = fields | {"kind": Outcome.kind, "match": _match_1(**outcome)}
        return cls.from_fields(data | {"index": index, "outcome": outcome or None})

    @property
    def codes(self) -> list[str]:
        matches = (part.match for part in (self.index, self.outcome) if part)
        return [code for match in matches if match for code in match.codes]

    def has_windows_of(self, cohort: CohortDefinition) -> bool:
        return (self.index, self.days) == (PredictionTask.of(cohort).index, cohort.days)

    def outcome_difference(self, cohort: CohortDefinition) -> str | None:
        """What differs, of all that the model records. A cohort without an outcome only asks for
        scores, and contradicts none."""
        theirs = PredictionTask.of(cohort)
        if not (self.outcome and (other := theirs.outcome)):
            return None
        if self.labels and other.source == "table" and self.labels != theirs.labels:
            return "the name of the file or column"
        if not self.outcome.follow_up:  # format 1 recorded the codes and the days alone
            match = other.match and Count.of(other.match.codes)
            other = replace(other, match=match, prior=None, follow_up=None)
        keys = (key for key, value in vars(other).items() if value != getattr(self.outcome, key))
        return next((f"`{key}`".replace("`match`", "its codes") for key in keys), None)

    def suits(self, cohort: CohortDefinition) -> bool:
        return self.has_windows_of(cohort) and not self.outcome_difference(cohort)

    def require_same_windows(self, ref: str, cohort: CohortDefinition) -> None:
        """The index and the feature window, which decide what the inputs mean."""
        if self.index != (index := PredictionTask.of(cohort).index):
            ours, theirs = index_text(self.index), index_text(index)
            theirs = "another list of codes" if ours == theirs else theirs
            raise mismatch(ref, cohort, "index", ours, theirs)
        if self.days != cohort.days:
            raise mismatch(ref, cohort, "feature window", *map(days_text, (self.days, cohort.days)))

    def require_same(self, ref: str, cohort: CohortDefinition) -> None:
        self.require_same_windows(ref, cohort)
        if difference := self.outcome_difference(cohort):
            ours, theirs = map(outcome_text, (self.outcome, PredictionTask.of(cohort).outcome))
            theirs = f"it differs in {difference}" if ours == theirs else theirs
            raise mismatch(ref, cohort, "outcome", ours, theirs)


def mismatch(
    ref: str, cohort: CohortDefinition, what: str, ours: str, theirs: str
) -> PhenoloopError:
    return PhenoloopError(
        f"The model {ref} was made for another {what} ({ours}) than the cohort "
        f"{cohort.name!r} has ({theirs}). Give the cohort the model's {what}, or fit a model on it."
    )


def _bare(match: Phenotype | None) -> Phenotype | None:
    """Without library names, or a unit that makes no difference."""
    if isinstance(match, Count) and match.least <= 1 and not match.most and match.unit in UNITS:
        match = replace(match, unit="days")
    return match and rewrite(match, lambda node: replace(node, label=""))


def _match_1(
    codes: list[str] | None = None, threshold: int = 1, unit: str = "days", **_: object
) -> Count | None:
    return None if codes is None else Count.of(codes, threshold, unit)
