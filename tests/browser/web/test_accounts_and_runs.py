"""Pages that are out of date, requests that fail, and runs that are late."""

import re

import pytest
from playwright.sync_api import expect

from phenotype_lib.accounts import users
from phenotype_lib.runs.recorder import recording
from phenotype_lib.workspace import Workspace, audit
from tests.support.library import released
from tests.support.pipelines import fall_due
from tests.support.service import add_staff, ok, serving


@pytest.fixture
def service(tmp_path):
    workspace = Workspace(tmp_path)
    add_staff(workspace)
    with serving(workspace) as started:
        yield started


def test_an_older_admin_page_undoes_nothing(service, visit):
    def make(name, role):
        page.get_by_role("button", name=f"Change {name}").click()
        page.get_by_label("Role").select_option(role)
        page.get_by_role("button", name="Save").click()

    page = visit(service, "adam", "/admin")
    expect(page.get_by_role("button", name="Change carl")).to_be_visible()
    users.change_account(service.workspace, "carl", enabled=False, user="other")
    make("carl", "approver")
    expect(page.get_by_role("row", name="carl Disabled Approver")).to_be_visible()

    users.change_account(service.workspace, "anna", role="viewer", user="other")
    make("anna", "curator")
    expect(page.get_by_role("dialog")).to_contain_text("Someone else has just changed anna")
    assert users.get_account(service.workspace, "anna").role == "viewer"

    page.keyboard.press("Escape")
    page.get_by_label("Who").press_sequentially("other\n")
    expect(page.get_by_role("cell", name="Changed an account")).to_have_count(2)
    expect(page.get_by_role("cell", name="Enabled: no")).to_be_visible()


def test_the_audit_trail_reads_as_words(service, visit):
    released(service.workspace, "worry", ["ICD9CM:300.00"])
    with service.workspace.db.begin() as db:
        audit.record(db, "ada", "apply", "psych", used=["a@1", "b@2"], chosen={"as_of": "2020"})
        audit.record(db, "ada", "preview cohort", "ward", definition="ab" * 32)
    ok(service.browser("vera").post("/sign-out"))
    page = visit(service, "adam", "/admin")
    for row in (
        "vera Signed out",
        re.compile("ada Counted a cohort ward Definition: abababababab$"),
        "bob Approved worry@1",
        "Used: a@1, b@2 · Chosen: (As of: 2020)",
    ):
        expect(page.get_by_role("row", name=row)).to_be_visible()
    page.get_by_label("Did").select_option("Saved a draft")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_role("table").last.locator("tbody tr")).to_contain_text(["worry@draft"])
    expect(page.get_by_role("row", name="Signed out")).to_have_count(0)


def test_the_page_adds_no_account_that_could_not_sign_in_or_be_changed(service, visit):
    page = visit(service, "adam", "/admin")
    page.get_by_role("button", name="Add an account").click()
    page.keyboard.type("..\n")
    expect(page.get_by_label("First password")).to_be_focused()
    page.keyboard.type("a few plain words")
    page.get_by_label("The same again").press_sequentially("a few plain words\n")
    expect(page.get_by_role("dialog")).to_contain_text("An account cannot be named '..'")


def test_no_request_fails_in_silence(service, visit):
    page = visit(service, "adam", "/admin")
    alert = page.locator(".trouble")
    held = []
    page.route("**/users/carl", lambda route: held.append(route))
    page.get_by_role("button", name="Change carl").click()
    page.get_by_label("May sign in").uncheck()
    with page.expect_request("**/users/carl"):
        page.get_by_role("button", name="Save").click()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    held[0].abort()
    expect(alert).to_contain_text("That did not work. Phenoloop does not answer.")

    page.context.set_offline(True)
    page.get_by_role("button", name="Sign out").click()
    expect(alert).to_contain_text("You are still signed in. Phenoloop does not answer.")
    page.context.set_offline(False)
    page.route("**/sign-out", lambda route: route.fulfill(content_type="text/html", body="Wi-Fi"))
    page.get_by_role("button", name="Sign out").click()
    expect(alert).to_contain_text("You are still signed in. Something other than Phenoloop")


def test_a_refused_password_does_not_stand_beside_an_earlier_success(service, visit):
    def choose(new, again):
        page.get_by_label("New password").fill(new)
        page.get_by_label("The same again").fill(again)
        page.get_by_role("button", name="Set the password").click()

    page = visit(service, "vera", "/account")
    choose("a few plain words", "a few plain wrods")
    expect(page.get_by_text("The two new passwords differ.")).to_be_visible()
    choose("a few plain words", "a few plain words")
    expect(page.get_by_text("Your password is set")).to_be_visible()
    page.get_by_label("Current password").fill("wrong")
    choose("some other words", "some other words")
    expect(page.get_by_text("not your current password")).to_be_visible()
    expect(page.get_by_text("Your password is set")).to_have_count(0)


def test_runs_show_an_overdue_schedule_and_notes_only_with_the_permission(service, visit):
    fall_due(service.workspace, "/data/nightly.yaml", hours=9)
    with recording(service.workspace, "/data/nightly.yaml", user="ada") as run:
        run.note("ingest ward", ["3 patients have no sex."])
    viewer, reader = (visit(service, name, "/runs").locator("main") for name in ("vera", "paul"))
    expect(viewer).to_contain_text("data/nightly.yaml is overdue")
    expect(viewer).to_contain_text("by ada")
    expect(viewer).to_contain_text("It left a note")
    expect(viewer).not_to_contain_text("3 patients")
    expect(reader).to_contain_text("Ingest ward: 3 patients have no sex.")
