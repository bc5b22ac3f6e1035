"""Generated cohorts equal those of the plain reference, whole and after appends."""

from dataclasses import replace
from random import Random

import pytest

from phenotype_lib.cohort import scoring_cohort
from phenotype_lib.core.documents import parse
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.core.executor import SERIAL
from phenotype_lib.criteria.cohort_parser import CohortKeys
from phenotype_lib.library.catalogue import lookup_in
from phenotype_lib.models.feature_extraction import needs_dates, read_cohort
from phenotype_lib.models.model import Input
from tests.support.cohorts import contents, make_cohort
from tests.support.completeness import IN_COHORTS, IN_RULES, made_in
from tests.support.reference import (
    CODES,
    SPAN,
    Patient,
    count_of,
    date_of,
    parsed_rule,
    random_rule,
    random_spec,
    random_world,
    reference_cohort,
    store_library,
    store_world,
    with_files,
)


def expected_contents(members):
    return {key: (date_of(m.index), m.label, m.counts) for key, m in members.items()}


def checked_build(workspace, world, spec, as_of=None):
    """The cohort and the reference's members, or None where both find no usable cohort."""
    members = reference_cohort(world, spec, as_of)
    classes = {member.label for member in members.values()} - {None}
    if as_of is None and (not members or ("outcome" in spec and len(classes) < 2)):
        with pytest.raises(PhenoloopError, match=r"is empty|one class|No patient .* has a label"):
            make_cohort(workspace, **spec)
        return None
    cohort = make_cohort(workspace, **spec, as_of=date_of(as_of))
    assert contents(cohort) == expected_contents(members), (spec, as_of)
    return cohort, [members[key] for key in cohort.patients()["patient_id"]]


@pytest.fixture(autouse=True)
def concepts(workspace):
    store_library(workspace)


def test_members_labels_counts_and_rules_of_every_kind(workspace, tmp_path):
    made, compared = set(), 0
    for seed in range(6):
        random = Random(seed)
        world = random_world(random)
        dataset = store_world(workspace, world, name=f"world {seed}", shards=1 + seed % 3)
        for _ in range(14):
            spec = with_files(random, random_spec(random), world, tmp_path)
            spec |= {"name": "psych", "dataset": dataset.name}
            as_of = random.choice([None, None, None, 12, 25, SPAN, SPAN + 3])
            if not (built := checked_build(workspace, world, spec, as_of)):
                continue
            cohort, members = built
            rules = [random_rule(random, "index" in spec) for _ in range(6)]
            parsed = {str(n): parsed_rule(workspace, r).criterion() for n, r in enumerate(rules)}
            assert cohort.holds(parsed).tolist() == [list(map(m.meets, rules)) for m in members]
            assert cohort.patients()["age"].to_list() == [member.age for member in members]
            if members:
                keys = parse(CohortKeys, spec, tmp_path / "c.yaml", lookup=lookup_in(workspace))
                made |= made_in([keys, cohort.spec])
            compared += len(members)
    assert compared > 300
    assert IN_COHORTS - made == set()


def test_the_count_matrix_answers_as_the_events_do_on_every_node(workspace):
    random = Random(3)
    world = random_world(random)
    store_world(workspace, world, shards=2)
    cohort, members = checked_build(
        workspace, world, {"index": {"last": CODES[:4]}, "prior_observation": 0}
    )
    rules = [random_rule(random, indexed=number % 3 == 0) for number in range(150)]
    keys = [parsed_rule(workspace, rule) for rule in rules]
    parsed = {str(number): each.criterion() for number, each in enumerate(keys)}
    inputs = [Input("concept", name, phenotype=each) for name, each in parsed.items()]
    expected = [list(map(member.meets, rules)) for member in members]
    assert cohort.has_matrix
    assert read_cohort(cohort, inputs, SERIAL).concepts.tolist() == expected
    assert cohort.holds(parsed).tolist() == expected
    assert not IN_RULES - made_in([*keys, *parsed.values()])
    from_totals = made_in([*keys, *(each for each in parsed.values() if not needs_dates(each))])
    assert IN_RULES - from_totals == {"Count.days", "Group.days"}


def test_the_count_and_day_matrices(workspace):
    world = random_world(Random(1))
    store_world(workspace, world, shards=3)
    spec = {"index": {"last": CODES[:2]}, "prior_observation": 0, "features": {"days": [-9, 0]}}
    cohort, members = checked_build(workspace, world, spec)
    matrix, days = cohort.matrix(), cohort.day_matrix()
    assert matrix.codes == days.codes == sorted(CODES)
    dense = [[member.counts.get(code, 0) for code in matrix.codes] for member in members]
    assert matrix.counts.toarray().tolist() == dense
    events = [[event for event in m.events if event[1] in matrix.codes[:4]] for m in members]
    expected = [count_of(own, "days") for own in events]
    with_code = days.counts.toarray()[:, :4].any(axis=1)
    assert with_code.reshape(-1, days.span).sum(axis=1).tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_a_build_after_appends_equals_the_reference(workspace, seed):
    random = Random(100 + seed)
    world = random_world(random)
    store_world(workspace, world, shards=2)
    specs = [random_spec(random) | {"name": f"cohort {n}"} for n in range(5)]
    stand = {spec["name"] for spec in specs if checked_build(workspace, world, spec)}
    for night in range(1, 3):
        added = {
            key: Patient([(random.randint(0, SPAN + 2 * night), code, 1) for code in CODES[::3]])
            for key in [*random.sample(sorted(world), 8), f"new {night}"]
        }
        store_world(workspace, added, append=True)
        for key, new in added.items():
            old = world.get(key, Patient())
            world[key] = replace(old, events=old.events + new.events)
        for spec in specs:
            checked_build(workspace, world, spec)
            checked_build(workspace, world, spec, as_of=SPAN + 2 * night)
    assert stand


def test_a_scoring_cohort_equals_that_of_data_cut_off_on_its_day(workspace):
    random = Random(7)
    world, as_of = random_world(random), 22
    store_world(workspace, world)
    cut = {
        key: replace(patient, events=[event for event in patient.events if event[0] <= as_of])
        for key, patient in world.items()
    }
    store_world(workspace, cut, name="cut")
    for _ in range(8):
        cohort = make_cohort(workspace, **random_spec(random), as_of=date_of(as_of))
        other = scoring_cohort(workspace, cohort, as_of=date_of(as_of), dataset="cut")
        assert sorted(other.patients().drop("member", "patient").rows()) == sorted(
            cohort.patients().drop("member", "patient").rows()
        )
