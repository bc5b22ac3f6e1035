from playwright.sync_api import expect

from phenotype_lib import Phenoloop
from tests.support.cohorts import PSYCH, make_cohort
from tests.support.service import serving, stock


def test_a_viewer_reads_and_downloads_a_cohorts_tables(workspace, visit, tmp_path):
    make_cohort(stock(workspace), name="older", include=[{"age": [60, None]}], index=PSYCH["index"])
    with serving(workspace) as service:
        page = visit(service, "vera", "/tables?cohort=psych")
        expect(page.get_by_role("columnheader", name="With outcome", exact=True)).to_be_visible()
        expect(page.get_by_role("columnheader", name="Person-years", exact=True)).to_be_visible()
        page.screenshot(path=tmp_path / "tables.png", full_page=True)
        page.get_by_label("Compare").select_option("older")
        expect(page.get_by_role("columnheader", name="older")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV of Table 1").click()
        expected = Phenoloop(workspace.root).table1("psych", against="older").csv
        assert download.value.path().read_text() == expected
        page.get_by_label("Break down by").select_option("age,sex")
        expect(page.get_by_role("cell", name="50 to 64, female")).to_be_visible()
        page.locator("[name=cohort]").select_option("older")
        expect(page.locator(".notice.warn")).to_contain_text("has no follow-up")
