"""The one kind of model: an intercept plus a weight for each input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NotRequired, Self

from typing_extensions import TypedDict

from phenotype_lib.core.codes import system_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.json_types import JsonObject
from phenotype_lib.core.records import Countless, Number
from phenotype_lib.criteria import Phenotype, attributes_in, from_json
from phenotype_lib.criteria.cohorts import COVARIATES, TIME_TO_EVENT
from phenotype_lib.criteria.trees import map_names
from phenotype_lib.library.definitions import ModelDefinition
from phenotype_lib.library.entries import Entry, reference
from phenotype_lib.models.prediction_task import PredictionTask

CONCEPT, CODE, COVARIATE = INPUT_KINDS = ("concept", "code", "covariate")
BINARY, NUMERIC = "binary", "numeric"
OUTCOMES = (BINARY, NUMERIC, TIME_TO_EVENT)
FORMAT = 2


class StoredInput(TypedDict):
    kind: str
    name: str
    weight: float
    phenotype: NotRequired[Countless]
    version: NotRequired[Number | None]
    typical: NotRequired[float]
    note: NotRequired[str]
    death_weight: NotRequired[float]


@dataclass(frozen=True)
class Input:
    """A concept or rule that holds, a code that is present, or a covariate."""

    kind: str
    name: str
    weight: float = 0.0
    phenotype: Phenotype | None = None
    """A concept's definition, by value, so that a model runs without the library."""
    version: int | None = None
    typical: float = 0.0
    """A covariate's mean in training, which stands in for an unknown value."""
    note: str = ""
    death_weight: float = 0.0
    """For a time to event: the logarithm of its hazard ratio for a competing death."""

    def __post_init__(self) -> None:
        valid = (
            self.kind in INPUT_KINDS
            and (self.kind == CONCEPT) == (self.phenotype is not None)
            and (self.kind != COVARIATE or self.name in COVARIATES)
            and math.isfinite(self.weight + self.typical + self.death_weight)
        )
        if not valid:
            raise PhenoloopError(f"{self.name!r} is not a valid input of a model.")

    @classmethod
    def pinning(cls, entry: Entry, weight: float = 0.0) -> Self:
        """The names of a rule's parts stay behind: they are free text, and a model is published."""
        phenotype = map_names(entry.phenotype, lambda _: "")
        return cls(CONCEPT, entry.name, weight, phenotype, entry.version)

    @property
    def ref(self) -> str:
        return reference(self.name, self.version)

    @cached_property
    def codes(self) -> tuple[str, ...]:
        if self.phenotype:
            return self.phenotype.codes
        return (self.name,) if self.kind == CODE else ()

    @cached_property
    def systems(self) -> frozenset[str]:
        return frozenset(map(system_of, self.codes))

    def to_json(self) -> StoredInput:
        data = StoredInput(kind=self.kind, name=self.name, weight=_stable(self.weight))
        if self.phenotype:
            data |= {"phenotype": self.phenotype.to_json(), "version": self.version}
        if self.kind == COVARIATE:
            data["typical"] = _stable(self.typical)
        if self.death_weight:
            data["death_weight"] = _stable(self.death_weight)
        return data | {"note": self.note} if self.note else data

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        fields = dict(data)
        phenotype = fields.pop("phenotype", None)
        return cls(**fields, phenotype=from_json(phenotype) if phenotype else None)


@dataclass(frozen=True)
class Survival:
    """What turns a Cox model's hazard into a risk."""

    horizon: int
    death_intercept: float | None = None
    """None if no death competes with the outcome."""
    periods: tuple[tuple[float, float], ...] = ((1.0, 1.0),)
    """The shares of the outcome's hazard and of death's in each period up to the horizon."""

    def __post_init__(self) -> None:
        whole = [min(s) >= 0 and math.isclose(sum(s), 1) for s in zip(*self.periods, strict=True)]
        is_day = type(self.horizon) is int and self.horizon > 0
        if whole != [True, True] or not (is_day and math.isfinite(self.death_intercept or 0)):
            raise PhenoloopError("A model of a time to event needs a horizon and a baseline.")

    def to_json(self) -> JsonObject:
        return {
            "horizon": self.horizon,
            "death_intercept": self.death_intercept and _stable(self.death_intercept),
            "periods": [list(map(_stable, shares)) for shares in self.periods],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        periods = tuple((own, death) for own, death in data["periods"])
        return cls(data["horizon"], data["death_intercept"], periods)


@dataclass(frozen=True)
class Model:
    """Gives log-odds for a binary outcome, the value itself for a numeric one, and for a time to
    event the logarithm of the outcome's cumulative hazard at the horizon."""

    kind: str
    """`c2y` or `elicited`."""
    outcome: str
    intercept: float
    inputs: tuple[Input, ...]
    residual_sd: float | None = None
    """For a numeric outcome: the spread of new values around their prediction."""
    calibrated: bool = True
    setting: PredictionTask = field(default_factory=PredictionTask)
    survival: Survival | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", tuple(self.inputs))
        if self.outcome not in OUTCOMES or not math.isfinite(self.intercept):
            raise PhenoloopError("A model needs a binary or numeric outcome, and an intercept.")
        if (self.outcome == TIME_TO_EVENT) != bool(self.survival):
            raise PhenoloopError("A model has a horizon if, and only if, it is of a time to event.")
        seen = set()
        for each in self.inputs:
            if (each.kind, each.name) in seen:
                raise PhenoloopError(f"A model can take {each.name!r} only once.")
            seen.add((each.kind, each.name))

    def of_kind(self, kind: str) -> list[Input]:
        return [each for each in self.inputs if each.kind == kind]

    @property
    def of_death(self) -> Self | None:
        """The same model for the hazard of a competing death, if there is one."""
        if not self.survival or self.survival.death_intercept is None:
            return None
        inputs = tuple(replace(each, weight=each.death_weight) for each in self.inputs)
        return replace(self, intercept=self.survival.death_intercept, inputs=inputs)

    def refuse_time_to_event(self, what: str, ref: str) -> None:
        if self.survival:
            raise PhenoloopError(
                f"{what} cannot take a model of a time to event, which {ref} is. Use "
                "`phenoloop apply`, or `Phenoloop.score`."
            )

    @property
    def codes(self) -> list[str]:
        return sorted({code for each in self.inputs for code in each.codes})

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "kind": self.kind,
            "outcome": self.outcome,
            "intercept": _stable(self.intercept),
            "inputs": [each.to_json() for each in self.inputs],
            "residual_sd": self.residual_sd and _stable(self.residual_sd),
            "calibrated": self.calibrated,
            "setting": self.setting.to_json(),
        } | ({"survival": self.survival.to_json()} if self.survival else {})

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        try:
            fields = dict(data)
            if fields.pop("format") > FORMAT:
                raise PhenoloopError("A newer Phenoloop made this model. Upgrade this one.")
            fields["inputs"] = tuple(map(Input.from_json, data["inputs"]))
            fields["setting"] = PredictionTask.read(data["setting"])
            if "survival" in data:
                fields["survival"] = Survival.from_json(data["survival"])
            return cls(**fields)
        except (AttributeError, KeyError, TypeError, ValueError):
            raise PhenoloopError("This is not a model that Phenoloop wrote.") from None

    @classmethod
    def of(cls, entry: Entry) -> Self:
        if not isinstance(entry.definition, ModelDefinition):
            raise PhenoloopError(
                f"{entry.name!r} is a {entry.kind}, not a model. Make one with `phenoloop fit`."
            )
        return cls.from_json(entry.definition.content)


def attributes_needed(inputs: Sequence[Input]) -> list[str]:
    needed = {each.name for each in inputs if each.kind == COVARIATE}
    needed |= {name for each in inputs if each.phenotype for name in attributes_in(each.phenotype)}
    return [name for name in COVARIATES if name in needed]


def _stable(number: float) -> float:
    """Without the last digits, which differ between machines and would change the hash."""
    return float(f"{number:.12g}") + 0.0
