"""Errors and counts where rows are episodes, against closed forms and plain loops."""

import numpy as np
import pytest
from scipy import sparse

from phenotype_lib.elicitation.resampling import draw_split
from phenotype_lib.elicitation.training_data import LabelledRows
from phenotype_lib.engine.row_owners import RowOwners
from phenotype_lib.models import c2y, metrics


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("copies", [1, 4])
def test_copies_of_a_patient_leave_woolfs_error_as_it_is(copies):
    cells = np.array([3000, 2000, 1000, 4000])
    x, y = (np.repeat(values, cells).repeat(copies) for values in ([0, 0, 1, 1], [0, 1, 0, 1]))
    chance = c2y.fit_logistic(x[:, None], y).probability(x[:, None])
    patients = np.arange(cells.sum()).repeat(copies)
    [error] = c2y.clustered_errors(x[:, None], chance * (1 - chance), y - chance, patients)
    assert error == pytest.approx(np.sqrt((1 / cells).sum()), rel=2e-3)


def test_the_aurocs_error_is_near_that_of_leaving_out_one_patient_at_a_time(random):
    patients = np.arange(200).repeat(random.integers(1, 6, 200))
    frailty = random.normal(size=200)[patients]
    label = (frailty + random.normal(size=len(patients)) > 0.5).astype(float)
    score = (frailty + random.normal(size=200)[patients]).round(1)
    areas = [metrics.auroc(score[patients != n], label[patients != n]) for n in range(200)]
    jackknife = np.sqrt(199 * np.var(areas))
    assert metrics.clustered_auroc_error(score, label, patients) == pytest.approx(jackknife, 0.02)
    assert metrics.clustered_auroc_error(score, label, np.arange(len(label))) < 0.9 * jackknife


def test_elicitation_counts_patients(random):
    patients = np.arange(30).repeat(random.integers(1, 5, 30))
    x, y = random.random((len(patients), 8)) < np.linspace(0, 1, 8), random.random(len(patients))
    rows = LabelledRows(sparse.csr_array(x, dtype=float), y.round(), True, RowOwners(patients))
    assert rows.holders.tolist() == [len(set(patients[column])) for column in x.T]
    for column, smallest in zip(x.T, rows.smallest_cells, strict=True):
        cells = [(column == a) & (rows.y == b) for a in (0, 1) for b in (0, 1)]
        assert smallest == min(len(set(patients[cell])) for cell in cells if cell.any())


def test_four_copies_of_each_patient_double_an_elicited_error(random):
    x, y = random.random((50, 3)).round().repeat(4, 0), random.random(50).round().repeat(4)
    rows = LabelledRows(sparse.csr_array(x), y, True, RowOwners(np.arange(50).repeat(4)))
    assert rows.widening == pytest.approx([2, 2, 2])


def test_a_simulations_parts_share_no_patient(random):
    patients = np.arange(100).repeat(random.integers(1, 5, 100))
    split = draw_split(random.random(len(patients)), 60, 0, 0, patients)
    parts = [set(patients[rows]) for rows in (split.training, split.test, split.expert)]
    assert sum(map(len, parts)) == 100
    assert 60 <= len(split.training) < 64
