"""Hand-worked cohorts. Unless a test says otherwise, the index is the first `x:drug`."""

from datetime import date

import pytest

from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.library import Concept, Rule
from tests.support.cohorts import contents, make_cohort
from tests.support.events import make_dataset
from tests.support.library import released

INDEX = {"index": {"first": ["x:drug"]}, "prior_observation": 0}
YEAR = {"data_start": "2020-01-01", "data_end": "2020-12-31"}


def labels(cohort):
    return dict(cohort.patients().select("patient_id", "label").rows())


def members(cohort):
    return sorted(labels(cohort))


def test_both_ends_of_the_feature_window_count(workspace):
    make_dataset(workspace, """
        patient_id | date       | code   | count
        a          | 2020-02-27 | x:dx   | 1
        a          | 2020-02-28 | x:dx   | 1
        a          | 2020-03-01 | x:dx   | 5
        a          | 2020-03-01 | x:dx   | 1
        a          | 2020-03-02 | x:dx   | 1
        a          | 2020-03-02 | x:drug | 1
        a          | 2020-04-01 | x:drug | 1
    """)  # fmt: skip
    cohort = make_cohort(workspace, "features: {days: [-3, -1]}", **INDEX)
    assert contents(cohort) == {"a": (date(2020, 3, 2), None, {"x:dx": 7})}
    assert cohort.outcome_kind is None


def test_a_first_prescription_needs_a_year_of_data_before_it(workspace):
    make_dataset(workspace, """
        patient_id | date       | code
        other      | 2019-01-01 | x:dx
        refill     | 2019-12-31 | x:drug
        refill     | 2020-06-01 | x:drug
        new        | 2019-01-01 | x:dx
        new        | 2020-01-01 | x:drug
        day short  | 2019-01-02 | x:dx
        day short  | 2020-01-01 | x:drug
        stranger   | 2020-06-01 | x:drug
        joined     | 2019-01-01 | x:dx
        joined     | 2020-06-01 | x:drug
        enrolled   | 2020-06-01 | x:drug
    """, observation="""
        patient_id | start      | end
        joined     | 2019-06-03 | 2020-06-01
        enrolled   | 2019-01-01 | 2020-06-01
    """)  # fmt: skip
    for as_of in (None, "2020-06-01"):
        cohort = make_cohort(workspace, "index: {first: [x:drug]}", as_of=as_of)
        assert members(cohort) == ["enrolled", "new"]


@pytest.fixture
def followed(workspace):
    """With an outcome window of days 1 to 10."""
    make_dataset(workspace, """
        patient_id | date       | code
        day 0      | 2020-06-01 | x:drug
        day 0      | 2020-06-01 | x:bad
        day 10     | 2020-06-01 | x:drug
        day 10     | 2020-06-11 | x:bad
        day 11     | 2020-06-01 | x:drug
        day 11     | 2020-06-12 | x:bad
        just fits  | 2020-12-21 | x:drug
        too late   | 2020-12-22 | x:drug
        too late   | 2020-12-23 | x:bad
        left       | 2020-06-01 | x:drug
        died       | 2020-06-01 | x:drug
    """, observation="""
        patient_id | start      | end
        left       | 2020-01-01 | 2020-06-10
    """, patients="""
        patient_id | birth_date | sex | death_date
        died       | 1950-01-01 | F   | 2020-06-05
    """, **YEAR)  # fmt: skip

    def build(as_of=None, required_follow_up=0, **outcome):
        outcome = ({} if "death" in outcome else {"codes": ["x:bad"]}) | outcome | {"days": [1, 10]}
        keys = {"outcome": outcome, "required_follow_up": required_follow_up}
        return make_cohort(workspace, **INDEX, **keys, as_of=as_of)

    return build


def test_a_window_that_outlasts_the_data_gives_no_label_whatever_happened(followed):
    cohort = followed()
    expected = {"day 10": 1, "day 11": 0, "just fits": 0, "too late": None, "left": None, "died": 0}
    assert labels(cohort) == expected
    assert [row["removed_patients"] for row in cohort.attrition] == [0, 0, 1]
    figures = cohort.summary()["outcome"]
    assert figures["died_in_window_patients"] == figures["left_in_window_patients"] == 1
    assert labels(followed(follow_up="observed")) == expected | {"died": None}
    assert labels(followed(follow_up="data_end")) == expected | {"left": 0}
    assert labels(followed(follow_up="ignore", prior="keep")) == expected | {
        "too late": 1,
        "day 0": 0,
        "left": 0,
    }
    assert members(followed(required_follow_up=10)) == ["day 10", "day 11", "just fits"]


def test_death_as_the_outcome(followed):
    found = labels(followed(death=True))
    assert (found["died"], found["day 10"], found["left"], found["too late"]) == (1, 0, None, None)


def test_scoring_leaves_out_the_dead_and_those_whose_window_has_closed(followed):
    assert members(followed("2020-06-04")) == ["day 10", "day 11", "died", "left"]
    assert members(followed("2020-06-05")) == ["day 10", "day 11", "left"]
    assert labels(followed("2020-06-11")) == dict.fromkeys(["day 10", "day 11", "left"])
    nobody = followed("2020-06-12")
    assert (nobody.size, nobody.matrix().counts.shape, nobody.day_matrix().counts.nnz) == (
        0,
        (0, 2),
        0,
    )


def test_scoring_sees_no_event_after_its_day_even_past_the_declared_end(workspace):
    make_dataset(workspace, """
        patient_id | date       | code
        a          | 2020-12-30 | x:dx
        a          | 2021-01-05 | x:dx
        b          | 2021-01-05 | x:dx
    """, **YEAR)  # fmt: skip
    assert contents(make_cohort(workspace, as_of="2021-01-04")) == {"a": (None, None, {"x:dx": 1})}


def test_a_rolling_index_scores_those_still_observed_when_the_data_ends(workspace):
    make_dataset(workspace, """
        patient_id | date       | code
        stays      | 2020-12-31 | x:dx
        left       | 2020-01-01 | x:dx
    """, observation="""
        patient_id | start      | end
        stays      | 2019-01-01 | 2020-12-31
        left       | 2019-01-01 | 2020-06-30
    """)  # fmt: skip
    cohort = make_cohort(workspace, "index: {date: 2020-03-01, rolling: true}", as_of="2021-01-02")
    assert contents(cohort) == {"stays": (date(2021, 1, 2), None, {"x:dx": 1})}


@pytest.fixture
def visits(workspace):
    make_dataset(workspace, """
        patient_id | date       | code
        one day    | 2020-03-01 | x:dx
        one day    | 2020-03-01 | x:dx
        one day    | 2020-06-01 | x:drug
        two days   | 2020-03-01 | x:dx
        two days   | 2020-04-01 | x:dx
        two days   | 2020-06-01 | x:drug
        later      | 2020-06-01 | x:drug
        later      | 2020-06-02 | x:dx
    """, patients="""
        patient_id | birth_date | sex | death_date
        one day    | 2002-06-01 | F   |
        two days   | 2002-06-02 | M   |
    """)  # fmt: skip
    released(workspace, "twice", Concept(("x:dx",), threshold=2))
    released(workspace, "women", Rule(all=(Concept(("x:dx",)),), sex="F"))


@pytest.mark.usefixtures("visits")
@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("include: [{codes: [x:dx]}]", ["one day", "two days"]),
        ("include: [{codes: [x:dx], min_count: 2}]", ["two days"]),
        ("include: [{codes: [x:dx], min_count: 2, unit: events}]", ["one day", "two days"]),
        ("include: [{codes: [x:dx], max_count: 1}]", ["later", "one day"]),
        ("include: [{codes: [x:dx], days: [-61, 0]}]", ["two days"]),
        ("include: [{age: [18, null]}]", ["one day"]),
        ("exclude: [{sex: male}]", ["later", "one day"]),
        ("include: [{any: [{sex: F}, {concept: twice}]}]", ["one day", "two days"]),
        ("exclude: [{all: [{sex: F}, {codes: [x:dx]}]}]", ["later", "two days"]),
        ("include: [{concept: women@1}]", ["one day"]),
        ("{include: [{codes: [x:dx], days: [1, 5]}], allow_future: true}", ["later"]),
    ],
)
def test_rules(workspace, rules, expected):
    assert members(make_cohort(workspace, rules, **INDEX)) == expected


@pytest.mark.usefixtures("visits")
def test_a_concept_as_the_index_dates_from_the_day_that_it_first_holds(workspace):
    cohort = make_cohort(workspace, "index: {first: {concept: twice}}", prior_observation=0)
    assert contents(cohort) == {"two days": (date(2020, 4, 1), None, {"x:dx": 1})}


@pytest.mark.usefixtures("visits")
def test_attrition_counts_each_patient_at_the_first_rule_failed(workspace):
    rules = "{include: [{codes: [x:dx, x:typo], name: seen}], exclude: [{sex: M}, {sex: M}]}"
    cohort = make_cohort(workspace, rules, **INDEX)
    assert [tuple(row.values()) for row in cohort.attrition[2:]] == [
        ("include: seen", 2, 1),
        ("exclude: male", 1, 1),
        ("exclude: male", 1, 0),
    ]
    assert cohort.summary()["unmatched"] == {"include[1]": ["x:typo"]}


@pytest.mark.usefixtures("visits")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("include: [{codes: [x:typo]}]", r"(?s)is empty.*include: x:typo.*no event has x:typo"),
        ("outcome: {codes: [x:none], days: [1, 1]}", "one class: all 3 labelled patients are 0"),
        ("outcome: {codes: [x:none], days: [1, 30]}", "No patient .* has a label"),
        ("outcome: {death: true, days: [1, 1]}", "needs the patients' death"),
    ],
)
def test_a_cohort_that_is_of_no_use_is_refused_and_leaves_nothing(workspace, text, message):
    with pytest.raises(PhenoloopError, match=message):
        make_cohort(workspace, text, **INDEX)
    assert not workspace.store.files("cohort")
