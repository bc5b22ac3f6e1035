"""The manual's links, and the code that its map names, exist."""

import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", prose(ROOT / "README.md")))
    assert listed == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_the_map_has_the_layers_that_are_enforced():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    [layers] = [each["layers"] for each in settings["contracts"] if each.get("exhaustive")]
    cells = re.findall(r"^\| ((?:`\w+`(?:, )?)+) \|", prose(ROOT / "docs/code-map.md"), re.M)
    assert [re.findall(r"\w+", cell) for cell in cells] == [row.split(" | ") for row in layers]


def test_the_map_names_files_that_exist():
    paths = re.findall(
        r"`((?:phenotype_lib|flows|services)/\S*)`", prose(ROOT / "docs/code-map.md")
    )
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
