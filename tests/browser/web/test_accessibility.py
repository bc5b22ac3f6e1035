"""Every page, empty and full, passes axe-core on a laptop and on a phone."""

from types import SimpleNamespace
from urllib.parse import quote

import polars as pl
import pytest
from playwright.sync_api import expect

from phenotype_lib import Phenoloop, review, scoring
from phenotype_lib.accounts import users
from phenotype_lib.cohort import open_cohort
from phenotype_lib.models.fitting import fit
from phenotype_lib.publishing import publish
from phenotype_lib.runs.recorder import recording
from phenotype_lib.runs.report import cohort_figures
from phenotype_lib.runs.report_records import LoadRow
from phenotype_services.web.pages import PAGES, STATIC
from tests.support.accessibility import faults_of
from tests.support.browser import PHONE, UNWRITTEN
from tests.support.library import built_here, defined, drafted
from tests.support.pipelines import fall_due
from tests.support.service import ApiSession, add_staff, ok, serving

LONG = ("<b>Generalised</b> worry " * 5 + "w" * 200)[:200]
EMPTY = ["/", "/review", "/library", "/compare", "/data", "/tables", "/runs", "/library/typo"]
FULL = {
    "start": {"/": "Carry on"},
    "curate": {"/curate/{curation}": "Patients it would add"},
    "elicit": {"/elicit/{elicitation}": "of 10 answered"},
    "editor": {"/editor": "Chronic condition", "/editor/treated": "patients in hospital"},
    "queue": {"/review": LONG},
    "review": {
        "/review/{long}": "of 400 in the cohort",
        "/review/treated": "Gained without it",
        "/review/refitted": "Sex female",
    },
    "library": {"/library": LONG},
    "entry": {
        "/library/anxiety": "By year",
        "/library/psych": "Odds ratio",
        "/library/treated": "Step by step",
    },
    "compare": {"/compare?to=treated@draft": "Gained without it"},
    "build": {"/builds/{built}": "Curate a concept", "/builds/{failed}": "no event has"},
    "data": {"/data": "Events by month"},
    "charts": {"/charts/{review}": "does this patient have"},
    "tables": {"/tables?cohort=psych": "Person-years"},
    "runs": {"/runs": "psych@1"},
    "account": {"/account": "API tokens"},
    "admin": {"/admin": "Audit trail"},
    "docs": {"/docs#score_events": "In the body"},
    "missing": {"/typo": "No page has this address"},
}
"""By page: its addresses, and a text that shows once each is filled."""
OPENED = {
    "/curate/{curation}": ["Add a code by hand"],
    "/review/{long}": ["Rename", "Validate against"],
    "/library": ["Import", "Fit a model"],
    "/library/treated": ["Build"],
    "/admin": ["Add an account"],
}
"""Buttons whose dialogs are checked too."""
QUESTION_IN_SIGHT = """() => {
    const box = (selector) => document.querySelector(selector).getBoundingClientRect();
    const question = box(".round > [aria-current=true]");
    return question.top >= 0 && question.bottom <= box(".keys").top;
}"""


def add_entries(workspace):
    drafted(workspace, LONG, ["ICD9CM:401.9"], notes=LONG)
    review.submit(workspace, LONG, user="ann")
    labels = pl.DataFrame({"patient_id": [f"p{n}" for n in range(400)], "label": [0, 1] * 200})
    Phenoloop(workspace.root).validate("anxiety", reference=labels)
    fit(workspace, cohort="psych", name="refitted", user="ann")
    defined(workspace, "nobody", include=[{"codes": ["x:typo"]}])
    defined(workspace, "treated", include=[{"sex": "female"}])
    twice = {"codes": ["ICD9CM:250*"], "min_count": 2, "days": [-90, 0]}
    either = {"name": LONG, "any": ["anxiety", twice, {"age": [40, None]}]}
    defined(workspace, "treated", approved=False, include=[either])


def add_runs(workspace, folder):
    load = {"name": "hospital", "patients": 400, "events": 6012, "added_events": 6012}
    load |= {"snapshot": True, "replaced_events": 0, "rejected_events": {"no code": 24}}
    manifest = scoring.apply(workspace, cohort="psych", out=folder)
    figures = cohort_figures(workspace.gate, open_cohort(workspace, "psych").summary(), manifest)
    report = {"loads": [workspace.gate.covered(load, LoadRow)], **cohort_figures(workspace.gate)}
    fall_due(workspace, "/data/nightly.yaml", hours=9)
    with recording(workspace, "/data/weekly.yaml", user="ada") as run:
        run.set(report=report | {"cohorts": [figures | {"out": out} for out in ("scores", LONG)]})


@pytest.fixture(scope="module")
def made(service, tmp_path_factory):
    """Fills the workspace, and gives what the addresses need."""
    workspace = service.workspace
    users.add_account(workspace, LONG, role="admin", patient_level=True, user="owner")
    add_entries(workspace)
    add_runs(workspace, tmp_path_factory.mktemp("scores"))
    client = service.client(LONG)
    curation, elicitation = ApiSession(client), ApiSession(client, kind="elicitation")
    curation.decide(action="start", concept=LONG, codes=["ICD9CM:300.00"])
    curation.decide(action="accept", **curation.view["proposal"]["subject"])
    first = ok(client.get(elicitation.path))["questions"][0]["feature"]
    elicitation.decide(action="answer", answers=[{"feature": first, "answer": "raises"}])
    plan = {"cohort": "psych", "size": 20}
    return SimpleNamespace(
        curation=curation.id,
        elicitation=elicitation.id,
        review=ok(client.post("/api/v1/library/anxiety/chart-reviews", json=plan))["review"],
        long=quote(LONG, safe=""),
        built=built_here(workspace, "treated@1", cohort=LONG)["id"],
        failed=built_here(workspace, "nobody")["id"],
    )


def test_no_page_is_left_out():
    scripts = {file.stem for file in (STATIC / "pages").glob("*.js")}
    assert FULL.keys() == scripts >= set(PAGES.values())


@pytest.mark.parametrize("name", FULL)
def test_a_full_page(service, made, visit, name):
    page, faults = visit(service, LONG, "/healthz"), []
    for address, text in FULL[name].items():
        page.goto(address.format(**vars(made)))
        expect(page.locator("main")).to_contain_text(text)
        expect(page.get_by_text("Working it out")).to_have_count(0)
        for folded in page.locator(".listed > summary").all():
            folded.click()
        assert page.locator("body").get_attribute("data-page") == name
        assert page.locator("b").count() == 0, "a user's text became markup"
        assert name == "docs" or not UNWRITTEN.search(page.inner_text("main"))
        faults += faults_of(page, f"full {address}")
        for button in OPENED.get(address, ()):
            page.get_by_role("button", name=button).click()
            expect(page.get_by_role("dialog")).to_be_visible()
            faults += faults_of(page, f"dialog {button}")
            page.keyboard.press("Escape")
    assert not faults, "\n".join(faults)


def test_on_a_phone_the_keys_leave_the_question_in_sight_and_no_tab_breaks(service, made, visit):
    page = visit(service, LONG, f"/elicit/{made.elicitation}", viewport=PHONE | {"height": 560})
    for answered in (1, 2, 3):
        expect(page.get_by_text(f"{answered} of 10 answered")).to_be_visible()
        expect(page.locator(".status")).not_to_have_text("Saving…")
        assert page.evaluate(QUESTION_IN_SIGHT)
        page.keyboard.press("l")
    assert len({tab.bounding_box()["height"] for tab in page.locator("nav a").all()}) == 1
    page.goto(f"/curate/{made.curation}")
    expect(page.locator(".rule > strong")).to_contain_text(f"{LONG}: any of its 2 codes")


def test_the_empty_pages_and_signing_in(workspace, visit):
    add_staff(workspace)
    with serving(workspace) as service:
        faults = faults_of(visit(service, None, "/sign-in"), "sign-in")
        page = visit(service, "carl", "/typo")
        for address in EMPTY:
            page.goto(address)
            expect(page.locator(".empty")).to_be_visible()
            faults += faults_of(page, f"empty {address}")
        page.goto("/editor")
        page.get_by_role("button", name="Lab threshold").click()
        expect(page.locator("#mistake")).to_be_visible()
        faults += faults_of(page, "empty /editor")
    assert not faults, "\n".join(faults)


def test_each_page_of_the_published_site(service, made, visit, tmp_path):
    publish(service.workspace, tmp_path / "site", user="ann")
    page, faults = visit(service, None, "/sign-in"), []
    files = sorted((tmp_path / "site").rglob("*.html"))
    files = [file for file in files if not file.parent.name.isdecimal()]  # versions look the same
    assert len(files) > 2
    for file in files:
        page.goto(file.as_uri())
        faults += faults_of(page, f"site {file.relative_to(tmp_path / 'site')}")
    assert not faults, "\n".join(faults)
