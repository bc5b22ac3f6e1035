"""Every method on one cohort: the same split, the same seed codes and the same measures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from phenotype_lib.code_similarity.cooccurrence import Cooccurrence
from phenotype_lib.code_similarity.curation_data import TEST, TRAIN, Array, CurationData
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import Executor
from phenotype_lib.curation.measures import Figures, measure, true_flags
from phenotype_lib.curation.simulate import draw_seeds
from phenotype_lib.curation.truth import TrueConcept
from phenotype_lib.experiments import non_interactive
from phenotype_lib.experiments.active_learning import active_learning
from phenotype_lib.experiments.non_interactive import FOLDS
from phenotype_lib.experiments.patient_matrix import MethodResult, PatientMatrix
from phenotype_lib.experiments.topic_model import topic_model
from phenotype_lib.models import metrics

MOST_CODES, MOST_TRAINING = 2000, 20_000
"""What the baselines read of a large cohort. The topic model holds a codes × codes matrix."""


@dataclass(frozen=True)
class MethodComparison:
    data: CurationData
    truth: Sequence[TrueConcept]
    proposals: int
    restarts: int
    seed: int

    def require_outcome(self) -> None:
        labels, split = self.data.labels, self.data.split
        if labels is None:
            raise PhenoloopError(
                "The evaluation needs a cohort with a yes-or-no outcome. "
                "`phenoloop simulate` measures concepts without one."
            )
        fewest = min(np.sum((labels == y) & (split == s)) for y in (0, 1) for s in (TRAIN, TEST))
        if fewest < FOLDS:
            raise PhenoloopError(
                f"The evaluation needs at least {FOLDS} patients with the outcome and "
                f"{FOLDS} without, in both the training and the test part. Widen the cohort."
            )

    def baseline(self, name: str, executor: Executor) -> list[Figures]:
        """The figures of each restart."""
        method, restarts = self._method(name, executor), self.restarts
        if name.startswith("log-reg"):  # nothing in them is random
            restarts = 1
        return executor.map(partial(self._restart, method), range(restarts), f"Running {name}")

    def manual(self, executor: Executor) -> list[list[Figures]]:
        """For 1, 2, ... codes a concept, up to what a session could hold: each restart."""
        restarts = executor.map(self._manual, range(self.restarts), "Running manual")
        return [list(figures) for figures in zip(*restarts, strict=True)]

    def _manual(self, restart: int) -> list[Figures]:
        random = np.random.default_rng([self.seed, restart, 2])
        drawn = [random.permutation(concept.columns).tolist() for concept in self.truth]
        results = []
        for size in range(1, self.proposals + 2):
            written = [
                replace(concept, columns=columns[:size])
                for concept, columns in zip(self.truth, drawn, strict=True)
            ]
            figures = measure(self.data, self.truth, true_flags(self.data, written))
            results.append(figures | {"terms": sum(len(each.columns) for each in written)})
        return results

    def _method(self, name: str, executor: Executor) -> Callable[[int], MethodResult]:
        parts, concepts = self._parts, len(self.truth)
        match name:
            case "al-under-10" | "al-over-0":
                return partial(self._active_learning, name == "al-under-10")
            case "tm-rel" | "tm-rand":
                return partial(self._topic_model, name == "tm-rand")
            case "log-reg-concepts" | "log-reg-inputs":
                wanted = concepts * (self.proposals if name == "log-reg-inputs" else 1)
                return lambda _: non_interactive.sparse_regression(*parts, wanted)
            case "neural-net":
                fit = partial(
                    non_interactive.network,
                    *parts,
                    non_interactive.best_step_size(parts[0], executor),
                )
            case _:
                fit = partial(
                    non_interactive.forest, *parts, non_interactive.best_depth(parts[0], executor)
                )
        return lambda restart: fit(int(self._random(restart).integers(2**32)))

    def _restart(self, method: Callable[[int], MethodResult], restart: int) -> Figures:
        result, labels = method(restart), self._parts[1].labels
        figures: Figures = {}
        if result.concepts is not None:
            holds = np.zeros((self.data.size, len(self.truth)), bool)
            holds[self.data.split == TEST] = result.concepts
            figures = measure(replace(self.data, labels=None), self.truth, holds)
        score, labels = result.score[labels >= 0], labels[labels >= 0]
        return figures | {
            "downstream_accuracy": metrics.balanced_accuracy(score > 0, labels),
            "auc": metrics.auroc(score, labels),
            "terms": result.terms,
        }

    def _active_learning(self, few_terms: bool, restart: int) -> MethodResult:
        seeds, random = self._seeds(restart), self._random(restart)
        return active_learning(*self._parts, seeds, self.proposals, random, few_terms=few_terms)

    def _topic_model(self, preseeded: bool, restart: int) -> MethodResult:
        members = [np.flatnonzero(np.isin(self._columns, t.columns)).tolist() for t in self.truth]
        jaccard = partial(self._jaccard, Cooccurrence(self.data)) if preseeded else None
        seeds, random = self._seeds(restart), self._random(restart)
        return topic_model(*self._parts, seeds, members, self.proposals, random, jaccard)

    def _jaccard(self, cooccurrence: Cooccurrence, code: int) -> Array:
        return cooccurrence.overlap(self._columns[code])[0][self._columns]

    def _seeds(self, restart: int) -> list[int]:
        return np.searchsorted(self._columns, draw_seeds(self.truth, self.seed, restart)).tolist()

    def _random(self, restart: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, restart, 3])

    @cached_property
    def _columns(self) -> Array:
        """The commonest codes that could be proposed, and those that the restarts begin with."""
        commonest = np.argsort(-self.data.patients_per_code, kind="stable")
        seeds = [draw_seeds(self.truth, self.seed, restart) for restart in range(self.restarts)]
        return np.union1d(commonest[self.data.proposable[commonest]][:MOST_CODES], seeds)

    @cached_property
    def _parts(self) -> tuple[PatientMatrix, PatientMatrix]:
        """Training and test."""
        data = self.data
        counts = data.counts[:, self._columns].tocsr().astype(np.float64)
        counts.indices, counts.indptr = sparse.safely_cast_index_arrays(counts, np.int32)
        labels = np.asarray(data.labels, np.intp)
        everyone = PatientMatrix(counts, labels, true_flags(data, self.truth))
        training = everyone.take(np.flatnonzero((data.split == TRAIN) & (labels >= 0)))
        test = everyone.take(np.flatnonzero(data.split == TEST))
        return training.sample(MOST_TRAINING, np.random.default_rng(self.seed)), test
