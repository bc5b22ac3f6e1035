"""How many of a cohort's patients have no label, and whether that depends on a model's inputs."""

from math import log
from statistics import NormalDist

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.cohort.follow_up import CENSORED
from phenotype_lib.core.records import Counted
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.core.text import some
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Flags
from phenotype_lib.models.feature_extraction import ModelInputs
from phenotype_lib.models.model import CODE, CONCEPT, COVARIATE, Model

LEAST_DIFFERENCE = 0.05
FALSE_ALARMS = 0.01
"""The chance of a caution on a card whose inputs have nothing to do with censoring."""


class Censoring(TypedDict):
    """Exact counts, stored as JSON with a model's assessment."""

    patients: Counted
    censored_patients: Counted
    sides: dict[str, tuple[Counted, Counted]]
    """For each input that the share differs by, the patients on its two sides."""


def censoring_of(model: Model, features: ModelInputs) -> Censoring:
    """The test needs independent rows, so each patient's last episode stands for the patient."""
    last = np.ones(features.members.height, np.bool_)
    if (patients := RowOwners.of(features.members).numbers) is not None:
        last[:-1] = patients[1:] != patients[:-1]
    censored = features.members["label"].is_null().to_numpy() & last
    if model.survival:  # they are used for as long as they are followed, so no input is named
        early = (pl.col("event") == CENSORED) & (pl.col("follow_up_days") < model.survival.horizon)
        censored = features.members.select(early.fill_null(True)).to_series().to_numpy() & last
    total, lost = int(last.sum()), int(censored.sum())
    sides = {}
    if lost and model.inputs and not model.survival:
        critical = NormalDist().inv_cdf(FALSE_ALARMS / 2 / len(model.inputs)) ** 2
        having = _having(model, features, last)
        for name, own in _having(model, features, censored).items():
            one, other = (own, having[name]), (lost - own, total - having[name])
            if _differ(one, other, critical):
                sides[name] = (one[1], other[1])
    return Censoring(patients=total, censored_patients=lost, sides=sides)


def censored_share(censoring: Censoring | None, gate: Gate) -> float | None:
    """None if it is hidden, or if the model was saved without it."""
    return gate.share(censoring["censored_patients"], censoring["patients"]) if censoring else None


def censoring_cautions(censoring: Censoring | None, gate: Gate) -> list[str]:
    """An input that few patients have or lack is not named, since that would tell of them."""
    sides = censoring["sides"] if censoring else {}
    if not (names := [name for name, sizes in sides.items() if not any(map(gate.hides, sizes))]):
        return []
    return [
        f"The share of patients who are censored differs by {some(names)}. They have no label, so "
        "the weights are biased if their risk is not that of the patients who remain."
    ]


def _having(model: Model, features: ModelInputs, among: Flags) -> dict[str, int]:
    """Sex is split into women and the rest, and age at its median."""
    age = pl.col("age")
    splits = {"age": age > age.median(), "sex": pl.col("sex") == "F"}
    covariates = [
        features.members.select(splits[each.name]).to_series().filter(among).sum()
        for each in model.of_kind(COVARIATE)
    ]
    names = [each.name for kind in (CONCEPT, CODE, COVARIATE) for each in model.of_kind(kind)]
    return dict(zip(names, map(int, [*features.having(model, among), *covariates]), strict=True))


def _differ(one: tuple[int, int], other: tuple[int, int], critical: float) -> bool:
    """Each side is its censored patients and its size. The test is the likelihood ratio's."""
    if not (one[1] and other[1]) or abs(one[0] / one[1] - other[0] / other[1]) < LEAST_DIFFERENCE:
        return False
    pooled = _log_likelihood(one[0] + other[0], one[1] + other[1])
    return 2 * (_log_likelihood(*one) + _log_likelihood(*other) - pooled) > critical


def _log_likelihood(censored: int, patients: int) -> float:
    return sum(n * log(n / patients) for n in (censored, patients - censored) if n)
