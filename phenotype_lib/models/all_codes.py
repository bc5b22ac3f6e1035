"""What readability costs: a model beside a ridge regression on all of its cohort's codes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from typing_extensions import TypedDict

from phenotype_lib.cohort.cohort import Cohort
from phenotype_lib.core.executor import Executor
from phenotype_lib.core.records import Counted, Number
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.engine.timeline import Flags, Integers
from phenotype_lib.models import metrics
from phenotype_lib.models.c2y import Floats, sigmoid
from phenotype_lib.models.feature_extraction import ModelInputs
from phenotype_lib.models.model import NUMERIC, Model
from phenotype_lib.models.performance import ClassSizes, class_sizes, has_small_cell
from phenotype_lib.models.survival import Times
from phenotype_lib.models.training import LABELLED, TRAINING, rows_where

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_ROWS, MOST_CELLS, MOST_STEPS = 50_000, 3_000_000, 60
"""They bound the cost of the fit, whatever the cohort's size."""
PENALTIES = (1000.0, 100.0, 10.0, 1.0)


class ModelComparison(TypedDict):
    """On the same labelled members. A figure that is hidden or undefined is None."""

    model: float | None
    all_codes: float | None


class StoredPart(ModelComparison):
    sizes: ClassSizes


class AllCodesFit(TypedDict):
    measure: str
    """`auroc`; `r2` for a numeric outcome; `concordance` for a time to event."""
    codes: Number
    training_patients: Counted
    sampled: bool
    """Whether those are only some of the training part."""


class StoredAllCodes(TypedDict):
    fit: AllCodesFit
    parts: dict[str, StoredPart]


class AllCodes(AllCodesFit, ModelComparison):
    pass


def against_all_codes(
    cohort: Cohort, model: Model, features: ModelInputs, executor: Executor
) -> StoredAllCodes | None:
    """The other model has the same covariates. None if there is nothing to fit it on."""
    from scipy import sparse

    training, numeric = rows_where(features, TRAINING), model.outcome == NUMERIC
    if not (cohort.has_matrix and training.any()):
        return None
    rows, present = _sample(cohort, training)
    labels = features.members["label"].cast(pl.Float64).to_numpy()
    used, owners = np.flatnonzero(present.sum(axis=0)), RowOwners.of(features.members)
    if not (len(used) and np.ptp(labels[rows])):
        return None
    design = sparse.hstack([present[:, used], features.covariates[rows]], format="csr")
    patients = rows if owners.numbers is None else owners.numbers[rows]
    held_out = np.unique(patients, return_inverse=True)[1] % 5 == 4
    ridge = Ridge(design, labels[rows], binary=not numeric)
    if model.survival:
        ridge = replace(ridge, exposure=Times.of(features.members[rows]).exposure())
    fitted = tuned(ridge, held_out)
    weights = np.zeros(present.shape[1])
    weights[used] = fitted[1 : len(used) + 1]
    sums = executor.map(partial(_sums, cohort, weights), cohort.shards, "Scoring by all codes")
    score = fitted[0] + np.concatenate(sums) + features.covariates @ fitted[len(used) + 1 :]
    own = features.score(model)

    def measure(values: Floats, among: Flags) -> float | None:
        if not model.survival:
            return (metrics.r2 if numeric else metrics.auroc)(values[among], labels[among])
        found = Times.of(features.members.filter(among)).concordance(values[among])
        return found[0] if found else None

    def compared(part: str) -> StoredPart:
        among = rows_where(features, LABELLED & (pl.col("split") == part))
        return StoredPart(
            model=measure(own, among),
            all_codes=measure(score, among),
            sizes=class_sizes(owners, among, None if numeric else labels == 1),
        )

    fit = AllCodesFit(
        measure="concordance" if model.survival else "r2" if numeric else "auroc",
        codes=len(used),
        training_patients=owners.take(rows).total(len(rows)),
        sampled=bool(len(rows) < training.sum()),
    )
    return {"fit": fit, "parts": {part: compared(part) for part in ("valid", "test")}}


def gated_all_codes(stored: StoredAllCodes | None, part: str, gate: Gate) -> AllCodes | None:
    if not stored or has_small_cell((found := stored["parts"][part])["sizes"], gate):
        return None
    if found["all_codes"] is None:
        return None
    return {
        **gate.covered(stored["fit"], AllCodesFit),
        "model": gate.figure(found["model"]),
        "all_codes": gate.figure(found["all_codes"]),
    }


def _sample(cohort: Cohort, training: Flags) -> tuple[Integers, "csr_array"]:
    """The first training members, and which codes they have. A hash puts patients in shards; of
    the last shard that is needed, members are taken at even steps."""
    from scipy import sparse

    rows, blocks, first, rows_left, cells_left = [], [], 0, MOST_ROWS, MOST_CELLS
    width = int(cohort.dataset.codings.columns["code_id"].to_numpy().max(initial=0)) + 1
    for shard, size in enumerate(cohort.manifest["sizes"]):
        chosen = np.flatnonzero(training[first : first + size])
        row, code = _cells(cohort, shard)
        block = sparse.csr_array((np.ones(len(row)), (row, code)), shape=(size, width))[chosen]
        share = min(rows_left / max(len(chosen), 1), cells_left / max(block.nnz, 1), 1)
        taken = np.linspace(0, len(chosen) - 1, int(share * len(chosen))).round().astype(int)
        rows.append(first + chosen[taken])
        blocks.append(block[taken])
        if share < 1:
            break
        first, rows_left, cells_left = first + size, rows_left - len(chosen), cells_left - block.nnz
    return np.concatenate(rows), sparse.vstack(blocks, format="csr")


def _sums(cohort: Cohort, weights: Floats, shard: int) -> Floats:
    row, code = _cells(cohort, shard)
    return np.bincount(row, weights[code], cohort.manifest["sizes"][shard]).astype(float)


def _cells(cohort: Cohort, shard: int) -> tuple[Integers, Integers]:
    cells = cohort.counts(shard).select("row", "code_id").collect()
    return cells["row"].to_numpy(), cells["code_id"].to_numpy()


def tuned(ridge: "Ridge", held_out: Flags) -> Floats:
    """The intercept and weights. The penalty falls until the held-out rows' loss rises."""
    centre, spread = (0.0, 1.0) if ridge.binary else (ridge.labels.mean(), ridge.labels.std())
    everyone = replace(ridge, labels=(ridge.labels - centre) / spread)
    kept, held = everyone.among(~held_out), everyone.among(held_out)
    best, chosen, start = np.inf, PENALTIES[0], np.zeros(ridge.design.shape[1] + 1)
    for penalty in PENALTIES:
        trial = kept.fit(penalty, start)
        if (loss := held.loss(trial, 0.0)[0]) >= best:
            break
        best, chosen, start = loss, penalty, trial
    fitted = everyone.fit(chosen, start) * spread
    fitted[0] += centre
    return fitted


@dataclass(frozen=True)
class Ridge:
    """Logistic, linear or Poisson regression on a design too wide for `c2y`'s Newton steps."""

    design: "csr_array"
    labels: Floats
    binary: bool
    exposure: Floats | None = None
    """With it, the scores are log hazard ratios."""

    def among(self, rows: Flags) -> "Ridge":
        exposure = None if self.exposure is None else self.exposure[rows]
        return Ridge(self.design[rows], self.labels[rows], self.binary, exposure)

    def loss(self, beta: Floats, penalty: float) -> tuple[float, Floats]:
        """With its gradient. The intercept comes first, and is free."""
        weights = beta[1:]
        score = beta[0] + self.design @ weights
        if self.exposure is not None:
            expected = self.exposure * np.exp(score.clip(max=30))
            each = expected - self.labels * score
        elif self.binary:
            expected, each = sigmoid(score), np.logaddexp(0, score) - self.labels * score
        else:
            expected, each = score, (score - self.labels) ** 2 / 2
        residuals = expected - self.labels
        gradient = np.append(residuals.sum(), residuals @ self.design + penalty * weights)
        return float(each.sum() + penalty * np.square(weights).sum() / 2), gradient

    def fit(self, penalty: float, start: Floats) -> Floats:
        from scipy.optimize import minimize

        # Common and rare codes converge alike once each is scaled by its curvature.
        squares = np.append(len(self.labels), self.design.power(2).sum(axis=0))
        variance = self.labels.var() if len(self.labels) else 0.0
        scale = 1 / np.sqrt(squares * max(variance, 1e-3) + penalty * (np.arange(len(start)) > 0))

        def scaled(point: Floats) -> tuple[float, Floats]:
            loss, gradient = self.loss(point * scale, penalty)
            return loss, gradient * scale

        options = {"maxiter": MOST_STEPS, "gtol": 1e-2}
        return (
            minimize(scaled, start / scale, jac=True, method="L-BFGS-B", options=options).x * scale
        )
