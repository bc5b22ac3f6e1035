"""How many charts a review needs, and whose they are."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NotRequired

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from phenotype_lib import library
from phenotype_lib.cohort import Cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.hashing import content_hash
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.diagnostics import stratified
from phenotype_lib.diagnostics.near_misses import (
    Strata,
    code_chances,
    in_drawing_order,
    one_episode_each,
    stratify,
)
from phenotype_lib.diagnostics.population import (
    Population,
    PopulationName,
    choose_population,
    described,
    read_for,
    require_seen,
    window,
)
from phenotype_lib.diagnostics.stratified import FOUND, STRATA, Array, Expected
from phenotype_lib.engine import Evaluator
from phenotype_lib.models.metrics import wilson
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace

SIZE, MARGIN, MOST_CHARTS = 50, 0.1, 100_000


@dataclass(frozen=True)
class SampleDesign:
    dataset: str | None = None
    cohort: str | None = None
    sensitivity: bool = False
    """Whether patients who were not found are drawn too."""
    size: int | None = None
    margin: float | None = None
    """Half the width of the wanted interval: the sensitivity's, or else the PPV's."""
    seed: int = 0
    expect_sensitivity: float = Expected.sensitivity
    expect_ppv: float = Expected.ppv
    expect_near: float = Expected.near

    def __post_init__(self) -> None:
        least = len(STRATA) if self.sensitivity else 1
        if self.size is not None and self.margin is not None:
            raise PhenoloopError("Give a size or a margin, and not both.")
        if self.size is not None and not least <= self.size <= MOST_CHARTS:
            raise PhenoloopError(f"A sample has {least} to {MOST_CHARTS:,} charts.")
        if self.margin is not None and not 0.01 <= self.margin < 0.5:
            raise PhenoloopError("A margin is at least 0.01 and under 0.5. For ±10%, write 0.1.")


class Stratum(TypedDict):
    stratum: str
    patients: Counted
    drawn_patients: Counted


class ChartPlan(TypedDict):
    ref: str
    measure: str
    charts: Counted
    margin: float
    """Expected of the measure. It exceeds the wanted one where the patients are too few."""
    strata: list[Stratum]


class ChartSample(PopulationName):
    sample: str
    seed: Number
    found_patients: Counted
    drawn_patients: Counted
    strata: NotRequired[list[Stratum]]
    ref: NotRequired[str]


class Sampler:
    def __init__(
        self, workspace: Workspace, ref: str, design: SampleDesign, executor: Executor = SERIAL
    ) -> None:
        self.workspace, self.design, self.executor = workspace, design, executor
        self.expected = Expected(design.expect_sensitivity, design.expect_ppv, design.expect_near)
        self.entry = entry = library.get(workspace, ref, or_draft=True)
        self.population = population = choose_population(workspace, design.dataset, design.cohort)
        require_seen(population, [entry])
        names = population.dataset.code_names()
        self._evaluator = Evaluator({entry.name: entry.phenotype}, names, window(population))

    @property
    def has_index(self) -> bool:
        return isinstance(self.population, Cohort) and bool(self.population.spec.index)

    @cached_property
    def chances(self) -> dict[str, float]:
        dataset = self.population.dataset
        return code_chances(dataset, load_vocabulary(self.workspace, dataset), self.entry)

    def plan(self) -> ChartPlan:
        """It draws nothing, and stores nothing."""
        if self.design.sensitivity:
            patients, charts = self._strata.patients, self._allocation()
        else:
            patients = np.array([self._found(0)[0]])
            charts = np.minimum(patients, self._size(MOST_CHARTS))
        return {
            "ref": self.entry.ref,
            "measure": "sensitivity" if self.design.sensitivity else "PPV",
            "charts": int(charts.sum()),
            "margin": self._margin(int(charts.sum())),
            "strata": _listed(patients, charts),
        }

    def draw(self) -> tuple[ChartSample, pl.DataFrame]:
        """The sample, and each chart's `patient_id`, `index_date` and `stratum`.

        A seed gives the same patients whatever the order and the shards of the data.
        """
        design, entry, strata = self.design, self.entry, None
        if design.sensitivity:
            allocation = self._allocation()
            charts = self._strata.draw(allocation, self.executor)
            strata = _listed(self._strata.patients, allocation)
            found = strata[FOUND]["patients"]
        else:
            found, charts = self._found(self._size(MOST_CHARTS))
        drawn = [entry.hash, described(self.population), charts["patient_id"].to_list()]
        key = content_hash([*drawn, charts["stratum"].to_list()] if strata else drawn)
        sample: ChartSample = {
            **described(self.population),
            # It starts with a letter and has no E, so that no spreadsheet takes it for a number.
            "sample": f"S{key.replace('e', '')[:8].upper()}",
            "seed": design.seed,
            "found_patients": found,
            "drawn_patients": charts.height,
        }
        if strata:
            sample["strata"] = strata
        return sample, charts

    @cached_property
    def _strata(self) -> Strata:
        seed = self.design.seed
        strata = stratify(self.population, self._evaluator, self.chances, seed, self.executor)
        self._require_found(strata.patients[FOUND])
        if strata.patients[FOUND] == strata.patients.sum():
            raise PhenoloopError(
                f"{self.entry.ref} finds everybody here, so it misses no case. "
                "Choose a wider population."
            )
        return strata

    def _found(self, size: int) -> tuple[int, pl.DataFrame]:
        step = partial(_first_found, self.population, self._evaluator, size, self.design.seed)
        shards = range(self.population.dataset.shards)
        totals, parts = zip(*self.executor.map(step, shards, "Drawing charts"), strict=True)
        self._require_found(sum(totals))
        charts = pl.concat(parts).sort("draw", "patient_id").head(size)
        return sum(totals), charts.select("patient_id", "index_date", stratum=FOUND)

    def _require_found(self, patients: int) -> None:
        if not patients:
            ref = self.entry.ref
            raise PhenoloopError(f"{ref} finds nobody here, so there is no chart to review.")

    def _allocation(self) -> Array:
        patients = self._strata.patients
        size = self._size(min(int(patients.sum()), MOST_CHARTS))
        return stratified.allocate(patients, size, self.expected)

    def _size(self, most: int) -> int:
        design = self.design
        if design.size or not (design.margin or design.sensitivity):
            return design.size or SIZE
        sizes, wanted = range(len(STRATA), most), design.margin or MARGIN
        return sizes.start + bisect_left(sizes, True, key=lambda n: self._margin(n) <= wanted)

    def _margin(self, size: int) -> float:
        if self.design.sensitivity:
            return stratified.expected_margin(self._strata.patients, size, self.expected)
        low, high = wilson(self.expected.ppv * size, size)
        return (high - low) / 2


def _first_found(
    population: Population, evaluator: Evaluator, size: int, seed: int, shard: int
) -> tuple[int, pl.DataFrame]:
    members = population.members(shard)
    found = members.filter(evaluator.holds(read_for(evaluator, population, shard), members)[:, 0])
    found = one_episode_each(found, seed).select("patient_id", "index_date")
    return found.height, in_drawing_order(found, f"chart review {seed}").head(size)


def _listed(patients: Array, charts: Array) -> list[Stratum]:
    rows = zip(STRATA, patients.tolist(), charts.tolist(), strict=False)
    return [Stratum(stratum=name, patients=size, drawn_patients=n) for name, size, n in rows]
