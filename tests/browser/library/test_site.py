"""The published site in Chromium, opened straight from its folder.

`PHENOLOOP_SCREENSHOTS=docs/images` also saves the picture in the docs.
"""

import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

from phenotype_lib import library, review
from phenotype_lib.library import CodeDecision, Concept, Rule
from phenotype_lib.library.editing import edit
from phenotype_lib.publishing import publish
from phenotype_lib.workspace import Workspace
from tests.support.browser import chromium, page, watched_page  # noqa: F401
from tests.support.library import hospital_library, released

MARKUP = '</script><img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("published")
    workspace = Workspace(folder / "workspace")
    hospital_library(workspace, 1500)
    released(workspace, "heart failure", ["ICD9CM:428*"])
    released(
        workspace,
        MARKUP,
        [f"lab:{MARKUP}"],
        notes=MARKUP,
        references=("javascript:document.title=1", 'https://example.org/"onclick="x'),
        decisions=(CodeDecision(f"lab:{MARKUP}", True, MARKUP),),
        origin={"file": "list.csv"},
    )
    released(workspace, "women", Rule(none=(Concept(("ICD9CM:311",), label=MARKUP),), sex="F"))
    edits = [
        {"add": ["ICD9CM:780.52", "ICD9CM:307.42"], "reason": "The usual diagnoses"},
        {"add": ["ICD9CM:327.02", "ICD9CM:307.41"], "reason": "Psychiatry codes insomnia here"},
        {"reject": ["ICD9CM:780.57"], "reason": "A breathing disorder"},
        {"reject": ["RxNorm:39993"], "reason": "Also given for one night before surgery"},
        {"threshold": 2, "notes": "One mention is often a side effect, so two days are needed."},
    ]
    for change in edits:
        edit(workspace, "insomnia", user="ann", **change)
    review.approve(workspace, "insomnia", user="bob", release=True)
    review.deprecate(workspace, "insomnia@1", user="bob", reason="Too wide", release=True)
    publish(workspace, folder / "site", user="ann", title="Example Hospital phenotypes")
    return folder / "site"


def found(page, words):  # noqa: F811
    page.get_by_role("searchbox").fill(words)
    return page.locator("#entries a.name").all_inner_texts()


def test_search_by_name_code_and_code_name(page, site):  # noqa: F811
    page.goto((site / "index.html").as_uri())
    assert found(page, "HEART") == ["heart failure"]
    assert found(page, "42821") == found(page, "428.21") == ["heart failure"]
    assert found(page, "panic") == ["anxiety", "psych"]
    expect(page.locator(".hit").first).to_contain_text("ICD9CM:300.01 Panic disorder")
    page.get_by_label("Kind").select_option("model")
    assert found(page, "panic") == ["psych"]
    assert found(page, "no such thing") == []
    expect(page.get_by_role("status")).to_have_text("0 of 7 definitions")


def test_search_by_the_hash_of_an_older_version(page, site):  # noqa: F811
    older = library.get(Workspace(site.parent / "workspace"), "insomnia@1")
    page.goto((site / "index.html").as_uri())
    assert found(page, older.hash[:12]) == ["insomnia"]
    expect(page.locator(".hit")).to_have_text("version 1")


def test_from_a_search_to_a_version_and_its_history(page, site):  # noqa: F811
    page.goto((site / "index.html").as_uri() + "#q=side+effect")
    page.get_by_role("link", name="insomnia").click()
    expect(page.locator("main")).to_contain_text("any of its 4 codes (on 2 or more days)")
    expect(page.locator("#rejected")).to_contain_text("A breathing disorder")
    if folder := os.environ.get("PHENOLOOP_SCREENSHOTS"):
        page.screenshot(path=Path(folder) / "library-site.png", full_page=True)
    page.get_by_role("link", name="insomnia@1").first.click()
    expect(page.locator(".warning").first).to_contain_text("Too wide")
    page.get_by_role("link", name="psych@1").click()
    expect(page.locator(".warning").first).to_contain_text("insomnia@1, which is deprecated")
    expect(page.locator("#weights tbody tr")).to_have_count(3)
    expect(page.locator("#performance")).to_contain_text("Sex")
    page.get_by_role("link", name="Changelog").click()
    expect(page.locator("main")).to_contain_text("2 codes added. 1 code removed.")


def test_a_long_list_can_be_filtered(page, site):  # noqa: F811
    page.goto((site / "index.html").as_uri())
    page.get_by_role("link", name="heart failure").click()
    page.get_by_label("Filter the codes").fill("acute on chronic")
    assert page.locator("#codes .code:visible").all_inner_texts() == [
        f"ICD9CM:428.{kind}3" for kind in (2, 3, 4)
    ]


def test_on_every_page_links_lead_somewhere_text_stays_text_and_a_phone_fits(chromium, site):  # noqa: F811
    shown = 0
    with watched_page(chromium, viewport={"width": 390, "height": 800}) as phone:
        for path in site.rglob("*.html"):
            phone.goto(path.as_uri())
            for link in map(urlsplit, phone.evaluate("[...document.links].map(a => a.href)")):
                assert link.scheme == "https" or Path(unquote(link.path)).is_file(), link
            assert phone.locator("img, [onclick]").count() == 0
            assert phone.evaluate("document.documentElement.scrollWidth") <= 390, path
            shown += MARKUP in phone.inner_text("main")
    assert shown == 6
