"""A cohort that was sent back is mended, renamed, approved, built, fitted and compared."""

import polars as pl
import pytest
from playwright.sync_api import expect

from phenotype_lib import library, review
from phenotype_lib.workspace import Workspace, locks
from tests.support.cohorts import CONDITIONS, hospital_tables, make_cohort
from tests.support.events import make_dataset
from tests.support.library import defined, drafted, released
from tests.support.service import add_staff, serving


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """`claims` comes first by name and by size, but has no birth dates and none of the codes."""
    workspace = Workspace(tmp_path_factory.mktemp("cohorts"))
    make_dataset(workspace, **hospital_tables(), shards=2)
    claims = {"patient_id": [f"c{n}" for n in range(500)], "date": "2020-01-01", "code": "x:1"}
    make_dataset(workspace, pl.DataFrame(claims), name="claims")
    released(workspace, "anxiety", CONDITIONS["anxiety"])
    add_staff(workspace)
    with serving(workspace) as started:
        yield started


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def test_the_templates_suit_the_dataset_that_is_chosen(service, visit):
    page = visit(service, "carl", "/editor")
    template = page.get_by_role("button", name="Chronic condition")
    expect(template).to_contain_text("Patients, from")
    page.get_by_label("Dataset").select_option("hospital")
    expect(template).to_contain_text("Adults, from")
    page.get_by_role("button", name="Readmission").click()
    expect(page.locator(".outline")).to_contain_text("any inpatient visit")
    expect(page.locator(".outline")).not_to_contain_text("death")
    expect(page.get_by_label("Dataset")).to_have_value("hospital")


def test_a_concept_from_another_tab_is_there_on_coming_back(service, visit):
    make_cohort(service.workspace, name="billed", dataset="claims")
    make_cohort(service.workspace, name="seen")
    page = visit(service, "carl", "/editor")
    page.get_by_label("Dataset").select_option("hospital")
    page.get_by_role("button", name="Adults who start a drug").click()
    what = page.get_by_role("combobox", name="What")
    what.fill("anx")
    expect(page.get_by_role("option", name="library concept")).to_be_visible()
    what.fill("")
    with page.context.expect_page() as opened:
        click(page, "Curate a new concept", "link")
    expect(opened.value.get_by_label("Cohort", exact=True)).not_to_have_value("billed")
    drafted(service.workspace, "sugar", CONDITIONS["diabetes"])
    opened.value.close()
    what.press_sequentially("sugar\n")
    expect(page.locator(".chips")).to_contain_text("RxNorm:6809")


def test_from_a_draft_that_came_back_to_a_model(service, visit):
    workspace = service.workspace
    defined(workspace, "treated", approved=False, include=[{"age": [18, None]}])
    review.submit(workspace, "treated", user="ann")
    approver = visit(service, "anna", "/review/treated")
    expect(approver.get_by_label("Whom it selects: dataset")).to_have_value("hospital")
    approver.get_by_label("needed to send it back").fill("From 40, please.")
    click(approver, "Send back")
    expect(approver.get_by_label("Comment (optional)")).to_have_value("")

    page = visit(service, "cleo", "/review/treated")
    click(page, "Edit", "link")
    expect(page.get_by_text("anna sent it back: From 40, please.")).to_be_visible()
    page.get_by_label("Age, from").fill("40")
    expect(page.locator(".bars")).to_contain_text("age 40 or more")
    patients = page.locator(".standing strong").inner_text().split()[0]
    click(page, "Save as a draft…")
    page.get_by_label("Ask for a review now").uncheck()
    click(page, "Save")
    click(page, "Rename")
    page.get_by_label("New name").fill("older/treated")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("older/treated Draft")
    click(page, "Ask for a review")
    expect(page.get_by_text("It is waiting for an approver.")).to_be_visible()

    approver.goto("/review")
    click(approver, "older/treated", "link")
    click(approver, "Approve")
    expect(approver.get_by_text("Approved as version 1")).to_be_visible()

    page.reload()
    click(page, "Build…")
    with locks.hold(workspace, "cohort older/treated", busy=""):  # keeps it from finishing
        click(page, "Build")
        expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator(".figures")).to_contain_text(f"Patients{patients}With the outcome")
    assert "older" in page.get_by_role("link", name="Curate a concept").get_attribute("href")
    click(page, "Fit a model")
    click(page, "None")
    click(page, "Fit")
    expect(page.get_by_text("Tick at least one concept.")).to_be_visible()
    page.get_by_role("checkbox", name="anxiety").check()
    click(page, "Fit")
    expect(page.get_by_role("heading", level=1)).to_have_text("older/treated model Draft")
    assert "anxiety@1" in library.get(workspace, "older/treated model@draft").provenance.uses

    defined(workspace, "women", include=[{"sex": "female"}])
    page.goto("/compare?to=women")
    page.get_by_label("From: name").select_option("older/treated")
    expect(page.get_by_role("deletion")).to_have_text("age 40 or more")
    expect(page.get_by_role("insertion")).to_have_text("female")
    expect(page.locator(".sides .figures").first).to_contain_text(f"Patients{patients}With")


def test_typing_outlasts_a_comments_save_and_a_redraw(service, visit):
    released(service.workspace, "insomnia", CONDITIONS["insomnia"])
    page = visit(service, "anna", "/library/insomnia")
    box = page.get_by_label("Add a comment")
    box.fill("First.")

    def type_meanwhile(route):
        box.fill("First. Second.")
        route.continue_()

    page.route("**/comments", type_meanwhile)
    click(page, "Comment")
    expect(page.locator(".history")).to_contain_text("First.")
    expect(box).to_have_value("Second.")
    click(page, "Deprecate")
    page.keyboard.type("Too wide.\n")
    expect(page.get_by_text("Deprecated by anna")).to_be_visible()
    expect(box).to_have_value("Second.")
