import numpy as np
import pytest

from phenotype_lib.elicitation.user_model import LinRel


def test_it_equals_the_papers_formulas_on_written_out_descriptors():
    random = np.random.default_rng(0)
    z = random.random((30, 7))
    z /= np.linalg.norm(z, axis=1, keepdims=True)
    answered, r = np.array([3, 11, 4, 20]), np.array([1.0, 0, 0, 1])
    regulariser, b, alpha = 0.7, 0.3, 0.4
    inverse = np.linalg.inv(z[answered].T @ z[answered] + regulariser * np.eye(7))

    estimate, bound = LinRel(regulariser, b, alpha).predict(z[answered] @ z.T, answered, r)

    assert estimate == pytest.approx(z @ inverse @ z[answered].T @ (r - b) + b)
    assert bound == pytest.approx(alpha * np.sqrt(np.einsum("ij,jk,ik->i", z, inverse, z)))


def test_before_any_answer_every_feature_has_the_default_relevance():
    estimate, bound = LinRel(4, 0.3, 1).predict(np.zeros((0, 5)), np.zeros(0, int), np.zeros(0))
    assert estimate.tolist() == [0.3] * 5
    assert bound.tolist() == [0.5] * 5
