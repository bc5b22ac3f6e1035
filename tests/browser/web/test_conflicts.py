"""The pages ask before they overwrite a draft."""

import re

import pytest
from playwright.sync_api import expect

from phenotype_lib import library
from phenotype_lib.library.editing import edit
from tests.support.library import drafted
from tests.support.service import ApiSession

A, B, C = "ICD9CM:300.00", "ICD9CM:300.02", "ICD9CM:311"


def press(page, label):
    page.get_by_role("button", name=label).last.click()


def choose(page, choice):
    page.get_by_role("radio", name=choice).check()


@pytest.fixture
def space(service):
    return service.workspace


def test_an_import_merges_with_a_colleagues_draft_only_when_told_to(service, space, visit):
    theirs = drafted(space, "codes", [A], user="cleo")
    page = visit(service, "carl", "/library")
    press(page, "Import")
    file = {"name": "codes.csv", "mimeType": "text/csv", "buffer": f"code\n{B}".encode()}
    page.get_by_label("File", exact=True).set_input_files(file)
    press(page, "Import")
    expect(page.get_by_text("already has a draft by cleo")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()
    assert library.get_draft(space, "codes") == theirs
    press(page, "Import")
    choose(page, "Merge")
    press(page, "Go on")
    expect(page).to_have_url(re.compile("/review/codes"))
    assert library.get_draft(space, "codes").codes == (A, B)


def test_a_fit_replaces_a_colleagues_model_only_when_told_to(service, space, visit):
    cleo = service.client("cleo")
    cleo.post("/api/v1/cohorts/psych/models", json={"concepts": ["anxiety"]}).raise_for_status()
    page = visit(service, "carl", "/library")
    press(page, "Fit a model")
    press(page, "Fit")
    choose(page, "Replace")
    expect(page.get_by_role("radio")).to_have_count(2)
    press(page, "Go on")
    expect(page).to_have_url(re.compile("/review/psych"))
    assert library.get_draft(space, "psych").authors == ("carl",)


def test_a_session_is_sent_under_another_name(service, space, visit):
    theirs = drafted(space, "worry", [C], user="cleo")
    session = ApiSession(service.client("carl"))
    session.decide(action="start", concept="worry", codes=[A])
    page = visit(service, "carl", f"/curate/{session.id}")
    expect(page.get_by_text("The library has a draft of worry, by cleo")).to_be_visible()
    press(page, "Done: send for review")
    press(page, "Save to the library")
    choose(page, "Rename")
    page.get_by_label("New name for worry").fill("unease")
    press(page, "Go on")
    expect(page).to_have_url(re.compile("/review/unease"))
    assert (library.get_draft(space, "worry"), library.get_draft(space, "unease").codes) == (
        theirs,
        (A,),
    )


def test_an_old_tab_does_not_discard_a_newer_draft(service, space, visit):
    drafted(space, "stale", [A], user="carl")
    page = visit(service, "carl", "/review/stale@draft")
    press(page, "Discard")
    newer = edit(space, "stale", user="carl", add=[B])
    press(page, "Discard")
    expect(page.get_by_text("has changed since you read it")).to_be_visible()
    assert library.get_draft(space, "stale") == newer
    page.reload()
    press(page, "Discard")
    press(page, "Discard")
    expect(page).to_have_url(re.compile("/review$"))
    assert library.get_draft(space, "stale") is None
