"""A mistake in a cohort file is named by its key, with the way to mend it."""

import json
import re

import pytest

from phenotype_lib.cohort.reading import read_spec
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.library import Concept, Rule
from tests.support.cohorts import make_cohort, write_spec
from tests.support.events import make_dataset
from tests.support.library import drafted, released

INDEX = "index: {first: [x:a]}\n"
OUTCOME = INDEX + "outcome: {codes: [x:b], days: [1, 9]%s}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("inclde: []", "unknown key 'inclde'. Did you mean 'include'? Valid keys: name, dataset"),
        ("index: {frist: [x:a]}", "index has the unknown key 'frist'. Did you mean 'first'?"),
        ("index: {first: [x:a], last: [x:a]}", "one of the keys first, last, every, first_q"),
        ("index: {date: soon}", "index.date must be a date"),
        ("index: {first: []}", "index.first needs at least one code"),
        ("index: {first: ['311']}", "index.first[1] is not a code"),
        ("index: {first: ['ICD9CM:38.9']}", "misplaced dot"),
        ("index: {first: [{ICD9CM: 311}]}", "no space after the colon"),
        ("prior_observation: 30", "prior_observation counts from the index"),
        (INDEX + "prior_observation: 1y", "prior_observation must be a whole number"),
        (OUTCOME % ", prior: drop", "outcome.prior cannot be 'drop'. Valid choices: exclude, keep"),
        (OUTCOME % ", follow_up: all", "Valid choices: period, data_end, observed, ignore"),
        (OUTCOME % "" + "features: {days: [-9, 1]}", "features.days (on days -9 to 1) overlaps"),
        (OUTCOME % "" + "features: {days: [10, 20]}", "features.days comes after outcome.days"),
        (INDEX + "outcome: {codes: [x:b]}", "outcome needs `days`"),
        (INDEX + "outcome: {codes: [x:b], days: [1, null]}", "outcome.days never ends"),
        ("outcome: {codes: [x:b], days: [1, 9]}", "the cohort has no `index`"),
        (INDEX + "include: [{codes: [x:b], days: [-1, 1]}]", "include[1] looks past the index"),
        (INDEX + "exclude: [{any: [{codes: [x:b], days: [0, null]}]}]", "exclude[1] looks past"),
        (INDEX + "include: [{codes: [x:b], days: [0, -9]}]", "include[1].days ends before it"),
        (INDEX + "include: [{codes: [x:b], days: -9}]", "include[1].days must be [first, last]"),
        ("include: [{codes: [x:b], min_count: 3, max_count: 2}]", "max_count is below min_count"),
        ("include: [{codes: [x:b], unit: weeks}]", "Valid choices: days, events"),
        ("include: [{sex: X}]", "include[1].sex cannot be 'X'. Valid choices: F, M"),
        ("include: [[x:b]]", "include[1] must hold keys and values"),
        ("include: [{concept: missing}]", "include[1].concept cannot be used"),
        ("features: {covariates: [race]}", "Valid choices: age, sex"),
        ("features: {min_prevalence: 5}", "features.min_prevalence must be a share below 1"),
    ],
)
def test_the_key_and_the_fix(workspace, tmp_path, text, message):
    with pytest.raises(PhenoloopError, match=rf"^cohort\.yaml: .*{re.escape(message)}"):
        read_spec(workspace, write_spec(tmp_path, text))


def test_library_entries_must_be_approved_and_must_not_look_ahead(workspace, tmp_path):
    drafted(workspace, "draft", ["x:a"])
    released(workspace, "ahead", Rule(all=(Concept(("x:a",)),), days=(0, 30)))
    for text, message in [
        ("include: [{concept: draft}]", "approve"),
        (INDEX + "include: [{concept: ahead}]", "looks past the index"),
        ("index: {first: {concept: ahead}}", "index looks past the index"),
    ]:
        with pytest.raises(PhenoloopError, match=message):
            read_spec(workspace, write_spec(tmp_path, text))


def test_what_the_data_cannot_answer(workspace):
    make_dataset(workspace, "patient_id | code \n 1 | x:a")
    for text, message in [
        (INDEX, "undated, so `index`"),
        ("features: {days: [-9, 0]}", "undated, so `days` in features"),
        ("include: [{codes: [x:a], days: [null, 0]}]", r"undated, so `days` in include\[1\]"),
        ("include: [{age: [18, null]}]", "undated, so `age`"),
        ("exclude: [{codes: [X:a]}]", "spelled both X and x"),
        ("exclude: [{sex: F}]", "needs the patients' sex"),
    ]:
        with pytest.raises(PhenoloopError, match=message):
            make_cohort(workspace, text)


@pytest.fixture
def both_eras(workspace):
    make_dataset(workspace, """
        patient_id | date       | code
        1          | 2015-09-01 | ICD9CM:296.20
        2          | 2015-11-01 | ICD10CM:F32.9
        3          | 2015-11-01 | ICD9Proc:00.29
    """)  # fmt: skip


@pytest.mark.usefixtures("both_eras")
@pytest.mark.parametrize(
    ("text", "key", "offered"),
    [
        ("index: {first: ['ICD9CM:296.2*']}", "index", "ICD10CM:F32.9"),
        ("include: [{codes: [ICD10CM:F32.9, x:a]}]", "include[1]", "ICD9CM:296.20"),
        (INDEX + "outcome: {codes: [ICD9CM:311], days: [1, 9]}", "outcome", "ICD10CM:F32.9"),
        # Each era is listed, but for another illness.
        ("exclude: [{codes: [ICD9CM:311]}, {codes: [ICD10CM:I10]}]", "exclude[1]", "ICD10CM:F32.9"),
    ],
)
def test_a_list_of_one_icd_era_is_refused_with_the_missing_codes(workspace, text, key, offered):
    with pytest.raises(PhenoloopError, match="allow_single_icd_era") as refusal:
        make_cohort(workspace, text)
    heading, offer = str(refusal.value).splitlines()[1:3]
    assert heading.startswith(f"{key} lists") and offered in json.loads(offer)


@pytest.mark.usefixtures("both_eras")
@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("{include: [{codes: [ICD9CM:296.20]}], allow_single_icd_era: true}", 1),
        ("include: [{codes: [ICD9CM:296.20, ICD10CM:F32.9]}]", 2),
        ("include: [{any: [{codes: [ICD9CM:296.20]}, {codes: ['ICD10CM:F32*']}]}]", 2),
        ("exclude: [{codes: [ICD9CM:296.20]}, {codes: [ICD10CM:F32.9]}]", 1),
        ("include: [{codes: [ICD9Proc:00.29]}]", 1),
    ],
)
def test_lists_that_miss_no_era_or_say_so(workspace, text, size):
    assert make_cohort(workspace, text).size == size
