"""A cohort's codes, concepts and covariates as the columns of one matrix."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from phenotype_lib import library
from phenotype_lib.code_similarity.curation_data import TRAIN, CurationData
from phenotype_lib.code_similarity.loading import described, outcome_in_words
from phenotype_lib.cohort import Cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import Count
from phenotype_lib.elicitation.decisions import MAX_FEATURES
from phenotype_lib.elicitation.gaussian import Indices
from phenotype_lib.elicitation.training_data import Descriptors, LabelledRows
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.models.covariates import covariate_inputs, covariate_values
from phenotype_lib.models.coverage_checks import require_in_window
from phenotype_lib.models.lookup import find_concepts
from phenotype_lib.models.model import BINARY, CODE, CONCEPT, Input
from phenotype_lib.vocabulary import load_vocabulary
from phenotype_lib.workspace import Workspace

CONTEXT_PATIENTS = 20_000
"""Enough unlabelled patients to tell which codes are alike."""
MAX_TRAINING = 20_000
MAX_SIDE = 1500
"""A fit costs min(rows, features)³, so only one of them may be larger."""
COVARIATE_NAMES = {"age": "Ten years older", "sex": "Female"}


@dataclass(frozen=True)
class ElicitationData:
    """What the sessions on one cohort share."""

    cohort: Cohort
    patients: pl.DataFrame
    """`label`, `split`, `age` and `sex`."""
    codes: CurationData
    """The codes that may be asked about, the commonest first. Its rows are the cohort's patients
    and then, if those are few, other patients of the dataset."""
    rare_codes: int
    outcome: str
    """In words, with names for the codes that have one."""
    owners: RowOwners

    def labelled(self, split: str | None = None) -> Indices:
        chosen = self.patients["label"].is_not_null()
        return np.flatnonzero(chosen & (self.patients["split"] == split) if split else chosen)


def load_data(workspace: Workspace, cohort: Cohort) -> ElicitationData:
    if not cohort.spec.outcome or cohort.outcome_kind is None:
        raise PhenoloopError(
            f"The cohort {cohort.name!r} has no outcome to predict. "
            "Add `outcome` to its file and build it again."
        )
    if cohort.spec.outcome.horizon:
        raise PhenoloopError(
            f"Elicitation cannot fit a time to event, which the cohort {cohort.name!r} has. "
            "Use `phenoloop fit`, or a cohort with a binary outcome."
        )
    matrix, least = cohort.matrix(), _fewest_patients(cohort)
    patients = cohort.patients()
    owners = RowOwners.of(patients)
    holders = owners.having(matrix.counts)
    commonest = np.argsort(-holders, kind="stable")[:MAX_FEATURES]
    kept = commonest[holders[commonest] >= least]
    codes = [matrix.codes[column] for column in kept]
    others = _other_patients(cohort, patients["patient"], codes)
    counts = sparse.vstack([matrix.counts[:, kept], others], format="csc")
    counts.sum_duplicates()
    vocabulary = load_vocabulary(workspace, cohort.dataset)
    unlabelled = described(vocabulary, counts=counts, codes=codes)
    rare = np.count_nonzero((holders > 0) & (holders < least))
    people = patients.select("label", "split", "age", "sex")
    outcome = outcome_in_words(workspace, cohort, vocabulary)
    return ElicitationData(cohort, people, unlabelled, int(rare), outcome, owners)


def _fewest_patients(cohort: Cohort) -> float:
    """A rarer feature stays out of the model, whose weights are published."""
    return max(cohort.spec.min_patients, cohort.spec.min_prevalence * cohort.patient_count, 1)


def pinned_concepts(
    workspace: Workspace, cohort: Cohort, references: Sequence[str] | None
) -> list[Input]:
    """The named concepts and rules. None: every approved concept that the cohort has."""
    if references is not None:
        found = find_concepts(workspace, references) if references else []
        named = list(map(Input.pinning, found))
        require_in_window(cohort.spec, named)
        return named
    entries = library.approved(workspace, kinds=("concept",))
    if not entries:
        return []
    holds = cohort.holds({entry.name: entry.phenotype for entry in entries})
    holders = RowOwners.of(cohort.patients()).in_any(holds).sum(axis=0)
    least = _fewest_patients(cohort)
    return [Input.pinning(e) for e, held in zip(entries, holders, strict=True) if held >= least]


def _other_patients(cohort: Cohort, members: pl.Series, codes: Sequence[str]) -> sparse.csc_array:
    """A small cohort cannot show which codes go together; the rest of its dataset can."""
    wanted = CONTEXT_PATIENTS - cohort.size
    columns = pl.DataFrame({"code": codes}, {"code": pl.String}).with_row_index("column")
    columns = columns.join(cohort.dataset.codings.columns, on="code").select("code_id", "column")
    found: list[pl.DataFrame] = []
    for shard in range(cohort.dataset.shards):
        if wanted <= 0:
            break
        numbers = cohort.dataset.patients(shard)["patient"]
        chosen = numbers.filter(~numbers.is_in(members.drop_nulls().implode())).head(wanted)
        wanted -= len(chosen)
        events = cohort.events(shard).filter(pl.col("patient").is_in(chosen.implode()))
        events = cohort.columns.of_frame(events.collect()).lazy()
        cells = events.join(columns.lazy(), on="code_id").group_by("patient", "column")
        found.append(cells.agg(pl.col("count").sum()).collect())
    if not found:
        return sparse.csc_array((0, len(codes)), dtype=np.int32)
    patient, column, count = pl.concat(found).to_numpy().astype(np.int64).T
    distinct, row = np.unique(patient, return_inverse=True)
    return sparse.csc_array((count.astype(np.int32), (row, column)), (len(distinct), len(codes)))


class Features:
    """The inputs of one model, and their values for the cohort's patients."""

    def __init__(
        self, data: ElicitationData, *, concepts: Sequence[Input], codes: int, training_rows: int
    ) -> None:
        if training_rows > MAX_TRAINING:
            raise PhenoloopError(
                f"Elicitation trains on at most {MAX_TRAINING:,} patients, not {training_rows:,}: "
                "so many outweigh any answer. Use `phenoloop curate` and `phenoloop fit`."
            )
        cohort, self._data = data.cohort, data
        codes = min(codes, MAX_SIDE) if training_rows > MAX_SIDE else codes
        training = data.patients.filter(pl.col("split") == "train").drop_nulls("label")
        covariates = covariate_inputs(training, cohort.spec.covariates)
        listed = [Input(CODE, code) for code in data.codes.codes[:codes]]
        self.inputs = [*listed, *concepts, *covariates]
        if not self.inputs:
            raise PhenoloopError(
                f"The cohort {cohort.name!r} has no feature to ask about. Lower its "
                f"`features: min_patients` (now {cohort.spec.min_patients}), or approve concepts."
            )
        self.keys = [e.name if e.kind == CODE else f"{e.kind}:{e.name}" for e in self.inputs]
        self.names = [_name(each, data.codes.names) for each in self.inputs]
        self._counts = data.codes.counts[:, : len(listed)]
        definitions = {each.name: each.phenotype for each in concepts if each.phenotype}
        holds = cohort.holds(definitions) if definitions else np.zeros((cohort.size, 0))
        derived = np.hstack([holds, covariate_values(data.patients, covariates)])
        self._derived = sparse.csc_array(derived)
        present = self._counts[: cohort.size].sign()
        x = sparse.hstack([present, self._derived], format="csr", dtype=np.float64)
        labels = data.patients["label"].cast(pl.Float64).to_numpy()
        self.rows = LabelledRows(x, labels, cohort.outcome_kind == BINARY, data.owners)

    def descriptors(self, members: Indices) -> Descriptors:
        """From the codes, and never the labels, of those members and of the dataset's others."""
        size, known = len(self.rows), self._data.codes
        derived = (self._derived > 0).astype(np.int32)
        derived.resize((known.size, derived.shape[1]))
        rows = np.append(members, np.arange(size, known.size))[:CONTEXT_PATIENTS]
        counts = sparse.hstack([self._counts, derived], format="csr")[rows].tocsc()
        labelled = zip(self.inputs, self.keys, self.names, strict=True)
        names = {key: name for each, key, name in labelled if each.kind != CODE}
        return Descriptors(
            replace(
                known,
                counts=counts,
                codes=self.keys,
                split=np.full(len(rows), TRAIN),
                names={**known.names, **names},
            ),
            sparse.vstack([self.rows.x, self._others()], format="csr")[rows],
            len(members),
        )

    def _others(self) -> sparse.csr_array:
        """The features of the patients outside the cohort. They have no index date, so a concept
        holds if any of its codes occurs, and rules and covariates stay at zero."""
        present, listed = self._counts[len(self.rows) :].sign(), self._counts.shape[1]
        made_of = np.zeros((listed, len(self.inputs) - listed))
        for column, each in enumerate(self.inputs[listed:]):
            if isinstance(each.phenotype, Count):
                made_of[:, column] = np.isin(self.keys[:listed], each.codes)
        holds = (present @ sparse.csc_array(made_of)).sign()
        return sparse.hstack([present, holds], format="csr", dtype=np.float64)


def _name(feature: Input, code_names: Mapping[str, str]) -> str:
    if feature.kind == CODE:
        return code_names.get(feature.name) or feature.name
    return feature.name if feature.kind == CONCEPT else COVARIATE_NAMES[feature.name]
