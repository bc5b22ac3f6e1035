"""Draws the synthetic patients and writes the files that a hospital would bring."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import yaml
from scipy.special import expit, logit

from phenotype_lib.code_similarity.curation_data import Array
from phenotype_lib.core.codes import is_pattern
from phenotype_lib.demo import conditions
from phenotype_lib.demo.conditions import CONCEPTS, DemoCondition
from phenotype_lib.vocabulary.bundled import bundled_layer

NAME = "psych"
PATIENTS = 12_500
FIRST_DAY, DAYS = date(2008, 1, 1), 7 * 365
SITES, VISITS = 4, 30


class _Hospital:
    """Patients, the days on which they came, and the events recorded so far."""

    def __init__(self, patients: int, seed: int) -> None:
        self.random = random = np.random.default_rng(seed)
        self.size = patients
        self.site = random.integers(SITES, size=patients)
        self.age, self.distress = random.normal(size=(2, patients))
        self.woman = random.random(patients) < 0.64
        self.index_day = random.integers(300, DAYS - 366, size=patients)
        self.visit_days = random.integers(DAYS, size=(patients, VISITS))
        self.events: list[pl.DataFrame] = []
        billed = bundled_layer()["codes"].filter(pl.col("status") != "heading")
        self.icd9 = billed.filter(pl.col("code").str.starts_with("ICD9CM:")).collect()["code"]

    def add_condition(self, condition: DemoCondition, extra_odds: Array | float = 0.0) -> Array:
        """Give some patients a condition and record it at their visits. Returns who has it."""
        odds = logit(condition.share) + condition.distress * self.distress + extra_odds
        has = self.random.random(self.size) < expit(odds + condition.age * self.age)
        if condition.women_only:
            has &= self.woman
        patient = np.repeat(np.flatnonzero(has), self.random.poisson(condition.episodes, has.sum()))
        day = self.visit_days[patient, self.random.integers(VISITS, size=len(patient))]
        for kind in condition.codes:
            noted = self.random.random(len(patient)) < len(condition.codes) ** -0.5
            self.record(patient[noted], day[noted], kind)
        return has

    def record(self, patient: Array, day: Array, synonyms: Sequence[str]) -> None:
        """Each site favours its own synonyms, and each patient mostly keeps to one."""
        codes = [code for entry in synonyms for code in self._family(entry)]
        preferences = self.random.gamma(1.5, size=(SITES, len(codes))) / np.arange(
            2, len(codes) + 2
        )
        cumulative = np.cumsum(preferences / preferences.sum(axis=1, keepdims=True), axis=1)
        usual = self.random.random(self.size)[patient]
        draw = np.where(self.random.random(len(day)) < 0.5, usual, self.random.random(len(day)))
        chosen = (draw[:, None] > cumulative[self.site[patient], :-1]).sum(axis=1)
        self.events.append(
            pl.DataFrame({"patient": patient, "day": day, "code": pl.Series(codes)[chosen]})
        )

    def _family(self, entry: str) -> list[str]:
        if not is_pattern(entry):
            return [entry]
        return self.icd9.filter(self.icd9.str.starts_with(entry.removesuffix("*"))).to_list()

    def prescribe(self, who: Array, start: Array, drugs: Sequence[str]) -> None:
        """A first prescription and three quarterly refills."""
        patient = np.repeat(np.flatnonzero(who), 4)
        self.record(patient, start[patient] + np.resize(np.arange(4) * 91, len(patient)), drugs)


def generate_events(patients: int = PATIENTS, seed: int = 0) -> pl.DataFrame:
    hospital = _Hospital(patients, seed)
    random = hospital.random
    has = {name: hospital.add_condition(concept) for name, concept in CONCEPTS.items()}
    odds = -2.7 + sum(concept.risk * has[name] for name, concept in CONCEPTS.items())
    for name, condition in conditions.LOOK_ALIKES:
        odds = odds + condition.risk * hospital.add_condition(condition, 1.2 * has[name])
    for condition in (*conditions.EVERYDAY, conditions.PSYCHOSIS):
        hospital.add_condition(condition)

    depressed = np.flatnonzero(hospital.add_condition(conditions.DEPRESSION))
    diagnosed = hospital.index_day[depressed] - random.integers(120, size=len(depressed))
    hospital.record(depressed, diagnosed, conditions.DEPRESSION.codes[0])
    hospital.prescribe(np.ones(patients, bool), hospital.index_day, conditions.ANTIDEPRESSANTS)
    augmented = random.random(patients) < expit(odds + 0.3 * hospital.distress)
    start = hospital.index_day + random.integers(-10, 366, size=patients)
    hospital.prescribe(augmented, start, conditions.ANTIPSYCHOTICS)

    parts = pl.col("code").str.split_exact(":", 1).struct
    return (
        pl.concat(hospital.events)
        .filter(pl.col("day") < DAYS)
        .sort("day", "patient", "code")
        .select(
            patient_id=pl.format("S{}", pl.col("patient").cast(pl.String).str.zfill(6)),
            date=pl.lit(FIRST_DAY) + pl.duration(days="day"),
            system=parts[0],
            code=parts[1],
        )
    )


def true_concepts() -> pl.DataFrame:
    rows = [
        (name, code, int(kind is concept.codes[0] and rank < concept.seeds))
        for name, concept in CONCEPTS.items()
        for kind in concept.codes
        for rank, code in enumerate(kind)
    ]
    return pl.DataFrame(rows, schema=["concept", "code", "seed"], orient="row")


def write_demo(folder: Path, *, seed: int = 0, patients: int = PATIENTS) -> None:
    """Write events.csv, drugs.csv (a vocabulary), concepts.csv, cohort.yaml and pipeline.yaml.

    The cohort, and the dataset that it expects, are both named `psych`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    generate_events(patients, seed).write_csv(folder / "events.csv")
    true_concepts().write_csv(folder / "concepts.csv")
    drugs = [(f"RxNorm:{rxcui}", name) for name, rxcui in conditions.DRUGS.items()]
    pl.DataFrame(drugs, schema=["code", "name"], orient="row").write_csv(folder / "drugs.csv")
    psychosis = [code for kind in conditions.PSYCHOSIS.codes for code in kind]
    cohort = {
        "name": NAME,
        "dataset": NAME,
        "index": {"first": conditions.ANTIDEPRESSANTS},
        "include": [{"codes": conditions.DEPRESSION.codes[0], "days": [None, 0]}],
        "exclude": [{"codes": psychosis, "days": [None, 0]}],
        "features": {"days": [-730, -1]},
        "outcome": {"codes": conditions.ANTIPSYCHOTICS, "days": [1, 365]},
    }
    load = {"path": "events.csv", "name": NAME}
    pipeline = {"ingest": [load], "cohort": "cohort.yaml", "model": NAME, "out": "out"}
    for name, document in {"cohort": cohort, "pipeline": pipeline}.items():
        text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None)
        (folder / f"{name}.yaml").write_text(text)
