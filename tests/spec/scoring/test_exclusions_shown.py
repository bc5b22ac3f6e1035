"""Wherever a rule's codes are listed, each stands under its concept, and exclusions are marked."""

import re

import pytest

from phenotype_lib.criteria.wording import code_roles
from phenotype_lib.library import Concept, Rule
from tests.support.cohorts import CONDITIONS
from tests.support.library import hospital_library

ROLES = dict.fromkeys(sorted(CONDITIONS["insomnia"]), "insomnia@1") | dict.fromkeys(
    sorted(CONDITIONS["anxiety"]), "exclusion: anxiety@1"
)


@pytest.fixture
def stocked(cli, workspace, tmp_path):
    hospital_library(workspace, 800)
    (tmp_path / "rule.yaml").write_text("{name: alone, all: [insomnia], none: [anxiety]}")
    cli.json("library import", tmp_path / "rule.yaml")
    cli.json("library approve alone")
    cli.json("fit psych --concepts alone --name ruled")
    cli.json("library approve ruled")


def test_commands_and_the_site_mark_exclusions(cli, stocked, tmp_path):
    listings = {
        "library card ruled": lambda shown: shown["inputs"][0]["codes"],
        "library show alone": lambda shown: shown["accepted"],
        "library diagnose alone": lambda shown: shown["definitions"][0]["codes"],
    }
    for line, rows_of in listings.items():
        rows = rows_of(cli.json(line))
        assert {row["code"]: row["role"] for row in rows} == ROLES
        assert [row["role"] for row in rows] == list(ROLES.values())
        text = cli.run(line).stdout
        assert text.index("780.52") < text.index("exclusion: anxiety@1") < text.index("300.02")

    cli.json("library publish", tmp_path / "site")
    pages = [page.read_text() for page in (tmp_path / "site").rglob("index.html")]
    for name in ("alone", "ruled"):
        page = next(text for text in pages if f"<h1>{name}</h1>" in text)
        assert re.search("780.52.*exclusion: anxiety@1.*300.02", page, re.DOTALL)

    explained = [cli.json("explain psych --model ruled", f"p{n}") for n in range(8)]
    codes = [code for each in explained for why in each["reasons"] for code in why["codes"]]
    assert {code["role"] for code in codes} == set(ROLES.values())
    assert all(code["role"] == ROLES[code["code"]] for code in codes)


def test_a_shared_code_has_both_roles_and_two_exclusions_cancel():
    a, b, c = (Concept((f"local:{name}", "local:shared"), label=name) for name in "abc")
    assert code_roles(Rule(all=(a,), none=(Rule(all=(b,), none=(c,)),))) == {
        "local:a": "a",
        "local:shared": "a; c; exclusion: b",
        "local:c": "c",
        "local:b": "exclusion: b",
    }
