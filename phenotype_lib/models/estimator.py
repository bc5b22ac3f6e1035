"""f2c and c2y as scikit-learn estimators. They compute what `fit` and `apply` do."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
)

from phenotype_lib.cohort import list_cohorts, open_cohort
from phenotype_lib.core.codes import expand, is_pattern, parse_entry, system_of
from phenotype_lib.core.codes.roles import DRUG_SYSTEMS
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.text import some
from phenotype_lib.criteria import ALWAYS, Count, Phenotype, counts_in, map_codes
from phenotype_lib.criteria.trees import is_plain
from phenotype_lib.criteria.window_checks import require_reached
from phenotype_lib.engine.columns import misread
from phenotype_lib.models.c2y import Floats, sigmoid
from phenotype_lib.models.covariates import covariate_inputs, known
from phenotype_lib.models.estimator_inputs import Samples, histories
from phenotype_lib.models.feature_extraction import FeatureExtractor, ModelInputs, needs_dates
from phenotype_lib.models.lookup import find, find_concepts
from phenotype_lib.models.model import (
    BINARY,
    CONCEPT,
    COVARIATE,
    NUMERIC,
    Input,
    Model,
    attributes_needed,
)
from phenotype_lib.models.training import train
from phenotype_lib.models.training_data import fitted_undated
from phenotype_lib.workspace import Workspace

__all__ = ["ConceptClassifier", "ConceptFeatures", "ConceptRegressor", "estimator_of", "histories"]

Given = Phenotype | Sequence[str]
Definitions = Mapping[str, Given]


class _OnConcepts(BaseEstimator):
    def __init__(
        self, concepts: Definitions, *, codes: Sequence[str] | None = None, undated: bool = False
    ) -> None:
        self.concepts, self.codes, self.undated = concepts, codes, undated

    @classmethod
    def from_library(
        cls,
        workspace: Workspace,
        names: Sequence[str] | None = None,
        *,
        cohort: str | None = None,
        **parameters: Any,
    ) -> Self:
        """With approved concepts and rules (`NAME[@V]`; default: all concepts), for the X of
        `cohort` (default: of any)."""
        concepts = {each.name: each.phenotype for each in find_concepts(workspace, names)}
        _require_shown(workspace, concepts, cohort)
        return cls(concepts, **parameters)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _freeze(self, samples: Samples) -> list[Input]:
        """Wildcards are expanded once, against the codes that `fit` sees."""
        present = samples.codes["code"].to_list()
        written = {name: _parsed(given) for name, given in self.concepts.items()}
        samples.require_named_systems([code for each in written.values() for code in each.codes])
        inputs = [
            Input(CONCEPT, name, phenotype=map_codes(each, partial(_expanded, present)))
            for name, each in written.items()
        ]
        self.codes_in_ = sorted({c for each in inputs for c in each.codes}.intersection(present))
        self.systems_in_, self.days_ = samples.systems, ALWAYS
        if not self.codes_in_:
            raise PhenoloopError("X has no code of any concept. Write codes as SYSTEM:code.")
        if unknown := [n for n in attributes_needed(inputs) if not known(samples.members, n)]:
            raise PhenoloopError(f"X needs a column {unknown[0]!r}: years, or F and M.")
        last = samples.events["date"].to_physical().max()
        if isinstance(last, int):
            for name, each in written.items():
                require_reached(name, each, last, "X has none on such a day.")
        return inputs

    def _read(self, samples: Samples, inputs: Sequence[Input]) -> ModelInputs:
        samples.require_named_systems([c for each in inputs for c in each.codes], self.systems_in_)
        if samples.is_matrix and (lost := sorted(set(self.codes_in_) - set(samples.codes["code"]))):
            raise PhenoloopError(f"X lacks columns that `fit` saw: {some(lost)}.")
        if absent := [name for name in attributes_needed(inputs) if name not in samples.attributes]:
            raise PhenoloopError(f"X needs a column {absent[0]!r}: years, or F and M.")
        phenotypes = {each.name: each.phenotype for each in inputs if each.phenotype}
        if detailed := [name for name, each in phenotypes.items() if not _is_of_codes(each)]:
            raise PhenoloopError(
                f"X holds codes, days and counts, and these ask for more: {some(detailed)}. Use "
                "`fit`, `apply` or `score`, which read values, visits, products and all history."
            )
        needy = [n for n, each in phenotypes.items() if needs_dates(each, undated=self.undated)]
        if needy and not samples.dated:
            raise PhenoloopError(
                f"These count distinct days or have a window, and X has no days: {some(needy)}. "
                "Pass `histories(cohort)` or, if the data has no dates, set undated=True."
            )
        days = self.days_ if samples.dated else ALWAYS
        return FeatureExtractor(inputs, samples.codes, days).read(samples.events, samples.members)


def _is_of_codes(phenotype: Phenotype) -> bool:
    """X has one code for an event, so it cannot say that a drug was of an excluded product."""
    events = [count.events for count in counts_in(phenotype)]
    excluded = {system_of(code) for each in events for code in each.without}
    by_role = any(each.domain or each.source or each.standard_only for each in events)
    return is_plain(phenotype) and not by_role and excluded.isdisjoint(DRUG_SYSTEMS)


def _require_shown(workspace: Workspace, asked: Mapping[str, Phenotype], name: str | None) -> None:
    """Refuse what `apply` would read otherwise than from the X of that cohort, or of any."""
    of_codes = {key: each for key, each in asked.items() if _is_of_codes(each)}
    for cohort in [open_cohort(workspace, name)] if name else list_cohorts(workspace):
        if names := misread(of_codes, cohort.dataset.codings, dated=cohort.dataset.dated):
            raise PhenoloopError(
                f"X holds the columns of a cohort's matrix, and those of {cohort.name!r} do not "
                f"show what these go by, such as a drug's product: {some(names)}. Use `fit` and "
                "`apply` or, if X is of another cohort, name that as `cohort`."
            )


def _parsed(given: Given) -> Phenotype:
    phenotype = given if isinstance(given, Phenotype) else Count.of(given)
    return map_codes(phenotype, partial(map, parse_entry))


def _expanded(present: Sequence[str], entries: Sequence[str]) -> list[str]:
    return [*(entry for entry in entries if not is_pattern(entry)), *expand(entries, present).codes]


class ConceptFeatures(TransformerMixin, _OnConcepts):
    """f2c: patients to a 0 or 1 for each concept.

    `concepts` maps names to lists of codes and wildcards, or to a `Concept` or `Rule` of them.
    `X` has a row for each patient, and is either of:

    - counts, with a column for each code: a frame, or an array or sparse matrix with `codes`;
    - a frame like that of `histories`, with lists of `code` and, if known, `day` and `count`.

    Counts cannot tell distinct days, so a concept that needs several is refused on them, unless
    `undated` says that the data has no dates. A frame may also have `age` and `sex`.

    >>> import polars as pl
    >>> counts = pl.DataFrame({"ICD9CM:250.00": [1, 0, 0], "ICD9CM:250.02": [0, 2, 0]})
    >>> ConceptFeatures({"diabetes": ["ICD9CM:250*"]}).fit_transform(counts).tolist()
    [[1], [1], [0]]
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.inputs_ = self._freeze(Samples.of(X, self.codes))
        return self

    def transform(self, X: Any) -> NDArray[np.int8]:
        check_is_fitted(self)
        return self._read(Samples.of(X, self.codes), self.inputs_).concepts.astype(np.int8)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array([each.name for each in self.inputs_], object)


class _Predictor(_OnConcepts):
    covariates: Sequence[str]

    def _train(self, X: Any, labels: NDArray[Any], outcome: str, *, balanced: bool = False) -> Self:
        samples = Samples.of(X, self.codes)
        check_consistent_length(samples.members, labels)
        inputs = (*self._freeze(samples), *covariate_inputs(samples.members, self.covariates))
        features = self._read(samples, inputs)
        features = replace(features, members=features.members.with_columns(label=labels))
        blank = Model("c2y", outcome, 0.0, inputs, calibrated=not balanced)
        trained = train(blank, features, np.ones(len(labels), bool))
        for caution in trained.cautions:
            warnings.warn(caution, ConvergenceWarning, stacklevel=3)
        return self._holding(trained.model)

    def _holding(self, model: Model) -> Self:
        self.model_ = model
        self.coef_ = np.array([[each.weight for each in model.inputs]])
        self.intercept_ = np.array([model.intercept])
        return self

    def _score(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        return self._read(Samples.of(X, self.codes), self.model_.inputs).score(self.model_)


class ConceptRegressor(RegressorMixin, _Predictor):
    """`ConceptClassifier` for a numeric outcome: a ridge regression on the concepts."""

    def __init__(
        self,
        concepts: Definitions,
        *,
        codes: Sequence[str] | None = None,
        undated: bool = False,
        covariates: Sequence[str] = (),
    ) -> None:
        super().__init__(concepts, codes=codes, undated=undated)
        self.covariates = covariates

    def fit(self, X: Any, y: ArrayLike) -> Self:
        return self._train(X, column_or_1d(check_array(y, ensure_2d=False), warn=True), NUMERIC)

    def predict(self, X: Any) -> Floats:
        return self._score(X)


class ConceptClassifier(ClassifierMixin, _Predictor):
    """f2c, then c2y: a logistic regression on the concepts, as in equation 1 of the curation paper.

    It takes the parameters and the `X` of `ConceptFeatures`. `covariates` may name `age` and
    `sex`. `balanced` weighs both classes alike, and gives up calibration. Once fitted, it has
    `coef_` (1 × inputs), `intercept_`, `classes_`, and `model_` with the inputs' names.
    """

    def __init__(
        self,
        concepts: Definitions,
        *,
        codes: Sequence[str] | None = None,
        undated: bool = False,
        covariates: Sequence[str] = (),
        balanced: bool = False,
    ) -> None:
        super().__init__(concepts, codes=codes, undated=undated)
        self.covariates, self.balanced = covariates, balanced

    def fit(self, X: Any, y: ArrayLike) -> Self:
        self.classes_, labels = np.unique(column_or_1d(y, warn=True), return_inverse=True)
        if len(self.classes_) != 2:
            raise PhenoloopError("y must have two classes. Leave out patients without a label.")
        return self._train(X, labels, BINARY, balanced=self.balanced)

    def decision_function(self, X: Any) -> Floats:
        return self._score(X)

    def predict_proba(self, X: Any) -> Floats:
        score = self.decision_function(X)
        return sigmoid(np.column_stack([-score, score]))

    def predict(self, X: Any) -> NDArray[Any]:
        is_positive = self.decision_function(X) > 0
        return self.classes_[is_positive.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def estimator_of(
    workspace: Workspace, ref: str, *, codes: Sequence[str] | None = None, cohort: str | None = None
) -> ConceptClassifier | ConceptRegressor:
    """An approved model (`NAME[@V]`), fitted or elicited, ready to predict."""
    entry = find(workspace, ref)
    model = Model.of(entry)
    model.refuse_time_to_event("A scikit-learn estimator", entry.ref)
    estimator = (ConceptClassifier if model.outcome == BINARY else ConceptRegressor)(
        {each.name: each.phenotype for each in model.inputs if each.phenotype},
        codes=codes,
        undated=fitted_undated(entry),
        covariates=tuple(each.name for each in model.of_kind(COVARIATE)),
    )
    if isinstance(estimator, ConceptClassifier):
        estimator.classes_, estimator.balanced = np.array([0, 1]), not model.calibrated
    asked = {e.name: e.phenotype or Count.of(e.codes) for e in model.inputs if e.codes}
    _require_shown(workspace, asked, cohort)
    estimator.codes_in_, estimator.systems_in_, estimator.days_ = [], set(), model.setting.days
    return estimator._holding(model)
