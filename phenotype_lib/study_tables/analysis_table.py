"""One row for each member, with all that an analysis needs, and a dictionary of its columns."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from phenotype_lib import library
from phenotype_lib.cohort import Cohort, open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL, Executor
from phenotype_lib.core.outputs import replacing
from phenotype_lib.criteria.cohorts import TIME_TO_EVENT
from phenotype_lib.criteria.wording import beside_codes, days_text, index_text, outcome_text
from phenotype_lib.models.feature_extraction import read_cohort
from phenotype_lib.models.looks_at_test_part import record_look
from phenotype_lib.models.model import BINARY, CODE, CONCEPT, Input
from phenotype_lib.scoring.batch import Scored, score_cohort
from phenotype_lib.study_tables.concepts import concepts_for
from phenotype_lib.tables.writer import write_csv
from phenotype_lib.workspace import Workspace, audit

FILES = {"parquet": "analysis.parquet", "csv": "analysis.csv"}
DICTIONARY = "dictionary.csv"
_LONGEST_NAME = 32  # of a variable in SAS and Stata
_SCORES = {
    "probability": "The probability of the outcome",
    "prediction": "The predicted value",
    "lower": "The lower end of the prediction's 95% interval",
    "upper": "The upper end of the prediction's 95% interval",
}


@dataclass(frozen=True)
class AnalysisTable:
    table: pl.DataFrame
    dictionary: pl.DataFrame
    """For each `column`: its `role`, `type`, `description`, `source` and `hash`, and the number of
    `missing` values."""
    warnings: list[str]


class _Column(NamedTuple):
    values: pl.Series
    role: str
    description: str
    source: str
    hash: str


def analysis_table(
    workspace: Workspace,
    cohort: str,
    *,
    user: str,
    out: str | os.PathLike[str] | None = None,
    format: str = "parquet",
    model: str | None = None,
    scores: bool = True,
    concepts: Sequence[str] | None = None,
    allow_missing: Sequence[str] = (),
    executor: Executor = SERIAL,
) -> AnalysisTable:
    """With `out`, it is also written to private files in that folder.

    Scores are `model`'s, by default those of the model named after the cohort, if there is one.
    Features are `concepts`, by default the model's inputs, or without one all approved concepts.
    """
    if format not in FILES:
        raise PhenoloopError(f"{format!r} is no format. Valid choices: {', '.join(FILES)}.")
    if model and not scores:
        raise PhenoloopError("A model is named, and no scores are wanted. Leave one of them out.")
    built, scored = open_cohort(workspace, cohort), None
    models = (entry.name for entry in library.approved(workspace, kinds=("model",)))
    if scores and (model or built.name in models):
        scored = score_cohort(
            workspace, cohort=built, model=model, allow_missing=allow_missing, executor=executor
        )
        built = scored.cohort
    if scored and concepts is None:
        inputs, warnings = list(scored.choice.inputs), list[str]()
    else:
        inputs, warnings = concepts_for(workspace, [built], concepts)
    columns = [
        *_members(built),
        *_features(built, inputs, executor),
        *_outcomes(built),
        *_scores(scored),
    ]
    result = AnalysisTable(
        pl.DataFrame([each.values for each in columns]),
        _dictionary(columns),
        list(dict.fromkeys([*warnings, *(scored.manifest["warnings"] if scored else ())])),
    )

    def record(**detail: str) -> None:
        used = sorted({each.source for each in columns if each.role in ("feature", "score")} - {""})
        with workspace.db.begin() as db:
            audit.record(db, user, "export analysis table", built.name, used=used, **detail)
        if scored:
            record_look(workspace, built, scored.choice.entries[0].hash, user)

    if out is None:
        record(format="frames")
        return result
    with replacing(Path(out), [*FILES.values(), DICTIONARY]) as folder:
        (write_csv if format == "csv" else pl.DataFrame.write_parquet)(
            result.table, folder / FILES[format]
        )
        write_csv(result.dictionary, folder / DICTIONARY)
        record(format=format, out=str(Path(out).resolve()))
    return result


def _from_cohort(cohort: Cohort, role: str, values: pl.Series, description: str) -> _Column:
    return _Column(values, role, description, cohort.name, cohort.artefact.hash)


def _members(cohort: Cohort) -> Iterator[_Column]:
    members, spec = cohort.patients().with_columns(pl.col("sex").cast(pl.String)), cohort.spec
    several = " A patient can have several rows, which are not independent." * cohort.repeats
    described = [
        ("id", "patient_id", f"The patient's id, as text.{several}"),
        ("id", "split", "train, valid or test. Models are fitted on train."),
        *[("date", "index_date", f"Day 0: {index_text(spec.index)}.")] * bool(spec.index),
        *[("date", "exit_date", "The episode's last day.")] * bool(spec.exit),
        (
            "covariate",
            "age",
            f"Completed years at the {'index' if spec.index else 'end of the data'}.",
        ),
        ("covariate", "sex", "F or M. Empty if unknown."),
    ]
    for role, name, description in described:
        yield _from_cohort(cohort, role, members[name], description)


def _features(cohort: Cohort, inputs: Sequence[Input], executor: Executor) -> Iterator[_Column]:
    concepts, codes = ([each for each in inputs if each.kind == kind] for kind in (CONCEPT, CODE))
    read = read_cohort(cohort, concepts + codes, executor)
    flags = np.zeros((len(concepts) + len(codes), read.members.height), np.int8)
    flags[: len(concepts)] = read.concepts.T
    flags[len(concepts) + read.codes, read.rows] = 1
    names = column_names([each.name for each in concepts + codes])
    for each, name, values in zip(concepts + codes, names, flags, strict=True):
        rule = each.phenotype
        what = f"{each.name} holds ({beside_codes(rule)})" if rule else f"{each.name} is recorded"
        description = f"1 if {what}, else 0. It reads events {days_text(cohort.spec.days)}."
        source = (each.ref, rule.hash) if rule else ("", "")
        yield _Column(pl.Series(name, values), "feature", description, *source)


def column_names(names: Sequence[str]) -> list[str]:
    """Distinct, and valid in R, SAS and Stata.

    >>> column_names(["Sjögren's", "age", "AGE"])
    ['has_sjogren_s', 'has_age', 'has_age_2']
    """
    taken: dict[str, None] = {}
    for name in names:
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        unique = stem = "_".join(["has", *re.findall("[a-z0-9]+", letters)])[:_LONGEST_NAME]
        number = 1
        while unique in taken:
            number += 1
            unique = f"{stem[: _LONGEST_NAME - len(str(number)) - 1]}_{number}"
        taken[unique] = None
    return list(taken)


def _outcomes(cohort: Cohort) -> Iterator[_Column]:
    if not cohort.outcome_kind:
        return
    members = cohort.patients(follow_up=cohort.has_follow_up)
    values = {
        BINARY: "1 or 0. Empty if censored or unknown",
        TIME_TO_EVENT: "1 if it was seen, else 0",
    }
    meaning = values.get(cohort.outcome_kind, "Its value. Empty if unknown")
    if cohort.outcome_kind == BINARY and cohort.spec.exit and cohort.has_follow_up:
        meaning += ". It counts after the exit too, where follow-up and `event` end"
    description = f"The outcome: {outcome_text(cohort.spec.outcome)}. {meaning}."
    yield _from_cohort(cohort, "outcome", members["label"].alias("outcome"), description)
    if not cohort.has_follow_up:
        return
    days = members["follow_up_days"]
    described = [
        (days, "Days from the index to the outcome, death, or the end of follow-up."),
        (
            members["event"],
            "What ended follow-up: 0 censoring, 1 the outcome, 2 a competing death.",
        ),
    ]
    if cohort.spec.index:
        last = (members["index_date"].cast(pl.Int32) + days.ceil().cast(pl.Int32)).cast(pl.Date)
        described.append((last.alias("follow_up_end"), "The last day of follow-up."))
    yield from (_from_cohort(cohort, "follow-up", *each) for each in described)


def _scores(scored: Scored | None) -> Iterator[_Column]:
    if scored and scored.predictions is not None:
        entry = scored.choice.entries[0]
        for values in scored.predictions.select(pl.selectors.float()):
            what = _SCORES[values.name]
            if (outcome := scored.cohort.spec.outcome) and outcome.horizon:
                what += f" by day {outcome.horizon}"
            text = (
                f"{what}, by {entry.ref}. It flatters the model on the rows that it was fitted on."
            )
            yield _Column(values, "score", text, entry.ref, entry.hash)


def _dictionary(columns: Sequence[_Column]) -> pl.DataFrame:
    def type_of(values: pl.Series) -> str:
        if values.dtype.is_numeric():
            return "integer" if values.dtype.is_integer() else "number"
        return "date" if values.dtype == pl.Date else "text"

    return pl.DataFrame(
        {
            "column": each.values.name,
            "role": each.role,
            "type": type_of(each.values),
            "description": each.description,
            "source": each.source,
            "hash": each.hash,
            "missing": each.values.null_count(),
        }
        for each in columns
    )
