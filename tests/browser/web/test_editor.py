"""The editor, from a template to a draft in review."""

from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

from phenotype_lib import library, review
from phenotype_lib.criteria import Count
from phenotype_lib.library.cohort_files import cohort_draft
from phenotype_lib.workspace import Workspace
from tests.support.cohorts import CONDITIONS, hospital_tables, make_cohort
from tests.support.events import make_dataset
from tests.support.service import add_staff, serving

EXAMPLES = sorted((Path(__file__).parents[3] / "examples/phenotypes").glob("*.yaml"))
RARER_KEYS = """
name: rarer keys
index: {date: 2012-01-01, rolling: yes}
required_follow_up: 30
allow_future: true
include:
  - anxiety
  - {at_least: 1, at_most: 2, of: [{sex: female}, {observed: true}, {age_by_year: [3, 9]}]}
  - {dates: [2011-01-01, null]}
  - codes: none
    value: {above: 1, at_most: 5, unit: any, outside: true}
    times_upper_limit: "> 2"
    position: principal
    supply: [1, 30]
    quantity: 3
    visit_type: {not: {text: Hospice}}
    result: [high, low]
    where: {value: normal}
    max_count: 0
    unit: visits
    windows: [{ends: [0, 9]}]
features: {covariates: sex, codes: standard, min_prevalence: 0.01}
outcome: {death: true, days: [1, 30], follow_up: data_end, type: time_to_event, horizon: 20}
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("editor"))
    make_dataset(workspace, **hospital_tables(200), shards=1)
    library.save_draft(workspace, "anxiety", Count.of(CONDITIONS["anxiety"]), user="owner")
    review.approve(workspace, "anxiety", user="anna")
    add_staff(workspace)
    with serving(workspace) as started:
        yield started


def test_a_clinician_goes_from_a_template_to_a_draft_in_review(service, visit):
    keys = {"index": {"first": {"concept": "anxiety", "min_count": 2}}, "prior_observation": 0}
    keys |= {"include": [{"age": [40, None]}], "exclude": [{"codes": ["ICD9CM:250*"]}]}
    built = make_cohort(service.workspace, **keys)
    page = visit(service, "cleo", "/editor")
    page.get_by_role("button", name="Chronic condition").click()
    page.keyboard.type("anxious adults")
    what = page.get_by_role("group", name="What", exact=True)
    expect(what).to_contain_text("Choose a concept, or some codes.")
    what.get_by_role("combobox").fill("anxiety")
    page.keyboard.press("Enter")
    expect(what.get_by_role("link", name="anxiety@1")).to_be_focused()

    age = page.get_by_label("Age, from")
    age.fill("4o")
    expect(page.get_by_role("group", name="Age")).to_contain_text("must be a whole number")
    page.keyboard.press("Backspace")
    page.keyboard.type("0")
    expect(page.locator(".outline")).to_contain_text("age 40 or more")
    expect(age).to_be_focused()

    exclude = page.get_by_role("group", name="Exclude if any")
    exclude.get_by_text("Add a rule").click()
    exclude.get_by_role("button", name="A diagnosis").click()
    page.keyboard.type("ICD9CM:250*\n")
    expect(page.locator(".standing")).to_contain_text(f"{built.size} patients in hospital")

    page.get_by_role("link", name="Library", exact=True).click()
    page.get_by_role("link", name="Define").click()
    page.get_by_role("button", name="Show the YAML").click()
    text = page.get_by_role("textbox", name="YAML")
    text.fill(text.input_value() + "notes: For the audit.\n")
    page.get_by_role("button", name="Back to the form").click()
    expect(page.get_by_role("textbox", name="Notes")).to_have_value("For the audit.")
    page.get_by_role("button", name="Save as a draft").click()
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("link", name="Edit", exact=True).click()
    expect(age).to_have_value("40")

    draft = library.get_draft(service.workspace, "anxious adults")
    assert (draft.state, draft.provenance.notes) == ("in_review", "For the audit.")
    meant = cohort_draft(service.workspace, keys | {"name": "from a file"})
    assert draft.hash == library.save_drafts(service.workspace, [meant], user="owner")[0].hash


def test_a_file_means_the_same_after_the_form_has_shown_it(service, visit):
    def meaning(text):
        return cohort_draft(service.workspace, yaml.safe_load(text)).definition.hash

    page = visit(service, "carl", "/editor")
    for text in (RARER_KEYS, *(file.read_text() for file in EXAMPLES)):
        file = {"name": "cohort.yaml", "mimeType": "text/plain", "buffer": text.encode()}
        page.get_by_label("An ATLAS cohort").set_input_files(file)
        page.get_by_role("button", name="Open").click()
        expect(page.get_by_role("heading", name="Who stays")).to_be_visible()
        expect(page.get_by_text("Change this in the YAML")).to_have_count(0)
        page.get_by_role("button", name="Show the YAML").click()
        expect(page.get_by_role("button", name="Back to the form")).to_be_visible()
        assert meaning(page.get_by_role("textbox", name="YAML").input_value()) == meaning(text)
        page.get_by_role("button", name="Start again").click()
        page.get_by_role("button", name="Drop it").click()
