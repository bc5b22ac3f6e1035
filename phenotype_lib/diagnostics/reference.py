"""A file of true labels, joined with whom each definition finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from phenotype_lib.cohort import Cohort
from phenotype_lib.cohort.checks import require_same_ids
from phenotype_lib.cohort.data_checks import DataChecks
from phenotype_lib.cohort.external_labels import (
    ExternalLabels,
    read_external_labels,
    read_reference,
)
from phenotype_lib.cohort.members import find_members
from phenotype_lib.cohort.records import ShardRecords
from phenotype_lib.cohort.selection import Selection
from phenotype_lib.cohort.split import split_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import Executor
from phenotype_lib.core.text import counted
from phenotype_lib.criteria import CohortDefinition
from phenotype_lib.diagnostics.population import Population, read_for, require_seen, window
from phenotype_lib.engine import Evaluator
from phenotype_lib.engine.needs import Needs
from phenotype_lib.library import Entry
from phenotype_lib.vocabulary import Vocabulary


@dataclass(frozen=True)
class ReferenceLabels:
    patients: pl.DataFrame
    """`patient_id`, `label`, `split`, `age`, `sex`, and under each `NAME@V` whether it finds them.
    A patient has one row: the first episode's age, and found if any episode is."""
    shards: list[int]
    hash: str | None
    notes: list[str]
    """On those of the file who were left out, or have no records."""


@dataclass(frozen=True)
class _CohortSearch:
    selection: Selection
    listed: ExternalLabels
    needs: Needs

    def patient_ids(self, population: Population, shard: int) -> pl.Series:
        data = population.dataset
        records = ShardRecords(data, [shard], self.needs, self.selection.as_of)
        members = find_members(self.selection, records, self.listed.among(data, [shard]))
        return members.facts()["patient_id"]


def judged_against(
    path: Path,
    column: str | None,
    entries: Sequence[Entry],
    population: Population,
    vocabulary: Vocabulary,
    executor: Executor,
) -> ReferenceLabels:
    data = population.dataset
    file = read_reference(path, column).edited(data)
    assert file.labels is not None
    labels = file.labels.drop_nulls().select("patient_id", label=pl.col("listed_label") == 1)
    if labels.is_empty():
        raise PhenoloopError(f"Every label in {path.name} is blank. Write 1 for a case, else 0.")
    _require_both_classes(labels, f"in {path.name}")
    shards = sorted(set(data.shard_of(labels["patient_id"]).tolist()))
    known = pl.concat(data.patients(shard).select("patient_id") for shard in shards)
    absent = labels.join(known, on="patient_id", how="anti")
    require_same_ids(data, ExternalLabels(labels=labels), absent.height, name=path.name)

    rules = [entry for entry in entries if entry.kind != "cohort"]
    require_seen(population, rules)
    definitions = {entry.ref: entry.phenotype for entry in rules}
    evaluator = Evaluator(definitions, data.code_names(), window(population)) if rules else None
    step = partial(
        _found, population, labels, evaluator, _searches(entries, population, vocabulary)
    )
    found = pl.concat(executor.map(step, shards, "Validating"))

    counting = pl.concat([found["patient_id"], _members_without_records(population, absent)])
    patients = (
        labels.filter(pl.col("patient_id").is_in(counting.implode()))
        .join(found, on="patient_id", how="left")
        .with_columns(pl.col(pl.Boolean).fill_null(False))
        .sort("patient_id")
    )
    if isinstance(population, Cohort):
        if found.is_empty():
            raise PhenoloopError(
                f"No patient of {path.name} is in the cohort {population.name!r}. "
                "Name another cohort, or the dataset with --dataset."
            )
        _require_both_classes(patients, f"of {path.name} in the cohort {population.name!r}")
    remarks = (
        (file.labels.height - labels.height, "Left out {} with a blank label."),
        (labels.height - patients.height, "Left out {} outside the cohort."),
        (
            patients.height - found.height,
            "Counted as not found: {} whose id is unknown to the dataset.",
        ),
    )
    return ReferenceLabels(
        patients.with_columns(split_of(patients["patient_id"])),
        shards,
        file.hashes["labels"],
        [text.format(counted(count, "patient")) for count, text in remarks if count],
    )


def members_among(population: Population, shard: int, patients: pl.DataFrame) -> pl.DataFrame:
    listed = pl.col("patient_id").is_in(patients["patient_id"].implode())
    return population.members(shard).filter(listed & pl.col("patient").is_not_null())


def _members_without_records(population: Population, absent: pl.DataFrame) -> pl.Series:
    """A cohort has those that its files list or, if it takes everybody, all of them."""
    if isinstance(population, Cohort):
        spec = population.spec
        if spec.index or spec.inclusions or (spec.outcome and spec.outcome.table):
            absent = absent.join(population.patients(), on="patient_id", how="semi")
    return absent["patient_id"]


def _require_both_classes(labels: pl.DataFrame, where: str) -> None:
    if labels["label"].n_unique() == 1:
        raise PhenoloopError(
            f"The labels {where} have one class: all {labels.height:,} are "
            f"{int(labels['label'][0])}. List patients with the condition as 1 and patients "
            "without it as 0. A blank label is not a 0."
        )


def _searches(
    entries: Sequence[Entry], population: Population, vocabulary: Vocabulary
) -> dict[str, _CohortSearch]:
    specs = {e.ref: e.definition for e in entries if isinstance(e.definition, CohortDefinition)}
    if not specs:
        return {}
    data, searches = population.dataset, {}
    checks = DataChecks(data, vocabulary)
    as_of = population.as_of if isinstance(population, Cohort) else None
    for ref, spec in specs.items():
        listed = read_external_labels(spec, labelled=True).edited(data)
        checks.require_fit(spec, listed)
        selection = Selection(spec, data, as_of, labelled=True)
        searches[ref] = _CohortSearch(selection, listed, Needs.of_cohorts([spec], checks.code_ids))
    return searches


def _found(
    population: Population,
    labels: pl.DataFrame,
    evaluator: Evaluator | None,
    searches: Mapping[str, _CohortSearch],
    shard: int,
) -> pl.DataFrame:
    members = members_among(population, shard, labels)
    flags = [
        members["patient_id"].is_in(search.patient_ids(population, shard).implode()).alias(ref)
        for ref, search in searches.items()
    ]
    if evaluator:
        holds = evaluator.holds(read_for(evaluator, population, shard), members)
        flags += map(pl.Series, evaluator.names, holds.T)
    rows = members.select("patient_id", "age", "sex", *flags)
    return rows.group_by("patient_id").agg(pl.col("age", "sex").first(), pl.col(pl.Boolean).any())
