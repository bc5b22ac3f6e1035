"""Reads a cohort, and what the vocabulary says of its codes, into a `CurationData`."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from phenotype_lib.code_similarity.curation_data import SPLITS, TRAIN, CurationData, DayIndex
from phenotype_lib.cohort import Cohort
from phenotype_lib.criteria.wording import outcome_text
from phenotype_lib.models.covariates import covariate_inputs, covariate_values
from phenotype_lib.vocabulary import Vocabulary, load_vocabulary
from phenotype_lib.workspace import Workspace

DESCRIBED_COUNTERPARTS = 4
"""A GEM links some injuries to hundreds of codes, and a few of them say as much as all."""
_CODE = re.compile(r"\w+:[^\s,]+")


def load_curation_data(workspace: Workspace, cohort: Cohort) -> CurationData:
    matrix, patients, spec = cohort.matrix(), cohort.patients(), cohort.spec
    vocabulary = load_vocabulary(workspace, cohort.dataset)
    split = patients["split"].cast(pl.String).cast(pl.Enum(SPLITS)).to_physical().to_numpy()
    data = replace(
        described(vocabulary, counts=matrix.counts, codes=matrix.codes),
        split=split.astype(np.int8),
        min_patients=max(spec.min_patients, math.ceil(spec.min_prevalence * cohort.size)),
        days=_days(cohort),
    )
    if not spec.outcome or not has_outcome(cohort):
        return data
    inputs = covariate_inputs(_training(patients), spec.covariates)
    return replace(
        data,
        labels=patients["label"].cast(pl.Int8).fill_null(-1).to_numpy(),
        covariates=covariate_values(patients, inputs) if inputs else None,
        outcome=with_names(vocabulary, outcome_text(spec.outcome)),
    )


def has_outcome(cohort: Cohort) -> bool:
    """Curation leaves out an outcome that is numeric, or has one class in the training part."""
    return cohort.outcome_kind == "binary" and _training(cohort.patients())["label"].n_unique() > 1


def data_without_patients(cohort: Cohort) -> CurationData:
    """Enough to check codes against, and quick to read."""
    codes = sorted(cohort.dataset.codes()["code"])
    return CurationData(sparse.csc_array((0, len(codes))), codes, np.zeros(0, np.int8))


def described(
    vocabulary: Vocabulary, *, counts: sparse.csc_array, codes: Sequence[str]
) -> CurationData:
    """Counts with their codes' names, hierarchy and GEMs. Every patient is a training patient."""
    counterparts = vocabulary.counterparts(codes)
    linked = {code for found in counterparts.values() for code in found[:DESCRIBED_COUNTERPARTS]}
    lines = vocabulary.ancestors({*codes, *linked})
    parents = {a: b for code, line in lines.items() for a, b in pairwise([code, *line])}
    return CurationData(
        counts=counts,
        codes=list(codes),
        split=np.full(counts.shape[0], TRAIN, np.int8),
        names=vocabulary.names({*lines, *parents.values()}),
        parents=parents,
        counterparts=counterparts,
    )


def with_names(vocabulary: Vocabulary, text: str) -> str:
    """The text with each code that has a name replaced by it."""
    names = vocabulary.names(_CODE.findall(text))
    return _CODE.sub(lambda found: names.get(found[0]) or found[0], text)


def _training(patients: pl.DataFrame) -> pl.DataFrame:
    return patients.filter(pl.col("split") == "train").drop_nulls("label")


def _days(cohort: Cohort) -> DayIndex | None:
    if (matrix := cohort.day_matrix()) is None:
        return None
    return DayIndex(matrix.counts.indptr, matrix.counts.indices, matrix.rows)
