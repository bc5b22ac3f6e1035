"""The manual's pages, followed block by block.

A `yaml` block that begins with `# NAME` is saved as that file, and an `sh` block is run. A `text`
block after it has lines of its output, in order, and what is typed at its prompts.
"""

import re
import shlex
import subprocess
from itertools import pairwise
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from phenotype_lib import Phenoloop, library
from phenotype_lib.demo.generate import write_demo
from phenotype_services.cli.main import phenoloop

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.S | re.M)
TYPED = re.compile(r"(?:^>|\(Enter cancels\):) (.*\n)", re.M)


def assert_shows(printed, shown):
    lines = iter(line.split() for line in printed.splitlines())
    for line in shown.splitlines():
        assert line == "..." or line.split() in lines, f"{line!r} is not in:\n{printed}"


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.delenv("PHENOLOOP_WORKSPACE", raising=False)
    monkeypatch.chdir(tmp_path)

    def run(line, typed):
        program, *words = shlex.split(line, comments=True)
        if program == "phenoloop":
            result = CliRunner().invoke(phenoloop, words, input=typed, catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            return result.output
        if program == "cd":
            monkeypatch.chdir(*words)
        else:
            subprocess.run(line, shell=True, check=True)
        return ""

    def follow(page, until=None):
        text = (DOCS / page).read_text()
        blocks = BLOCK.findall(text[: until and text.index(until)])
        for (language, block), (next_language, shown) in pairwise([*blocks, ("", "")]):
            if language == "yaml" and (name := re.match(r"# (\S+)\n", block)):
                Path(name[1]).write_text(block)
            if language == "sh":
                shown = shown if next_language == "text" else ""
                typed = "".join(TYPED.findall(shown))
                assert_shows("".join(run(line, typed) for line in block.splitlines()), shown)

    return follow


@pytest.fixture
def demo_files(tmp_path):
    """What `phenoloop demo` leaves. The demo itself needs servers, and has a test of its own."""
    write_demo(tmp_path / "phenoloop-demo" / "example")


def test_the_data_team_gets_from_an_export_to_scores(follow, demo_files):
    follow("walk-through-data-team.md")
    assert pl.read_parquet("scores/predictions.parquet").height == 9_326
    assert 0 < pl.read_parquet("december/predictions.parquet").height < 9_326
    assert "treated anxiety" in Path("site/index.html").read_text()


def test_the_clinician_gets_from_one_code_to_a_version(follow, demo_files, ray_runtime):
    follow("walk-through-data-team.md", until="## 4.")
    follow("walk-through-clinician.md")
    concept = library.get(Phenoloop().workspace, "sleep problems@1").phenotype
    assert set(concept.codes) == {"ICD9CM:780.50", "ICD9CM:780.52", "RxNorm:10737", "RxNorm:39993"}


def test_the_example_of_a_rule_imports(follow):
    follow("rules.md")
    assert Phenoloop().library()["name"].to_list() == ["treated type 2 diabetes"]
