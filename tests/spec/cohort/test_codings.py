"""An event goes by its source's code, its standard code, and its drug's product and ingredients."""

import polars as pl
import pytest

from phenotype_lib import Phenoloop, library
from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.criteria import Count, Events
from phenotype_lib.dataset import open_dataset
from phenotype_lib.library.provenance import CodeDecision
from phenotype_lib.models.estimator import ConceptFeatures, histories
from phenotype_lib.scoring.batch import score_cohort
from phenotype_lib.vocabulary.releases import add_vocabulary, remove_vocabulary
from tests.support.cohorts import contents, make_cohort
from tests.support.events import make_dataset
from tests.support.exports import write_files
from tests.support.library import released

CIPRO, DEXA, TABLETS, DROPS = "RxNorm:2551", "RxNorm:3264", "RxNorm:309309", "RxNorm:309307"
DRUG_MAP = {
    "ndc.csv": "ndc,rxcui\n00000000011,309309\n00000000022,309307\n00000000033,403908\n",
    "parts.csv": "rxcui,ingredient_rxcui\n309309,2551\n309307,2551\n403908,2551\n403908,3264\n",
}
DRUGS = """
    patient_id | date       | code            | standard
    tablets    | 2020-01-01 | NDC:00000000011 |
    drops      | 2020-01-01 | NDC:00000000022 |
    both       | 2020-01-01 | NDC:00000000011 |
    both       | 2020-01-02 | NDC:00000000022 |
    combined   | 2020-01-01 | NDC:00000000033 |
    own        | 2020-01-01 | site:cip500     | RxNorm:309309
    blank      | 2020-01-01 | OMOP:0          | RxNorm:309309
"""
HEART, KIDNEY, BOTH = "SNOMED:84114007", "SNOMED:709044004", "ICD10CM:I13.0"
DOUBLED = """
    patient_id | date       | code          | standard         | domain
    once       | 2020-01-01 | ICD10CM:I13.0 | SNOMED:84114007  | condition
    once       | 2020-01-01 | ICD10CM:I13.0 | SNOMED:709044004 | condition
    once       | 2020-01-01 | OMOP:0        | SNOMED:84114007  | condition_era
    twice      | 2020-01-01 | ICD10CM:I13.0 | SNOMED:84114007  | condition
    twice      | 2020-01-01 | ICD10CM:I13.0 | SNOMED:709044004 | condition
    twice      | 2020-01-01 | ICD10CM:I13.0 | SNOMED:84114007  | condition
    twice      | 2020-01-01 | ICD10CM:I13.0 | SNOMED:709044004 | condition
    remapped   | 2020-01-01 | ICD10CM:I13.0 | SNOMED:84114007  | condition
    remapped   | 2020-01-02 | ICD10CM:I13.0 | SNOMED:709044004 | condition
    unmapped   | 2020-01-01 | ICD10CM:I10   | OMOP:0           | condition
"""


@pytest.fixture
def add_map(workspace, tmp_path):
    return lambda: add_vocabulary(workspace, write_files(tmp_path / "map", DRUG_MAP), name="map")


def counts(cohort):
    return {patient: own for patient, (_, _, own) in contents(cohort).items()}


def found(cohort, events, least=1):
    holds = cohort.holds({"it": Count(events, least, unit="events")})[:, 0]
    return set(cohort.patients()["patient_id"].filter(holds))


def applied(workspace, name):
    features = score_cohort(workspace, cohort="psych", concepts=[name]).features.collect()
    return set(features.filter(pl.col(name) > 0)["patient_id"])


@pytest.mark.parametrize(
    ("events", "least", "expected"),
    [
        (Events((CIPRO,)), 1, {"tablets", "drops", "both", "combined", "own", "blank"}),
        (Events((TABLETS,)), 1, {"tablets", "both", "own", "blank"}),
        (Events(("NDC:0000000002*",)), 1, {"drops", "both"}),
        (Events((CIPRO,), without=(DROPS,)), 1, {"tablets", "both", "combined", "own", "blank"}),
        (Events((CIPRO, DEXA, TABLETS, "NDC:00000000011")), 2, {"both"}),
    ],
)
def test_a_list_matches_an_event_once_by_any_of_its_codes(
    workspace, add_map, events, least, expected
):
    add_map()
    make_dataset(workspace, DRUGS, shards=2)
    assert found(make_cohort(workspace), events, least) == expected


def test_a_later_map_reaches_apply_and_the_next_build_and_spares_the_last(workspace, add_map):
    make_dataset(workspace, DRUGS)
    before = counts(make_cohort(workspace))
    assert (before["combined"], before["own"]) == ({"NDC:00000000033": 1}, {TABLETS: 1})
    released(workspace, "cipro", [CIPRO])
    add_map()
    assert counts(open_cohort(workspace, "psych")) == before
    assert applied(workspace, "cipro") == set(before)

    after = counts(make_cohort(workspace))
    assert after == {patient: {CIPRO: 1} for patient in before} | {
        "both": {CIPRO: 2},
        "combined": {CIPRO: 1, DEXA: 1},
    }
    codes = open_dataset(workspace, "hospital").codes()
    assert sorted(codes["code", "events", "patients"].rows()) == [(CIPRO, 7, 6), (DEXA, 1, 1)]
    remove_vocabulary(workspace, "map")
    assert counts(open_cohort(workspace, "psych")) == after


def test_a_rejected_product_is_left_out_and_a_rejected_ingredient_is_not(workspace, add_map):
    add_map()
    make_dataset(workspace, DRUGS)
    make_cohort(workspace)
    rejected = tuple(CodeDecision(code, False, "") for code in (DROPS, DEXA))
    released(workspace, "cipro", [CIPRO], decisions=rejected)
    assert library.get(workspace, "cipro").definition.events.without == (DROPS,)
    assert applied(workspace, "cipro") == {"tablets", "both", "combined", "own", "blank"}


def test_a_session_refuses_a_list_that_it_would_count_wrongly(workspace, add_map):
    add_map()
    make_dataset(workspace, DRUGS)
    make_cohort(workspace)
    released(workspace, "pills", [TABLETS])
    released(workspace, "oral", [CIPRO], decisions=(CodeDecision(DROPS, False, ""),))
    released(workspace, "cipro", [CIPRO, TABLETS], decisions=(CodeDecision(DEXA, False, ""),))
    loop = Phenoloop(workspace.root, user="ann")
    for name, said in [("pills", f"lists {TABLETS}"), ("oral", f"leaves out {DROPS}")]:
        with pytest.raises(PhenoloopError, match=said):
            loop.curate("psych", versions=[name])
    session = loop.curate("psych", versions=["cipro"])
    assert session.view()["concepts"][0]["patients"] == len(applied(workspace, "cipro")) == 6
    session.decide({"action": "start", "concept": "steroid", "codes": [DEXA]})
    for action, concept in [("start", "ocular"), ("add", "steroid")]:
        with pytest.raises(PhenoloopError, match=f"lists {DROPS}"):
            session.decide({"action": action, "concept": concept, "codes": [DROPS]})


def test_a_record_with_two_standard_codes_is_one_event(workspace):
    dataset = make_dataset(workspace, DOUBLED)
    cohort = make_cohort(workspace)
    assert counts(cohort) == {
        "once": {BOTH: 1},
        "twice": {BOTH: 2},
        "remapped": {BOTH: 2},
        "unmapped": {"ICD10CM:I10": 1},
    }
    for events in (Events((BOTH,)), Events((BOTH, HEART, KIDNEY))):
        assert found(cohort, events, 2) == {"twice", "remapped"}
        assert found(cohort, events, 3) == set()
    assert found(cohort, Events((HEART,)), 2) == {"twice"}
    rows = Events((HEART, KIDNEY), standard_only=True)
    assert found(cohort, rows, 2) == {"once", "twice", "remapped"}
    assert dataset.manifest["events"] == dataset.volume()["events"].sum() == 9


def test_the_general_engine_counts_such_a_record_once_too(workspace):
    make_dataset(workspace, DOUBLED)
    rule = {"codes": [BOTH], "min_count": 2, "unit": "events", "dates": ["2020-01-01", None]}
    cohort = make_cohort(workspace, include=[rule])
    assert set(cohort.patients()["patient_id"]) == {"twice", "remapped"}


def test_a_cohort_may_ask_for_standard_codes(workspace):
    make_dataset(workspace, DOUBLED)
    make_cohort(workspace, features={"codes": "standard"})
    assert counts(open_cohort(workspace, "psych")) == {
        "once": {HEART: 1, KIDNEY: 1},
        "twice": {HEART: 2, KIDNEY: 2},
        "remapped": {HEART: 1, KIDNEY: 1},
        "unmapped": {"ICD10CM:I10": 1},
    }
    released(workspace, "both", [BOTH])
    assert applied(workspace, "both") == {"once", "twice", "remapped"}


def test_a_deleted_patients_standard_code_leaves_with_them(workspace, tmp_path):
    make_dataset(workspace, DRUGS + "rare | 2020-01-01 | site:x | site:secret")
    (gone := tmp_path / "gone.csv").write_text("patient_id\nrare\n")
    more = "patient_id | date | code\nnew | 2020-01-02 | site:y"
    dataset = make_dataset(workspace, more, append=True, delete=gone)
    assert "site:secret" not in dataset.codings.table["standard"]
    assert TABLETS in dataset.code_names()["code"]


def test_an_estimator_agrees_with_apply_or_names_what_the_columns_cannot_say(workspace, add_map):
    add_map()
    make_dataset(workspace, DRUGS)
    samples = histories(make_cohort(workspace))
    unseen = {
        "oral": [TABLETS, DEXA],
        "systemic": Count(Events((CIPRO,), without=(DROPS,))),
        "twice": Count.of((CIPRO, DEXA), 2, "events"),
    }
    for name, definition in unseen.items():
        released(workspace, name, definition)
        with pytest.raises(PhenoloopError, match=f": {name}. Use"):
            ConceptFeatures.from_library(workspace, [name]).fit_transform(samples)
    released(workspace, "dexa", [DEXA, "NDC:00000000033"])
    flags = ConceptFeatures.from_library(workspace, ["dexa"], cohort="psych").fit_transform(samples)
    assert set(samples["patient_id"].filter(flags[:, 0] > 0)) == applied(workspace, "dexa")
    assert flags.sum() == 1
