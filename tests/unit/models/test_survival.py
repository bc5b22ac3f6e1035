"""Cox's regression, the curves and concordance, against lifelines and closed forms."""

import lifelines
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lifelines.utils import concordance_index

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.small_cells import Gate
from phenotype_lib.criteria import Count
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.models.cox import cumulative_incidence, fit_cox
from phenotype_lib.models.curves import curves, gated_curves
from phenotype_lib.models.feature_extraction import ModelInputs
from phenotype_lib.models.model import Input, Model, Survival
from phenotype_lib.models.survival import Times
from phenotype_lib.models.training import train
from phenotype_lib.scoring.recalibration import recalibrated_hazards

# lifelines calls pandas in ways that it deprecates.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def sample(size=300, *, tied):
    random = np.random.default_rng(0)
    x = np.column_stack([random.random((size, 2)) < 0.4, random.normal(size=size)])
    rates = [np.full(size, 0.1), 0.2 * np.exp(x @ [1, -0.5, 0.3]), 0.1 * np.exp(x[:, 1])]
    waits = random.exponential(1 / np.array(rates))
    days = np.ceil(waits.min(axis=0)) if tied else waits.min(axis=0)
    return x, Times(days, waits.argmin(axis=0), RowOwners())


def theirs(x, times, penalizer=0.0, patients=None):
    frame = pd.DataFrame(x, columns=list("abc")).assign(t=times.days, e=times.happened)
    cluster = {} if patients is None else {"cluster_col": "who"}
    frame = frame if patients is None else frame.assign(who=patients)
    fitter = lifelines.CoxPHFitter(penalizer=penalizer)
    return fitter.fit(frame, "t", "e", fit_options={"precision": 1e-10}, **cluster)


@pytest.mark.parametrize(("tied", "ridge"), [(False, 0), (True, 0), (True, 1)])
def test_weights_and_errors_equal_lifelines(tied, ridge):
    x, times = sample(tied=tied)
    # Its penalty is on standardised weights, and for each row.
    expected = theirs(x, times, ridge and ridge / len(x) / x.var(axis=0, ddof=1))
    fit = fit_cox(x, times.days, times.happened, ridge=ridge)
    assert fit.converged
    assert fit.weights == pytest.approx(expected.params_.to_numpy(), rel=1e-4)
    assert fit.errors == pytest.approx(expected.standard_errors_.to_numpy(), rel=1e-4)
    if not tied:
        at_zero = expected.predict_cumulative_hazard(np.zeros((1, 3))).iloc[:, 0]
        assert fit.hazard_by(at_zero.index) == pytest.approx(at_zero.to_numpy(), rel=1e-4)


def test_errors_of_repeated_patients_equal_lifelines():
    x, times = sample(100, tied=False)
    patients = np.arange(100).repeat(3)
    x, days = x[patients], times.days[patients] + np.arange(300) * 1e-9
    times = Times(days, times.event[patients], RowOwners(patients))
    fit = fit_cox(x, days, times.happened, patients, ridge=0)
    expected = theirs(x, times, patients=patients).standard_errors_.to_numpy()
    assert fit.errors == pytest.approx(expected, rel=1e-3)


def test_three_patients_give_the_closed_form():
    # The partial likelihood is r / (2r + 1) × 1 / (r + 1), which peaks at 1 / √2.
    fit = fit_cox([[1], [0], [1]], np.array([1.0, 2, 3]), np.ones(3, bool), ridge=0)
    assert np.exp(fit.weights) == pytest.approx([2**-0.5])


def test_an_input_that_separates_or_that_nobody_has_keeps_a_finite_weight():
    days = np.arange(200.0)
    fit = fit_cox(np.column_stack([days < 50, days < 0]), days, days < 50)
    assert fit.converged
    assert (fit.weights[0] > 3, fit.weights[1], fit.errors[1]) == (True, 0, 1)


def test_constant_hazards_give_the_closed_form_of_competing_risks():
    risk = cumulative_incidence(np.log([0.3]), np.log([0.9]), [(0.25, 0.25), (0.75, 0.75)])
    assert risk == pytest.approx(0.3 / 1.2 * (1 - np.exp(-1.2)))
    deaths_first = cumulative_incidence(np.log([0.3]), np.log([0.9]), [(0, 1), (1, 0)])
    assert deaths_first == pytest.approx(np.exp(-0.9) * (1 - np.exp(-0.3)))


def test_a_few_periods_give_the_risk_where_deaths_come_early_and_outcomes_late():
    random = np.random.default_rng(0)
    x = random.random((40_000, 1)) < 0.5
    waits = random.exponential(size=(3, len(x))) / [[1], [0.6], [0.5]]
    waits[1:] /= np.array([[2], [3]]) ** x.T
    waits = np.ceil(365 * waits ** [[1], [1 / 3], [2]])
    members = pl.DataFrame({"follow_up_days": waits.min(axis=0), "event": waits.argmin(axis=0)})
    none = np.zeros(0, int)
    features = ModelInputs(members, x, none, none, np.zeros((len(x), 0)), none)
    inputs = (Input("concept", "x", phenotype=Count.of(["x:x"])),)
    blank = Model("c2y", "time_to_event", 0, inputs, survival=Survival(365))
    model = train(blank, features, np.ones(len(x), bool)).model
    risk, uncensored = features.prediction(model), waits[1] <= np.minimum(waits[2], 365)
    for rows in (x[:, 0], ~x[:, 0]):
        assert risk[rows][0] == pytest.approx(uncensored[rows].mean(), abs=0.012)


@pytest.mark.parametrize("tied", [False, True])
def test_curves_and_concordance_equal_lifelines(tied):
    x, times = sample(tied=tied)
    days, score = [1, 2, 5], (x @ [1, -0.5, 0.3]).round(1)
    free = lifelines.KaplanMeierFitter().fit(times.days, times.happened).predict(days)
    assert times.kaplan_meier(days) == pytest.approx(free.to_numpy())
    expected = concordance_index(times.days, -score, times.happened)
    assert times.concordance(score)[0] == pytest.approx(expected)
    if tied:  # lifelines would move them apart at random; with no censoring it is a plain share
        known = times.event > 0
        times = Times(times.days[known], times.event[known], RowOwners())
        assert times.incidence(2) == pytest.approx((times.happened & (times.days <= 2)).mean())
    else:
        fitter = lifelines.AalenJohansenFitter(calculate_variance=False)
        expected = fitter.fit(times.days, times.event, 1).cumulative_density_.iloc[:, 0]
        assert times.incidence(expected.index) == pytest.approx(expected.to_numpy())


def test_the_error_of_concordance_is_near_the_jackknifes():
    x, times = sample(120, tied=True)
    score, left_out = x @ [1, -0.5, 0.3], []
    for rows in ~np.eye(120, dtype=bool):
        others = Times(times.days[rows], times.event[rows], RowOwners())
        left_out.append(others.concordance(score[rows])[0])
    assert times.concordance(score)[1] == pytest.approx(np.sqrt(119 * np.var(left_out)), rel=0.05)


@pytest.mark.parametrize("episodes", [1, 6])
def test_a_gated_curve_never_steps_on_a_few_patients(episodes):
    days = np.repeat([1, 2, 3, 4, 6, 12], [3, 20, 4, 9, 160, 5]).repeat(episodes)
    owners = RowOwners(np.arange(201).repeat(episodes))
    times = Times(days.astype(float), (days <= 4).astype(int), owners)
    [curve] = gated_curves(curves(times, np.zeros(len(days)), 12), Gate())
    shown = [(p["day"], p["at_risk_patients"], p["incidence"]) for p in curve["points"]]
    assert shown == [(2, 200, 0.1), (4, 170, 0.2), (5, 170, 0.2), (6, 170, 0.2)]


def foreign_model():
    """Of `sample`'s patients, with twice the true weights and another baseline."""
    weights = {"a": (2, 0), "b": (-1, 0.5)}
    inputs = tuple(
        Input("concept", name, own, Count.of([f"x:{name}"]), death_weight=of_death)
        for name, (own, of_death) in weights.items()
    )
    return Model("c2y", "time_to_event", -4, inputs, survival=Survival(9, 1.5))


def test_a_recalibrated_model_has_lifelines_slope_and_the_local_risks():
    x, times = sample(6000, tied=False)
    flags, none, model = x[:, :2] > 0, np.zeros(0, int), foreign_model()
    features = ModelInputs(pl.DataFrame(x), flags, none, none, x[:, :0], none)
    score = features.score(model)
    new = recalibrated_hazards(model, score, features.score(model.of_death), times, 3)
    frame = pd.DataFrame({"score": score, "days": times.days, "event": times.happened})
    slope = lifelines.CoxPHFitter().fit(frame, "days", "event").params_["score"]
    assert [each.weight for each in new.inputs] == pytest.approx([2 * slope, -slope], rel=1e-4)
    assert new.inputs[1].death_weight == pytest.approx(1, abs=0.1)
    for rows in (flags[:, 0], flags[:, 1], ~flags.any(axis=1)):
        observed = Times(times.days[rows], times.event[rows], RowOwners()).incidence(3)
        assert features.prediction(new)[rows].mean() == pytest.approx(observed, abs=0.02)


@pytest.mark.parametrize(
    ("score", "cause"),
    [([1, 1, 1, 1], "same score"), ([0, 2, 1, 3], "does not go"), ([3, 2, 2, 1], "separate")],
)
def test_hazards_that_cannot_be_recalibrated_are_refused(score, cause):
    times = Times(np.array([1.0, 2, 3, 4]), np.array([1, 1, 0, 0]), RowOwners())
    with pytest.raises(PhenoloopError, match=cause):
        recalibrated_hazards(foreign_model(), np.array(score, float), None, times, 3)
