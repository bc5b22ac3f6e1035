"""A clinician plans a chart review, judges with the keys, and finishes it."""

import re

import pytest
from playwright.sync_api import expect

from phenotype_lib.workspace import Workspace
from tests.support.browser import ALSO_IN_FIREFOX
from tests.support.charts import make_ward
from tests.support.cohorts import make_cohort
from tests.support.service import add_staff, serving


@pytest.fixture(scope="module")
def service(tmp_path_factory, browser):
    workspace = make_ward(Workspace(tmp_path_factory.mktemp("charts")))
    make_cohort(workspace, index={"first": ["LAB:sodium"]}, features={"days": [-365, 0]})
    add_staff(workspace)
    with serving(workspace) as started:
        yield started


@ALSO_IN_FIREFOX
def test_a_key_judges_the_chart_on_the_screen_once(service, visit):
    page = visit(service, "cleo", "/library/depression")
    page.get_by_role("button", name="Plan a review").click()
    expect(page.get_by_role("dialog")).to_contain_text("near misses")
    page.get_by_role("button", name="Draw the charts").click()
    question = page.get_by_role("heading", name="does this patient have depression")
    expect(question).to_contain_text("from 2019-05-07 up to 2020-05-06")
    expect(page.locator("main")).to_contain_text("141 mmol/L")
    first = question.inner_text()

    page.evaluate(
        "[1, 2].map(() => document.body.dispatchEvent("
        "new KeyboardEvent('keydown', {key: 'y', bubbles: true})))"
    )
    expect(page.get_by_text(re.compile(r"^1 of \d+ charts judged"))).to_be_visible()
    expect(question).not_to_have_text(first)
    for key, judged in (("u", 0), ("n", 1)):
        expect(page.get_by_role("button", name="Unsure")).to_be_enabled()
        page.keyboard.press(key)
        expect(page.get_by_text(re.compile(rf"^{judged} of \d+ charts judged"))).to_be_visible()
    expect(page.get_by_text(f"Saved: no for {first.split(':')[0].lower()}.")).to_be_visible()

    page.get_by_role("button", name="Finish the review").click()
    page.get_by_role("button", name="Finish", exact=True).click()
    page.get_by_role("link", name="Go to depression").click()
    expect(page.locator("main")).to_contain_text("Sensitivity – (too few charts)")
