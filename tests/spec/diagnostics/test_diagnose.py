"""Five patients, counted by hand."""

import pickle
from random import Random

import pytest

from phenotype_lib.core.small_cells import EXACT, Gate
from phenotype_lib.diagnostics.chart_review import draw
from phenotype_lib.diagnostics.diagnose import diagnose
from phenotype_lib.diagnostics.drift import drift
from phenotype_lib.library import Concept, Rule
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset
from tests.support.library import drafted, hospital_library, released
from tests.support.reference import (
    age_on,
    holds,
    random_definition,
    random_world,
    store_world,
)

EVENTS = """
    patient_id | date       | code
    a          | 2019-03-01 | ICD9CM:250.00
    a          | 2019-03-01 | RxNorm:6809
    a          | 2020-03-01 | ICD9CM:401.9
    b          | 2019-05-01 | ICD9CM:250.00
    b          | 2020-05-01 | RxNorm:6809
    c          | 2020-06-01 | RxNorm:6809
    c          | 2020-07-01 | RxNorm:6809
    c          | 2020-07-01 | ICD9CM:401.9
    d          | 2019-12-31 | ICD9CM:401.9
"""
PATIENTS = """
    patient_id | birth_date | sex
    a          | 1955-03-01 | F
    b          | 1955-05-02 | M
    c          | 1990-01-01 | F
    e          | 1990-01-01 |
"""
DIABETES = Concept(("ICD9CM:250.00", "ICD9CM:250.02", "RxNorm:6809"))


@pytest.fixture
def ward(workspace):
    make_dataset(workspace, EVENTS, patients=PATIENTS, shards=2)
    released(workspace, "diabetes", DIABETES)
    released(workspace, "hypertension", ["ICD9CM:401.9"])


def groups(found, by):
    return {
        g["group"]: (g["found_patients"], g["patients"]) for g in found["groups"] if g["by"] == by
    }


def codes(found):
    return {
        c["code"]: (c["patients"], c["lost_patients"], c["gained_patients"]) for c in found["codes"]
    }


def test_prevalence_by_year_age_and_sex(cli, ward):
    [found] = cli.json("library diagnose diabetes")["definitions"]
    assert (found["found_patients"], found["patients"], found["prevalence"]) == (3, 5, 0.6)
    assert groups(found, "year") == {"2019": (2, 3), "2020": (2, 3)}
    assert groups(found, "sex") == {"female": (2, 2), "male": (1, 1), "unknown": (0, 2)}
    ages = {"18 to 34": (1, 2), "50 to 64": (1, 1), "65 to 79": (1, 1), "unknown": (0, 1)}
    assert groups(found, "age") == ages
    overlap = {"ref": "hypertension@1", "patients": 2, "share": 2 / 3, "share_of_other": 2 / 3}
    assert found["overlaps"] == [overlap]


def test_a_few_patients_are_described_by_no_group_and_no_zero(workspace, ward):
    [found] = diagnose(workspace, ["diabetes"], gate=Gate())["definitions"]
    assert found["groups"] == []
    assert {each["patients"] for each in found["codes"]} == {None}


def test_a_codes_own_patients_are_those_lost_without_it(cli, workspace, ward):
    [once] = cli.json("library diagnose diabetes")["definitions"]
    unused = {"ICD9CM:250.02": (0, 0, 0)}
    assert codes(once) == {"RxNorm:6809": (3, 1, 0), "ICD9CM:250.00": (2, 0, 0)} | unused
    drafted(workspace, "twice", Concept(DIABETES.codes, 2))  # a has two codes on one day
    [twice] = cli.json("library diagnose twice")["definitions"]
    assert codes(twice) == {"RxNorm:6809": (3, 2, 0), "ICD9CM:250.00": (2, 1, 0)} | unused
    drafted(workspace, "alone", Rule(all=(DIABETES,), none=(Concept(("ICD9CM:401.9",)),)))
    [alone] = cli.json("library diagnose alone")["definitions"]
    assert codes(alone)["ICD9CM:401.9"] == (3, 0, 2)
    assert "gained without it" in cli.run("library diagnose alone").stdout


def test_a_cohort_is_seen_through_its_feature_window(cli, workspace, ward):
    make_cohort(workspace, "{index: {first: [ICD9CM:401.9]}, prior_observation: 0}")
    [found] = cli.json("library diagnose diabetes --cohort psych")["definitions"]
    assert groups(found, "year") == {"2019": (0, 1), "2020": (2, 2)}
    assert codes(found)["ICD9CM:250.00"] == (1, 0, 0)


def test_undated_data_has_no_groups_and_several_datasets_need_a_name(cli, workspace, ward):
    make_dataset(workspace, "patient_id | code \n x | RxNorm:6809 \n y | local:z", name="flat")
    assert "several datasets (hospital, flat)" in cli.error("library diagnose")
    found = cli.json("library diagnose --dataset flat")["definitions"]
    assert [(each["found_patients"], each["groups"]) for each in found] == [(1, []), (0, [])]


def without(code, events):
    return [event for event in events if event[1] != code]


def test_generated_definitions_equal_the_reference(workspace):
    random = Random(3)
    world = {key: patient for key, patient in random_world(random).items() if patient.events}
    store_world(workspace, world, shards=3)
    definitions = {f"d{n}": random_definition(random) for n in range(8)}
    for name, definition in definitions.items():
        drafted(workspace, name, definition)

    def verdicts(definition, left_out=None):
        for patient in world.values():
            last = max(day for day, _, _ in patient.events)
            events = without(left_out, patient.events)
            yield holds(definition, events, last, age_on(patient, last), patient.sex)

    for found in diagnose(workspace, list(definitions), gate=EXACT)["definitions"]:
        whole = list(verdicts(definition := definitions[found["name"]]))
        assert found["found_patients"] == sum(whole)
        for code, (_, lost, gained) in codes(found).items():
            pairs = list(zip(whole, verdicts(definition, code), strict=True))
            assert (lost, gained) == (pairs.count((True, False)), pairs.count((False, True)))


class Travelling:
    """Sends each step and its result through pickle, as a cluster does."""

    def map(self, step, items, label):
        return [pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(step))(n))) for n in items]


def test_every_step_can_travel_to_a_worker(workspace, ward, tmp_path):
    for check in (diagnose, drift):
        assert check(workspace, gate=EXACT, executor=Travelling()) == check(workspace, gate=EXACT)
    drawn = draw(workspace, "diabetes", out=tmp_path / "s.csv", user="ann", executor=Travelling())
    assert drawn["found_patients"] == 3


def test_a_model_stands_for_its_concepts_and_the_gate_covers_every_count(workspace):
    hospital_library(workspace, 150)
    shown = diagnose(workspace, ["psych"], gate=Gate())["definitions"]
    assert [each["ref"] for each in shown] == ["anxiety@1", "diabetes@1", "insomnia@1"]
    rows = [row for each in shown for key in ("groups", "codes", "overlaps") for row in each[key]]
    counts = [count for row in rows for key, count in row.items() if key.endswith("patients")]
    assert None in counts and all(
        not count or (count % 10, count > 10) == (0, True) for count in counts
    )
    assert all(row["prevalence"] is None for row in rows if row.get("found_patients", 0) is None)
