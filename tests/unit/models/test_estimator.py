import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.library import Concept, Rule
from phenotype_lib.models import c2y
from phenotype_lib.models.estimator import ConceptClassifier, ConceptFeatures, histories
from phenotype_lib.models.fitting import fit
from phenotype_lib.models.training import UNFINISHED
from phenotype_lib.scoring import score_cohort
from tests.support.cohorts import CONDITIONS, PSYCH, hospital_cohort
from tests.support.library import hospital_library, released

COUNTS = pl.DataFrame({"ICD9CM:25000": [2, 0, 1, 0], "ICD9CM:311": [0, 1, 1, 0]})
DIABETES = {"diabetes": ["ICD9CM:250*"]}


def test_it_equals_fit_and_apply_with_days_windows_and_covariates(workspace):
    cohort = hospital_library(
        workspace, features=PSYCH["features"] | {"covariates": ["age", "sex"]}
    )
    released(workspace, "anxiety", Concept(tuple(CONDITIONS["anxiety"]), 2))
    lately = Rule(any=(Concept(tuple(CONDITIONS["insomnia"])),), days=(-90, None), age=(40, None))
    released(workspace, "lately", lately)
    names = ["anxiety", "diabetes", "lately"]
    fit(workspace, cohort="psych", concepts=names, user="ann")
    table = histories(cohort)
    training = table.filter(split="train").drop_nulls("label")
    model = ConceptClassifier.from_library(workspace, names, covariates=("age", "sex"))
    model = pickle.loads(pickle.dumps(model.fit(training, training["label"])))
    applied = score_cohort(workspace, cohort="psych", draft=True).predictions["probability"]
    np.testing.assert_allclose(model.predict_proba(table)[:, 1], applied, atol=1e-9)


def test_it_works_in_pipelines_and_searches(workspace):
    cohort = hospital_cohort(workspace)
    matrix, labels = cohort.matrix(), cohort.patients()["label"].fill_null(0).to_numpy()
    whole = ConceptClassifier(CONDITIONS, codes=matrix.codes)
    halves = make_pipeline(
        ConceptFeatures(CONDITIONS, codes=matrix.codes), LogisticRegression(tol=1e-9)
    )
    np.testing.assert_allclose(
        *(each.fit(matrix.counts, labels).predict_proba(matrix.counts) for each in (whole, halves)),
        atol=1e-5,
    )
    rows = [dict(zip(matrix.codes, row, strict=True)) for row in matrix.counts.toarray().tolist()]
    named = make_pipeline(
        DictVectorizer(sparse=False).set_output(transform="polars"), ConceptClassifier(CONDITIONS)
    )
    scores = cross_val_score(named, rows, labels, scoring="roc_auc", cv=3)
    assert scores.min() > 0.6
    assert (scores == cross_val_score(whole, matrix.counts, labels, scoring="roc_auc", cv=3)).all()
    choices = [{name: CONDITIONS[name]} for name in ("diabetes", "anxiety")]
    search = GridSearchCV(ConceptClassifier({}), {"concepts": choices}, scoring="roc_auc", cv=3)
    assert list(search.fit(histories(cohort), labels).best_params_["concepts"]) == ["anxiety"]


def test_the_manuals_example_runs(workspace, monkeypatch):
    hospital_library(workspace)
    monkeypatch.setenv("PHENOLOOP_WORKSPACE", str(workspace.root))
    page, names = (Path(__file__).parents[3] / "docs" / "models.md").read_text(), {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert names["scores"].mean() > 0.6 and names["own"].coef_[0, 0] > 0


def test_labels_and_names_come_back_as_given():
    model = ConceptClassifier(DIABETES).fit(COUNTS, ["ill", "well", "ill", "well"])
    assert model.predict(COUNTS[:, ::-1]).tolist() == ["ill", "well", "ill", "well"]
    features = ConceptFeatures(DIABETES).set_output(transform="polars").fit_transform(COUNTS)
    assert features.to_dict(as_series=False) == {"diabetes": [1, 0, 1, 0]}
    with pytest.raises(NotFittedError):
        clone(model).predict(COUNTS)


def test_codes_inside_a_rule_are_spelled_and_expanded_as_those_outside():
    diabetes, depressed = Concept(("ICD9CM:250*",)), Concept(("icd9cm:311",))
    rules = {
        "alone": Rule(all=(diabetes,), none=(Rule(any=(depressed,)),)),
        "free": Rule(none=(diabetes,)),
    }
    assert ConceptFeatures(rules).fit_transform(COUNTS).T.tolist() == [[1, 0, 0, 0], [0, 1, 0, 1]]


def test_a_misnamed_system_and_a_window_past_the_events_are_refused():
    lists = pl.DataFrame({"code": [["ICD9CM:250.00", "DRG:250"], []], "day": [[-3, -1], []]})
    fitted = ConceptFeatures(DIABETES).fit(lists)
    assert fitted.transform(pl.DataFrame({"code": [["DRG:250"]]})).tolist() == [[0]]
    for written in ("ICDnine:25000", "250.00"):
        with pytest.raises(PhenoloopError, match="Write them as ICD9CM:code"):
            fitted.transform(pl.DataFrame({"code": [[written]]}))
    later = Rule(all=(Concept(("ICD9CM:250.00",)),), days=(1, 365))
    with pytest.raises(PhenoloopError, match="on days 1 to 365, and X has none"):
        ConceptFeatures({"later": later}).fit(lists)


def test_a_fit_that_runs_out_of_steps_says_so(cli, workspace, monkeypatch):
    hospital_library(workspace, 150)
    assert UNFINISHED not in cli.json("library card psych")["cautions"]
    monkeypatch.setattr(c2y, "_MAX_STEPS", 1)
    cli.json("fit psych --name hasty")
    assert UNFINISHED in cli.run("library card hasty").stdout
    with pytest.warns(ConvergenceWarning):
        ConceptClassifier(DIABETES).fit(COUNTS, [1, 0, 1, 0])


def test_counts_are_never_taken_for_distinct_days():
    twice = {"diabetes": Concept(("ICD9CM:250.00",), 2)}
    with pytest.raises(PhenoloopError, match="distinct days"):
        ConceptFeatures(twice).fit_transform(COUNTS)
    assert ConceptFeatures(twice, undated=True).fit_transform(COUNTS)[:, 0].tolist() == [1, 0, 0, 0]
    lists = pl.DataFrame(
        {"code": [["ICD9CM:250.00"] * 2] * 2 + [[]], "day": [[-3, -3], [-3, -2], []]}
    )
    assert ConceptFeatures(twice).fit_transform(lists)[:, 0].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (COUNTS.drop("ICD9CM:25000"), "lacks columns"),
        (COUNTS / 2, "whole counts"),
        (sparse.csr_array(COUNTS.to_numpy()), "no column names"),
    ],
)
def test_input_that_would_be_misread_is_refused(table, cause):
    with pytest.raises(PhenoloopError, match=cause):
        ConceptFeatures(DIABETES).fit(COUNTS).transform(table)
