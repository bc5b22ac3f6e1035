"""Free text leaves only once it is released, and a model only if its tables have no small cell."""

import json
from dataclasses import replace

import polars as pl
import pytest

from phenotype_lib import Phenoloop, library, review
from phenotype_lib.accounts import ForbiddenError
from phenotype_lib.core.errors import PhenoloopError
from phenotype_lib.disclosure.readers import Reader
from phenotype_lib.disclosure.small_tables import small_inputs
from phenotype_lib.interchange.exporting import export
from phenotype_lib.library import CodeDecision, Concept, Rule
from phenotype_lib.library.patient_ids import ids_in
from phenotype_lib.models.fitting import fit
from phenotype_lib.publishing import preview, publish
from phenotype_lib.review.describe import describe
from phenotype_services.cli.commands.library import _releasing
from tests.support.cohorts import make_cohort
from tests.support.events import make_dataset
from tests.support.library import drafted, released, training_ids
from tests.support.service import add_staff

SECRETS = ("adds 8 new patients", "2-3 patients", "n: 7", "Dr Okafor's ward", "own words")
EVENTS = "patient_id|code\n" + "".join(f"MRN{10011 + n}|ICD9CM:311\n" for n in range(30))


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site"


def published(workspace, site):
    publish(workspace, site, user="bob")
    files = "\n".join(path.read_text() for path in site.rglob("*") if path.is_file())
    return files.replace("&#39;", "'")


def wordy(workspace, reason="n: 7"):
    return drafted(
        workspace,
        "x",
        ["ICD9CM:311", "SNOMED:35489007"],
        notes=SECRETS[0],
        references=(SECRETS[1],),
        tuned_for=SECRETS[3],
        terms={"SNOMED:35489007": SECRETS[4]},
        decisions=(
            CodeDecision("ICD9CM:311", True, reason),
            CodeDecision("ICD9CM:309.0", False, "Rejected with all of ICD9CM:309."),
        ),
    )


def ids_of(workspace, ref="x"):
    return {each["text"]: each["id"] for each in preview(workspace, ref)["texts"]}


def test_nothing_leaves_until_it_is_released_and_then_word_for_word(cli, workspace, site):
    wordy(workspace)
    assert cli.json("library approve x --yes")["withheld_texts"] == 5
    files = published(workspace, site) + "".join(
        export(workspace, "x", format=format, user="vera").text for format in ("fhir", "csv", "sql")
    )
    assert not any(text in files for text in SECRETS)
    assert "Rejected with all of ICD9CM:309." in files
    assert "5 texts withheld" in cli.run("library publish", site).stdout
    assert "--release-text" in cli.run("library release x").output

    seven = ids_of(workspace)["n: 7"]
    assert cli.json("library release x@1 --release", seven)["withheld_texts"] == 4
    assert [text for text in SECRETS if text in published(workspace, site)] == ["n: 7"]
    assert cli.json("library release --all --release-text")["released_texts"] == 4
    cli.json("library release x --withhold", seven)
    assert [text for text in SECRETS if text not in published(workspace, site)] == ["n: 7"]


def test_a_release_is_of_that_very_text_and_that_version(workspace, site):
    loop = Phenoloop(workspace.root, user="bob")
    wordy(workspace)
    read = ids_of(workspace)["n: 7"]
    wordy(workspace, "n: 4")
    with pytest.raises(PhenoloopError, match="no text here"):
        loop.approve("x", release=[read])
    assert library.all_versions(workspace) == []
    loop.approve("x", release=True)
    drafted(workspace, "x", ["ICD9CM:311"], notes="n: 4")
    loop.approve("x")
    assert publish(workspace, site, user="bob")["withheld"] == [
        {"ref": "x@2", "texts": 1, "with_ids": 0}
    ]


@pytest.mark.parametrize(
    "reason", ["matches note:3_of_ours*", "Accepted with all of ICD9CM:3 of ours.", "Belongs to 3."]
)
def test_typed_text_in_the_form_of_a_stock_reason_is_free_text(workspace, reason):
    wordy(workspace, reason)
    assert reason in ids_of(workspace)


def test_text_with_an_id_is_never_released_even_once_the_patient_is_gone(workspace, site):
    loop = Phenoloop(workspace.root, user="bob")
    make_dataset(workspace, EVENTS)
    wordy(workspace, "MRN10011had it")
    barred = ids_of(workspace)["MRN10011had it"]
    with pytest.raises(PhenoloopError, match="cannot be released"):
        loop.approve("x", release=[barred])
    loop.approve("x", release=True)
    loop.ingest(None, name="hospital", delete=pl.DataFrame({"patient_id": ["MRN10011"]}))
    assert loop.release("x", True) == 0
    review.deprecate(workspace, "x", user="bob", reason="Missed 3 (mrn10011)", release=True)
    files = published(workspace, site)
    assert "10011" not in files and "Missed" not in files and SECRETS[0] in files
    assert "2 texts with a patient's id" in publish(workspace, site, user="bob")["notes"][0]


def test_released_text_is_taken_out_when_its_id_arrives_in_the_data(workspace, site):
    released(workspace, "x", ["ICD9CM:311"], notes="as in MRN10012")
    assert "MRN10012" in published(workspace, site)
    make_dataset(workspace, EVENTS)
    assert "MRN10012" not in published(workspace, site)


def test_ids_are_found_however_they_are_joined(workspace):
    ids = ["MRN10011", "884213", "10000032", "0045678", "p17", "412", "A-5521", "abcdefg", "7"]
    make_dataset(workspace, pl.DataFrame({"patient_id": ids, "code": "ICD9CM:311"}))
    holding = [
        *("seeMRN10011_chart", "mrn100112", "MRN\u200b10011", "x884213y", "00884213", "(a-5521)"),
        *("1000003220200101", "no. 45678", "as P17's", "patient #412", "MRN412", "xabcdefgx"),
        *("412 had it too", "see412", "patient 7"),
    ]
    others = ["PMID 28842135", "4120 days", "on 7 days", "p170", "MRN1001", "in 2019"]
    assert list(ids_in(workspace, holding + others)) == holding


def test_a_name_that_holds_an_id_is_refused_or_if_stored_earlier_withheld(workspace):
    released(workspace, "like WX40021", ["ICD9CM:311"])
    part = Concept(["ICD9CM:311"], label="like WX40021@1")
    released(workspace, "rule", Rule(all=[part]), uses=[part.label])
    ids = ["WX40021", "2", "2019", "44054006"]
    make_dataset(workspace, pl.DataFrame({"patient_id": ids, "code": "ICD9CM:311"}))
    with pytest.raises(PhenoloopError, match="holds a patient's id") as refusal:
        drafted(workspace, "as in wx40021", ["ICD9CM:311"])
    assert "40021" not in str(refusal.value) and not library.get_draft(workspace, "as in wx40021")
    drafted(workspace, "type 2 diabetes of 2019, 44054006", ["SNOMED:44054006"])
    viewer = Reader(workspace, patient_level=False, unreleased=False)
    for ref in ("rule", "like WX40021"):
        assert "40021" in json.dumps(describe(workspace, ref))
        assert "40021" not in json.dumps(describe(workspace, ref, reader=viewer))


def test_a_deprecation_is_withheld_until_it_is_released(cli, workspace, site):
    released(workspace, "x", ["ICD9CM:311"])
    assert cli.json("library deprecate x --reason", "Missed 3 septic")["withheld_texts"] == 1
    assert "septic" not in published(workspace, site)
    cli.json("library release x@1 --release-text")
    assert "Missed 3 septic" in published(workspace, site)


def test_in_a_terminal_numbers_are_marked_and_each_text_is_asked_about(cli, workspace, monkeypatch):
    monkeypatch.setattr(_releasing, "is_terminal", lambda: True)
    wordy(workspace, "n: 7\x1b[2K")
    result = cli.run("library approve x", input="each\ny\nn\nn\nn\nn\ny\n")
    assert "adds »8« new patients" in result.stderr and "\x1b" not in result.stderr
    cli.run("library deprecate x --reason Narrow", input="y\n")
    out = [each["text"] for each in preview(workspace, "x@1")["texts"] if each["released"]]
    assert out == [SECRETS[0], "Narrow"]
    cli.run("library release x@1", input="all\n")
    assert all(each["released"] for each in preview(workspace, "x@1")["texts"])


def test_an_author_does_not_release_their_own_text(workspace):
    wordy(workspace)
    review.approve(workspace, "x", user="bob")
    add_staff(workspace)
    with pytest.raises(ForbiddenError, match="another approver"):
        review.release_texts(workspace, ["x"], user="ann", release=True)


def fitted(workspace, cells, **keys):
    """`cells`: for (has the concept, has the outcome, sex), how many training patients."""
    rows = [row for row, patients in cells.items() for _ in range(patients)]
    ids = training_ids("P", len(rows))
    has, labels, sexes = zip(*rows, strict=True)
    codes = ["ICD9CM:311" if each else "ICD9CM:401.9" for each in has]
    people = pl.DataFrame({"patient_id": ids, "sex": sexes})
    make_dataset(workspace, pl.DataFrame({"patient_id": ids, "code": codes}), patients=people)
    table = pl.DataFrame({"patient_id": ids, "label": labels})
    make_cohort(workspace, labels=table, name="m", **keys)
    released(workspace, "low", ["ICD9CM:311"])
    fit(workspace, cohort="m", user="ann")
    return review.approve(workspace, "m", user="bob")


@pytest.mark.parametrize(
    ("table", "held"),
    [
        ((2, 29, 60, 90), True),
        ((29, 10, 60, 90), True),
        ((40, 40, 3, 90), True),
        ((40, 40, 90, 1), True),
        ((11, 11, 11, 11), False),
    ],
)
def test_a_model_is_held_back_for_any_small_cell(workspace, site, table, held):
    rows = [(has, label, "F") for has in (1, 0) for label in (1, 0)]
    fitted(workspace, dict(zip(rows, table, strict=True)))
    assert bool(publish(workspace, site, user="bob")["held_back"]) == held
    assert ("intercept" in published(workspace, site)) != held
    if held:
        with pytest.raises(PhenoloopError, match="held back"):
            export(workspace, "m", format="sql", user="vera")


def test_a_model_that_is_in_the_folder_is_taken_out_once_it_has_a_small_cell(workspace, site):
    fitted(workspace, {(has, label, "F"): 12 for has in (1, 0) for label in (1, 0)})
    assert "intercept" in published(workspace, site)
    workspace.gate = replace(workspace.gate, minimum=20)
    assert "intercept" not in published(workspace, site)
    assert len(json.loads((site / "bundle.json").read_text())["versions"]) == 1


def test_sex_is_an_input_too_also_where_its_count_was_not_stored(workspace):
    cells = {(has, label, "F"): 20 for has in (1, 0) for label in (1, 0)}
    cells |= {(0, 1, "M"): 2, (0, 0, "M"): 30}
    model = fitted(workspace, cells, features={"covariates": ["sex"]})
    assert [each.name for each in small_inputs(workspace, model)] == ["sex"]
    [assessed] = library.attachments(workspace, model, kind="assessment")
    del assessed.content["training"]["female"]
    library.attach(workspace, model, kind="assessment", content=assessed.content, user="ann")
    assert [each.name for each in small_inputs(workspace, model)] == ["sex"]
    workspace.gate = replace(workspace.gate, minimum=2)
    assert small_inputs(workspace, model) is None
