"""An approver releases text on the pages."""

import pytest
from playwright.sync_api import expect

from phenotype_lib import review
from phenotype_lib.library import CodeDecision
from phenotype_lib.library.editing import edit
from phenotype_lib.workspace import Workspace
from tests.support.events import make_dataset
from tests.support.library import drafted
from tests.support.service import add_staff, serving


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("releasing"))
    make_dataset(workspace, "patient_id|code\nMRN10011|ICD9CM:311")
    reasons = {"ICD9CM:311": "adds 8 new patients", "ICD9CM:300.4": "MRN10011 had it"}
    decisions = tuple(CodeDecision(code, True, why) for code, why in reasons.items())
    drafted(
        workspace, "low mood", list(reasons), notes="As in the ward's list", decisions=decisions
    )
    add_staff(workspace)
    with serving(workspace) as started:
        yield started


def test_text_is_released_one_by_one_at_approval_and_in_one_step_later(service, visit):
    page = visit(service, "anna", "/review/low mood")
    texts = page.get_by_role("group", name="Free text")
    expect(texts.locator("mark")).to_have_text(["8"])
    expect(texts).to_contain_text("cannot be released")
    texts.get_by_label("As in the ward's list").check()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("1 of 3 texts released.")).to_be_visible()

    viewer = visit(service, "vera", "/library/low mood")
    expect(viewer.get_by_text("As in the ward's list")).to_be_visible()
    expect(viewer.locator("main")).not_to_contain_text("adds 8")

    page.get_by_role("button", name="Deprecate").click()
    page.keyboard.type("Missed two kinds\n")
    expect(page.get_by_text("1 of 4 texts released.")).to_be_visible()
    page.get_by_label("Release all 3").check()
    page.get_by_role("button", name="Save what is released").click()
    expect(page.get_by_text("3 of 4 texts released.")).to_be_visible()
    viewer.reload()
    expect(viewer.get_by_text("Deprecated by anna: Missed two kinds")).to_be_visible()
    expect(viewer.locator("main")).not_to_contain_text("MRN")


def test_a_review_says_what_changed_and_what_became_of_it(service, visit):
    space, code = service.workspace, "ICD9CM:311"
    drafted(space, "sad", [code], user="carl")
    review.approve(space, "sad", user="anna")
    drafted(space, "sad", [code], user="carl")
    page = visit(service, "anna", "/review/sad")
    expect(page.get_by_text("approving it makes no new version")).to_be_visible()

    review.submit(space, "sad", user="carl")
    edit(space, "sad", user="carl", add=[code], reason="The usual code")
    page.reload()
    expect(page.get_by_text("Once approved, it is version 2")).to_be_visible()
    expect(page.get_by_text("carl changed it while it was in review")).to_be_visible()
    expect(page.get_by_role("insertion")).to_have_text(f"{code}: The usual code")

    page.get_by_label("Comment (optional)").fill("Half written")
    page.get_by_label("Add a comment").fill("A remark")
    page.get_by_role("button", name="Comment", exact=True).click()
    expect(page.locator(".history")).to_contain_text("A remark")
    expect(page.get_by_label("Add a comment")).to_have_value("")
    expect(page.get_by_label("Comment (optional)")).to_have_value("Half written")
