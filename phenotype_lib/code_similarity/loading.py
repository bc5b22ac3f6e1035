"""Reads a cohort, and what the vocabulary says of its codes, into a `CurationData`."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import logit

from phenotype_lib.code_similarity.context import read_context
from phenotype_lib.code_similarity.curation_data import SPLITS, TRAIN, CurationData, DayIndex
from phenotype_lib.cohort import Cohort
from phenotype_lib.core.codes import SYSTEMS, system_of
from phenotype_lib.criteria.wording import outcome_text
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.models.c2y import Floats
from phenotype_lib.models.covariates import covariate_inputs, covariate_values
from phenotype_lib.models.survival import Times
from phenotype_lib.vocabulary import Vocabulary, load_vocabulary
from phenotype_lib.workspace import Workspace

DESCRIBED_COUNTERPARTS = 4
"""A GEM links some injuries to hundreds of codes, and a few of them say as much as all."""
LARGEST_SYSTEM = 100_000
"""Of a system with more codes, such as SNOMED, only the siblings of the dataset's are taken."""
_CODE = re.compile(r"\w+:[^\s,]+")


def load_curation_data(
    workspace: Workspace, cohort: Cohort, *, whole_vocabulary: bool = False
) -> CurationData:
    with ThreadPoolExecutor(1) as beside:
        days = beside.submit(cohort.day_matrix)
        data = _without_days(workspace, cohort, whole_vocabulary)
    if (matrix := days.result()) is None:
        return data
    starts = np.pad(matrix.counts.indptr, (0, data.absent), "edge")
    return replace(data, days=DayIndex(starts, matrix.counts.indices, matrix.span, data.size))


def _without_days(workspace: Workspace, cohort: Cohort, whole_vocabulary: bool) -> CurationData:
    matrix, patients, spec = cohort.matrix(), cohort.patients(), cohort.spec
    vocabulary = load_vocabulary(workspace, cohort.dataset)
    split = patients["split"].cast(pl.String).cast(pl.Enum(SPLITS)).to_physical().to_numpy()
    absent = absent_codes(vocabulary, matrix.codes) if whole_vocabulary else []
    data = replace(
        described(vocabulary, counts=matrix.counts, codes=matrix.codes, absent=absent),
        split=split.astype(np.int8),
        min_patients=max(spec.min_patients, math.ceil(spec.min_prevalence * cohort.patient_count)),
        owners=RowOwners.of(patients) if cohort.repeats else RowOwners(),
        context=read_context(cohort, matrix.codes),
    )
    if not spec.outcome or not has_outcome(cohort):
        return data
    inputs = covariate_inputs(_training(patients), spec.covariates)
    covariates = [covariate_values(patients, inputs)] if inputs else []
    if spec.outcome.horizon and not spec.outcome.table:
        covariates.append(_chance_to_be_seen(cohort, patients))
    return replace(
        data,
        labels=patients["label"].cast(pl.Int8).fill_null(-1).to_numpy(),
        covariates=np.hstack(covariates) if covariates else None,
        outcome=outcome_in_words(workspace, cohort, vocabulary),
    )


def _chance_to_be_seen(cohort: Cohort, patients: pl.DataFrame) -> Floats:
    """The log-odds of the outcome in the days that the data has left after each index.

    Without it, codes of the data's last years would seem to protect. It has few distinct values,
    since each multiplies the patterns that a session refits.
    """
    left = (pl.lit(cohort.dataset.data_end) - pl.col("index_date")).dt.total_days()
    incidence = Times.of(_training(patients)).incidence(patients.select(left).to_numpy())
    odds = logit(np.clip(incidence, incidence.max() / 100, 0.99))
    return np.round(4 * (odds - odds.max())) / 4 + 0.0


def has_outcome(cohort: Cohort) -> bool:
    """Curation leaves out an outcome that is numeric, or has one class in the training part."""
    has_classes = cohort.outcome_kind not in (None, "numeric")
    return has_classes and _training(cohort.patients())["label"].n_unique() > 1


def data_without_patients(cohort: Cohort) -> CurationData:
    """Enough to check codes against, and quick to read."""
    codes = sorted(cohort.dataset.codings.columns["code"])
    return CurationData(sparse.csc_array((0, len(codes))), codes, np.zeros(0, np.int8))


def absent_codes(vocabulary: Vocabulary, codes: Sequence[str]) -> list[str]:
    """The other codes that a record could hold, in the standard systems that these are of."""
    found = []
    for system in sorted({*map(system_of, codes)} & {*SYSTEMS}):
        known = vocabulary.codes([system])
        if system.startswith(("ICD9", "ICD10CM")):
            known = [code for code in known if code in vocabulary.complete]
        elif len(known) > LARGEST_SYSTEM:
            rows = vocabulary.lookup(known)
            theirs = pl.col("parent").filter(pl.col("code").is_in(codes)).implode()
            known = rows.filter(pl.col("parent").is_in(theirs))["code"].to_list()
        found += known
    # A drug product is counted as its ingredients.
    others = {*codes, *vocabulary.ingredients(c for c in found if not c.startswith("ICD"))}
    return [code for code in found if code not in others]


def described(
    vocabulary: Vocabulary,
    *,
    counts: sparse.csc_array,
    codes: Sequence[str],
    absent: Sequence[str] = (),
) -> CurationData:
    """Counts with their codes' names, hierarchy and GEMs. Every patient is a training patient."""
    codes, starts = [*codes, *absent], np.pad(counts.indptr, (0, len(absent)), "edge")
    counterparts = vocabulary.counterparts(codes)
    linked = {code for found in counterparts.values() for code in found[:DESCRIBED_COUNTERPARTS]}
    rows = waiting = vocabulary.lookup([*codes, *sorted(linked.difference(codes))])
    while len(above := waiting["parent"].drop_nulls().unique(maintain_order=True)):
        waiting = vocabulary.lookup(above.filter(~above.is_in(rows["code"].implode())))
        rows = pl.concat([rows, waiting])
    return CurationData(
        counts=sparse.csc_array(
            (counts.data, counts.indices, starts), (counts.shape[0], len(codes))
        ),
        codes=codes,
        absent=len(absent),
        split=np.full(counts.shape[0], TRAIN, np.int8),
        names=_by_code(rows, "name"),
        parents=_by_code(rows.filter(pl.col("code") != pl.col("parent")), "parent"),
        counterparts=counterparts,
    )


def outcome_in_words(workspace: Workspace, cohort: Cohort, vocabulary: Vocabulary) -> str:
    """With names in place of codes. A rare local code stays, for the service to withhold."""
    text = outcome_text(cohort.spec.outcome)
    codes = set(_CODE.findall(text))
    if local := [code for code in codes if system_of(code) not in SYSTEMS]:
        own = cohort.dataset.listable_codes().filter(pl.col("code").is_in(local))
        codes -= set(own.filter(pl.col("patients") < workspace.gate.minimum)["code"])
    names = vocabulary.names(codes)
    return _CODE.sub(lambda found: names.get(found[0]) or found[0], text)


def _by_code(rows: pl.DataFrame, column: str) -> dict[str, str]:
    known = rows.drop_nulls(column)
    return dict(zip(known["code"].to_list(), known[column].to_list(), strict=True))


def _training(patients: pl.DataFrame) -> pl.DataFrame:
    return patients.filter(pl.col("split") == "train").drop_nulls("label")
