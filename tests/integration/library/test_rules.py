"""A rule in the whole language, from its file to another site."""

import json
from dataclasses import replace

import polars as pl
import pytest

from phenotype_lib import library, review
from phenotype_lib.core.errors import ConflictError, PhenoloopError
from phenotype_lib.criteria import Count, Group, within
from phenotype_lib.interchange import bundle
from phenotype_lib.interchange.importing import import_path
from phenotype_lib.models.fitting import fit
from phenotype_lib.publishing import publish
from phenotype_lib.publishing.folder import write
from phenotype_lib.workspace import Workspace
from tests.support.cohorts import CONDITIONS, hospital_cohort
from tests.support.events import make_dataset
from tests.support.library import released

RULE = """
name: treated
all:
  - {{codes: ["lab:a*", "lab:z*"], min_count: 2, days: [-365, 0], name: {name}}}
none: [{{codes: [lab:b]}}]
"""
LAB = Count.of(["lab:a1"])


@pytest.fixture
def imported(cli, tmp_path):
    events = [(f"P{n}", code) for n in range(12) for code in ("lab:a1", "lab:a2", "lab:b")]
    make_dataset(cli.workspace, pl.DataFrame(events, ["patient_id", "code"], orient="row"))

    def run(name):
        (path := tmp_path / "rule.yaml").write_text(RULE.format(name=name))
        return cli.json("library import", path)

    return run


def text_of(folder):
    return "".join(path.read_text() for path in folder.rglob("*") if path.is_file())


def format_of(folder):
    return json.loads((folder / "bundle.json").read_text())["format"]


def test_wildcards_are_frozen_and_an_idle_one_is_named(cli, imported):
    assert imported("tested")["notices"] == ["'treated': no known code matches lab:z*."]
    assert cli.json("library show treated")["codes"] == ["lab:a1", "lab:a2", "lab:b"]


def test_a_local_code_that_the_file_spells_out_did_not_come_from_the_data(cli, imported):
    imported("tested")
    found = cli.json("library preview treated")["data_codes"]
    assert [each["code"] for each in found] == ["lab:a1", "lab:a2"]


def test_renaming_a_part_is_an_edit_that_keeps_the_hash(cli, imported):
    imported("tested")
    read = library.get_draft(cli.workspace, "treated")
    imported("retested")
    with pytest.raises(ConflictError, match="changed since"):
        review.approve(cli.workspace, "treated", user="bob", expected_hash=read.review_hash)
    review.approve(cli.workspace, "treated", user="bob")
    imported("tested twice")
    found = cli.json("library diff treated")
    assert found["same_meaning"] and "tested twice" in found["changed"][0]["after"]
    second = review.approve(cli.workspace, "treated", user="bob")
    assert (second.version, second.hash) == (2, read.hash)


@pytest.mark.parametrize("release", [False, True])
def test_a_parts_name_leaves_only_once_released(cli, imported, tmp_path, release):
    imported("as Mrs Okafor")
    ours = review.approve(cli.workspace, "treated", user="bob", release=release)
    publish(cli.workspace, site := tmp_path / "site", user="bob")
    assert ("Okafor" in text_of(site)) == release and format_of(site) == 2
    cli.json("library export treated --format sql --out", query := tmp_path / "treated.sql")
    assert ("Okafor" in query.read_text()) == release
    [theirs] = import_path(Workspace(tmp_path / "other"), site, user="cy").entries
    assert theirs.hash == ours.hash and theirs.definition == ours.definition


def test_a_model_does_not_carry_out_the_name_of_a_part(workspace, tmp_path):
    hospital_cohort(workspace, 200)
    part = Count.of(next(iter(CONDITIONS.values())), name="as Mrs Okafor")
    library.save_draft(workspace, "rule", Group((part,)), user="ann")
    review.approve(workspace, "rule", user="bob")
    fit(workspace, cohort="psych", concepts=["rule"], user="ann")
    review.approve(workspace, "psych", user="bob")
    publish(workspace, tmp_path / "site", user="bob", allow=["psych@1"])
    assert "Okafor" not in text_of(tmp_path / "site")


@pytest.mark.parametrize("keys", [{"days": (-30, 0)}, {"most": 2}])
def test_a_concept_does_not_lose_its_window_or_maximum_unawares(workspace, keys):
    with pytest.raises(PhenoloopError, match="part of a rule"):
        library.save_draft(workspace, "x", replace(LAB, **keys), user="ann")


def test_a_bundle_has_the_first_format_while_that_holds_it(workspace, tmp_path):
    released(workspace, "plain", Group.of(any=[LAB, Count.of(["lab:b"], 2)], days=(-9, 0), sex="F"))
    released(workspace, "blind", within(within(LAB, (1, 5)), (-5, 0)))
    workspace.gate = replace(workspace.gate, minimum=1)
    publish(workspace, site := tmp_path / "site", user="bob")
    assert format_of(site) == 1
    [notice] = import_path(Workspace(tmp_path / "other"), site, user="cy").notices
    assert "blind@1" in notice and "no day in common" in notice


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (within(replace(LAB, days=(1, 5)), (-5, 0)), "no day in common"),
        (within(LAB, (-(10**6), 0)), "reaches beyond"),
        (Group(tuple(Count.of(["lab:a1"], n) for n in range(1, 1002))), "more than 1,000 parts"),
    ],
)
def test_a_bundles_rules_are_checked_as_a_files_are(workspace, tmp_path, definition, cause):
    entry = released(workspace, "odd", definition)
    files = {bundle.version_path(entry): bundle.version_text(bundle.Published(entry, {})).encode()}
    files["bundle.json"] = bundle.manifest_of("t", "", [entry], files).model_dump_json().encode()
    write(tmp_path / "site", files, None)
    with pytest.raises(PhenoloopError, match=cause):
        import_path(other := Workspace(tmp_path / "other"), tmp_path / "site", user="cy")
    assert library.list_entries(other) == []
