"""The other pages, and their empty and error states."""

import itertools
import json
import re

import polars as pl
import pytest
from playwright.sync_api import expect

from phenotype_lib import library, scoring
from phenotype_lib.accounts import credentials, users
from phenotype_lib.cohort import open_cohort
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.runs.recorder import recording
from phenotype_lib.runs.report import cohort_figures
from phenotype_lib.runs.report_records import LoadRow
from phenotype_lib.session import log
from phenotype_lib.workspace import Workspace
from tests.support.browser import UNWRITTEN
from tests.support.cohorts import make_cohort
from tests.support.identity import identity_provider, use_provider
from tests.support.service import ApiSession, add_staff, ok, serving


def test_an_empty_workspace_says_what_to_do_on_every_page(workspace, visit):
    add_staff(workspace)
    with serving(workspace) as service:
        page = visit(service, "carl", "/")
        for path, said in {
            "/": "There is no cohort yet",
            "/review": "Nothing is waiting for review",
            "/library": "The library is empty",
            "/runs": "No pipeline has run yet",
            "/library/typo": "The library has nothing named 'typo'",
            "/curate/typo": "There is no session 'typo'",
            "/admin": "This needs the role admin",
            "/typo": "No page has this address",
        }.items():
            page.goto(path)
            expect(page.locator(".empty")).to_contain_text(said)
            expect(page.locator(".empty")).not_to_contain_text("`")
        page.route("**/api/v1/runs", lambda route: route.abort())
        page.goto("/runs")
        expect(page.locator(".empty")).to_contain_text("Check your connection")
        page.unroute_all()
        page.get_by_role("button", name="Try again").click()
        expect(page.locator(".empty")).to_contain_text("No pipeline has run yet")


def test_cohorts_with_no_outcome_or_a_numeric_one_have_their_pages(service, visit):
    make_cohort(service.workspace, name="unlabelled")
    stays = {
        "patient_id": [f"p{n}" for n in range(400)],
        "label": [n % 7 + 0.5 for n in range(400)],
    }
    make_cohort(service.workspace, name="with stays", labels=pl.DataFrame(stays))
    client = service.client("cleo")
    session = ApiSession(client, "unlabelled")
    session.decide(action="start", concept="Worry", codes=["ICD9CM:300.00"])
    ok(client.post("/api/v1/cohorts/with stays/models", json={}))

    page = visit(service, "cleo", f"/curate/{session.id}")
    expect(page.get_by_text("Patients it would add")).to_be_visible()
    expect(page.get_by_text("AUC")).to_have_count(0)
    texts = [page.inner_text("main")]
    page.goto("/")
    expect(page.get_by_text("by meaning and coverage alone")).to_be_visible()
    texts.append(page.inner_text("main"))
    page.get_by_label("Cohort", exact=True).select_option("with stays")
    texts.append(page.inner_text("main"))
    page.goto("/review/with stays")
    expect(page.get_by_text("Typical error")).to_be_visible()
    expect(page.get_by_text("Validation R²")).to_be_visible()
    assert not UNWRITTEN.search(" ".join([*texts, page.inner_text("main")]))


def test_a_suggested_seed_starts_a_concept(service, visit):
    page = visit(service, "anna", "/")
    page.get_by_label("Name the concept").fill("ANXIETY")
    expect(page.get_by_text("The library already has anxiety")).to_be_visible()
    page.get_by_label("Find a code").click()
    expect(page.get_by_role("option", name="Anxiety state, unspecified")).to_be_visible()
    page.keyboard.type("insomnia")
    expect(page.get_by_role("option", name="ICD9CM:780.52")).to_be_visible()
    page.get_by_role("button", name="Start curating").click()
    expect(page.get_by_text("Choose at least one code")).to_be_visible()
    suggestion = page.locator(".suggestions button").first
    code = suggestion.locator("span").first.inner_text().split()[0]
    suggestion.click()
    page.get_by_role("button", name="Start curating").click()
    expect(page.get_by_role("list", name="Features")).to_contain_text(code)


def test_a_file_is_imported_approved_fitted_downloaded_and_deprecated(service, visit):
    curator = visit(service, "carl", "/library")
    curator.get_by_role("button", name="Import").click()
    file = {"name": "my list", "mimeType": "text/csv", "buffer": b"code\n401.9\n272.4\n"}
    curator.get_by_label("File", exact=True).set_input_files(file)
    curator.get_by_label("Code system").fill("ICD9CM")
    curator.keyboard.press("Enter")
    expect(curator.locator("dialog .notice")).to_have_text(re.compile("^The file's name must end"))
    curator.get_by_label("File", exact=True).set_input_files(file | {"name": "my v1.2 list.csv"})
    curator.get_by_label("Code system").press("Enter")
    expect(curator.get_by_role("heading", level=1)).to_have_text("my v1.2 list Draft")

    approver = visit(service, "anna", curator.url)
    approver.get_by_role("button", name="Approve").click()
    approver.get_by_role("button", name="Download").click()
    approver.get_by_label("Format").select_option("fhir")
    with approver.expect_download() as download:
        approver.get_by_role("dialog").get_by_role("button", name="Download").click()
    [included] = json.loads(download.value.path().read_text())["compose"]["include"]
    assert [concept["code"] for concept in included["concept"]] == ["272.4", "401.9"]

    curator.goto("/library")
    curator.get_by_role("button", name="Fit a model").click()
    curator.get_by_label("Cohort").select_option("psych")
    curator.get_by_role("button", name="Fit", exact=True).click()
    expect(curator.get_by_text("What changed since psych@1")).to_be_visible()
    expect(curator.get_by_text("Score rises for")).to_be_visible()
    assert "my v1.2 list@1" in library.get(service.workspace, "psych@draft").provenance.uses

    approver.reload()
    approver.get_by_role("button", name="Deprecate").click()
    approver.keyboard.type("Two illnesses.\n")
    expect(approver.get_by_text("Deprecated by anna: Two illnesses.")).to_be_visible()


def test_runs_show_their_state_and_a_failures_cause_only_with_the_permission(service, visit):
    def fail():
        expect(visit(service, "vera", "/runs").locator(".badge").first).to_have_text("Running")
        raise PhenoloopError("Only 3 patients came.")

    with pytest.raises(PhenoloopError), recording(service.workspace, "nightly.yaml", user="ada"):
        fail()
    expect(visit(service, "paul", "/runs").locator("main")).to_contain_text("Only 3 patients came.")
    expect(visit(service, "vera", "/runs").locator("main .notice.bad")).to_contain_text("It failed")


def test_a_completed_run_shows_its_report(service, visit, tmp_path):
    workspace = service.workspace
    manifest = scoring.apply(workspace, cohort="psych", out=tmp_path)
    load = {"name": "hospital", "patients": 400, "events": 6012, "added_events": 7}
    load |= {"snapshot": False, "replaced_events": 0, "rejected_events": {"no code": 24}}
    figures = cohort_figures(workspace.gate, open_cohort(workspace, "psych").summary(), manifest)
    report = {"loads": [workspace.gate.covered(load, LoadRow)], **figures}
    with recording(workspace, "weekly.yaml", user="ada") as run:
        run.set(report=report)
    newest = visit(service, "paul", "/runs").locator(".run").first
    expect(newest.locator("summary")).to_contain_text("Completed weekly.yaml")
    expect(newest.get_by_role("row", name="hospital")).to_have_text("hospital6,010<110no code: 20")
    expect(newest.get_by_role("row", name="anxiety")).to_contain_text("%")
    expect(newest).to_contain_text("psych@1")
    expect(newest).to_contain_text("A report rounds counts to tens, and hides those under 11.")

    snapshot = workspace.gate.covered(load | {"snapshot": True}, LoadRow)
    with recording(workspace, "monthly.yaml", user="ada") as run:
        run.set(report=report | {"loads": [snapshot]})
        with run.changing("members", str(tmp_path), itertools.count().__next__):
            pass
    newest = visit(service, "paul", "/runs").locator(".run").first
    expect(newest.get_by_role("row", name="hospital")).to_have_text(
        "hospital6,010<11Allno code: 20"
    )
    expect(newest).to_contain_text("Changed: the generated cohorts in /")


def test_the_many_cohorts_of_a_run_are_a_line_each_and_stay_unfolded(service, visit):
    workspace = service.workspace
    figures = cohort_figures(workspace.gate, open_cohort(workspace, "psych").summary())
    listed = [figures | {"out": "scores/a", "warnings": ["Few codes."]}, figures | {"out": None}]
    with recording(workspace, "many.yaml", user="ada") as run:
        run.set(report={"loads": [], **cohort_figures(workspace.gate), "cohorts": listed})
        page = visit(service, "vera", "/healthz")
        page.clock.install()
        page.goto("/runs")
        lines = page.locator(".listed > summary")
        expect(lines).to_have_text(
            ["psych · 400 patients · scores/a 1 warning", "psych · 400 patients"]
        )
        lines.first.click()
    page.clock.fast_forward(5000)
    expect(page.locator(".badge").first).to_have_text("Completed")
    expect(page.get_by_text("Few codes.")).to_be_visible()
    expect(lines.first).to_be_focused()
    expect(page.get_by_role("list", name="Attrition")).to_have_count(1)


def test_carry_on_shows_what_stands_and_goes_back_to_the_oldest_session(service, visit):
    users.add_account(service.workspace, "busy", role="curator", user="owner")
    start = {"action": "start", "codes": ["ICD9CM:300.00"]}
    oldest = [start | {"concept": "kept"}, start | {"concept": "gone"}]
    oldest += [{"action": "focus", "concept": "kept"}, {"action": "drop", "concept": "gone"}]
    for number, decisions in enumerate([oldest, *[[start | {"concept": "later"}]] * 44]):
        new = {"kind": "curation", "cohort": "psych", "settings": {}, "owner": "busy"}
        session, at = log.create_session(service.workspace, **new), f"2020-01-01T00:{number:02}:00Z"
        for step, decision in enumerate(decisions, 1):
            log.append(
                service.workspace, session.id, log.LogEntry(step, str(step), decision, "busy", at)
            )
    page = visit(service, "busy", "/")
    page.get_by_text("Older sessions").click()
    page.get_by_role("button", name="Show more").click()
    expect(page.get_by_role("link", name="later")).to_have_count(44)
    expect(page.get_by_role("link", name="kept")).to_contain_text("keptpsych · 3 decisions")


def test_an_admin_adds_an_account_whose_holder_signs_in_and_makes_a_token(service, visit):
    admin = visit(service, "adam", "/admin")
    admin.get_by_role("button", name="Add an account").click()
    admin.keyboard.type("nora")
    admin.get_by_label("First password").fill("a few plain words")
    admin.get_by_label("The same again").press_sequentially("a few plain words\n")
    expect(admin.get_by_role("row").filter(has_text="Added an account").first).to_contain_text(
        "nora"
    )

    page = visit(service, None, "/account")
    page.get_by_label("Name").fill("nora")
    page.get_by_label("Password").press_sequentially("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    page.keyboard.type("a few plain words\n")
    page.get_by_label("What is it for?").press_sequentially("scripts\n")
    token = page.get_by_label("Token", exact=True).input_value()
    assert credentials.holder(service.workspace, "token", token).role == "curator"
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Revoke scripts").click()
    expect(page.get_by_role("table")).to_have_count(0)
    assert credentials.holder(service.workspace, "token", token) is None
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_single_sign_on_returns_to_the_page_that_was_asked_for(tmp_path, monkeypatch, visit):
    with identity_provider() as provider:
        use_provider(monkeypatch, provider.url)
        provider.claims = {"sub": "1", "email": "ada@x.invalid", "email_verified": True}
        workspace = Workspace(tmp_path)
        users.add_account(workspace, "ada@x.invalid", role="viewer", sso=True, user="owner")
        with serving(workspace) as service:
            page = visit(service, None, "/runs")
            page.get_by_role("link", name="Use your hospital account").click()
            expect(page.get_by_role("heading", level=1)).to_have_text("Runs")
            expect(page.get_by_role("link", name="ada@x.invalid")).to_be_visible()
