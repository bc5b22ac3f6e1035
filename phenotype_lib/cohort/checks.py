"""What must be true of a spec and a dataset together, and of the cohort that they give."""

from typing import NoReturn

import polars as pl

from phenotype_lib.cohort.external_labels import ExternalLabels
from phenotype_lib.cohort.icd_transition import require_both_eras
from phenotype_lib.cohort.notes import notes_on, unmapped_lines
from phenotype_lib.cohort.records import require_answerable
from phenotype_lib.cohort.report import CohortReport
from phenotype_lib.core.codes import expand, is_pattern, require_one_case, system_of
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import ALWAYS, CohortDefinition, Count, counts_in
from phenotype_lib.criteria.cohorts import TIME_TO_EVENT
from phenotype_lib.dataset import Dataset
from phenotype_lib.engine.evaluator import needs_index
from phenotype_lib.engine.needs import criteria_of
from phenotype_lib.vocabulary import Vocabulary


class UnusableCohortError(PhenoloopError):
    """Its message has exact counts and codes from the data."""

    def __init__(self, message: str, without_counts: str = "") -> None:
        super().__init__(message)
        self.without_counts = without_counts


def unmatched(spec: CohortDefinition, codes: pl.DataFrame) -> dict[str, list[str]]:
    """For each list, the entries that match no event."""
    known = set(codes["code"])

    def missing(count: Count) -> list[str]:
        absent = [code for code in count.codes if code not in known]
        return list(expand(absent, known).unmatched) if any(map(is_pattern, absent)) else absent

    found = {
        key: list(dict.fromkeys(entry for count in counts_in(each) for entry in missing(count)))
        for key, each in spec.criteria.items()
    }
    return {key: entries for key, entries in found.items() if entries}


def require_countable(spec: CohortDefinition, dataset: Dataset, vocabulary: Vocabulary) -> None:
    """Refuse rules that the dataset cannot answer, or whose lists would miss its events."""
    require_answerable(criteria_of(spec), dataset, spec.index)
    require_both_eras(spec, dataset.codings.listable, vocabulary)
    require_same_systems(spec, dataset.codings.listable)


def require_same_systems(spec: CohortDefinition, codes: pl.DataFrame) -> None:
    counts = [count for _, condition in spec.criteria.items() for count in counts_in(condition)]
    listed = [system_of(entry) for count in counts for entry in count.codes]
    require_one_case([*listed, *codes["system"].unique()], "the cohort's lists and the dataset")


def require_dates(spec: CohortDefinition, dataset: Dataset, *, as_of: bool) -> None:
    windows = [key for key, each in spec.criteria.items() if key != "index" and needs_index(each)]
    windows += ["features"] if spec.days != ALWAYS else []
    uses = ["`index`"] if spec.index else [f"`days` in {key}" for key in windows]
    uses += [f"`age` in {key}"] if (key := spec.attributes.get("age")) else []
    uses += ["--as-of"] if as_of else []
    if uses and not dataset.dated:
        raise PhenoloopError(
            f"The dataset {dataset.name!r} is undated, so {uses[0]} has no meaning. "
            "Leave out `index`, `days`, `age` and --as-of, or ingest the events with their dates."
        )
    if windows and not spec.index:
        raise PhenoloopError(
            f"{windows[0]}: `days` counts from the index, and the cohort has none. "
            "Add one, such as index: {date: 2020-01-01}, or leave out `days`."
        )


def require_attributes(
    spec: CohortDefinition, dataset: Dataset, totals: dict[str, int], *, labelled: bool
) -> None:
    """A rule on what the data never records would remove everyone, or nobody, in silence."""
    needed = spec.attributes
    if labelled and spec.outcome and spec.outcome.source == "death":
        needed["death"] = "outcome"
    for attribute, key in needed.items():
        if not totals[f"with_{attribute}"]:
            raise PhenoloopError(
                f"{key} needs the patients' {attribute}, which the dataset {dataset.name!r} does "
                "not hold. Ingest a source with patient attributes, or leave it out."
            )


def require_same_ids(
    dataset: Dataset, listed: ExternalLabels, unknown: int, *, name: str | None = None
) -> None:
    """Patients of a file may lack events, but not because their ids are spelled another way."""
    name, file = name or f"{'index' if listed.labels is None else 'outcome'}.table", listed.people
    if file is None or not unknown:
        return
    fix = (
        "Ids are compared as text: export them from the same source, and not through a spreadsheet."
    )
    if unknown == file["patient_id"].n_unique():
        raise PhenoloopError(f"No patient of {name} is in the dataset {dataset.name!r}. {fix}")
    known = pl.concat(dataset.patients(n).select("patient_id") for n in range(dataset.shards))
    bare = pl.col("patient_id").str.to_lowercase().str.replace_all(r"^0+|[.,]0+$", "")
    unlisted = known.join(file, on="patient_id", how="anti").select(bare)
    absent_ids = file.join(known, on="patient_id", how="anti").select(bare)
    rounded = pl.col("patient_id").str.contains(r"^\d+([.,]\d+)?e\+\d+$")
    alike = pl.col("patient_id").is_in(unlisted["patient_id"].implode())
    if damaged := absent_ids.filter(alike | rounded).height:
        raise PhenoloopError(
            f"{damaged:,} patient ids of {name} differ from the dataset's only in zeros or "
            f"letter case, or were turned into numbers. {fix}"
        )


def require_usable(report: CohortReport) -> None:
    """Refuse a cohort that is empty, or whose labels nothing can be learnt from."""
    name, attrition, outcome = report["name"], report["attrition"], report["outcome"]
    steps = [f"{row['patients']:>11,}  {row['step']}" for row in attrition]
    notes = "\n".join(["", *steps, *notes_on(report), *unmapped_lines(report)])

    def refuse(cause: str, counted_cause: str = "") -> NoReturn:
        plain = "\n".join([cause, *notes_on(report)])
        raise UnusableCohortError((counted_cause or cause) + notes, plain)

    if not attrition[-1]["patients"]:
        emptied = next(row for row in attrition if not row["patients"])
        refuse(
            f'The cohort {name!r} is empty: nobody remains after "{emptied["step"]}". '
            "Check that rule's codes and days."
        )
    if not outcome:
        return
    if not (labelled := outcome["labelled_patients"]):
        refuse(
            f"No patient of the cohort {name!r} has a label: the label column is blank, or every "
            "outcome window outlasts the data or the patient's observation. Check `outcome.days` "
            "and `outcome.follow_up`, or add `type: time_to_event` to count patients for as long "
            "as they are followed."
        )
    positive = outcome.get("positive_patients")
    everyone = positive and not outcome.get("negative_patients", labelled - positive)
    if positive == 0 or (everyone and report["outcome_kind"] != TIME_TO_EVENT):
        start = f"The label of the cohort {name!r} has one class: all"
        end = (
            f"labelled patients are {int(bool(positive))}. Check the outcome, or leave it out to "
            "curate without one."
        )
        refuse(f"{start} {end}", f"{start} {labelled:,} {end}")
