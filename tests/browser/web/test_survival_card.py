from playwright.sync_api import expect

from phenotype_lib import review
from phenotype_lib.models.fitting import fit
from tests.support.service import add_staff, serving
from tests.support.survival import stroke_cohort


def test_the_card_of_a_cox_model_has_hazard_ratios_and_curves(workspace, visit):
    stroke_cohort(workspace)
    fit(workspace, cohort="psych", user="ann")
    review.approve(workspace, "psych", user="bob")
    add_staff(workspace)
    with serving(workspace) as service:
        page = visit(service, "vera", "/library/psych")
        expect(page.get_by_role("columnheader", name="Hazard ratio")).to_be_visible()
        expect(page.get_by_text("Risk by day 365", exact=True)).to_be_visible()
        expect(page.get_by_role("img", name="Kaplan-Meier")).to_contain_text("high risk")
        page.get_by_text("The curves as a table").click()
        expect(page.get_by_role("cell", name="365", exact=True).first).to_be_visible()
