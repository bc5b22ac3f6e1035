"""Library rules with counts of their own, applied from the count matrix."""

import pytest

from phenotype_lib.criteria import Count, Group
from phenotype_lib.scoring import score_cohort
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset
from tests.support.models import released_model


@pytest.fixture
def cohort(workspace):
    events = """
        patient_id | date       | code
        one day    | 2021-03-04 | local:a
        one day    | 2021-03-04 | local:b
        two days   | 2021-03-04 | local:a
        two days   | 2021-03-05 | local:a
    """
    make_dataset(workspace, events)
    return make_cohort(workspace)


def test_a_most_counts_days_and_not_events(workspace, cohort):
    released_model(workspace, cohort, [("rare", Count.of(["local:a", "local:b"], most=1), 1.0)])
    features = score_cohort(workspace, cohort=cohort).features.collect()
    assert dict(features.rows()) == {"one day": 1, "two days": 0}


def test_a_model_with_windows_that_share_no_day_warns(workspace, cohort):
    never = Group.of(none=[Count.of(["local:a"], days=(-400, -300))], days=(-30, 0))
    indexed = make_cohort(workspace, index={"last": ["local:a"]}, prior_observation=0)
    released_model(workspace, indexed, [("never", never, 1.0)])
    [warning] = score_cohort(workspace, cohort=indexed).manifest["warnings"]
    assert warning == "These hold windows that have no day in common: never."
