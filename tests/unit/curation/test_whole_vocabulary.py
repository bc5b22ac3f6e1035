"""Codes that few patients here have, or none."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from phenotype_lib.code_similarity.code_tree import CodeTree
from phenotype_lib.code_similarity.curation_data import Context
from phenotype_lib.code_similarity.loading import absent_codes, described
from phenotype_lib.code_similarity.similarity import JACCARD, WORDS, Similarities
from phenotype_lib.code_similarity.tokens import stems
from phenotype_lib.vocabulary import Vocabulary
from tests.support.curation import answer, data_of, engine_on

VOCABULARY = Vocabulary(None, [], None)
SEEN = [
    f"ICD9CM:{code}" for code in ("250.00", "250.02", "428.0", "428.9", "486", "585.3", "585.9")
]


@pytest.fixture(scope="module")
def small_site():
    counts = sparse.csc_array((np.random.default_rng(0).random((40, 7)) < 0.15).astype(np.int32))
    data = described(VOCABULARY, counts=counts, codes=SEEN, absent=absent_codes(VOCABULARY, SEEN))
    return replace(data, min_patients=11)


def test_absent_codes_are_complete_codes_of_the_systems_in_use(small_site):
    absent = set(small_site.codes[small_site.recorded :])
    assert "ICD9CM:428.22" in absent
    assert not absent & {"ICD9CM:428", "ICD9CM:428.2", "ICD9CM:428.0", "ICD10CM:I50.9"}


def test_a_small_site_is_asked_about_codes_that_it_lacks(small_site):
    engine = engine_on(small_site, {"heart failure": ["ICD9CM:428.0", "ICD9CM:428.9"]})
    proposals = [answer(engine, "skip") for _ in range(8)]
    absent = [proposal["name"] for proposal in proposals if proposal["patients"] == 0]
    assert sum("heart failure" in name.lower() for name in absent) >= 3


def test_the_papers_strategies_keep_to_min_patients(small_site):
    engine = engine_on(small_site, {"c": ["ICD9CM:428.0"]}, strategy="intuit-only")
    assert engine.view()["proposal"] is None


def test_an_unseen_code_is_expected_where_its_relatives_are_seen(small_site):
    commonness = Similarities.of(small_site).commonness
    seen, relative, stranger = commonness[
        small_site.columns_of(["ICD9CM:585.9", "ICD9CM:585.6", "ICD9CM:813.07"])
    ]
    assert seen > relative > stranger > 0


def test_nothing_is_said_of_a_rare_codes_patients():
    counts = np.zeros((400, 3), int)
    counts[:30, 0] = counts[:10, 1] = counts[30:38, 1] = counts[200:, 2] = 1
    codes = ["CPT4:10000", "CPT4:50000", "CPT4:90000"]
    data = data_of(counts, counts[:, :2].any(axis=1), codes=codes)

    def reason(min_patients):
        engine = engine_on(replace(data, min_patients=min_patients), {"c": codes[:1]})
        engine.apply({"action": "reject", "concept": "c", "code": codes[2]})
        return engine.view()["proposal"]["reason"]

    assert "same patients" in reason(11)
    assert "outcome" in reason(11)
    assert reason(20).startswith("Little ties it")
    assert "outcome" not in reason(20)


def test_the_context_teaches_the_default_and_the_cohort_the_papers_strategies():
    others = sparse.csc_array(np.array([[1, 1, 0]] * 4, np.int32))
    data = data_of([[1, 0, 1]] * 2, context=Context(others, np.full(4, -1)))
    similarities = Similarities.of(data)
    assert similarities.rows(0)[JACCARD].tolist() == [1, 1, 0]
    assert similarities.jaccard(0).tolist() == [1, 0, 1]


def test_words_are_compared_by_the_cosine_of_their_rarities():
    texts = ["Heart failure", "Heart disease without failure", "Renal failure, acute", "", "Gout"]
    codes = [f"CPT4:{n}0000" for n in range(5)]
    data = data_of(np.eye(5), codes=codes, names=dict(zip(codes, texts, strict=True)))
    tokens = sorted({stem for text in texts for stem in stems(text)})
    has = np.array([[token in stems(text) for token in tokens] for text in texts])
    vectors = has * np.log(6 / has.sum(axis=0))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
    assert Similarities.of(data).rows(0)[WORDS] == pytest.approx(vectors @ vectors[0], abs=1e-6)


def test_the_tree_sums_subtrees_and_survives_a_circle():
    tree = CodeTree(["a", "b", "c"], {"a": "X", "b": "X", "c": "Y", "X": "Y", "Y": "X"})
    assert tree.columns_under("X").tolist() == [0, 1, 2]
    assert (np.array([1, 2, 4]) @ tree.below).tolist() == [1, 2, 4, 7, 7]
