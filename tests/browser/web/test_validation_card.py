"""An entry's page shows its validation."""

import pytest
from playwright.sync_api import expect

from phenotype_lib import Phenoloop
from phenotype_lib.workspace import Workspace
from tests.support.service import add_staff, serving
from tests.support.validation import LABELS, diabetes_ward


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    workspace = diabetes_ward(Workspace(tmp_path_factory.mktemp("validation")))
    Phenoloop(workspace.root).validate("diabetes", "treated", reference=LABELS)
    add_staff(workspace)
    with serving(workspace) as started:
        yield started


def test_a_viewer_sees_gated_figures_of_a_version_and_of_a_draft(service, visit):
    page = visit(service, "vera", "/library/diabetes")
    expect(page.get_by_role("row", name="Found 70 <11", exact=True)).to_be_visible()
    overall = page.get_by_role("row", name="All 58%")
    expect(overall.get_by_role("cell").nth(3)).to_have_text("77% to 100%")
    page.goto("/review/treated")
    expect(page.get_by_role("row", name="Found 80 20", exact=True)).to_be_visible()
